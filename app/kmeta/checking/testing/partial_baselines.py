"""A baseline after a run that may have missed launches."""

import json
from collections.abc import Hashable, Sequence

from kmeta.checking.baselines import Baseline, Conclusion, rules_for, unused_among
from kmeta.checking.records import Record
from kmeta.core.files import write_whole
from kmeta.core.text import counted, printable
from kmeta.operations.accepting import AcceptRule


def conclude_partial(baseline: Baseline, records: Sequence[Record], cause: str) -> Conclusion:
    """As `Baseline.conclude`, but an update accepts all that the file accepted before."""
    unused = len(unused_among(baseline.stored, records))
    if not baseline.is_updated:
        notes, excess_severities = baseline.conclude(records)
        caveat = [f"a rule may have fitted nothing only because {cause}"] if unused else []
        return Conclusion(notes + caveat, excess_severities)
    rules = widened(baseline.stored, rules_for(records, baseline.stored))
    lines = ",\n".join(f"  {json.dumps(rule.model_dump())}" for rule in rules)
    write_whole(baseline.path, (f"[\n{lines}\n]\n" if rules else "[]\n").encode())
    note = f"{baseline.path}: wrote {counted(len(rules), 'rule')}"
    if unused:
        note += f", and kept {unused} that fitted nothing, since {cause}"
    return Conclusion([printable(note)])


def widened(stored: Sequence[AcceptRule], found: Sequence[AcceptRule]) -> list[AcceptRule]:
    """Where both have a rule for one thing, it becomes one that accepts what either does."""
    waiting = {_topic(rule): rule for rule in found}
    rules = []
    for rule in stored:
        if (other := waiting.pop(_topic(rule), None)) is not None:
            is_alike = rule.inside_allocation == other.inside_allocation
            wider = {
                "inside_allocation": rule.inside_allocation if is_alike else None,
                "max_count": rule.max_count
                and other.max_count
                and max(rule.max_count, other.max_count),
            }
            rule = rule.model_copy(update=wider)
        rules.append(rule)
    rules += waiting.values()
    return sorted(rules, key=lambda rule: (rule.kernel or "", rule.argument or "", rule.code))


def _topic(rule: AcceptRule) -> Hashable:
    return rule.code, rule.kernel, rule.argument, rule.file, rule.line

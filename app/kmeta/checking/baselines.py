"""A file of rules that accept the findings which a project already has.

Its rules have no line, so that they survive edits. Each says how much it fitted, so that a new
fault or open access cannot hide behind an old one of the same kernel and argument.
"""

import errno
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kmeta.checking.records import Record
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.files import write_whole
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES
from kmeta.core.model import Model
from kmeta.core.text import counted, printable
from kmeta.operations.accepting import AcceptRule, AcceptRules, literally
from kmeta.wire.formats import parse_json


class _File(Model):
    accept: AcceptRules


class Conclusion(NamedTuple):
    # For people, one a line.
    notes: list[str]
    # Those of the findings whose rules fit more than their counts allow.
    excess_severities: frozenset[str] = frozenset()

    def fails(self, *, strict: bool) -> bool:
        return bool(self.excess_severities) if strict else "error" in self.excess_severities


@dataclass(frozen=True)
class Baseline:
    path: str
    stored: list[AcceptRule]
    is_updated: bool = False

    @classmethod
    def read(cls, path: str | os.PathLike[str], *, update: bool = False) -> "Baseline":
        """It may be missing only if it is to be updated. A damaged one is never written over."""
        name = os.fspath(path)
        try:
            with open(name, "rb") as file:
                return cls(name, _rules_in(file.read(MAX_DOCUMENT_BODY_BYTES + 1)), update)
        except OSError as error:
            if error.errno != errno.ENOENT:
                cause = str(error.strerror)
            elif not Path(name).parent.is_dir():
                cause = "its folder does not exist"
            elif update:
                return cls(name, [], update)
            else:
                cause = "there is no such file; a run that updates the baseline makes it"
            raise KmetaError("not_found", f"cannot read the baseline {name}: {cause}") from None
        except KmetaError as refusal:
            place = refusal.path and refusal.path.removeprefix("/accept")
            where = f" at {place}" if place else ""
            raise malformed(f"the baseline {name} is damaged{where}: {refusal.detail}") from None

    @property
    def rules(self) -> list[AcceptRule]:
        """To give as `accept`. A run that updates the baseline accepts all that it finds."""
        return [AcceptRule(code="*")] if self.is_updated else self.stored

    def conclude(self, records: Sequence[Record]) -> Conclusion:
        """Once, with the records of the whole run. An update is written now, or raises OSError."""
        if not self.is_updated:
            return review(self.stored, records, self.path)
        rules = rules_for(records, self.stored)
        lines = ",\n".join(f"  {json.dumps(rule.model_dump())}" for rule in rules)
        write_whole(self.path, (f"[\n{lines}\n]\n" if rules else "[]\n").encode())
        note = f"{self.path}: wrote {counted(len(rules), 'rule')}"
        if dropped := len(unused_among(self.stored, records)):
            note += f", and dropped {dropped} that fitted nothing"
        return Conclusion([printable(note)])


def _rules_in(data: bytes) -> list[AcceptRule]:
    if len(data) > MAX_DOCUMENT_BODY_BYTES:
        raise malformed("it is too large")
    content = parse_json(data)
    if isinstance(content, dict) and content.keys() == {"accept"}:
        content = content["accept"]
    if not isinstance(content, list):
        raise malformed('it must be a list of rules, such as [{"code": "not_proved"}]')
    return _File.from_data({"accept": content}).accept


def rules_for(records: Sequence[Record], earlier: Sequence[AcceptRule] = ()) -> list[AcceptRule]:
    """Sorted, for all that no comment accepts. They keep the reasons of `earlier` rules."""
    groups: dict[tuple[str, str, str], list[Record]] = {}
    for record in records:
        key = record["kernels"][0], record["argument"], record["code"]
        groups.setdefault(key, []).append(record)
    rules = []
    for (kernel, argument, code), group in sorted(groups.items()):
        if not (left := [record for record in group if record["comment"] is None]):
            continue
        rule = AcceptRule(
            code=code,
            kernel=literally(kernel),
            argument=literally(argument),
            inside_allocation=all(record["inside_allocation"] for record in left) or None,
            reason=reason_for(left, earlier),
        )
        rules.append(rule.model_copy(update={"max_count": rule.count_in(records)}))
    return rules


def reason_for(records: Sequence[Record], rules: Iterable[AcceptRule]) -> str | None:
    reasons = (rule.reason for rule in rules if rule.reason and any(map(rule.fits, records)))
    return next(reasons, None)


def unused_among(rules: Iterable[AcceptRule], records: Sequence[Record]) -> list[AcceptRule]:
    return [rule for rule in rules if not any(map(rule.fits, records))]


def review(rules: Sequence[AcceptRule], records: Sequence[Record], source: str) -> Conclusion:
    """How the rules from `source` have fared in a whole run."""
    excesses = dict(_excesses(rules, records))
    unused = [
        f"this rule fitted nothing: {rule.summary()}" for rule in unused_among(rules, records)
    ]
    notes = [printable(f"{source}: {note}") for note in (*excesses, *unused)]
    return Conclusion(notes, frozenset().union(*excesses.values()))


def _excesses(
    rules: Sequence[AcceptRule], records: Sequence[Record]
) -> Iterator[tuple[str, set[str]]]:
    """Each launch may keep within a rule's count, and yet all of them together may not."""
    unbounded = [rule for rule in rules if rule.max_count is None]
    for rule in rules:
        if rule.max_count is None or (count := rule.count_in(records)) <= rule.max_count:
            continue
        resting = [item for item in records if rule.fits(item) and _rests_on_count(item, unbounded)]
        places = {
            f"{place['file']}:{place['line']}": None
            for record in resting
            for place in record["places"][:1] or [{"file": record["kernels"][0], "line": "?"}]
        }
        if places:
            note = (
                f"{rule.summary()} allows {rule.max_count}, and now there are {count}: "
                f"see {', '.join(places)}"
            )
            yield note, {record["severity"] for record in resting}


def _rests_on_count(record: Record, unbounded: Iterable[AcceptRule]) -> bool:
    return record["comment"] is None and not any(rule.fits(record) for rule in unbounded)

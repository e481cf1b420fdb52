"""The check `coverage`: is every element of a view written?

Each store says which indices it reaches, axis by axis, and the prover looks for indices that none
reaches.
"""

from collections.abc import Sequence
from functools import partial

from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.core.findings import Finding
from kmeta.core.text import quoted
from kmeta.prover.answers import Proved, Undecided, Witness, confirm
from kmeta.prover.digits import digit_equations
from kmeta.prover.facts import Facts
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE, Condition, all_of, equal, within
from kmeta.symbolic.terms import ZERO, Term, by_age, variable_below
from kmeta.trace.regions import Region, may_share
from kmeta.trace.steps import Access, Doubt, Trace


def check_coverage(regions: Sequence[Region], trace: Trace, prover: Prover) -> Outcome:
    if not regions:
        return Outcome("not_checked", "no argument is marked fully_written")
    faults, doubts = list[Finding](), list[Finding]()
    for region in regions:
        answer = attempted(partial(_gap_in, region, trace, prover))
        if isinstance(answer, Undecided):
            message = f"whether all of {quoted(region.name)} is written {answer.reason}"
            doubts.append(finding("not_proved", region.path, message, {"argument": region.name}))
        elif isinstance(answer, Finding):
            faults.append(answer)
    outcome = Outcome.of(faults, [doubt.message for doubt in doubts])
    return outcome._replace(findings=faults + doubts)


def _gap_in(region: Region, trace: Trace, prover: Prover) -> Proved | Finding | Undecided:
    layout = region.layout
    if layout.is_empty:
        return Proved("ranges")
    stores = [step for step in trace.steps_of(Access) if step.is_write and step.region is region]
    axes = zip(layout.extents, layout.byte_strides, strict=True)
    indices = [variable_below(extent if stride else 1) for extent, stride in axes]
    start = sum(map(Term.__mul__, indices, layout.byte_strides), ZERO)
    by_bytes = any(store.size_bytes != Term(layout.element_size) for store in stores)
    byte = start + variable_below(layout.element_size if by_bytes else 1)

    reaches = [_reach(store, byte, by_bytes, prover) for store in stores]
    gap = prover.find_unreached(by_age(byte.variables), reaches)
    if isinstance(gap, Proved) and any(_may_end_thread(step, prover) for step in trace.steps):
        return Undecided("is open, as code that could not be followed may end a thread early")
    if not isinstance(gap, Witness):
        return gap
    if any(_may_write_unseen(step, region, prover) for step in trace.steps):
        return Undecided("is open, as a write could not be followed")
    for store in stores:
        answer = prover.find(store.guard, _covers(store, Term(gap.value_of(byte))))
        confirm(not isinstance(answer, Witness), "no store reaches a gap")
    point = [low + gap.value_of(index) for low, index in zip(layout.mins, indices, strict=True)]
    message = (
        f"no {'thread' if trace.threads else 'program'} writes element {point} of "
        f"{quoted(region.name)}; look at the grid and the {'guards' if trace.threads else 'masks'}"
    )
    witness = {"argument": region.name, "point": point, "byte_offset": gap.value_of(start)}
    return finding("not_fully_written", region.path, message, witness)


def _may_end_thread(step: object, prover: Prover) -> bool:
    return isinstance(step, Doubt) and step.is_any_code and not prover.is_never(step.guard)


def _may_write_unseen(step: object, region: Region, prover: Prover) -> bool:
    if isinstance(step, Access) and step.region is not region:
        return step.is_write and may_share(region.layout, step.region.layout)
    return isinstance(step, Doubt) and step.is_write and not prover.is_never(step.guard)


def _covers(store: Access, byte: Term) -> Condition:
    return within(byte - store.offset, 0, store.size_bytes - 1)


def _reach(store: Access, byte: Term, by_bytes: bool, prover: Prover) -> Condition:
    if by_bytes:
        return store.guard & _covers(store, byte)
    facts = prover.simple_facts(store.guard)
    equations = digit_equations((facts.simplified(store.offset), byte), (facts, Facts()))
    if equations is None:
        return FALSE
    return facts.guard & all_of(equal(*equation) for equation in equations)

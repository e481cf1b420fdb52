"""What follows from an access that leaves its view: how far it goes, and what it spoils."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.inside import inside
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.core.budget import WorkLimit, affordable_work
from kmeta.core.findings import Finding, IsAccepted
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.core.memory import Apart, Same, relate
from kmeta.core.text import quoted
from kmeta.prover.answers import Proved
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import at_most, below
from kmeta.symbolic.terms import ZERO
from kmeta.trace.regions import Region, distance_bytes
from kmeta.trace.steps import Access, Doubt, Trace


def stay_in_allocation(steps: Iterable[Access | Doubt], prover: Prover) -> bool:
    """True only with a proof. It takes a small share of the time, as no verdict rests on it."""
    with WorkLimit(affordable_work(LAUNCH_SECONDS) / 10):
        return all(attempted(partial(_stays, step, prover)) is True for step in steps)


def _stays(step: Access | Doubt, prover: Prover) -> bool:
    if isinstance(step, Doubt):
        return isinstance(prover.find(step.guard), Proved)
    layout = step.region.layout
    if (size_bytes := layout.memory.allocation_size) is None:
        return False
    begin = step.offset + layout.first_offset
    is_inside = at_most(-begin, 0) & at_most(begin + step.size_bytes, size_bytes)
    questions = [(step.guard & below(ZERO, step.size_bytes), ~is_inside)]
    # A broken descriptor may reach anything.
    questions += [
        (demand.guard, demand.is_broken)
        for demand in step.demands
        if demand.alignment_bytes is None
    ]
    return all(isinstance(prover.find(*question), Proved) for question in questions)


class Overruns:
    """The accepted overruns of one launch, over all the traces that are made of it.

    A trace takes every access to stay in its view. A load that is let out may give any value, and
    any such access may meet the arrays that lie beside its own.
    """

    def __init__(self, regions: Sequence[Region], prover: Prover, is_accepted: IsAccepted) -> None:
        self._regions, self._prover, self._is_accepted = regions, prover, is_accepted
        self._faults: dict[object, Finding] = {}
        self._spoiling: dict[object, Finding] = {}

    def outdate(self, trace: Trace, bounds: Outcome) -> bool:
        """Sets aside the contents that they make untrue. If any, the trace must be made again."""
        self._faults = {
            _key(fault): fault
            for fault in bounds.findings
            if fault.code in ("out_of_bounds", "index_wraps") and self._is_accepted(fault)
        }
        believed = [region for region in self._regions if region.contents.is_relied_on]
        strays, is_outdated = list(_strays(trace, self._faults.values())), False
        for access, _ in strays:
            left = access.region
            if not access.is_write and left in believed and left.contents.is_inside is None:
                left.contents.is_inside, is_outdated = partial(inside, left.layout), True
        if is_outdated:
            # A store's fault may rest on what such a load was thought to give.
            return True
        for (access, fault), region in product(strays, believed):
            if access.is_write and self._may_reach(access, region):
                region.contents.may_change = is_outdated = True
                self._spoiling[_key(fault)] = fault
        return is_outdated

    def with_lost_faults(self, bounds: Outcome) -> Outcome:
        """A store that spoils its own index is open in the next trace, and is a fault still."""
        found = set(map(_key, bounds.findings))
        lost = [_unbounded(fault) for key, fault in self._spoiling.items() if key not in found]
        if not lost:
            return bounds
        findings = [*lost, *bounds.findings]
        faults = [finding for finding in findings if finding.code != "not_proved"]
        doubts = [finding.message for finding in findings if finding.code == "not_proved"]
        return Outcome.of(faults, doubts)._replace(findings=findings)

    def with_doubt(self, races: Outcome, trace: Trace) -> Outcome:
        """Races are looked for only between arrays that overlap."""
        if races.verdict == "not_proved" or races.doubt or not (self._faults or self._spoiling):
            return races
        is_written: dict[Region, bool] = {}
        for access in trace.steps_of(Access):
            is_written[access.region] = is_written.get(access.region, False) or access.is_write
        strays = _strays(trace, (self._faults | self._spoiling).values())
        for (access, _), region in product(strays, is_written):
            is_seen = distance_bytes(access.region, region) is not None
            may_race = (access.is_write or is_written[region]) and not is_seen
            if may_race and self._may_reach(access, region):
                doubt = (
                    f"{wording.place_of(access)}an accepted overrun of "
                    f"{quoted(access.region.name)} may race with accesses of {quoted(region.name)}"
                )
                return Outcome.of(races.findings, [doubt])
        return races

    def _may_reach(self, access: Access, region: Region) -> bool:
        """Arrays with neither an address nor an allocation's name are taken to be far apart."""
        own, other = access.region.layout, region.layout
        if access.region.space == region.space == "shared":
            return True
        relation = relate(own.memory, other.memory)
        if not isinstance(relation, Same):
            return not isinstance(relation, Apart) and relation.shares_allocation
        begin = access.offset + (relation.base + own.first_offset - relation.other_base)
        meets = below(begin, other.end_offset) & below(
            -begin - access.size_bytes, -other.begin_offset
        )
        return not isinstance(attempted(partial(self._prover.find, access.guard, meets)), Proved)


def _strays(trace: Trace, faults: Iterable[Finding]) -> Iterator[tuple[Access, Finding]]:
    by_line = {_line(fault.witness or {}): fault for fault in faults}
    for access in trace.steps_of(Access) if by_line else ():
        if (fault := by_line.get(_line(wording.identity(access)))) is not None:
            yield access, fault


def _line(access: Mapping[str, Any]) -> tuple[object, ...]:
    return tuple(access[name] for name in ("argument", "access", "file", "line"))


def _key(fault: Finding) -> tuple[object, ...]:
    return fault.code, *_line(fault.witness or {})


def _unbounded(fault: Finding) -> Finding:
    """Its proof of staying in the allocation rested on the contents that are now set aside."""
    if not (witness := fault.witness or {}).get("inside_allocation"):
        return fault
    return fault.model_copy(update={"witness": witness | {"inside_allocation": False}})

"""The finding for a race: both lines, both threads, the element and a cure."""

from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.races.pairs import Pair
from kmeta.analysis.launches.races.relations import Relation
from kmeta.core.findings import Finding
from kmeta.core.text import quoted
from kmeta.prover.answers import Witness
from kmeta.symbolic.conditions import all_of, equal
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import DYNAMIC_SHARED_PATH
from kmeta.trace.steps import Access, Trace
from kmeta.trace.threads import shared_loops

_BARRIERS = {"program": "tl.debug_barrier()", "lanes": "__syncwarp()"}


class Race(NamedTuple):
    code: str
    pair: Pair
    relation: Relation
    witness: Witness
    # Whether one thread would make the first access before the second.
    is_in_order: bool

    @property
    def is_on_one_trip(self) -> bool:
        """Of each loop around both. Two on one line are also in the same unrolled loops."""
        first, second, twin = self.pair.first, self.pair.second, self.relation.twin
        is_one_line = (first.site.file, first.site.line) == (second.site.file, second.site.line)
        count = None if is_one_line else shared_loops(first, second)
        pairs = zip(first.trips[:count], second.trips[:count], strict=False)
        return self.witness.shows(all_of(equal(trip, twin(other)) for trip, other in pairs))


def race_finding(race: Race, trace: Trace) -> Finding:
    first, second, value_of = race.pair.first, race.pair.second, race.witness.value_of

    def other_value_of(term: Term) -> int:
        return value_of(race.relation.twin(term))

    other = wording.access_witness(second, trace, other_value_of)
    witness = wording.access_witness(first, trace, value_of) | {"other": other}
    if not trace.threads:
        witness |= {"other_program": other["program"], "other_line": other["line"]}
    element = wording.element(first, value_of(first.offset + race.pair.within[0]))
    line = wording.line_of(second, first)
    elsewhere = "" if line == wording.line_of(first, first) else f", at {line},"
    through = "" if second.region is first.region else f" through {quoted(second.region.name)}"
    message = (
        f"{wording.place_of(first)}{wording.who(first, trace, value_of)} {_verb(first)} {element} "
        f"and{elsewhere} {wording.who(second, trace, other_value_of)} {_verb(second)} it{through}, "
        f"in no fixed order; {_cure(race, trace)}"
    )
    return finding(race.code, first.region.path, message, witness)


def _verb(access: Access) -> str:
    if access.is_async:
        return "copies to" if access.is_write else "copies from"
    if access.is_atomic:
        return "atomically writes" if access.is_write else "atomically reads"
    return "writes" if access.is_write else "reads"


def _noun(access: Access) -> str:
    return "write" if access.is_write else "read"


def _cure(race: Race, trace: Trace) -> str:
    first, second, distance = race.pair.first, race.pair.second, race.relation.distance
    unit = "program" if not trace.threads else "block" if distance == "blocks" else "thread"
    if first.is_atomic and second.is_atomic:
        return f"an atomic whose scope is one {unit} is not atomic for the others, so widen it"
    is_one_line = wording.line_of(first, first) == wording.line_of(second, first)
    # No barrier can lie between two threads' turns at one statement.
    is_one_turn = is_one_line and race.is_on_one_trip and first.site.callers == second.site.callers
    if race.code == "write_race" and is_one_turn and first.site == second.site:
        unit = "lane" if distance == "program" else unit
        return f"give each {unit} its own elements, or use an atomic"
    is_update = is_one_line and (first.region, first.offset) == (second.region, second.offset)
    if distance == "blocks":
        way = "use an atomic" if is_update else "write to another array"
        return f"no barrier orders two {unit}s, so give each its own elements, or {way}"
    if is_update and is_one_turn:
        return f"give each {unit} its own elements, or use an atomic"
    if race.code != "write_race" or first.is_async or second.is_async:
        return _barrier_cure(race, trace)
    if first.region is not second.region and first.region.path == DYNAMIC_SHARED_PATH:
        return "all extern __shared__ arrays start at one address, so carve them from one array"
    # A barrier would only settle which of the two values is lost.
    return f"keep them apart or, if one is meant to replace the other, {_barrier_cure(race, trace)}"


def _barrier_cure(race: Race, trace: Trace) -> str:
    first, second, distance = race.pair.first, race.pair.second, race.relation.distance
    earlier, later = (first, second) if race.is_in_order else (second, first)
    start, end = wording.line_of(earlier, first), wording.line_of(later, first)
    barrier = _BARRIERS.get(distance, trace.barrier_call)
    if earlier.is_async:
        then = "" if distance == "thread" else f" and then {barrier}"
        return f"commit the copy, and put a cp.async.wait_group that covers it{then} before {end}"
    if not race.is_on_one_trip:
        return f"put {barrier} after {start}, before the loop comes round to {end}"
    if start == end:
        deeds = f"the {_noun(earlier)} and the {_noun(later)} that follows it"
        return f"put {barrier} between {deeds}, where no thread goes round it"
    return f"put {barrier} after {start} and before {end}"

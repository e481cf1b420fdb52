"""The finding for a race: both lines, both threads, the element and a cure."""

from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.races.pairs import Pair
from kmeta.analysis.launches.races.relations import Relation
from kmeta.core.findings import Finding
from kmeta.core.text import quoted
from kmeta.prover.answers import Witness
from kmeta.symbolic.terms import Term
from kmeta.trace.steps import Access, Trace


class Race(NamedTuple):
    code: str
    pair: Pair
    relation: Relation
    witness: Witness
    # Whether one thread would make the first access before the second.
    is_in_order: bool


def race_finding(race: Race, trace: Trace) -> Finding:
    first, second, value_of = race.pair.first, race.pair.second, race.witness.value_of

    def other_value_of(term: Term) -> int:
        return value_of(race.relation.twin(term))

    other = wording.access_witness(second, trace, other_value_of)
    witness = wording.access_witness(first, trace, value_of) | {"other": other}
    if not trace.threads:
        witness |= {"other_program": other["program"], "other_line": other["line"]}
    element = wording.element(first, value_of(first.offset + race.pair.within[0]))
    elsewhere = "" if second.site.line == first.site.line else f", at line {second.site.line},"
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


def _cure(race: Race, trace: Trace) -> str:
    first, second, distance = race.pair.first, race.pair.second, race.relation.distance
    unit = "program" if not trace.threads else "block" if distance == "blocks" else "thread"
    if first.is_atomic and second.is_atomic:
        return f"an atomic whose scope is one {unit} is not atomic for the others, so widen it"
    if first.site == second.site and race.code == "write_race":
        unit = "lane" if distance == "program" else unit
        return f"give each {unit} its own elements, or use an atomic"
    if distance == "blocks":
        update = ", use an atomic," if first.offset == second.offset else ""
        return (
            f"no barrier orders two {unit}s, so give each its own elements{update} or write to "
            "another array"
        )
    earlier, later = (first, second) if race.is_in_order else (second, first)
    barrier = {"program": "tl.debug_barrier()", "lanes": "__syncwarp()"}.get(
        distance, "__syncthreads()"
    )
    if earlier.is_async:
        then = "" if distance == "thread" else f" and then {barrier}"
        return f"put a cp.async.wait_group that covers the copy{then} before line {later.site.line}"
    if earlier is second and first.trips:
        turn = f"before the loop comes round to line {later.site.line}"
        return f"put {barrier} after line {earlier.site.line}, {turn}"
    if first.site.line == second.site.line:
        return f"use an atomic, or part the read from the write by {barrier}"
    return f"put {barrier} between lines {first.site.line} and {second.site.line}"

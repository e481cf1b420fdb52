"""Do plain stores of two programs reach one element?

The equation between two stores' offsets is split into digits. Mostly the digits then show that both
programs have the same ids, or that the offsets never meet. Otherwise the second store gets
variables of its own, and the search looks for two programs. Only a race with a witness is reported.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.inside import inside
from kmeta.core.budget import OutOfWorkError, WorkLimit, affordable_work
from kmeta.core.findings import Finding
from kmeta.core.limits import RACE_SECONDS
from kmeta.core.text import quoted
from kmeta.prover.answers import Witness, confirm
from kmeta.prover.certainty import Certainty
from kmeta.prover.digits import Equation, digit_equations
from kmeta.prover.facts import Facts
from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import Floor, Modulus, Quotient, Remainder, floor, modulus
from kmeta.symbolic.conditions import FALSE, all_of, any_of, equal
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import ONE, Atom, Term, TooDeepError, Variable, by_age
from kmeta.trace.regions import Region
from kmeta.trace.steps import Access, Trace


class Race(NamedTuple):
    region: Region
    stores: tuple[Access, Access]
    programs: tuple[list[int], list[int]]
    byte_offset: int


def race_findings(trace: Trace, prover: Prover) -> list[Finding]:
    findings = []
    with WorkLimit(affordable_work(RACE_SECONDS)), suppress(OutOfWorkError, TooDeepError):
        for race in _races(trace, prover):
            findings.append(_finding(race))
    return findings


def _finding(race: Race) -> Finding:
    first, second = race.stores
    point = wording.located(race.region, race.byte_offset, 1).point
    elsewhere = f", at line {second.site.line}," if second.site.line != first.site.line else ""
    message = (
        f"{wording.place_of(first)}program {race.programs[0]} and{elsewhere} program "
        f"{race.programs[1]} both write element {point} of {quoted(race.region.name)}, in no fixed "
        "order; give each program its own elements, or use an atomic"
    )
    witness = wording.identity(first) | {
        "point": point,
        "byte_offset": race.byte_offset,
        "program": race.programs[0],
        "other_program": race.programs[1],
        "other_line": second.site.line,
    }
    return finding("write_race", race.region.path, message, witness)


def _races(trace: Trace, prover: Prover) -> Iterator[Race]:
    """At most one for each region."""
    programs = trace.blocks
    if trace.threads or trace.takes_locks or all(one.is_fixed for one in programs):
        return
    stores: dict[Region, list[Access]] = {}
    certainty = Certainty()
    for access in trace.steps_of(Access):
        if access.is_write and not access.is_atomic:
            sure = certainty.surely(access.guard) & certainty.known(access.offset)
            if sure is not FALSE:
                stores.setdefault(access.region, []).append(replace(access, guard=sure))
    for region, its in stores.items():
        for pair in chain(zip(its, its, strict=True), combinations(its, 2)):
            if (race := _race(region, pair, programs, prover)) is not None:
                yield race
                break


def _race(
    region: Region, stores: tuple[Access, Access], programs: Sequence[Term], prover: Prover
) -> Race | None:
    first, second = stores
    facts = prover.simple_facts(first.guard), prover.simple_facts(second.guard)
    offsets = facts[0].simplified(first.offset), facts[1].simplified(second.offset)
    equations = digit_equations(offsets, facts)
    if equations is None:
        return None
    same = _same_atoms(equations, facts)
    if all(one.is_fixed or one.lone_atom in same for one in programs):
        return None
    variables = second.guard.variables.union(*(one.variables for one in (second.offset, *programs)))
    other = Substitution(
        {one: Variable(one.low, one.high, one.unknown).term for one in by_age(variables)}
    )
    meet = all_of(equal(left, other(right)) for left, right in equations)
    differ = any_of(~equal(one, other(one)) for one in programs)
    is_element = inside(region.layout, offsets[0], ONE)
    witness = prover.find(facts[0].guard & other(facts[1].guard), meet & differ & is_element)
    if not isinstance(witness, Witness):
        return None
    value_of, both = witness.value_of, first.guard & other(second.guard)
    confirm(witness.shows(both & equal(first.offset, other(second.offset))), "two stores meet")
    ids = [value_of(one) for one in programs], [value_of(other(one)) for one in programs]
    return Race(region, stores, ids, value_of(first.offset))


def _same_atoms(equations: list[Equation], facts: tuple[Facts, Facts]) -> set[Atom]:
    """The atoms that must have one value on both sides. A quotient and a remainder fix a term."""
    same: set[Atom] = set()
    waiting = list(equations)
    while waiting:
        left, right = waiting.pop()
        if left != right or len(left.parts) != 1 or left.parts[0][0] in same:
            continue
        same.add(left.parts[0][0])
        for atom in [
            one for one in same if isinstance(one, Floor | Modulus | Quotient | Remainder)
        ]:
            if _other_half(atom) <= same:
                dividend = atom.operands[0]
                waiting += digit_equations((dividend, dividend), facts) or []
    return same


def _other_half(atom: Atom) -> set[Atom]:
    dividend, divisor = atom.operands
    if isinstance(atom, Quotient | Remainder):
        halves: set[Atom] = {Quotient.of(dividend, divisor), Remainder.of(dividend, divisor)}
        return halves.union(one for one, _ in divisor.parts)
    half = (modulus if isinstance(atom, Floor) else floor)(dividend, divisor)
    return {one for one, _ in half.parts}

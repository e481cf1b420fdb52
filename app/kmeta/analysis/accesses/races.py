"""Do plain stores of two programs reach one element?

The equation between two stores' offsets is split into digits. Mostly the digits then show that both
programs have the same ids, or that the offsets never meet. Otherwise the second store gets
variables of its own, and the search looks for two programs. Only a race with a witness is reported.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

from kmeta.analysis.accesses.digits import Equation, digit_equations
from kmeta.analysis.accesses.facts import Facts
from kmeta.analysis.accesses.inside import inside
from kmeta.analysis.accesses.search import Search
from kmeta.symbolic.access import Access, Region, Translation
from kmeta.symbolic.arithmetic import Floor, Modulus, Quotient, Remainder, floor, modulus
from kmeta.symbolic.certainty import Certainty
from kmeta.symbolic.conditions import FALSE, all_of, any_of, equal
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import ONE, Atom, Term, Variable, by_age


class Race(NamedTuple):
    region: Region
    stores: tuple[Access, Access]
    programs: tuple[list[int], list[int]]
    byte_offset: int


def races(translation: Translation, search: Search) -> Iterator[Race]:
    """At most one for each region."""
    programs = translation.programs
    if programs is None or translation.takes_locks or all(one.is_fixed for one in programs):
        return
    stores: dict[Region, list[Access]] = {}
    certainty = Certainty()
    for access in translation.accesses:
        if access.region is not None and access.is_write and not access.is_atomic:
            sure = certainty.surely(access.guard) & certainty.known(access.offset)
            if sure is not FALSE:
                stores.setdefault(access.region, []).append(replace(access, guard=sure))
    for region, its in stores.items():
        for pair in chain(zip(its, its, strict=True), combinations(its, 2)):
            if (race := _race(region, pair, programs, search)) is not None:
                yield race
                break


def _race(
    region: Region, stores: tuple[Access, Access], programs: Sequence[Term], search: Search
) -> Race | None:
    first, second = stores
    facts = search.simple_facts(first.guard), search.simple_facts(second.guard)
    offsets = facts[0].simplified(first.offset), facts[1].simplified(second.offset)
    equations = digit_equations(offsets, facts)
    if equations is None:
        return None
    same = _same_atoms(equations, facts)
    if all(one.is_fixed or one.lone_atom in same for one in programs):
        return None
    variables = second.guard.variables.union(*(one.variables for one in (second.offset, *programs)))
    other = Substitution({one: Variable(one.low, one.high).term for one in by_age(variables)})
    meet = all_of(equal(left, other(right)) for left, right in equations)
    differ = any_of(~equal(one, other(one)) for one in programs)
    is_element = inside(region.layout, offsets[0], ONE)
    point = search.find(facts[0].guard & other(facts[1].guard), meet & differ & is_element)
    if not isinstance(point, dict):
        return None
    value_of = Evaluation(point)
    assert value_of(first.guard & other(second.guard) & equal(first.offset, other(second.offset)))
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

"""Is every element of a view written?

Each store says which indices it reaches, axis by axis, and isl takes those away from the view. The
stores that surely happen go first. If they leave a gap, stores that depend on unknown values are
allowed any of them: a gap that is left even so is real.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from kmeta.analysis import solver
from kmeta.analysis.accesses.bounds import Open
from kmeta.analysis.accesses.digits import digit_equations
from kmeta.analysis.accesses.facts import Facts
from kmeta.analysis.accesses.search import Search
from kmeta.analysis.solver import Undecided, attempt
from kmeta.symbolic.access import Access, Region, Translation
from kmeta.symbolic.certainty import Certainty
from kmeta.symbolic.conditions import FALSE, Condition, all_of, equal, within
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.terms import ZERO, Term, by_age, variable_below


class Gap(NamedTuple):
    point: list[int]
    byte_offset: int


def gap_in(region: Region, translation: Translation, search: Search) -> Gap | Open | None:
    """None is a proof that there is none."""
    layout = region.layout
    if layout.is_empty:
        return None
    if translation.programs is None:
        return Open("kmeta decides that only for Triton")
    writes = [access for access in translation.accesses if access.is_write]
    stores = [access for access in writes if access.region is region]
    axes = zip(layout.extents, layout.byte_strides, strict=True)
    indices = [variable_below(extent if stride else 1) for extent, stride in axes]
    start = sum(map(Term.__mul__, indices, layout.byte_strides), ZERO)
    by_bytes = any(store.size_bytes != Term(layout.element_size) for store in stores)
    byte = start + variable_below(layout.element_size if by_bytes else 1)

    reaches = [_reach(store, byte, by_bytes, search) for store in stores]
    sure = list(map(Certainty().surely, reaches))
    value_of = _unreached(byte, sure)
    if isinstance(value_of, Evaluation) and sure != reaches:
        value_of = _unreached(byte, reaches) or Open("a store depends on values that are not known")
    if not isinstance(value_of, Evaluation):
        return value_of
    if any(access.region is None and access.guard is not FALSE for access in writes):
        return Open("a write could not be followed")
    for store in stores:
        found = search.find(store.guard, _covers(store, Term(value_of(byte))))
        assert not isinstance(found, dict), "no store reaches a gap"
    point = [low + value_of(index) for low, index in zip(layout.mins, indices, strict=True)]
    return Gap(point, value_of(start))


def _covers(store: Access, byte: Term) -> Condition:
    return within(byte - store.offset, 0, store.size_bytes - 1)


def _reach(store: Access, byte: Term, by_bytes: bool, search: Search) -> Condition:
    if by_bytes:
        return store.guard & _covers(store, byte)
    facts = search.simple_facts(store.guard)
    equations = digit_equations((facts.simplified(store.offset), byte), (facts, Facts()))
    if equations is None:
        return FALSE
    return facts.guard & all_of(equal(*equation) for equation in equations)


def _unreached(byte: Term, reaches: Sequence[Condition]) -> Evaluation | Open | None:
    variables = by_age(byte.variables)
    values = attempt(partial(solver.find_unreached, variables, reaches))
    if isinstance(values, Undecided):
        return Open(values.reason)
    return None if values is None else Evaluation(dict(zip(variables, values, strict=True)))

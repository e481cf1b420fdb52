"""The verdict on one access: proved, faulty with a witness, or open with the reason.

Three things can go wrong, and each is a search for a point where the guard passes: the access
leaves its view with no wrap at work, a wrap changes it, or it is misaligned. A point is a witness
only if the fault occurs there whatever the unknown values are. Where the first point found reads
one, the search is made again among the points that read none.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from kmeta.analysis.accesses.inside import inside
from kmeta.analysis.accesses.search import Point, Search
from kmeta.analysis.layouts.elements import Elements
from kmeta.analysis.solver import Undecided
from kmeta.core.text import listed, quoted
from kmeta.symbolic.access import Access, Region
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.certainty import Certainty
from kmeta.symbolic.conditions import TRUE, Condition, below, equal
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import ZERO, Term, by_age

FaultCode = Literal["out_of_bounds", "index_wraps", "misaligned_access"]

_MISHAPS: dict[FaultCode, str] = {
    "out_of_bounds": "it stays in bounds",
    "index_wraps": "its 32-bit arithmetic wraps",
    "misaligned_access": "it is aligned",
}


@dataclass(frozen=True)
class Fault:
    code: FaultCode
    # The witness.
    value_of: Evaluation


@dataclass(frozen=True)
class Open:
    reason: str


def judge(access: Access, search: Search) -> Fault | Open | None:
    """None is a proof."""
    if access.region is None:
        is_dead = search.find(access.guard, TRUE) is None
        return None if is_dead else Open(access.doubt)
    doubt = None
    guard = access.guard & below(ZERO, access.size_bytes)
    for code, trouble in _troubles(access, access.region):
        outcome = outcome_of(code, guard, trouble, search)
        if isinstance(outcome, Fault) and _is_false_alarm(outcome, access, access.region):
            outcome = Open("the view's strides interleave, so its elements could not be told apart")
        if isinstance(outcome, Fault):
            return outcome
        doubt = doubt or outcome
    return doubt


def _troubles(access: Access, region: Region) -> Iterator[tuple[FaultCode, Condition]]:
    yield "out_of_bounds", ~inside(region.layout, access.offset, access.size_bytes) & ~access.wraps
    yield "index_wraps", access.wraps
    excess = modulus(region.pointer + access.offset, access.alignment_bytes)
    yield "misaligned_access", ~equal(excess, 0)
    for _, value, factor_bytes in access.multiples:
        yield "misaligned_access", ~equal(modulus(value, factor_bytes), 0)


def outcome_of(
    code: FaultCode, guard: Condition, trouble: Condition, search: Search
) -> Fault | Open | None:
    point = search.find(guard, trouble)
    if point is None:
        return None
    if isinstance(point, Undecided):
        return Open(f"whether {_MISHAPS[code]} is open, as {point.reason}")
    left = _left_to_unknowns(guard & trouble, point)
    if left is TRUE:
        return Fault(code, Evaluation(point))
    certainty = Certainty()
    surer = search.find(certainty.surely(guard), certainty.surely(trouble))
    if isinstance(surer, dict) and _left_to_unknowns(guard & trouble, surer) is TRUE:
        return Fault(code, Evaluation(surer))
    culprits = _left_to_unknowns(trouble, point)
    return Open(_dependence(code, left if culprits is TRUE else culprits, Evaluation(point)))


def _left_to_unknowns(condition: Condition, point: Point) -> Condition:
    known = (variable for variable in condition.variables if variable.unknown is None)
    return Substitution({one: Term(point.get(one, one.low)) for one in known})(condition)


def _dependence(code: FaultCode, condition: Condition, value_of: Callable[[Term], int]) -> str:
    unknowns = {one.unknown: one for one in by_age(condition.variables) if one.unknown is not None}
    sources = [
        unknown.source
        if unknown.ranged_argument is None
        else f"whether {quoted(unknown.ranged_argument)} holds {value_of(variable.term)}, "
        "which its value_range allows"
        for unknown, variable in unknowns.items()
    ]
    sources = list(dict.fromkeys(sources))[:3]
    remedies = dict.fromkeys(unknown.remedy for unknown in unknowns if unknown.remedy)
    return "; ".join([f"whether {_MISHAPS[code]} depends on {listed(sources)}", *remedies])


def _is_false_alarm(fault: Fault, access: Access, region: Region) -> bool:
    if fault.code != "out_of_bounds" or region.layout.is_empty:
        return False
    begin = region.layout.first_offset + fault.value_of(access.offset)
    size_bytes: int = fault.value_of(access.size_bytes)
    return Elements(region.layout).bytes_held(begin, begin + size_bytes) == size_bytes

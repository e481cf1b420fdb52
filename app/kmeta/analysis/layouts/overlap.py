"""Whether two views, or two elements of one, share a byte."""

from functools import partial
from typing import Literal

from pydantic import Field

from kmeta.analysis.layouts.elements import Elements
from kmeta.analysis.layouts.sums import solve
from kmeta.core.layout import Layout
from kmeta.core.memory import Apart, Same, Unknown, relate
from kmeta.core.model import Maybe, Result
from kmeta.prover.solver import GaveUp, attempt


class OverlapWitness(Result):
    """Two elements and a byte that both hold."""

    point: list[int]
    other_point: list[int]
    address: int = Field(description="An offset from the base where no address is known.")


class OverlapResult(Result):
    """Whether bytes are shared."""

    overlaps: Literal["yes", "no", "unknown"]
    witness: Maybe[OverlapWitness] = None
    reason: Maybe[str] = Field(default=None, description="Why the answer is unknown.")

    def __bool__(self) -> bool:
        """So that `assert not kmeta.overlap(a, b)` passes only where the answer is no."""
        return self.overlaps != "no"


def overlap(
    view: Layout, other: Layout | None = None, *, needs_solver: bool = False
) -> OverlapResult:
    """Compare two views or, without `other`, one with itself.

    With `needs_solver`, a solver that is not installed is a refusal rather than an open answer.
    """
    if view.is_empty or (other is not None and other.is_empty):
        return OverlapResult(overlaps="no")
    if other is None:
        witness = attempt(partial(_within, view))
    else:
        relation = relate(view.memory, other.memory, assume_one_base=True)
        if isinstance(relation, Apart):
            return OverlapResult(overlaps="no")
        if isinstance(relation, Unknown):
            return OverlapResult(overlaps="unknown", reason=relation.reason)
        witness = attempt(partial(_between, view, other, relation))
    if not isinstance(witness, GaveUp):
        return OverlapResult(overlaps="no" if witness is None else "yes", witness=witness)
    if needs_solver and witness.lacks_solver:
        raise witness.refusal
    return OverlapResult(overlaps="unknown", reason=witness.reason)


def overlap_of_arguments(view: Layout, other: Layout) -> OverlapResult | None:
    """None where nothing says that they are in one memory: a kernel's arguments seldom are."""
    relation = relate(view.memory, other.memory)
    if isinstance(relation, Apart):
        return None
    if isinstance(relation, Unknown) and not relation.shares_allocation:
        return None
    return overlap(view, other)


def _between(view: Layout, other: Layout, bases: Same) -> OverlapWitness | None:
    ours, theirs = Elements(view), Elements(other)
    lead = bases.other_base + theirs.begin - bases.base - ours.begin
    terms = ours.terms + [(-step, most) for step, most in theirs.terms]
    counts = solve(terms, lead - view.element_size + 1, lead + other.element_size - 1)
    if counts is None:
        return None
    cut = len(ours.terms)
    point, other_point = ours.point(counts[:cut]), theirs.point(counts[cut:])
    starts = bases.base + view.offset_of(point), bases.other_base + other.offset_of(other_point)
    return OverlapWitness(point=point, other_point=other_point, address=max(starts))


def _within(view: Layout) -> OverlapWitness | None:
    """Look for a move from one element to another that is shorter than an element.

    Each axis in turn is the one with the largest stride that the move uses, going forwards.
    """
    size = view.element_size
    inner: list[int] = []
    inner_reach = 0
    for axis in view.axes_by_stride():
        stride, most = view.byte_strides[axis], view.extents[axis] - 1
        if abs(stride) < inner_reach + size:
            # Inner moves run from -most to most, which the solver counts from 0.
            spans = [(view.byte_strides[one], view.extents[one] - 1) for one in inner]
            centre = sum(step * reach for step, reach in spans) - stride
            terms = [(stride, most - 1), *((step, 2 * reach) for step, reach in spans)]
            if (counts := solve(terms, centre - size + 1, centre + size - 1)) is not None:
                moves = {axis: counts[0] + 1}
                for one, count in zip(inner, counts[1:], strict=True):
                    moves[one] = count - (view.extents[one] - 1)
                start = [low + max(0, -moves.get(one, 0)) for one, low in enumerate(view.mins)]
                end = [index + moves.get(one, 0) for one, index in enumerate(start)]
                address = max(view.address_of(start), view.address_of(end))
                return OverlapWitness(point=start, other_point=end, address=address)
        inner.append(axis)
        inner_reach += abs(stride) * most
    return None

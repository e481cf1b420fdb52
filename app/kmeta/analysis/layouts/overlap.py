"""Whether two views, or two elements of one, share a byte."""

from typing import Literal

from pydantic import Field

from kmeta.analysis.layouts.elements import Elements
from kmeta.analysis.layouts.sums import solve
from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.layout import Layout
from kmeta.core.model import Maybe, Result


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


def overlap(view: Layout, other: Layout | None = None) -> OverlapResult:
    """Compare two views or, without `other`, one with itself."""
    if view.is_empty or (other is not None and other.is_empty):
        return OverlapResult(overlaps="no")
    if other is not None and (view.address is None) != (other.address is None):
        reason = "only one of the two views has an address; give both one, or neither"
        return OverlapResult(overlaps="unknown", reason=reason)
    try:
        witness = _within(view) if other is None else _between(view, other)
    except KmetaError as refusal:
        if refusal.code != "too_hard":
            raise
        checkpoint()
        return OverlapResult(overlaps="unknown", reason=refusal.detail)
    return OverlapResult(overlaps="no" if witness is None else "yes", witness=witness)


def overlap_for_finding(view: Layout, other: Layout | None = None) -> OverlapResult:
    """As `overlap`, but a missing solver leaves this one answer open and stops nothing else."""
    try:
        return overlap(view, other)
    except KmetaError as refusal:
        if refusal.code != "unsupported":
            raise
        return OverlapResult(overlaps="unknown", reason=refusal.detail)


def are_comparable(view: Layout, other: Layout) -> bool:
    """Whether the documents themselves say that both views lie in one address space."""
    if view.is_local != other.is_local:
        return False
    if view.address is None or other.address is None:
        return view.allocation is not None and view.allocation == other.allocation
    return True


def _between(view: Layout, other: Layout) -> OverlapWitness | None:
    if view.address is None and len({view.allocation, other.allocation} - {None}) > 1:
        return None
    ours, theirs = Elements(view), Elements(other)
    lead = (other.address or 0) + theirs.begin - (view.address or 0) - ours.begin
    terms = ours.terms + [(-step, most) for step, most in theirs.terms]
    counts = solve(terms, lead - view.element_size + 1, lead + other.element_size - 1)
    if counts is None:
        return None
    cut = len(ours.terms)
    return _witness(view, ours.point(counts[:cut]), other, theirs.point(counts[cut:]))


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
                return _witness(view, start, view, end)
        inner.append(axis)
        inner_reach += abs(stride) * most
    return None


def _witness(
    view: Layout, point: list[int], other: Layout, other_point: list[int]
) -> OverlapWitness:
    address = max(view.address_of(point), other.address_of(other_point))
    return OverlapWitness(point=point, other_point=other_point, address=address)

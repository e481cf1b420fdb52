"""From an array's references to its tiles, grouped as PPCG groups them.

Groups are joined greedily, in PPCG's order. Two things keep that quick for a wide stencil. A group
keeps only the few indices that decide its box, so a join costs the same however many it has. And
groups that lie too far apart to meet are never tried together. One that is alone in its zone, with
a wide gap all round, is not even compared.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from math import gcd, prod
from typing import NamedTuple

from kmeta.analysis import solver
from kmeta.analysis.expressions.sums import Expression
from kmeta.analysis.layouts.sums import SearchLimitError
from kmeta.analysis.nests.affine_tiles import (
    Loops,
    affine_axis,
    affine_references_meet,
    deciding_indices,
)
from kmeta.analysis.nests.nest import AxisBox, Indices, LoopRange
from kmeta.core.budget import checkpoint


class _Span(NamedTuple):
    """What references that differ only by constants reach along one axis, in one tile."""

    low: int
    high: int
    # 0 where they reach one index only.
    stride: int

    def joined(self, other: "_Span") -> "_Span":
        stride = gcd(self.stride, other.stride, self.low - other.low)
        return _Span(min(self.low, other.low), max(self.high, other.high), stride)

    @property
    def size(self) -> int:
        return (self.high - self.low) // (self.stride or 1) + 1


class _Group(NamedTuple):
    """References, by position, that share one tile."""

    members: list[int]
    # For each axis, indices that have the same box as those of all the members.
    indices: list[Indices]
    box: list[AxisBox]
    # Of the axes that have one.
    spans: list[_Span]
    zone: Hashable
    is_written: bool

    def is_near(self, other: "_Group") -> bool:
        for ours, theirs in zip(self.spans, other.spans, strict=True):
            if ours.high < theirs.low or theirs.high < ours.low:
                return False
        return True

    @property
    def elements(self) -> int:
        return prod(axis.size for axis in self.box)


def group_references(
    loops: Sequence[LoopRange], reads: Sequence[Indices], writes: Sequence[Indices]
) -> list[tuple[list[int], list[AxisBox]]]:
    """Each tile's references and box, by first reference. Writes are numbered after reads."""
    grouping = _Grouping(loops, [*reads, *writes])
    groups = grouping.single_groups(first_write=len(reads))

    def join_if_written(first: _Group, second: _Group) -> _Group | None:
        # Two copies of an element that is written would drift apart, so size has no say.
        must_join = (first.is_written or second.is_written) and grouping.meet(first, second)
        return grouping.joined(first, second) if must_join else None

    def join_if_smaller(first: _Group, second: _Group) -> _Group | None:
        apart = first.elements + second.elements
        if prod(span.size for span in map(_Span.joined, first.spans, second.spans)) >= apart:
            return None
        joint = grouping.joined(first, second)
        return joint if joint.elements < apart and grouping.meet(first, second) else None

    if writes:
        _join_greedily(groups, join_if_written)
    _join_greedily(groups, join_if_smaller)
    return [(one.members, one.box) for one in sorted(groups, key=lambda one: min(one.members))]


def _join_greedily(groups: list[_Group], join: Callable[[_Group, _Group], _Group | None]) -> None:
    """Try pairs in PPCG's order, each group against the last first, until none joins."""
    count, in_zone = 0, Counter(group.zone for group in groups)
    while count != len(groups):
        count, first = len(groups), 0
        while first < len(groups) - 1:
            count_before, zone = len(groups), groups[first].zone
            for second in range(len(groups) - 1, first, -1) if in_zone[zone] > 1 else ():
                if not groups[first].is_near(groups[second]):
                    continue
                checkpoint()
                if (joint := join(groups[first], groups[second])) is not None:
                    groups[first], groups[second] = joint, groups[-1]
                    groups.pop()
                    in_zone[zone] -= 1
            if len(groups) == count_before:
                first += 1


class _Grouping:
    def __init__(self, loops: Sequence[LoopRange], references: list[Indices]) -> None:
        self._loops = loops
        self._loop_by_name: Loops = {loop.name: loop for loop in loops}
        self._references = references
        self._is_affine = [all(index.is_affine for index in one) for one in references]
        self._axes = list(zip(*references, strict=True))
        self._is_axis_affine = [all(index.is_affine for index in axis) for axis in self._axes]
        self._meetings: dict[tuple[int, int], bool] = {}
        self._reaches = list(map(self._common_reach, self._axes))

    def single_groups(self, first_write: int) -> list[_Group]:
        zones_by_axis = list(map(_zones, self._axes, self._reaches))
        groups = []
        for member, reference in enumerate(self._references):
            box = [self._axis([index]) for index in reference]
            spans = [
                _Span(index.constant, index.constant + reach, axis.stride if reach else 0)
                for index, axis, reach in zip(reference, box, self._reaches, strict=True)
                if reach is not None
            ]
            zone = tuple(zones[member] for zones in zones_by_axis)
            indices: list[Indices] = [[index] for index in reference]
            groups.append(_Group([member], indices, box, spans, zone, member >= first_write))
        return groups

    def joined(self, first: _Group, second: _Group) -> _Group:
        axes = zip(first.indices, second.indices, self._is_axis_affine, strict=True)
        indices: list[Indices] = [
            deciding_indices([*ours, *theirs]) if is_affine else [*ours, *theirs]
            for ours, theirs, is_affine in axes
        ]
        spans = list(map(_Span.joined, first.spans, second.spans))
        members, is_written = first.members + second.members, first.is_written or second.is_written
        return _Group(
            members, indices, list(map(self._axis, indices)), spans, first.zone, is_written
        )

    def meet(self, first: _Group, second: _Group) -> bool:
        # A stencil is written in order, so the member that joined last is likeliest to be near.
        members = reversed(first.members)
        return any(self._meet(ours, theirs) for ours in members for theirs in second.members)

    def _common_reach(self, axis: Indices) -> int | None:
        """How far an index moves in one tile, where the references differ only by constants."""
        if not axis[0].is_affine or len({frozenset(index.terms) for index in axis}) > 1:
            return None
        loops = self._loop_by_name
        return sum(abs(weight) * (loops[name].tile_extent - 1) for name, weight in axis[0].terms)

    def _axis(self, indices: Sequence[Expression]) -> AxisBox:
        if all(index.is_affine for index in indices):
            return affine_axis(self._loop_by_name, indices)
        return solver.nest_axis(self._loops, indices)

    def _meet(self, first: int, second: int) -> bool:
        axes = zip(self._references[first], self._references[second], self._reaches, strict=True)
        for ours, theirs, reach in axes:
            if reach is not None and abs(ours.constant - theirs.constant) > reach:
                return False
        if (first, second) not in self._meetings:
            self._meetings[first, second] = self._find_meeting(first, second)
        return self._meetings[first, second]

    def _find_meeting(self, first: int, second: int) -> bool:
        pair = self._references[first], self._references[second]
        if self._is_affine[first] and self._is_affine[second]:
            try:
                return affine_references_meet(self._loop_by_name, *pair)
            except SearchLimitError:
                pass
        return solver.references_meet(self._loops, *pair)


def _zones(axis: Indices, reach: int | None) -> list[int]:
    """For each index a number, which changes wherever a gap is too wide for two to meet."""
    constants = sorted({index.constant for index in axis})
    zones = dict.fromkeys(constants, 0)
    for lower, higher in pairwise(constants):
        zones[higher] = zones[lower] + (reach is not None and higher - lower > reach)
    return [zones[index.constant] for index in axis]

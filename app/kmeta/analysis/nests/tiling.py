"""From an array's references to its tiles, grouped as PPCG groups them."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from kmeta.analysis import solver
from kmeta.analysis.layouts.sums import SearchLimitError
from kmeta.analysis.nests.affine_tiles import Loops, affine_axis, affine_references_meet
from kmeta.analysis.nests.nest import AxisBox, Indices, LoopRange
from kmeta.core.budget import checkpoint
from kmeta.symbolic.expressions import Expression


class Group(NamedTuple):
    """References, by position, that share one tile."""

    members: list[int]
    box: list[AxisBox]

    @property
    def elements(self) -> int:
        return prod(axis.size for axis in self.box)


def group_references(
    loops: Sequence[LoopRange], reads: Sequence[Indices], writes: Sequence[Indices]
) -> list[Group]:
    """The tiles of one array, in order of first reference. Writes are numbered after reads."""
    grouping = _Grouping(loops, [*reads, *writes])
    groups = [grouping.group([member]) for member in range(len(reads) + len(writes))]

    def join_if_written(first: Group, second: Group) -> Group | None:
        # Two copies of an element that is written would drift apart, so size has no say.
        members = first.members + second.members
        must_join = max(members) >= len(reads) and grouping.meet(first, second)
        return grouping.group(members) if must_join else None

    def join_if_smaller(first: Group, second: Group) -> Group | None:
        joint = grouping.group(first.members + second.members)
        is_smaller = joint.elements < first.elements + second.elements
        return joint if is_smaller and grouping.meet(first, second) else None

    if writes:
        _join_greedily(groups, join_if_written)
    _join_greedily(groups, join_if_smaller)
    return sorted(groups, key=lambda group: min(group.members))


def _join_greedily(groups: list[Group], join: Callable[[Group, Group], Group | None]) -> None:
    """Try pairs in PPCG's order, each group against the last first, until none joins."""
    count = 0
    while count != len(groups):
        count, first = len(groups), 0
        while first < len(groups) - 1:
            count_before = len(groups)
            for second in range(len(groups) - 1, first, -1):
                checkpoint()
                if (joint := join(groups[first], groups[second])) is not None:
                    groups[first], groups[second] = joint, groups[-1]
                    groups.pop()
            if len(groups) == count_before:
                first += 1


class _Grouping:
    def __init__(self, loops: Sequence[LoopRange], references: list[Indices]) -> None:
        self._loops = loops
        self._loop_by_name: Loops = {loop.name: loop for loop in loops}
        self._references = references
        self._is_affine = [all(index.is_affine for index in one) for one in references]
        self._meetings: dict[tuple[int, int], bool] = {}

    def group(self, members: list[int]) -> Group:
        axes = zip(*(self._references[member] for member in members), strict=True)
        is_affine = all(self._is_affine[member] for member in members)
        return Group(members, [self._axis(indices, is_affine) for indices in axes])

    def meet(self, first: Group, second: Group) -> bool:
        return any(self._meet(ours, theirs) for ours in first.members for theirs in second.members)

    def _axis(self, indices: Sequence[Expression], is_affine: bool) -> AxisBox:
        if is_affine or all(index.is_affine for index in indices):
            return affine_axis(self._loop_by_name, indices)
        return solver.nest_axis(self._loops, indices)

    def _meet(self, first: int, second: int) -> bool:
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

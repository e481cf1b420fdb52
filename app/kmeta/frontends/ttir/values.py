"""Values of Triton IR. A tensor is a function from a lane to a term, so its size costs nothing.

It is lazy, and remembers its answers. Only what feeds an address or a guard is ever worked out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kmeta.core.budget import check_work
from kmeta.frontends.common.loading import unknown_cell
from kmeta.frontends.ttir.types import Type
from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.selection import Cell, as_number, chosen
from kmeta.symbolic.terms import Term, TooDeepError, Unknown

Lane = tuple[Term, ...]

_TOO_DEEP = Unknown("arithmetic that is nested too deeply to follow")
# So that such a value counts as changing in every loop.
_ANY_LOOP_DEPTH = 1 << 30


@dataclass(frozen=True, eq=False)
class Promise:
    """A hint to the compiler about a value."""

    # The doubt about an access, where the hint is false.
    reason: str
    is_about_runs: bool
    is_broken: Callable[[], Condition] = field(repr=False)

    def __lt__(self, other: "Promise") -> bool:
        return self.reason < other.reason


class Tensor:
    """A scalar is a tensor with no axes.

    `compute` takes a lane and a cell of each source. Those are read at the same lane, or at the one
    that `moved` gives for it.
    """

    __slots__ = ("_cells", "compute", "in_order", "moved", "promises", "sources", "type")

    def __init__(
        self,
        of_type: Type,
        compute: Callable[..., Cell],
        sources: Sequence["Tensor"] = (),
        moved: Callable[[Lane], Lane] | None = None,
    ) -> None:
        self.type, self.compute, self.sources, self.moved = of_type, compute, sources, moved
        self._cells: dict[Lane, Cell] = {}
        # The same elements, where the compiler is free to put these in any order.
        self.in_order: Tensor | None = None
        # About it, or about what it is computed from.
        self.promises: frozenset[Promise] = frozenset()
        for source in sources:
            self.promises = self.promises | source.promises if self.promises else source.promises

    def number_at(self, lane: Lane = ()) -> Term:
        return as_number(self.at(lane))

    def truth_at(self, lane: Lane = ()) -> Condition:
        cell = self.at(lane)
        assert isinstance(cell, Condition), "its type is i1"
        return cell

    def at(self, lane: Lane = ()) -> Cell:
        """With a stack of its own, since unrolled code makes chains of thousands."""
        waiting = [(self, lane)]
        while waiting:
            tensor, its_lane = waiting[-1]
            if its_lane in tensor._cells:
                waiting.pop()
                continue
            moved = its_lane if tensor.moved is None else tensor.moved(its_lane)
            reads = [(source, moved if source.type.shape else ()) for source in tensor.sources]
            if missing := [read for read in reads if read[1] not in read[0]._cells]:
                waiting += missing
                continue
            check_work()
            try:
                cell = tensor.compute(its_lane, *[source._cells[at] for source, at in reads])
            except TooDeepError:
                cell = unknown_cell(tensor.type.bits, _TOO_DEEP, _ANY_LOOP_DEPTH)
            tensor._cells[waiting.pop()[1]] = cell
        return self._cells[lane]


class Opaque:
    """A value that is not followed. It takes its type from the op that reads it."""

    __slots__ = ("_by_type", "loop_depth", "promises", "why")

    def __init__(self, why: Unknown, loop_depth: int) -> None:
        self.why, self.loop_depth = why, loop_depth
        self.promises: frozenset[Promise] = frozenset()
        self._by_type: dict[Type, Tensor] = {}

    @property
    def has_been_read(self) -> bool:
        return any(tensor._cells for tensor in self._by_type.values())

    def typed(self, of_type: Type) -> Tensor:
        if of_type not in self._by_type:
            why, depth = self.why, self.loop_depth
            tensor = Tensor(of_type, lambda _: unknown_cell(of_type.bits, why, depth))
            self._by_type[of_type], tensor.promises = tensor, self.promises
        return self._by_type[of_type]


class Descriptor(NamedTuple):
    """Scalars. The strides count elements."""

    base: Tensor
    shape: Sequence[Tensor]
    strides: Sequence[Tensor]
    promises: frozenset[Promise] = frozenset()


Value = Tensor | Opaque | Descriptor


def constant(of_type: Type, cell: Cell) -> Tensor:
    return Tensor(of_type, lambda _: cell)


def chosen_value(condition: Tensor, if_so: Value, if_not: Value, otherwise: Opaque) -> Value:
    if isinstance(if_so, Descriptor) and isinstance(if_not, Descriptor):
        return _chosen_descriptor(condition, if_so, if_not) or otherwise
    if isinstance(if_so, Opaque) and isinstance(if_not, Tensor):
        if_so = if_so.typed(if_not.type)
    if isinstance(if_not, Opaque) and isinstance(if_so, Tensor):
        if_not = if_not.typed(if_so.type)
    if isinstance(if_so, Tensor) and isinstance(if_not, Tensor) and if_so.type == if_not.type:
        return _chosen_tensor(condition, if_so, if_not)
    return if_so if isinstance(if_so, Opaque) and if_so is if_not else otherwise


def _chosen_tensor(condition: Tensor, if_so: Tensor, if_not: Tensor) -> Tensor:
    return Tensor(if_so.type, lambda _, *cells: chosen(*cells), (condition, if_so, if_not))


def _chosen_descriptor(
    condition: Tensor, if_so: Descriptor, if_not: Descriptor
) -> Descriptor | None:
    if (rank := len(if_so.shape)) != len(if_not.shape):
        return None
    parts = ([arm.base, *arm.shape, *arm.strides] for arm in (if_so, if_not))
    base, *rest = (_chosen_tensor(condition, *pair) for pair in zip(*parts, strict=True))
    return Descriptor(base, rest[:rank], rest[rank:])

"""Values of Triton IR. A tensor is a function from a lane to a term, so its size costs nothing.

It is lazy, and remembers its answers. Only what feeds an address or a guard is ever worked out.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from kmeta.core.budget import check_work
from kmeta.frontends.loading import unknown_condition, unknown_integer
from kmeta.frontends.ttir.types import Type
from kmeta.symbolic.selection import chosen
from kmeta.symbolic.terms import Term, TooDeepError, Unknown

Lane = tuple[Term, ...]
# A condition for i1, and otherwise a term that is right modulo 2**bits.
Cell = Any

_TOO_DEEP = Unknown("arithmetic that is nested too deeply to follow")
# So that such a value counts as changing in every loop.
_ANY_LOOP_DEPTH = 1 << 30


class Tensor:
    """A scalar is a tensor with no axes.

    `compute` takes a lane and a cell of each source. Those are read at the same lane, or at the one
    that `moved` gives for it.
    """

    __slots__ = ("_cells", "compute", "moved", "sources", "type")

    def __init__(
        self,
        of_type: Type,
        compute: Callable[..., Cell],
        sources: Sequence["Tensor"] = (),
        moved: Callable[[Lane], Lane] | None = None,
    ) -> None:
        self.type, self.compute, self.sources, self.moved = of_type, compute, sources, moved
        self._cells: dict[Lane, Cell] = {}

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
                cell = unknown_cell(tensor.type, _TOO_DEEP, _ANY_LOOP_DEPTH)
            tensor._cells[waiting.pop()[1]] = cell
        return self._cells[lane]


class Opaque:
    """A value that is not followed. It takes its type from the op that reads it."""

    __slots__ = ("_by_type", "loop_depth", "why")

    def __init__(self, why: Unknown, loop_depth: int) -> None:
        self.why, self.loop_depth = why, loop_depth
        self._by_type: dict[Type, Tensor] = {}

    def typed(self, of_type: Type) -> Tensor:
        if of_type not in self._by_type:
            why, depth = self.why, self.loop_depth
            self._by_type[of_type] = Tensor(of_type, lambda _: unknown_cell(of_type, why, depth))
        return self._by_type[of_type]


class Descriptor(NamedTuple):
    """Scalars. The strides count elements."""

    base: Tensor
    shape: Sequence[Tensor]
    strides: Sequence[Tensor]


Value = Tensor | Opaque | Descriptor


def constant(of_type: Type, cell: Cell) -> Tensor:
    return Tensor(of_type, lambda _: cell)


def unknown_cell(of_type: Type, why: Unknown, loop_depth: int) -> Cell:
    if of_type.is_bool:
        return unknown_condition(why, loop_depth)
    return unknown_integer(of_type.bits, why, loop_depth)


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


def _chosen_descriptor(condition: Tensor, one: Descriptor, other: Descriptor) -> Descriptor | None:
    if (rank := len(one.shape)) != len(other.shape):
        return None
    parts = ([each.base, *each.shape, *each.strides] for each in (one, other))
    base, *rest = (_chosen_tensor(condition, *pair) for pair in zip(*parts, strict=True))
    return Descriptor(base, rest[:rank], rest[rank:])

"""Loads and stores through tensor descriptors, as sm_90's copy engine makes them."""

from collections.abc import Iterator, Sequence

from kmeta.frontends.common.boxes import BoxCopy, piece_demand
from kmeta.frontends.ttir.integers import signed
from kmeta.frontends.ttir.memory import note_access, writes
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import VALUE, Op
from kmeta.frontends.ttir.types import INT32, INT64, Type
from kmeta.frontends.ttir.values import Descriptor, Lane, Tensor, Value
from kmeta.symbolic.conditions import Condition, any_of, below, equal, within
from kmeta.symbolic.terms import ONE, Term
from kmeta.trace.steps import Demand

_MOST_STRIDE_BYTES = (1 << 40) - 1


def _make(op: Op, scope: Scope) -> list[Value]:
    found = op.part(r"^(%\S+), \[([^]]*)\], \[([^]]*)\]", "a base, a shape and strides")
    base = scope.value(op, found[1])
    shape = [scope.tensor(op, name, INT32) for name in VALUE.findall(found[2])]
    strides = [scope.tensor(op, name, INT64) for name in VALUE.findall(found[3])]
    if not shape or len(shape) != len(strides):
        raise op.refusal("should have a stride for each extent")
    if not isinstance(base, Tensor) or base.type.kind != "pointer" or base.type.shape:
        return scope.opaque_results(op)
    return [Descriptor(base, shape, strides)]


def _access(op: Op, scope: Scope) -> list[Value]:
    found = op.part(r"(%[^\s[]+)\[([^]]*)\]", "a descriptor and indices")
    descriptor, block = scope.value(op, found[1]), op.type_at(0)
    if not isinstance(descriptor, Descriptor) or block.kind != "descriptor":
        scope.doubt(op, "its descriptor cannot be traced", is_write=writes(op))
    elif scope.steps is not None:
        lane, starts, indices = _indices(op, scope, VALUE.findall(found[2]), block)
        if len(indices) != len(descriptor.shape):
            raise op.refusal("should have an index for each axis of its descriptor")
        _Copy(op, scope, descriptor, block.pointee_bytes).note(lane, starts, indices)
    return scope.opaque_results(op, "the value that is loaded")


def _indices(
    op: Op, scope: Scope, names: list[str], block: Type
) -> tuple[Lane, list[Term], list[Term]]:
    """Any lane, with the indices at which its box starts and those of its own element."""
    if not names or len(names) != len(block.shape):
        raise op.refusal("should have an index for each axis of its block")
    if not op.name.endswith(("gather", "scatter")):
        lane = scope.walk.lane(block.shape)
        starts = [signed(scope.tensor(op, name, INT32).at(), 32) for name in names]
        return lane, starts, [start + index for start, index in zip(starts, lane, strict=True)]
    rows = op.type_at(1)
    if len(names) != 2 or len(rows.shape) != 1 or rows.kind != "integer":
        raise op.refusal("should have a tensor of rows and one column")
    lane = scope.walk.lane((rows.shape[0], block.shape[1]))
    row = signed(scope.tensor(op, names[0], rows).at(lane[:1]), rows.bits)
    column = signed(scope.tensor(op, names[1], INT32).at(), 32)
    return lane, [row, column], [row, column + lane[1]]


class _Copy:
    def __init__(self, op: Op, scope: Scope, descriptor: Descriptor, element_bytes: int) -> None:
        self._op, self._scope, self._element_bytes = op, scope, element_bytes
        self._base = descriptor.base.number_at()
        self._shape = [signed(extent.at(), 32) for extent in descriptor.shape]
        self._strides = [signed(stride.at(), 64) * element_bytes for stride in descriptor.strides]

    def note(self, lane: Lane, starts: Sequence[Term], indices: Sequence[Term]) -> None:
        op, scope, size_bytes = self._op, self._scope, self._element_bytes
        copy = BoxCopy(self._shape, size_bytes, indices, is_write=writes(op))
        address, remedy = copy.address(self._base, self._strides), copy.remedy("descriptor")
        doubts = {
            "its descriptor's last stride is not 1, or it has an extent or a stride that the "
            "hardware cannot hold": self._is_malformed(),
            **copy.doubts("descriptor"),
        }
        demands = [*self._demands(), *copy.demands(starts, scope.path)]
        note_access(op, scope, lane, address, copy.is_reached, size_bytes, remedy, doubts, demands)

    def _outer_strides(self) -> Iterator[tuple[int, Condition, Term]]:
        """Each with its axis, and whether it is ever stepped."""
        for axis, stride in enumerate(self._strides[:-1]):
            yield axis, below(ONE, self._shape[axis]), stride

    def _is_malformed(self) -> Condition:
        strides = self._outer_strides()
        return (
            any_of(below(extent, 1) for extent in self._shape)
            | any_of(used & ~within(stride, 0, _MOST_STRIDE_BYTES) for _, used, stride in strides)
            | (below(ONE, self._shape[-1]) & ~equal(self._strides[-1], self._element_bytes))
        )

    def _demands(self) -> Iterator[Demand]:
        """The engine drops the low bits of a base or a stride."""
        path = self._scope.path
        yield piece_demand(path, "its descriptor's base", self._base)
        for axis, is_used, stride in self._outer_strides():
            subject = f"its descriptor's stride of axis {axis}, in bytes,"
            yield piece_demand(path & is_used, subject, stride)


_ACCESSES = ("load", "store", "reduce", "gather", "scatter")
HANDLERS: dict[str, Handler] = {
    "tt.make_tensor_descriptor": _make,
    **{f"tt.descriptor_{name}": _access for name in _ACCESSES},
}

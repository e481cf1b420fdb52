"""Loads, stores and atomics, through pointers and through tensor descriptors."""

from collections.abc import Sequence
from functools import partial

from kmeta.frontends.loading import loaded, untraced
from kmeta.frontends.ttir.integers import signed
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import VALUE, Op
from kmeta.frontends.ttir.types import BOOL, INT32, INT64, Type
from kmeta.frontends.ttir.values import (
    Descriptor,
    Lane,
    Tensor,
    Value,
    constant,
)
from kmeta.symbolic.access import Access, Multiple, regions_of
from kmeta.symbolic.arithmetic import product
from kmeta.symbolic.conditions import TRUE, Condition, all_of, below, equal, within
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ONE, ZERO, Term

_DESCRIPTOR_ALIGNMENT_BYTES = 16
_UNMASKED = "give the access a mask, or check the grid and the sizes"
_MASKED = "check its mask, the grid, and the sizes and strides that are passed"
_DESCRIBED = "give the descriptor the tensor's real shape and strides"


def _record(
    op: Op,
    scope: Scope,
    lane: Lane,
    address: Term,
    mask: Condition,
    size_bytes: int,
    remedy: str,
    multiples: Sequence[Multiple] = (),
) -> None:
    assert scope.accesses is not None
    walk, is_write = scope.walk, op.name not in READS
    for when, region, offset in regions_of(address):
        guard = scope.path & mask & when
        if region is None:
            scope.doubt(op, untraced(offset), mask & when, is_write=is_write)
            continue
        meant_offset, meant_guard = walk.as_meant(offset), walk.as_meant(guard)
        wraps = ~equal(offset, meant_offset)
        if meant_guard is not guard:
            wraps |= walk.certainty.surely(~meant_guard)
        access = Access(
            op.site,
            is_write,
            guard,
            region,
            offset=offset,
            size_bytes=Term(size_bytes),
            alignment_bytes=size_bytes,
            multiples=multiples,
            is_atomic=op.name not in _PLAIN,
            wraps=wraps,
            meant_offset=meant_offset,
            coordinates={"program": walk.programs, "lane": lane, "trips": scope.trips},
            remedy=remedy,
        )
        scope.accesses.append(access)


def _pointer_and_mask(op: Op, scope: Scope, mask_place: int | None) -> tuple[Tensor, Tensor] | None:
    """None, and a doubt, for a pointer of a kind that is not known."""
    of_type = op.type_at(0)
    if of_type.kind != "pointer" or not op.operands:
        doubt = "its pointer is of a kind that kmeta does not follow"
        scope.doubt(op, doubt, is_write=op.name not in READS)
        return None
    pointer, mask = scope.tensor(op, op.operands[0], of_type), constant(BOOL, TRUE)
    if mask_place is not None and len(op.operands) > mask_place:
        mask = scope.tensor(op, op.operands[mask_place], BOOL._replace(shape=of_type.shape))
    if scope.accesses is not None:
        lane = scope.walk.lane(of_type.shape)
        live = mask.at(lane if mask.type.shape else ())
        remedy = _MASKED if mask.sources else _UNMASKED
        _record(op, scope, lane, pointer.at(lane), live, of_type.pointee_bytes, remedy)
    return pointer, mask


def _load(op: Op, scope: Scope) -> list[Value]:
    if (found := _pointer_and_mask(op, scope, 1)) is None or found[0].type.pointee_bits in (0, 1):
        return scope.opaque_results(op, "the value that is loaded")
    pointer, mask = found
    of_type = Type("integer", pointer.type.pointee_bits, pointer.type.shape)
    other = scope.opaque(op, "the masked lanes of the load, which has no `other`,").typed(of_type)
    if len(op.operands) > 2:
        other = scope.tensor(op, op.operands[2], of_type)

    def compute(_: Lane, address: Term, live: Condition, otherwise: Term) -> Term:
        return select(live, loaded(address, of_type.bits, scope.loop_depth), otherwise)

    return [Tensor(of_type, compute, (pointer, mask, other))]


def _other_access(mask_place: int | None, op: Op, scope: Scope) -> list[Value]:
    _pointer_and_mask(op, scope, mask_place)
    scope.walk.takes_locks |= op.name == "tt.atomic_cas"
    return scope.opaque_results(op, "the result of the atomic")


def _make_descriptor(op: Op, scope: Scope) -> list[Value]:
    found = op.part(r"^(%\S+), \[([^]]*)\], \[([^]]*)\]", "a base, a shape and strides")
    base = scope.value(op, found[1])
    shape = [scope.tensor(op, name, INT32) for name in VALUE.findall(found[2])]
    strides = [scope.tensor(op, name, INT64) for name in VALUE.findall(found[3])]
    if len(shape) != len(strides):
        raise op.refusal("should have a stride for each extent")
    if not isinstance(base, Tensor) or base.type.kind != "pointer" or base.type.shape:
        return scope.opaque_results(op)
    return [Descriptor(base, shape, strides)]


def _descriptor_access(op: Op, scope: Scope) -> list[Value]:
    found = op.part(r"(%[^\s[]+)\[([^]]*)\]", "a descriptor and indices")
    descriptor, block = scope.value(op, found[1]), op.type_at(0)
    if not isinstance(descriptor, Descriptor) or block.kind != "descriptor":
        scope.doubt(op, "its descriptor cannot be traced", is_write=op.name not in READS)
    elif scope.accesses is not None:
        lane, indices = _descriptor_indices(op, scope, VALUE.findall(found[2]), block)
        if len(indices) != len(descriptor.shape):
            raise op.refusal("should have an index for each axis of its descriptor")
        address, inside = descriptor.base.at(), []
        for index, extent, stride in zip(
            indices, descriptor.shape, descriptor.strides, strict=True
        ):
            address += product(index, signed(stride.at(), 64)) * block.pointee_bytes
            inside.append(within(index, 0, signed(extent.at(), 32) - 1))
        multiples = _descriptor_multiples(descriptor, block.pointee_bytes)
        _record(
            op, scope, lane, address, all_of(inside), block.pointee_bytes, _DESCRIBED, multiples
        )
    return scope.opaque_results(op, "the value that is loaded")


def _descriptor_multiples(descriptor: Descriptor, element_bytes: int) -> list[Multiple]:
    """The hardware drops the low bits of these, and nothing checks one that a kernel makes."""
    values = {"base": descriptor.base.at()}
    for axis, (extent, stride) in enumerate(
        zip(descriptor.shape[:-1], descriptor.strides, strict=False)
    ):
        is_stepped = below(ONE, signed(extent.at(), 32))
        values[f"stride of axis {axis}, in bytes,"] = select(
            is_stepped, stride.at() * element_bytes, ZERO
        )
    return [
        Multiple(f"its descriptor's {name}", value, _DESCRIPTOR_ALIGNMENT_BYTES)
        for name, value in values.items()
    ]


def _descriptor_indices(
    op: Op, scope: Scope, names: list[str], block: Type
) -> tuple[Lane, list[Term]]:
    if len(names) != len(block.shape):
        raise op.refusal("should have an index for each axis of its block")
    if not op.name.endswith(("gather", "scatter")):
        lane = scope.walk.lane(block.shape)
        starts = [signed(scope.tensor(op, name, INT32).at(), 32) for name in names]
        return lane, [start + index for start, index in zip(starts, lane, strict=True)]
    rows = op.type_at(1)
    if len(names) != 2 or len(rows.shape) != 1 or rows.kind != "integer":
        raise op.refusal("should have a tensor of rows and one column")
    lane = scope.walk.lane((rows.shape[0], block.shape[1]))
    row = signed(scope.tensor(op, names[0], rows).at(lane[:1]), rows.bits)
    return lane, [row, signed(scope.tensor(op, names[1], INT32).at(), 32) + lane[1]]


READS = {
    "tt.load",
    "tt.atomic_load",
    "tt.atomic_poll",
    "tt.descriptor_load",
    "tt.descriptor_gather",
}
_PLAIN = {"tt.load", "tt.store", "tt.descriptor_store", "tt.descriptor_scatter"}

ACCESSES: dict[str, Handler] = {
    "tt.load": _load,
    "tt.store": partial(_other_access, 2),
    "tt.atomic_rmw": partial(_other_access, 2),
    "tt.atomic_cas": partial(_other_access, None),
    "tt.atomic_load": partial(_other_access, 1),
    "tt.atomic_store": partial(_other_access, 2),
    "tt.atomic_poll": partial(_other_access, None),
    **{
        f"tt.descriptor_{name}": _descriptor_access
        for name in ("load", "store", "reduce", "gather", "scatter")
    },
}
HANDLERS = ACCESSES | {"tt.make_tensor_descriptor": _make_descriptor}

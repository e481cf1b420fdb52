"""Loads, stores and atomics through pointers."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial

from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.loading import loaded, untraced
from kmeta.frontends.ttir.opcodes import effect_of
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import BOOL, Type
from kmeta.frontends.ttir.values import Lane, Tensor, Value, constant
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, equal
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term
from kmeta.trace.order import Wait
from kmeta.trace.regions import pointees
from kmeta.trace.steps import Access, Demand, Stored

_UNMASKED = "give the access a mask, or check the grid and the sizes"
_MASKED = "check its mask, the grid, and the sizes and strides that are passed"


def writes(op: Op) -> bool:
    return effect_of(op) is not Effect.READS


def note_access(
    op: Op,
    scope: Scope,
    lane: Lane,
    address: Term,
    mask: Condition,
    size_bytes: int,
    remedy: str,
    doubts: Mapping[str, Condition],
    demands: Sequence[Demand] = (),
) -> None:
    """`doubts` has each reason for which it may not do what it says, and when."""
    walk, is_write = scope.walk, writes(op)
    for when, region, offset, _ in pointees(address):
        guard = scope.path & mask & when
        if region is None:
            scope.doubt(op, untraced(offset), mask & when, is_write=is_write)
            continue
        meant_offset, meant_guard = walk.hashing.as_meant(offset), walk.hashing.as_meant(guard)
        wraps = ~equal(offset, meant_offset)
        if meant_guard is not guard:
            wraps |= walk.certainty.surely(~meant_guard)
        access = Access(
            op.site,
            guard,
            scope.trips,
            lane,
            is_write=is_write,
            region=region,
            offset=offset,
            size_bytes=Term(size_bytes),
            alignment_bytes=size_bytes,
            demands=[demand._replace(guard=demand.guard & when) for demand in demands],
            is_atomic="atomic" in op.name or op.name == "tt.descriptor_reduce",
            is_block_scoped=" cta," in op.text,
            uniform_value=partial(_uniform_value, op, scope),
            wraps=wraps,
            meant_offset=meant_offset,
            remedy=remedy,
            stored=_stored(op, scope, lane),
        )
        scope.note(access)
        for reason, holds in doubts.items():
            if holds is not FALSE:
                scope.doubt(op, reason, when & holds, is_write=is_write, region=region)


def _stored(op: Op, scope: Scope, lane: Lane) -> Stored | None:
    """Only for integers, through plain pointers."""
    if op.name not in ("tt.store", "tt.atomic_rmw") or len(op.operands) < 2:
        return None
    value, pointer = scope.value(op, op.operands[1]), op.type_at(0)
    wanted = Type("integer", pointer.pointee_bits, pointer.shape)
    if not isinstance(value, Tensor) or value.type != wanted:
        return None
    word = op.text.partition(",")[0]
    is_plain = op.name == "tt.store" or word == "exch"
    return Stored(partial(value.number_at, lane), "store" if is_plain else word)


def _pointer_and_mask(op: Op, scope: Scope, mask_place: int | None) -> tuple[Tensor, Tensor] | None:
    """None, and a doubt, for a pointer of a kind that is not known."""
    of_type = op.type_at(0)
    if of_type.kind != "pointer" or not op.operands:
        scope.doubt(op, "its pointer is of a kind that kmeta does not follow", is_write=writes(op))
        return None
    pointer, mask = scope.tensor(op, op.operands[0], of_type), constant(BOOL, TRUE)
    remedy = _UNMASKED
    if mask_place is not None and len(op.operands) > mask_place:
        mask = scope.tensor(op, op.operands[mask_place], BOOL._replace(shape=of_type.shape))
        remedy = _MASKED if mask.sources else _UNMASKED
    if scope.steps is not None:
        lane, doubts = scope.walk.lane(of_type.shape), dict[str, Condition]()
        for promise in sorted(pointer.promises | mask.promises):
            doubts[promise.reason] = doubts.get(promise.reason, FALSE) | promise.is_broken()
        address, live = pointer.number_at(lane), mask.truth_at(lane if mask.type.shape else ())
        note_access(op, scope, lane, address, live, of_type.pointee_bytes, remedy, doubts)
    return pointer, mask


def _load(op: Op, scope: Scope) -> list[Value]:
    found = _pointer_and_mask(op, scope, 1)
    # That is how a kernel waits for the host, or for another kernel.
    is_polling = scope.loop_depth and "isVolatile = true" in op.text
    if is_polling:
        return _polled(op, scope, "the volatile load")
    if found is None or found[0].type.pointee_bits in (0, 1):
        return scope.opaque_results(op, "the value that is loaded")
    pointer, mask = found
    of_type = Type("integer", pointer.type.pointee_bits, pointer.type.shape)
    other = scope.opaque(op, "the masked lanes of the load, which has no `other`,").typed(of_type)
    if len(op.operands) > 2:
        other = scope.tensor(op, op.operands[2], of_type)

    def compute(_: Lane, address: Term, live: Condition, otherwise: Term) -> Term:
        return select(live, loaded(address, of_type.bits, scope.loop_depth), otherwise)

    result = Tensor(of_type, compute, (pointer, mask, other))
    result.promises = frozenset()
    return [result]


def _other_access(mask_place: int | None, op: Op, scope: Scope) -> list[Value]:
    _pointer_and_mask(op, scope, mask_place)
    return _polled(op, scope, "the result of the atomic") if "store" not in op.name else []


def _polled(op: Op, scope: Scope, source: str) -> list[Value]:
    """A lock or a flag is a value from another program that steers this one."""
    results = [scope.opaque(op, source) for _ in op.results]

    def is_heeded() -> bool:
        return op.name == "tt.atomic_poll" or any(result.has_been_read for result in results)

    place = op.site, scope.path, scope.trips
    scope.note(Wait(*place, means="a lock or a flag", among="grid", is_heeded=is_heeded))
    return list(results)


def _uniform_value(op: Op, scope: Scope) -> Hashable | None:
    if op.name not in ("tt.store", "tt.descriptor_store") or len(op.operands) < 2:
        return None
    stored = op.operands[1 if op.name == "tt.store" else -1]
    return scope.walk.uniform_values.key_of(scope.value(op, stored))


HANDLERS: dict[str, Handler] = {
    "tt.load": _load,
    "tt.store": partial(_other_access, 2),
    "tt.atomic_rmw": partial(_other_access, 2),
    "tt.atomic_cas": partial(_other_access, None),
    "tt.atomic_load": partial(_other_access, 1),
    "tt.atomic_store": partial(_other_access, 2),
    "tt.atomic_poll": partial(_other_access, None),
}

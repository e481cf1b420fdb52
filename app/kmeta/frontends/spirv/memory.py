"""Loads, stores and copies."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from kmeta.frontends.common.loading import loaded, unknown_integer
from kmeta.frontends.spirv.accesses import touch
from kmeta.frontends.spirv.builder import Builder, Handler, IndexCheck, Value
from kmeta.frontends.spirv.operations import Operand, Thread
from kmeta.frontends.spirv.pointers import is_stray, storage_of, without_checks
from kmeta.frontends.spirv.private_memory import Move
from kmeta.frontends.spirv.types import Leaf, Storage, Type
from kmeta.symbolic.conditions import TRUE, Condition, equal
from kmeta.symbolic.selection import as_number
from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.order import Transfer, Wait
from kmeta.trace.regions import pointees
from kmeta.trace.steps import Demand

_VOLATILE, _ALIGNED = 1, 2
# A longer copy moves values that are not followed.
_MOST_COPIED_BYTES = 1_024


def access(
    builder: Builder,
    pointer: Value,
    runs: Sequence[tuple[int, int]],
    *,
    is_write: bool,
    alignment_bytes: int = 1,
    **more: Any,
) -> None:
    """Notes that it reaches the bytes from the start to the end of each run."""
    storage, pointer_bits = storage_of(pointer), 8 * builder.module.pointer_bytes
    builder.fences.clear()
    if pointer.place is not None and not pointer.checks:
        variable, offset = pointer.place
        if offset >= 0 and offset + max(end for _, end in runs) <= variable.type.size_bytes:
            return

    def run(thread: Thread, address: Term, *indices: Term) -> None:
        demands = [
            Demand(thread.path, is_stray(thread, check, index), _complaint(check))
            for check, index in zip(pointer.checks, indices, strict=True)
        ]
        for start, end in runs:
            touch(
                thread,
                address + start,
                Term(end - start),
                storage,
                is_write=is_write,
                alignment_bytes=1 if start else alignment_bytes,
                demands=demands,
                pointer_bits=pointer_bits,
                **more,
            )

    builder.step(run, [pointer.scalar, *(check.operand for check in pointer.checks)])


def _complaint(check: IndexCheck) -> str:
    if check.length is None:
        return "an index is negative"
    return f"an index is outside an array of {check.length}, whatever lies next to it"


def load_parts(
    builder: Builder, pointer: Value, leaves: Sequence[Leaf], *, is_volatile: bool = False
) -> list[Operand]:
    """The values alone, with no access."""
    parts: list[Operand] = []
    is_pushed = storage_of(pointer) == Storage.PUSH_CONSTANT
    for leaf in leaves:
        register = builder.register(8 * leaf.size_bytes)
        run = partial(_loaded, leaf, is_volatile)
        move = Move(
            builder.site,
            run,
            (pointer.scalar,),
            register,
            at_bytes=leaf.offset,
            size_bytes=leaf.size_bytes,
            is_store=False,
        )
        builder.block.instructions.append(move)
        if is_pushed and pointer.scalar in builder.uniform:
            builder.uniform.add(register)
        if leaf.kind == "bool":
            parts.append(builder.compute(partial(_is_true, leaf), [register], 1))
        else:
            parts.append(register)
    return parts


def _is_true(leaf: Leaf, thread: Thread, term: Term) -> Condition:
    return ~equal(thread.as_integer(term, 8 * leaf.size_bytes, is_signed=True), 0)


def _loaded(leaf: Leaf, is_volatile: bool, thread: Thread, address: Term) -> Term:
    bits, depth = 8 * leaf.size_bytes, thread.walk.loop_depth
    if is_volatile:
        thread.note(Wait(*thread.place, means="a lock or a flag", among="grid"))
        # That is how a kernel waits for the host, or for another kernel.
        if thread.steps is None or thread.trips:
            return unknown_integer(bits, thread.why(None, "the volatile load"), depth)
    value = loaded(address + leaf.offset, bits, depth)
    if thread.flow.is_thorough and len(value.variables) == 1:
        _note_transfer(leaf, False, thread, address, next(iter(value.variables)).term)
    return value


def _note_transfer(leaf: Leaf, is_write: bool, thread: Thread, address: Term, value: Term) -> None:
    for when, region, offset, _ in pointees(address + leaf.offset):
        if when is TRUE and region is not None and region.space == "shared":
            fields: dict[str, Any] = {
                "region": region,
                "offset": offset,
                "size_bytes": leaf.size_bytes,
            }
            thread.note(Transfer(*thread.place, is_write=is_write, value=value, **fields))


def store_parts(
    builder: Builder, pointer: Value, value: Value, laid_out: Type | None = None
) -> None:
    """The values alone, with no access."""
    laid_out = laid_out or value.type
    if not laid_out.is_whole:
        spoil(builder, pointer, laid_out.size_bytes)
    _store_leaves(builder, pointer, laid_out.leaves, builder.made(laid_out, value.parts).parts)


def _store_leaves(
    builder: Builder, pointer: Value, leaves: Sequence[Leaf], parts: Sequence[Operand]
) -> None:
    is_passed = builder.is_thorough and storage_of(pointer) == Storage.WORKGROUP
    for leaf, part in zip(leaves, parts, strict=True):
        if leaf.kind == "bool":
            part = builder.compute(lambda _, truth: as_number(truth), [part], 8 * leaf.size_bytes)
        sources = pointer.scalar, part
        move = Move(
            builder.site,
            _nothing,
            sources,
            at_bytes=leaf.offset,
            size_bytes=leaf.size_bytes,
            is_store=True,
        )
        builder.block.instructions.append(move)
        if is_passed and leaf.kind == "int":
            builder.step(partial(_note_transfer, leaf, True), sources)


def spoil(builder: Builder, pointer: Value, size_bytes: int | None) -> None:
    """A store of what is not known. With no size, it may go on to the end."""
    move = Move(
        builder.site, _nothing, (pointer.scalar,), at_bytes=0, size_bytes=size_bytes, is_store=True
    )
    builder.block.instructions.append(move)


def _nothing(*_: object) -> None:
    """A store to other memory leaves nothing in registers."""


def _alignment(of_type: Type, options: Sequence[int]) -> int:
    if options and options[0] & _ALIGNED:
        return max(options[1] & -options[1], 1)
    return of_type.alignment_bytes


def _load(builder: Builder, of_type: Type, pointer_id: int, *options: int) -> Value:
    pointer = builder[pointer_id]
    if pointer.resource is not None and of_type.kind != "struct":
        # An image or a sampler, which the descriptor itself stands for.
        handle = without_checks(builder, pointer).scalar
        return builder.made(of_type, [handle, ZERO][: len(of_type.leaves)])
    storage_of(pointer)
    laid_out = pointer.pointee or of_type
    access(
        builder,
        pointer,
        laid_out.runs,
        is_write=False,
        alignment_bytes=_alignment(laid_out, options),
    )
    is_volatile = bool(options and options[0] & _VOLATILE)
    return builder.made(
        of_type, load_parts(builder, pointer, laid_out.leaves, is_volatile=is_volatile)
    )


def uniform_key(builder: Builder, value: Value) -> Callable[[], Hashable | None]:
    """For what is stored, if that is the same in all threads."""
    is_uniform = all(part in builder.uniform or not isinstance(part, str) for part in value.parts)
    key = value.parts if is_uniform and value.type.is_whole and len(value.type.runs) == 1 else None
    return lambda: key


def _store(builder: Builder, pointer_id: int, value_id: int, *options: int) -> None:
    pointer, value = builder[pointer_id], without_checks(builder, builder[value_id])
    laid_out = pointer.pointee or value.type
    alignment_bytes, key = _alignment(laid_out, options), uniform_key(builder, value)
    access(
        builder,
        pointer,
        laid_out.runs,
        is_write=True,
        alignment_bytes=alignment_bytes,
        uniform_value=key,
    )
    store_parts(builder, pointer, value, laid_out)


def _copy(builder: Builder, target_id: int, source_id: int, *_options: int) -> None:
    target, source = builder[target_id], builder[source_id]
    if target.pointee is None or source.pointee is None:
        raise ValueError("no pointer")
    access(builder, source, source.pointee.runs, is_write=False)
    access(builder, target, target.pointee.runs, is_write=True)
    value = builder.made(source.pointee, load_parts(builder, source, source.pointee.leaves))
    store_parts(builder, target, value, target.pointee)


def _copy_sized(
    builder: Builder, target_id: int, source_id: int, size_id: int, *_options: int
) -> None:
    target, source, size = builder[target_id], builder[source_id], builder[size_id]
    size_bytes, storages = builder.fixed(size), (storage_of(source), storage_of(target))
    if size_bytes is None or not 0 < size_bytes <= _MOST_COPIED_BYTES:

        def run(thread: Thread, to: Term, start: Term, term: Term) -> None:
            count = thread.as_integer(term, 8 * size.type.size_bytes, is_signed=False)
            touch(thread, start, count, storages[0], is_write=False)
            touch(thread, to, count, storages[1], is_write=True)

        builder.step(run, [target.scalar, source.scalar, size.scalar])
        spoil(builder, target, None)
        return
    access(builder, source, [(0, size_bytes)], is_write=False)
    access(builder, target, [(0, size_bytes)], is_write=True)
    # The types that the pointers had say in which pieces the bytes will be loaded.
    types = [side.uncast or side.pointee for side in (target, source)]
    typed = (
        item.leaves for item in types if item and item.size_bytes >= size_bytes and item.is_whole
    )
    words = [Leaf(offset, 4, "int") for offset in range(0, size_bytes, 4)]
    leaves = max([*typed, words][:2], key=lambda some: max(leaf.size_bytes for leaf in some))
    leaves = [leaf for leaf in leaves if leaf.offset + leaf.size_bytes <= size_bytes]
    parts = load_parts(builder, source, leaves)
    spoil(builder, target, size_bytes)
    _store_leaves(builder, target, leaves, parts)


VALUES: dict[str, Handler] = {"Load": _load}
STATEMENTS: dict[str, Handler] = {
    "Store": _store,
    "CopyMemory": _copy,
    "CopyMemorySized": _copy_sized,
}

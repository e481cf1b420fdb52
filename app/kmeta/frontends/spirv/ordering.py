"""Barriers, fences, atomics, promises, and the copies that a work group makes together."""

from functools import partial

from kmeta.frontends.common import clock
from kmeta.frontends.spirv.accesses import touch
from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.memory import access, spoil
from kmeta.frontends.spirv.opcodes import CORE
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.pointers import storage_of
from kmeta.frontends.spirv.types import Storage, Type
from kmeta.symbolic.arithmetic import product
from kmeta.symbolic.conditions import Condition, below, equal
from kmeta.symbolic.terms import Term, variable_below
from kmeta.trace.order import Barrier, Wait

_WORK_GROUP = 2
# The memory that a barrier's semantics name: shared, and buffers, OpenCL's global memory or images.
_SHARED, _GLOBAL = 0x100, 0x40 | 0x200 | 0x800
_OPENCL_C = 3


def _pass_barrier(semantics: int, thread: Thread) -> None:
    thread.note(Barrier(*thread.place))
    now = clock.moment_in(thread.registers)
    later = now._replace(
        phase=now.phase + 1,
        unfenced_shared=now.unfenced_shared + (not semantics & _SHARED),
        unfenced_global=now.unfenced_global + (not semantics & _GLOBAL),
    )
    earlier, cells = clock.cells_of(now), clock.cells_of(later)
    changed = {name: cell for name, cell in cells.items() if cell != earlier[name]}
    thread.registers = thread.registers.updated(changed)


def _wait(means: str, thread: Thread, *, is_barrier: bool = False) -> None:
    thread.note(Wait(*thread.place, means=means, among="block", is_barrier=is_barrier))


def _barrier(builder: Builder, scope_id: int, _memory_scope: int, semantics_id: int) -> None:
    scope, semantics = builder.fixed(builder[scope_id]), builder.fixed(builder[semantics_id])
    if scope != _WORK_GROUP or semantics is None:
        means = "a barrier whose flags vary" if scope == _WORK_GROUP else "a subgroup's barrier"
        builder.step(partial(_wait, means, is_barrier=True))
        return
    # The fences straight before it add to what it orders, and need no more thought.
    for fence in builder.fences.keys() & set(builder.block.instructions):
        semantics |= builder.fences.pop(fence)
        builder.block.instructions.remove(fence)
    builder.step(partial(_pass_barrier, semantics), role="barrier")


def _fence(builder: Builder, _scope: int, semantics_id: int) -> None:
    builder.step(partial(_wait, "a fence"))
    builder.fences[builder.block.instructions[-1]] = builder.fixed(builder[semantics_id]) or 0


def _together(builder: Builder, of_type: Type, scope_id: int, *_: int) -> Value:
    """All work items of the group must come to it, though it orders no memory."""
    if builder.fixed(builder[scope_id]) == _WORK_GROUP:
        builder.step(partial(_pass_barrier, 0), role="barrier")
    return builder.unknown(of_type, "what the work items tell each other")


def atomic(
    name: str, builder: Builder, of_type: Type | None, pointer_id: int, *rest: int
) -> Value | None:
    """`rest` starts with its scope. A call of OpenCL C's own function has none."""
    pointer = builder[pointer_id]
    storage, scope = storage_of(pointer), builder.fixed(builder[rest[0]]) if rest else None
    of_item = of_type if of_type and of_type.kind != "bool" else pointer.pointee
    size_bytes = max(of_item.size_bytes if of_item else 0, 1)
    # The translator gives OpenCL 1's atomics the scope of a group, though they hold for the device.
    is_scoped = (scope or 0) >= _WORK_GROUP and builder.module.source_language != _OPENCL_C
    if not pointer.is_texel:
        access(
            builder,
            pointer,
            [(0, size_bytes)],
            is_write=name != "AtomicLoad",
            alignment_bytes=size_bytes,
            is_atomic=True,
            is_update=name not in ("AtomicStore", "AtomicExchange", "AtomicFlagClear"),
            is_block_scoped=is_scoped,
        )
        spoil(builder, pointer, size_bytes)
    if of_type is None:
        return None
    result = builder.unknown(of_type, "the result of an atomic")

    def note_polling(thread: Thread) -> None:
        # The value may end a loop by a way that is not followed, such as a vote.
        may_spin = thread.trips and any(variable.unknown for variable in thread.path.variables)
        if may_spin or any(part in thread.flow.needed for part in result.parts):
            is_shared = storage == Storage.WORKGROUP
            thread.note(
                Wait(
                    *thread.place, means="a lock or a flag", among="block" if is_shared else "grid"
                )
            )

    builder.step(note_polling)
    return result


def _atomic_statement(name: str, builder: Builder, *words: int) -> None:
    atomic(name, builder, None, *words)


def _assume(builder: Builder, truth_id: int) -> None:
    def run(thread: Thread, holds: Condition) -> None:
        thread.doubt(
            "the compiler assumes something that may be false here", ~holds, is_write=False
        )

    if builder[truth_id].type.kind != "bool":
        raise ValueError("no truth value")
    builder.step(run, builder[truth_id].parts)


def _copy_together(builder: Builder, of_type: Type, _scope: int, *ids: int) -> Value:
    """It is taken to be the first work item's, and to end at some time that is not followed."""
    target, source, count, stride = (builder[value_id] for value_id in ids[:4])
    storages, bits = (storage_of(target), storage_of(source)), 8 * count.type.size_bytes
    item_bytes = target.pointee.size_bytes if target.pointee else 1

    def run(thread: Thread, to: Term, start: Term, *terms: Term) -> None:
        items, step = (thread.as_integer(term, bits, is_signed=False) for term in terms)
        item = variable_below(max(items.high, 1), thread.walk.loop_depth, "item")
        when = equal(thread.binding.thread_number, 0) & below(item, items)
        for address, storage, is_write in ((start, storages[1], False), (to, storages[0], True)):
            index = item if storage == Storage.WORKGROUP else product(item, step)
            at = address + index * item_bytes
            touch(
                thread,
                at,
                Term(item_bytes),
                storage,
                is_write=is_write,
                when=when,
                is_unordered=True,
            )

    builder.step(run, [target.scalar, source.scalar, count.scalar, stride.scalar])
    return builder.unknown(of_type)


_STATEMENT_ATOMICS = ("AtomicStore", "AtomicFlagClear")
_ATOMICS = [name for name in CORE.values() if name.startswith("Atomic")]

VALUES: dict[str, Handler] = {
    **{name: partial(atomic, name) for name in _ATOMICS if name not in _STATEMENT_ATOMICS},
    **{
        name: _together for name in CORE.values() if name.startswith("Group") and "Wait" not in name
    },
    "GroupAsyncCopy": _copy_together,
}
STATEMENTS: dict[str, Handler] = {
    **{name: partial(_atomic_statement, name) for name in _STATEMENT_ATOMICS},
    "ControlBarrier": _barrier,
    "MemoryBarrier": _fence,
    "GroupWaitEvents": lambda builder, *_: builder.step(partial(_wait, "a wait for copies")),
    "AssumeTrueKHR": _assume,
}

"""From an address to an access, with the rules of PTX's state spaces.

A region's pointer is its address in its own space. A generic address adds that space's window,
except for global memory, which has none. `cvta` adds or takes away the window, so an address that
is converted twice or never fits no region, or not the instruction.
"""

from collections.abc import Container, Sequence
from functools import partial
from typing import NamedTuple

from kmeta.core.text import quoted
from kmeta.frontends.common.integers import mistaken_wrap
from kmeta.frontends.common.loading import untraced
from kmeta.frontends.ptx.instructions import Instruction, address_in, call_parts
from kmeta.frontends.ptx.state import Thread
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import TRUE, Condition
from kmeta.symbolic.selection import Origin
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import DYNAMIC_SHARED_PATH, Pointee, Region, pointees
from kmeta.trace.steps import Access, Demand, Items, Stored

SPACES = ("global", "shared", "local", "const", "param")

# By a generic address.
_REACHING_OTHER_BLOCKS = ("ld", "st", "atom", "red")
_REMEDIES = {
    "global": "check its guard, the grid, and the sizes and strides that are passed",
    "local": "check the array's size against the block",
    "private": "check the index against the size of the array",
}
_ATOMIC_WORDS = {"atom", "red", "mbarrier", "relaxed", "acquire", "release"}
_DYNAMIC_REMEDY = "check dynamic_shared_bytes, which counts bytes and not elements"


class Address(NamedTuple):
    term: Term
    # In which it is worked out.
    bits: int = 64
    # None for a generic address.
    space: str | None = None
    # Whether the instruction can reach the shared memory of another block through it.
    spans_cluster: bool = False


def spaces_of(instruction: Instruction) -> list[str]:
    words = (word.partition("::")[0] for word in instruction.opcode.split("."))
    return [word for word in words if word in SPACES]


def address_of(instruction: Instruction, thread: Thread, operand: str, place: int = 0) -> Address:
    """`place` is that of its space among those that the instruction names."""
    if (found := address_in(operand)) is None:
        raise instruction.refusal(f"has {quoted(operand)} for an address")
    (base, added_bytes), symbols = found, thread.walk.symbols
    space, bits = [*spaces_of(instruction), None, None][place], max(thread.flow.bits_of(base), 8)
    term = thread.term(instruction, base, bits) + added_bytes
    if thread.flow.body.bits_of(base) is None:
        # A variable's name stands for its address in whatever space the instruction uses.
        term = term if space else symbols.as_generic(term)
    is_bare = not any(isinstance(variable, Origin) for variable in term.variables)
    if space == "shared" and is_bare and not symbols.names_shared_memory:
        # Halide names no array, and counts from 0.
        term += symbols.dynamic_shared("dynamic shared memory").pointer
    named = [word for word in instruction.opcode.split(".") if word.partition("::")[0] in SPACES]
    is_generic = space is None and instruction.name in _REACHING_OTHER_BLOCKS
    return Address(term, bits, space, is_generic or named[place : place + 1] == ["shared::cluster"])


def touch(
    instruction: Instruction,
    thread: Thread,
    address: Address | Term,
    size_bytes: Term,
    alignment_bytes: int = 1,
    *,
    is_write: bool,
    when: Condition = TRUE,
    reaches: Container[str] = SPACES,
    moves_data: bool = True,
    demands: Sequence[Demand] = (),
    is_unordered: bool = False,
    is_atomic: bool = False,
    remedy: str = "",
    stored: Stored | None = None,
) -> None:
    """Notes the access. `reaches` are the spaces in which the instruction is defined."""
    if thread.steps is None:
        return
    term, bits, space, spans_cluster = Address(address) if isinstance(address, Term) else address
    for pointee in pointees(term):
        here, region = when & pointee.when, pointee.region
        if region is None:
            thread.doubt(instruction, untraced(pointee.offset), here, is_write=is_write)
            continue
        complaint = _misuse(thread, pointee, region, space, reaches, is_write)
        if bits < (64 if space in (None, "global") else 32):
            complaint = f"{bits} bits cannot hold an address of {quoted(region.name)}"
        if complaint:
            thread.doubt(instruction, complaint, here, is_write=is_write)
            continue
        own = thread.walk.symbols.own_arrays.get(region, region)
        if own is not region and not spans_cluster:
            reason = f"it cannot reach {quoted(region.name)} of another block"
            thread.doubt(instruction, reason, here, is_write=is_write)
            continue
        offset, layout = machine.wrapped(pointee.offset, bits, is_signed=True), region.layout
        is_within = offset.is_fixed and 0 <= offset.low <= layout.elements - size_bytes.high
        if region.space == "param" and is_within:
            continue
        wraps, meant = mistaken_wrap(thread, layout, offset, size_bytes)
        is_dynamic = region.path == DYNAMIC_SHARED_PATH
        access = Access(
            thread.site(instruction),
            thread.path & here,
            thread.trips,
            is_write=is_write,
            region=own,
            offset=offset,
            size_bytes=size_bytes,
            alignment_bytes=alignment_bytes,
            demands=[demand._replace(guard=demand.guard & pointee.when) for demand in demands],
            is_atomic=is_atomic or _is_atomic(instruction),
            is_update=(is_atomic or _is_atomic(instruction))
            and instruction.name != "st"
            and "exch" not in instruction.words,
            is_block_scoped=not instruction.words.isdisjoint(("cta", "cluster")),
            is_async=instruction.name == "cp"
            and instruction.words.isdisjoint(("bulk", "mbarrier")),
            is_by_warp=instruction.name == "wmma",
            moves_data=moves_data,
            opcode=instruction.name,
            uniform_value=partial(thread.flow.uniform_values.stored_by, instruction),
            is_unordered=is_unordered or own is not region,
            is_remote=own is not region or (is_write and "multicast::cluster" in instruction.words),
            wraps=wraps,
            meant_offset=meant,
            remedy=remedy or (_DYNAMIC_REMEDY if is_dynamic else _REMEDIES[layout.memory.space]),
            stored=stored,
            items=_items_of(instruction, thread),
        )
        thread.note(access)


def _items_of(instruction: Instruction, thread: Thread) -> Items | None:
    if instruction.name not in (*_REACHING_OTHER_BLOCKS, "ldu") or not instruction.types:
        return None
    of_type = instruction.type_at()
    is_needed = any(name in thread.flow.needed for name in instruction.results)
    return Items(max(of_type.bits // 8, 1), not of_type.is_integer, is_needed)


def _is_atomic(instruction: Instruction) -> bool:
    """A volatile access is not."""
    words = {instruction.name, *instruction.words}
    return "init" not in words and not words.isdisjoint(_ATOMIC_WORDS)


def _misuse(
    thread: Thread,
    pointee: Pointee,
    region: Region,
    space: str | None,
    reaches: Container[str],
    is_write: bool,
) -> str | None:
    """What PTX leaves undefined, wherever in the region it happens."""
    name = quoted(region.name)
    if space not in (None, region.space):
        return f"{name} is not in {space} memory"
    if space is not None and pointee.is_through_window:
        return f"it takes a generic address of {name} for one in {space} memory"
    if space is None and region.space != "global" and not pointee.is_through_window:
        return f"it takes an offset in {region.space} memory for a generic address of {name}"
    if region.space not in reaches:
        return f"{name} is in {region.space} memory, where this instruction is not defined"
    if is_write and region.is_read_only:
        return f"{name} is in {region.space} memory, which a kernel may not write"
    owner = thread.walk.symbols.frame_owners.get(region)
    if owner is not None and all(call_parts(call)[1] != owner for call in thread.calls):
        return f"it points into the frame of {quoted(owner)}, which has returned"
    return None

"""Instructions that have an address."""

import re
from dataclasses import replace

from kmeta.analysis.accesses.inside import inside
from kmeta.core.text import quoted
from kmeta.frontends.loading import loaded, untraced
from kmeta.frontends.ptx.instructions import Instruction, ValueType, address_in, items_in
from kmeta.frontends.ptx.integers import in_register
from kmeta.frontends.ptx.state import Cell, Handler, State
from kmeta.symbolic import machine
from kmeta.symbolic.access import Access, Region, regions_of
from kmeta.symbolic.arithmetic import product
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, below, equal
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ZERO, Term, variable_below

# Compilers wrap on purpose, so a wrap is a mistake only in an array that 32 bits cannot span.
_LEAST_WRAPPING_BYTES = 1 << 31
_SPACES = {
    "global": "global",
    "const": "global",
    "shared": "local",
    "local": "private",
    "param": "private",
}
_REMEDIES = {
    "global": "check its guard, the grid, and the sizes and strides that are passed",
    "local": "check the array's size against the block",
    "private": "check the index against the size of the array",
}
_DYNAMIC_REMEDY = "check dynamic_shared_bytes, which counts bytes and not elements"


def _spaces_of(one: Instruction) -> list[str]:
    words = (word.partition("::")[0] for word in one.opcode.split("."))
    return [word for word in words if word in _SPACES]


def _address(one: Instruction, state: State, operand: str, space: str | None) -> tuple[Term, int]:
    """With the bits in which it is worked out."""
    if (found := address_in(operand)) is None:
        raise one.refusal(f"has {quoted(operand)} for an address")
    bits, symbols = state.flow.body.bits_of(found[0]) or 64, state.walk.symbols
    address = state.term(one, found[0], max(bits, 8)) + found[1]
    is_bare = not any(isinstance(variable, Region) for variable in address.variables)
    if space == "shared" and is_bare and not symbols.names_shared_memory:
        # Halide names no array, and counts from 0.
        address += symbols.dynamic_shared("dynamic shared memory").pointer
    return address, max(bits, 8)


def _touch(
    one: Instruction,
    state: State,
    operand: str,
    size_bytes: Term,
    alignment_bytes: int,
    *,
    is_write: bool,
    space_place: int = 0,
    moved: Term = ZERO,
    when: Condition = TRUE,
) -> Term:
    """Records the access, and gives its address."""
    space = [*_spaces_of(one), None, None][space_place]
    address, bits = _address(one, state, operand, space)
    if state.accesses is None:
        return address
    symbols = state.walk.symbols
    for which, region, offset in regions_of(address + moved):
        guard = state.path & when & which
        if region is None or (space and _SPACES[space] != region.layout.memory.space):
            doubt = (
                untraced(offset)
                if region is None
                else f"{quoted(region.name)} is not in {space} memory"
            )
            replace(state, path=guard).doubt(one, doubt, is_write=is_write)
            continue
        offset = machine.wrapped(offset, bits, is_signed=True)
        is_within = offset.is_fixed and 0 <= offset.low <= region.layout.elements - size_bytes.high
        if region in symbols.parameters and is_within and not is_write:
            continue
        meant, wraps, layout = state.walk.as_meant(offset), FALSE, region.layout
        if layout.end_offset - layout.begin_offset >= _LEAST_WRAPPING_BYTES and meant != offset:
            wraps = ~equal(offset, meant) & inside(layout, meant, size_bytes)
        is_dynamic = region.path == "/dynamic_shared_bytes"
        access = Access(
            state.site(one),
            is_write,
            guard,
            region,
            offset=offset,
            size_bytes=size_bytes,
            alignment_bytes=alignment_bytes,
            is_atomic=one.name in ("atom", "red"),
            wraps=wraps,
            meant_offset=meant,
            coordinates={"block": symbols.blocks, "thread": symbols.threads, "trips": state.trips},
            remedy=_DYNAMIC_REMEDY if is_dynamic else _REMEDIES[layout.memory.space],
        )
        state.accesses.append(access)
    return address


def _size_bytes(one: Instruction) -> int:
    return max(one.type_at().bits * one.lanes // 8, 1)


def _load(one: Instruction, state: State) -> dict[str, Cell]:
    results, operand = one.expect(2, 3)[:2]
    of_type, size_bytes = one.type_at(), _size_bytes(one)
    address = _touch(one, state, operand, Term(size_bytes), size_bytes, is_write=False)
    if not of_type.is_integer or of_type.bits < 8:
        return state.unknown_results(one, "the float that is loaded")
    return {
        name: in_register(
            state, name, _value(state, address + place * of_type.bits // 8, of_type), of_type
        )
        for place, name in enumerate(items_in(results))
        if name in state.flow.needed
    }


def _value(state: State, address: Term, of_type: ValueType) -> Term:
    [(when, region, offset), *_] = [*regions_of(address), (TRUE, None, address)]
    if when is TRUE and region is not None and (block := state.walk.symbols.parameters.get(region)):
        return block.read(offset, of_type.bits // 8, state.unknown(of_type.bits, block.why))
    return loaded(address, of_type.bits, state.walk.loop_depth)


def _write(one: Instruction, state: State) -> dict[str, Cell]:
    """A store, an atomic, or an operation on a barrier in memory."""
    addresses = [operand for operand in one.operands if operand.startswith("[")]
    if len(addresses) != 1 or "bulk" in one.words:
        return unknown_access(one, state)
    size_bytes = 8 if "mbarrier" in one.opcode else _size_bytes(one)
    _touch(one, state, addresses[0], Term(size_bytes), size_bytes, is_write=True)
    return state.unknown_results(one)


def _copy(one: Instruction, state: State) -> dict[str, Cell]:
    """cp.async, which may read fewer bytes than it writes, or none."""
    if "mbarrier" in one.words and "bulk" not in one.words:
        return _write(one, state)
    if _spaces_of(one) != ["shared", "global"] or one.words & {"bulk", "reduce"}:
        return unknown_access(one, state)
    target, source, count, *more = one.expect(3, 4, 5)
    size = read_bytes = state.term(one, count, 32)
    if size not in (Term(4), Term(8), Term(16)):
        raise one.refusal("should copy 4, 8 or 16 bytes")
    if more := more[: len(more) - ("L2::cache_hint" in one.words)]:
        if state.flow.body.bits_of(more[0].lstrip("!")) == 1:
            read_bytes = select(state.condition(one, more[0]), ZERO, size)
        else:
            read_bytes = state.read(one, more[0], ValueType("u", 32))
    _touch(one, state, source, read_bytes, size.low, is_write=False, space_place=1)
    _touch(one, state, target, size, size.low, is_write=True)
    return {}


def _matrix_rows(one: Instruction, state: State) -> dict[str, Cell]:
    """ldmatrix and stmatrix: eight lanes for each matrix name a row of 16 bytes."""
    count = next((count for count in (1, 2, 4) if f"x{count}" in one.words), None)
    if count is None or "m8n8" not in one.words:
        return unknown_access(one, state)
    is_write, names_row = one.name == "stmatrix", below(state.walk.symbols.lane, 8 * count)
    _touch(one, state, one.expect(2)[not is_write], Term(16), 16, is_write=is_write, when=names_row)
    return state.unknown_results(one)


def _fragment(one: Instruction, state: State) -> dict[str, Cell]:
    """wmma's loads and stores, which cover rows that lie a stride apart."""
    shape = re.search(r"\.m(\d{1,2})n(\d{1,2})k(\d{1,3})\b", one.opcode)
    if shape is None or not one.types or one.type_at().bits < 8:
        return unknown_access(one, state)
    m, n, k = map(int, shape.groups())
    rows, columns = (m, k) if "a" in one.words else (k, n) if "b" in one.words else (m, n)
    rows, columns = (columns, rows) if "col" in one.words else (rows, columns)
    is_write, item_bytes, operands = "store" in one.words, one.type_at().bits // 8, one.expect(2, 3)
    stride = state.read(one, operands[2], ValueType("s", 32)) if operands[2:] else Term(columns)
    moved = product(variable_below(rows), stride) * item_bytes
    _touch(
        one,
        state,
        operands[not is_write],
        Term(columns * item_bytes),
        16,
        is_write=is_write,
        moved=moved,
    )
    return state.unknown_results(one)


def unknown_access(one: Instruction, state: State) -> dict[str, Cell]:
    doubt = f"kmeta does not follow {quoted(one.opcode)}, which may touch memory"
    state.doubt(one, doubt, is_write=one.name not in READS)
    return state.unknown_results(one)


READS = {"ld", "ldu", "ldmatrix", "tex", "tld4", "txq", "suld", "suq"}
HANDLERS: dict[str, Handler] = {
    "ld": _load,
    "ldu": _load,
    **dict.fromkeys(("st", "atom", "red", "mbarrier"), _write),
    "cp": _copy,
    "ldmatrix": _matrix_rows,
    "stmatrix": _matrix_rows,
    "wmma": _fragment,
    # A prefetch of a bad address does nothing.
    **dict.fromkeys(("prefetch", "prefetchu"), lambda one, state: {}),
}

"""Instructions that have an address."""

import re
from functools import partial

from kmeta.core.text import quoted
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.loading import loaded, unknown_integer
from kmeta.frontends.ptx.addresses import SPACES, address_of, spaces_of, touch
from kmeta.frontends.ptx.floats import may_be_an_integer
from kmeta.frontends.ptx.instructions import Instruction, ValueType, items_in
from kmeta.frontends.ptx.moves import in_register
from kmeta.frontends.ptx.opcodes import effect_of
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic.arithmetic import product
from kmeta.symbolic.conditions import TRUE, below
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ZERO, Term, variable_below
from kmeta.trace.regions import pointees
from kmeta.trace.steps import Stored

_SHARED, _GLOBAL, _BETWEEN_THREADS = ("shared",), ("global",), ("global", "shared")
_ORDERED = {"relaxed", "acquire", "release", "acq_rel", "mmio"}
# Up to this target, ldmatrix needs an address even from the lanes that name no row.
_LAST_TARGET_WITH_ALL_LANES = 75
_MATRIX_ROW_BYTES = 16
_COMBINING = {"add", "and", "or", "xor", "min", "max"}


def _size_bytes(instruction: Instruction) -> int:
    return max(instruction.type_at().bits * instruction.lanes // 8, 1)


def _reach_of(instruction: Instruction) -> tuple[str, ...]:
    name, words = instruction.name, instruction.words
    if "mbarrier" in instruction.opcode:
        return _SHARED
    is_atomic = name in ("atom", "red")
    if name == "ldu" or "nc" in words or (is_atomic and instruction.lanes > 1):
        return _GLOBAL
    return _BETWEEN_THREADS if is_atomic or words & _ORDERED else SPACES


def _load(load: Instruction, thread: Thread) -> Results:
    results, operand = load.expect(2, 3)[:2]
    of_type, size_bytes = load.type_at(), _size_bytes(load)
    address = address_of(load, thread, operand)
    touch(
        load, thread, address, Term(size_bytes), size_bytes, is_write=False, reaches=_reach_of(load)
    )
    if of_type.bits < 8 or not (of_type.is_integer or _is_stated(address.term, thread)):
        return thread.unknown_results(load, "the float that is loaded")
    cells: Results = {}
    for place, name in enumerate(items_in(results)):
        if name in thread.flow.needed:
            value = _value(load, thread, address.term + place * of_type.bits // 8, of_type.bits)
            if not of_type.is_integer and may_be_an_integer(value):
                why = thread.why(load, "a float that seems to be given as an integer,")
                value = unknown_integer(of_type.bits, why, thread.walk.loop_depth)
            cells[name] = in_register(thread, name, value, of_type)
    return cells


def _is_stated(address: Term, thread: Thread) -> bool:
    """Whether the launch may say what lies there."""
    regions = (pointee.region for pointee in pointees(address) if pointee.region)
    parameters = thread.walk.symbols.parameters
    return any(region in parameters or region.contents.is_stated for region in regions)


def _value(load: Instruction, thread: Thread, address: Term, bits: int) -> Term:
    depth = thread.walk.loop_depth
    for when, region, offset, _ in pointees(address):
        if when is TRUE and region and (block := thread.walk.symbols.parameters.get(region)):
            return block.read(offset, bits // 8, unknown_integer(bits, block.why, depth))
    is_in_loop = thread.steps is None or thread.trips
    if is_in_loop and load.words & {"volatile", *_ORDERED}:
        # That is how a kernel waits for the host, or for another kernel.
        return unknown_integer(bits, thread.why(load, "the volatile load"), depth)
    return loaded(address, bits, depth)


def _write(write: Instruction, thread: Thread) -> Results:
    """A store, an atomic, or an operation on a barrier in memory."""
    addresses = [operand for operand in write.operands if operand.startswith("[")]
    skips_some = write.name == "st" and "_" in items_in(write.operands[-1])
    is_late = write.name != "cp" and write.words & {"bulk", "async"}
    if len(addresses) != 1 or is_late or skips_some:
        return unknown_access(write, thread)
    size_bytes = 8 if "mbarrier" in write.opcode else _size_bytes(write)
    address, reaches = address_of(write, thread, addresses[0]), _reach_of(write)
    # Where its values are wanted, each of a vector's is a write of its own.
    values = _stored_by(write, thread, addresses[0]) if thread.flow.follows_value_of(write) else []
    size_bytes //= len(values) or 1
    for place, stored in enumerate(values or [None]):
        at = address._replace(term=address.term + place * size_bytes)
        size = Term(size_bytes)
        touch(write, thread, at, size, size_bytes, is_write=True, reaches=reaches, stored=stored)
    return thread.unknown_results(write)


def _stored_by(write: Instruction, thread: Thread, address: str) -> list[Stored | None]:
    of_type, operation = write.type_at(), next(iter(write.words & _COMBINING), "unknown")
    if operation in ("min", "max") and not of_type.is_signed:
        operation = f"u{operation}"
    operands = write.operands[write.operands.index(address) + 1 :]
    values = [thread.term(write, name, of_type.bits) for name in items_in("".join(operands[:1]))]
    return [
        Stored(partial(_itself, value), "store" if write.name == "st" else operation)
        for value in values
    ]


def _itself(value: Term) -> Term:
    return value


def _copy(copy: Instruction, thread: Thread) -> Results:
    """cp.async, which may read fewer bytes than it writes, or none."""
    if "mbarrier" in copy.words and "bulk" not in copy.words:
        return _write(copy, thread)
    if spaces_of(copy) != ["shared", "global"] or copy.words & {"bulk", "reduce"}:
        return unknown_access(copy, thread)
    target, source, count, *more = copy.expect(3, 4, 5)
    size = read_bytes = thread.term(copy, count, 32)
    if size not in (Term(4), Term(8), Term(16)):
        raise copy.refusal("should copy 4, 8 or 16 bytes")
    if more := more[: len(more) - ("L2::cache_hint" in copy.words)]:
        if thread.flow.body.bits_of(more[0].lstrip("!")) == 1:
            read_bytes = select(thread.condition(copy, more[0]), ZERO, size)
        else:
            read_bytes = thread.read(copy, more[0], ValueType("u", 32))
    if read_bytes.high > size.low:
        reason = f"it may read more than the {size.low} bytes that it copies, which is undefined"
        thread.doubt(copy, reason, below(size, read_bytes), is_write=False)
    touch(copy, thread, address_of(copy, thread, source, 1), read_bytes, size.low, is_write=False)
    touch(copy, thread, address_of(copy, thread, target), size, size.low, is_write=True)
    return {}


def _matrix_rows(move: Instruction, thread: Thread) -> Results:
    """ldmatrix and stmatrix: eight lanes for each matrix name a row."""
    count = next((count for count in (1, 2, 4) if f"x{count}" in move.words), None)
    if count is None or "m8n8" not in move.words:
        return unknown_access(move, thread)
    is_write, names_row = move.name == "stmatrix", below(thread.walk.symbols.lane, 8 * count)
    address = address_of(move, thread, move.expect(2)[not is_write])
    row = move, thread, address, Term(_MATRIX_ROW_BYTES), _MATRIX_ROW_BYTES
    touch(*row, is_write=is_write, when=names_row, reaches=_SHARED)
    if thread.walk.target_number <= _LAST_TARGET_WITH_ALL_LANES:
        touch(*row, is_write=is_write, when=~names_row, reaches=_SHARED, moves_data=False)
    return thread.unknown_results(move)


def _fragment(move: Instruction, thread: Thread) -> Results:
    """wmma's loads and stores, which cover rows that lie a stride apart."""
    shape = re.search(r"\.m(\d{1,2})n(\d{1,2})k(\d{1,3})\b", move.opcode)
    if shape is None or not move.types or move.type_at().bits < 8:
        return unknown_access(move, thread)
    (m, n, k), words = map(int, shape.groups()), move.words
    rows, columns = (m, k) if "a" in words else (k, n) if "b" in words else (m, n)
    rows, columns = (columns, rows) if "col" in words else (rows, columns)
    is_write, item_bytes, operands = "store" in words, move.type_at().bits // 8, move.expect(2, 3)
    stride = thread.read(move, operands[2], ValueType("s", 32)) if operands[2:] else Term(columns)
    start = address_of(move, thread, operands[not is_write])
    row = start.term + product(variable_below(rows, name="row"), stride) * item_bytes
    # Each row is aligned to what one thread holds, and no load is wider than a matrix's row.
    fragment_bytes = len(items_in(operands[is_write])) * max(item_bytes, 4)
    alignment_bytes = min(fragment_bytes & -fragment_bytes, _MATRIX_ROW_BYTES) or item_bytes
    touch(
        move,
        thread,
        start._replace(term=row),
        Term(columns * item_bytes),
        alignment_bytes,
        is_write=is_write,
        reaches=_BETWEEN_THREADS,
    )
    return thread.unknown_results(move)


def unknown_access(instruction: Instruction, thread: Thread) -> Results:
    reason = f"kmeta does not follow {quoted(instruction.opcode)}, which may touch memory"
    if (effect := effect_of(instruction)) in (Effect.READS, Effect.WRITES):
        thread.doubt(instruction, reason, is_write=effect is Effect.WRITES)
    else:
        thread.doubt_all(instruction, reason)
    return thread.unknown_results(instruction)


HANDLERS: dict[str, Handler] = {
    "ld": _load,
    "ldu": _load,
    **dict.fromkeys(("st", "atom", "red", "mbarrier"), _write),
    "cp": _copy,
    "ldmatrix": _matrix_rows,
    "stmatrix": _matrix_rows,
    "wmma": _fragment,
}

"""Instructions on floats. Each gives the new values of its results."""

from collections.abc import Callable
from functools import partial
from typing import cast

from kmeta.frontends.common.floats import Floats
from kmeta.frontends.ptx.constants import float_bits_in
from kmeta.frontends.ptx.instructions import NAME, Instruction, items_in
from kmeta.frontends.ptx.moves import in_register
from kmeta.frontends.ptx.state import Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.bits import logical
from kmeta.symbolic.conditions import not_negative
from kmeta.symbolic.floats.formats import F32, F64, FORMATS, Format, Operation, Rounding
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term

_ROUNDINGS: dict[str, Rounding] = {"rn": "nearest", "rz": "zero", "rm": "down", "rp": "up"}


def results_of(instruction: Instruction, thread: Thread) -> Results:
    """For an instruction that `float_opcodes` lists."""
    formats = [FORMATS[word] for word in instruction.opcode.split(".") if word in FORMATS]
    floats = _floats(formats[-1], instruction, thread)
    if instruction.name == "setp":
        return _compare(instruction, thread, floats)
    result, of_type = instruction.operands[0], instruction.type_at(0)
    if instruction.name == "cvt":
        term = _convert(instruction, thread, floats, formats[0])
    elif instruction.name == "selp":
        arms = (_cell(instruction, thread, floats, arm) for arm in instruction.operands[1:3])
        term = select(thread.condition(instruction, instruction.operands[3]), *arms)
    else:
        cells = [_cell(instruction, thread, floats, name) for name in instruction.operands[1:]]
        term = _HANDLERS[instruction.name](instruction, floats, *cells)
    if "sat" in instruction.words and not of_type.is_integer:
        term = _floats(formats[0], instruction, thread).saturated(term)
    return {result: in_register(thread, result, term, of_type)}


def _floats(form: Format, instruction: Instruction, thread: Thread) -> Floats:
    return Floats(form, thread.why(instruction), thread.walk.loop_depth, "ftz" in instruction.words)


def _cell(instruction: Instruction, thread: Thread, floats: Floats, operand: str) -> Term:
    if NAME.fullmatch(operand):
        return thread.term(instruction, operand, floats.form.bits)
    bits = float_bits_in(operand, floats.form)
    return floats.unknown() if bits is None else Term(bits)


def _rounding(instruction: Instruction, suffix: str = "") -> Rounding | None:
    named = (way for word, way in _ROUNDINGS.items() if word + suffix in instruction.words)
    return next(named, None)


def _arithmetic(
    operation: Operation, instruction: Instruction, floats: Floats, *cells: Term
) -> Term:
    if rounding := _rounding(instruction):
        return floats.rounded(operation, *cells, rounding=rounding)
    if instruction.words & {"approx", "full"}:
        return floats.estimated(operation, *cells)
    return floats.fusable(operation, *cells)


def _subtract(instruction: Instruction, floats: Floats, left: Term, right: Term) -> Term:
    return _arithmetic("add", instruction, floats, left, floats.subtrahend(right))


def _reciprocal(instruction: Instruction, floats: Floats, cell: Term) -> Term:
    return _arithmetic("divide", instruction, floats, Term(floats.form.bits_nearest(1)), cell)


def _extreme(instruction: Instruction, floats: Floats, left: Term, right: Term) -> Term:
    is_larger, keeps_nan = instruction.name == "max", "NaN" in instruction.words
    return floats.extreme(left, right, is_larger=is_larger, keeps_nan=keeps_nan)


def _copy_sign(_: Instruction, floats: Floats, sign: Term, cell: Term) -> Term:
    size, ordinal = floats.size_of(cell), floats.ordinal(sign)
    is_positive = not_negative(ordinal)
    if ordinal.high >= floats.form.nan:
        # A NaN's sign is not in its ordinal.
        is_positive = not_negative(machine.wrapped(sign, floats.form.bits, is_signed=True))
    return select(is_positive, size, floats.negated(size))


def _compare(instruction: Instruction, thread: Thread, floats: Floats) -> Results:
    results, first, second, *more = instruction.operands
    word = instruction.opcode.split(".")[1]
    relation = None if word in ("num", "nan") else cast(machine.Relation, word[:2])
    left, right = (_cell(instruction, thread, floats, name) for name in (first, second))
    holds = floats.compared(relation, left, right, if_nan=word == "nan" or word.endswith("u"))
    cells = [holds, ~holds]
    for operation in instruction.words & {"and", "or", "xor"}:
        cells = [logical(operation, cell, thread.condition(instruction, more[0])) for cell in cells]
    return dict(zip(items_in(results), cells, strict=False))


def _convert(instruction: Instruction, thread: Thread, floats: Floats, form: Format) -> Term:
    operand, (new, old) = instruction.operands[1], instruction.types
    rounding, to_whole = _rounding(instruction) or "nearest", _rounding(instruction, "i")
    if old.is_integer:
        integer = thread.walk.hashing.unmarked(thread.read(instruction, operand, old))
        return floats.from_integer(integer, rounding)
    cell = _cell(instruction, thread, floats, operand)
    if to_whole is None and form == floats.form and not floats.flushes:
        return cell
    if to_whole is None:
        return floats.rounded("convert", cell, rounding=rounding, new=form)
    if not new.is_integer:
        return floats.rounded("whole", cell, rounding=to_whole, new=form)
    for_nan = 0
    if floats.form == F64 or new.bits == 64:
        for_nan = (-1 if new.is_signed else 1) << new.bits - 1
    return floats.saturating_integer(cell, to_whole, new.bits, new.is_signed, for_nan)


def may_be_an_integer(cell: Term) -> bool:
    """A struct's field that is given as 2, and read as a float, was hardly meant as 2.8e-45."""
    return cell.is_fixed and 0 < abs(cell.low) < F32.least_normal


_HANDLERS: dict[str, Callable[..., Term]] = {
    "add": partial(_arithmetic, "add"),
    "sub": _subtract,
    "mul": partial(_arithmetic, "multiply"),
    "fma": partial(_arithmetic, "fma"),
    "mad": partial(_arithmetic, "fma"),
    "div": partial(_arithmetic, "divide"),
    "rcp": _reciprocal,
    "sqrt": partial(_arithmetic, "sqrt"),
    "rsqrt": partial(_arithmetic, "rsqrt"),
    "ex2": partial(_arithmetic, "exp2"),
    "neg": lambda _, floats, cell: floats.negated(cell),
    "abs": lambda _, floats, cell: floats.size_of(cell),
    "min": _extreme,
    "max": _extreme,
    "copysign": _copy_sign,
    "mov": lambda _, floats, cell: cell,
}

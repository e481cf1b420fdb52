"""Arithmetic on integers. Each instruction gives the new values of its results."""

from collections.abc import Callable

from kmeta.frontends.common.integers import divided, multiplied, sign_of
from kmeta.frontends.ptx.instructions import U32, Instruction
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, product
from kmeta.symbolic.selection import absolute, greatest, least
from kmeta.symbolic.terms import ZERO, Term


def _plain(function: Callable[..., Term], count: int) -> Handler:
    def handler(instruction: Instruction, thread: Thread) -> Results:
        term = function(*thread.numbers(instruction, count))
        return {instruction.operands[0]: term}

    return handler


def _negate(instruction: Instruction, thread: Thread) -> Results:
    [term] = thread.terms(instruction, 1)
    return {instruction.operands[0]: -term}


def _add(instruction: Instruction, thread: Thread) -> Results:
    total = thread.walk.divisions.added(*thread.terms(instruction, 2))
    return {instruction.operands[0]: total}


def _subtract(instruction: Instruction, thread: Thread) -> Results:
    left, right = thread.terms(instruction, 2)
    left = thread.walk.divisions.dividend(left, instruction.type_at().bits)
    return {instruction.operands[0]: left - right}


def _multiply(instruction: Instruction, thread: Thread) -> Results:
    result, *operands = instruction.expect(4 if instruction.name == "mad" else 3)
    of_type, is_wide = instruction.type_at(), "wide" in instruction.words
    if is_wide or "hi" in instruction.words:
        left, right = (
            thread.read(instruction, name, of_type, widens=is_wide) for name in operands[:2]
        )
    else:
        left, right = (thread.term(instruction, name, of_type.bits) for name in operands[:2])
    term = multiplied(thread, left, right, of_type.bits if "hi" in instruction.words else 0)
    if instruction.name == "mad":
        bits, divisions = of_type.bits << is_wide, thread.walk.divisions
        addend = divisions.dividend(thread.term(instruction, operands[2], bits), bits)
        term = divisions.added(term, addend)
    return {result: term}


def _multiply_24(instruction: Instruction, thread: Thread) -> Results:
    narrow = instruction.type_at()._replace(bits=24)
    left, right, *added = thread.terms(instruction, 3 if instruction.name == "mad24" else 2)
    term = product(thread.wrapped(left, narrow), thread.wrapped(right, narrow))
    return {instruction.operands[0]: sum(added, term)}


def _divide(instruction: Instruction, thread: Thread) -> Results:
    (dividend, divisor), bits = thread.numbers(instruction, 2), instruction.type_at().bits
    why, is_remainder = thread.why(instruction, "a division by 0"), instruction.name == "rem"
    term = divided(thread, dividend, divisor, bits, why, is_remainder=is_remainder)
    return {instruction.operands[0]: term}


def _shift(instruction: Instruction, thread: Thread) -> Results:
    """An amount past the width counts as the width."""
    result, operand, amount = instruction.expect(3)
    of_type, divisions = instruction.type_at(), thread.walk.divisions
    places, bits = thread.read(instruction, amount, U32), of_type.bits
    if instruction.name == "shl":
        term = thread.term(instruction, operand, bits)
        return {result: machine.shifted(term, places, bits, is_left=True, past_width=ZERO)}
    if places == Term(bits - 1):
        term = thread.term(instruction, operand, bits)
        return {result: sign_of(thread, term, bits, of_type.is_signed)}
    term = thread.read(instruction, operand, of_type)
    if places.is_fixed:
        return {result: divisions.shifted(term, min(places.low, bits))}
    past_width = floor(term, 1 << bits)
    return {result: machine.shifted(term, places, bits, is_left=False, past_width=past_width)}


HANDLERS: dict[str, Handler] = {
    "add": _add,
    "sub": _subtract,
    "neg": _negate,
    "min": _plain(least, 2),
    "max": _plain(greatest, 2),
    "abs": _plain(absolute, 1),
    "mul": _multiply,
    "mad": _multiply,
    "mul24": _multiply_24,
    "mad24": _multiply_24,
    "div": _divide,
    "rem": _divide,
    "shl": _shift,
    "shr": _shift,
}

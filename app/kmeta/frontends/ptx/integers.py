"""Arithmetic on integers. Each instruction gives the new values of its results."""

from collections.abc import Callable
from functools import partial

from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.ptx.instructions import U32, Instruction, ValueType
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, product, quotient, remainder
from kmeta.symbolic.selection import absolute, greatest, least, select
from kmeta.symbolic.terms import ONE, ZERO, Term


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
    shift = of_type.bits if "hi" in instruction.words else 0
    left, right = (right, left) if left.is_fixed else (left, right)
    if right.is_fixed and not right.parts:
        term = thread.walk.divisions.times(left, right.low, shift)
    else:
        term = floor(product(left, right), 1 << shift)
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


def _divide(function: Callable[..., Term], instruction: Instruction, thread: Thread) -> Results:
    dividend, divisor = thread.numbers(instruction, 2)
    undefined = ZERO
    if divisor.low <= 0 <= divisor.high:
        why = thread.why(instruction, "a division by 0")
        undefined = unknown_integer(instruction.type_at().bits, why, thread.walk.loop_depth)
    if divisor.low >= 1 and dividend.low < 0 and thread.is_within(dividend, 0, dividend.high):
        natural = quotient if instruction.name == "div" else remainder
        return {instruction.operands[0]: natural(dividend, divisor)}
    return {instruction.operands[0]: function(dividend, divisor, undefined)}


def _shift(instruction: Instruction, thread: Thread) -> Results:
    """An amount past the width counts as the width."""
    result, operand, amount = instruction.expect(3)
    of_type, divisions = instruction.type_at(), thread.walk.divisions
    places, bits = thread.read(instruction, amount, U32), of_type.bits
    if instruction.name == "shl":
        term = thread.term(instruction, operand, bits)
        return {result: machine.shifted(term, places, bits, is_left=True, past_width=ZERO)}
    if places == Term(bits - 1):
        signed = thread.read(instruction, operand, ValueType("s", bits))
        if_negative = -ONE if of_type.is_signed else ONE
        return {result: select(divisions.is_negative(signed), if_negative, ZERO)}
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
    "div": partial(_divide, machine.divided),
    "rem": partial(_divide, machine.left_over),
    "shl": _shift,
    "shr": _shift,
}

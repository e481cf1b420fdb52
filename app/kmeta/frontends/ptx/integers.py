"""Instructions on integers and predicates. Each gives the new values of its results."""

from collections.abc import Callable
from functools import partial
from typing import cast

from kmeta.frontends.common.loading import unknown_condition, unknown_integer
from kmeta.frontends.ptx.addresses import SPACES, spaces_of
from kmeta.frontends.ptx.instructions import Instruction, ValueType, items_in
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, modulus, product, quotient, remainder
from kmeta.symbolic.bits import BitOperation, bitwise, logical
from kmeta.symbolic.conditions import any_of, equal
from kmeta.symbolic.selection import absolute, greatest, least, select
from kmeta.symbolic.terms import ONE, ZERO, Term, Variable
from kmeta.trace.regions import pointees

_UNSIGNED_RELATIONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_RELATIONS = {"eq", "ne", "lt", "le", "gt", "ge", *_UNSIGNED_RELATIONS}
_U32 = ValueType("u", 32)


def _terms(instruction: Instruction, thread: Thread, count: int) -> list[Term]:
    return [
        thread.term(instruction, operand, instruction.type_at().bits)
        for operand in instruction.expect(count + 1)[1:]
    ]


def _numbers(instruction: Instruction, thread: Thread, count: int) -> list[Term]:
    return [
        thread.read(instruction, operand, instruction.type_at())
        for operand in instruction.expect(count + 1)[1:]
    ]


def _plain(
    function: Callable[..., Term], reading: Callable[..., list[Term]], count: int
) -> Handler:
    def handler(instruction: Instruction, thread: Thread) -> Results:
        term = function(*reading(instruction, thread, count))
        return {instruction.operands[0]: term}

    return handler


def _add(instruction: Instruction, thread: Thread) -> Results:
    total = thread.walk.divisions.added(*_terms(instruction, thread, 2))
    return {instruction.operands[0]: total}


def _subtract(instruction: Instruction, thread: Thread) -> Results:
    left, right = _terms(instruction, thread, 2)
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


def _divide(function: Callable[..., Term], instruction: Instruction, thread: Thread) -> Results:
    dividend, divisor = _numbers(instruction, thread, 2)
    undefined = ZERO
    if divisor.low <= 0 <= divisor.high:
        why = thread.why(instruction, "a division by 0")
        undefined = unknown_integer(instruction.type_at().bits, why, thread.walk.loop_depth)
    if divisor.low >= 1 and dividend.low < 0 and thread.is_within(dividend, 0, dividend.high):
        return {
            instruction.operands[0]: (quotient if instruction.name == "div" else remainder)(
                dividend, divisor
            )
        }
    return {instruction.operands[0]: function(dividend, divisor, undefined)}


def _shift(instruction: Instruction, thread: Thread) -> Results:
    """An amount past the width counts as the width."""
    result, operand, amount = instruction.expect(3)
    of_type, places, divisions = (
        instruction.type_at(),
        thread.read(instruction, amount, _U32),
        thread.walk.divisions,
    )
    if instruction.name == "shl":
        term = thread.term(instruction, operand, of_type.bits)
        return {result: machine.shifted(term, places, of_type.bits, is_left=True, past_width=ZERO)}
    if places == Term(of_type.bits - 1):
        is_negative = divisions.is_negative(
            thread.read(instruction, operand, of_type._replace(letter="s"))
        )
        return {result: select(is_negative, -ONE if of_type.is_signed else ONE, ZERO)}
    term = thread.read(instruction, operand, of_type)
    if places.is_fixed:
        return {result: divisions.shifted(term, min(places.low, of_type.bits))}
    past_width = floor(term, 1 << of_type.bits)
    return {
        result: machine.shifted(term, places, of_type.bits, is_left=False, past_width=past_width)
    }


def _logic(operation: BitOperation, instruction: Instruction, thread: Thread) -> Results:
    result, *operands = instruction.expect(3)
    if instruction.type_at().letter == "p":
        return {
            result: logical(operation, *(thread.condition(instruction, name) for name in operands))
        }
    (left, right), bits = _terms(instruction, thread, 2), instruction.type_at().bits
    return {result: thread.walk.hashing.bitwise(operation, left, right, bits)}


def _not(instruction: Instruction, thread: Thread) -> Results:
    result, operand = instruction.expect(2)
    is_predicate = instruction.type_at().letter == "p"
    return {
        result: ~thread.condition(instruction, operand)
        if is_predicate
        else -_terms(instruction, thread, 1)[0] - 1
    }


def _compare(instruction: Instruction, thread: Thread) -> Results:
    results, first, second, *more = instruction.expect(3, 4)
    of_type, word = instruction.type_at(), min(instruction.words & _RELATIONS, default="")
    if not word:
        raise instruction.refusal("names no comparison")
    relation = cast(machine.Relation, _UNSIGNED_RELATIONS.get(word, word))
    left, right = (thread.term(instruction, name, of_type.bits) for name in (first, second))
    signed = of_type._replace(letter="s")
    if relation in ("eq", "ne"):
        holds = machine.compared(relation, thread.wrapped(left - right, signed), ZERO)
    elif of_type.is_signed:
        holds = machine.compared(
            relation, thread.wrapped(left, signed), thread.wrapped(right, signed)
        )
    elif all(machine.fits(side, of_type.bits, is_signed=False) for side in (left, right)):
        holds = machine.compared(relation, left, right)
    else:
        holds = machine.compared_unsigned(
            relation, *(thread.wrapped(side, signed) for side in (left, right))
        )
    cells = [holds, ~holds]
    for operation in instruction.words & {"and", "or", "xor"} if more else ():
        cells = [logical(operation, cell, thread.condition(instruction, more[0])) for cell in cells]
    return dict(zip(items_in(results), cells, strict=False))


def _select(instruction: Instruction, thread: Thread) -> Results:
    result, *arms, condition = instruction.expect(4)
    if_so, if_not = (thread.term(instruction, arm, instruction.type_at().bits) for arm in arms)
    return {result: select(thread.condition(instruction, condition), if_so, if_not)}


def _move(instruction: Instruction, thread: Thread) -> Results:
    """It may also pack several registers into one, the lowest first, or unpack one."""
    (result, operand), of_type = instruction.expect(2), instruction.type_at()
    if of_type.letter == "p":
        return {result: thread.condition(instruction, operand)}
    results, operands = items_in(result), items_in(operand)
    if not results or not operands or of_type.bits % (len(results) * len(operands)):
        return thread.unknown_results(instruction)
    bits = of_type.bits // len(operands)
    *lower, top = (thread.term(instruction, name, bits) for name in operands)
    for term in reversed(lower):
        top = top * (1 << bits) + thread.wrapped(term, ValueType("u", bits))
    step = of_type.bits // len(results)
    return {
        name: floor(top, 1 << step * place) if place else top for place, name in enumerate(results)
    }


def _convert(instruction: Instruction, thread: Thread) -> Results:
    (result, operand), new, old = (
        instruction.expect(2),
        instruction.type_at(0),
        instruction.type_at(1),
    )
    if "sat" in instruction.words:
        low, high = machine.limits(new.bits, new.is_signed)
        return {
            result: least(greatest(thread.read(instruction, operand, old), Term(low)), Term(high))
        }
    if new.bits > old.bits:
        term = thread.read(instruction, operand, old, widens=True)
    else:
        term = thread.term(instruction, operand, old.bits)
    return {result: in_register(thread, result, term, new)}


def _convert_address(instruction: Instruction, thread: Thread) -> Results:
    [address], spaces = _terms(instruction, thread, 1), spaces_of(instruction)
    if len(spaces) != 1:
        raise instruction.refusal("should name one state space")
    window = thread.walk.symbols.window_of(spaces[0])
    return {instruction.operands[0]: address.plus(window, -1 if "to" in instruction.words else 1)}


def _test_space(instruction: Instruction, thread: Thread) -> Results:
    (result, operand), spaces, holds = instruction.expect(2), spaces_of(instruction), []
    for when, region, _, is_through_window in pointees(thread.term(instruction, operand, 64)):
        # The window of the parameters lies inside global memory, and that of constants may.
        if (
            region is None
            or (region.space in ("param", "const") and [region.space] != spaces)
            or region in thread.walk.symbols.own_arrays
            or is_through_window == (region.space == "global")
        ):
            holds.append(when & unknown_condition(thread.why(instruction), thread.walk.loop_depth))
        elif [region.space] == spaces:
            holds.append(when)
    return {result: any_of(holds)}


def in_register(thread: Thread, register: str, term: Term, of_type: ValueType) -> Term:
    """A register that is wider than the type gets the value extended."""
    is_wider = (thread.flow.body.bits_of(register) or 64) > of_type.bits
    return thread.wrapped(term, of_type) if is_wider else term


def _bit_field(instruction: Instruction, thread: Thread) -> Results:
    result, *values, start, length = instruction.expect(4 if instruction.name == "bfe" else 5)
    of_type = instruction.type_at()
    first, count = (modulus(thread.term(instruction, name, 32), 256) for name in (start, length))
    if not (first.is_fixed and count.is_fixed and 0 < count.low <= of_type.bits - first.low):
        return thread.unknown_results(instruction)
    terms = [thread.term(instruction, name, of_type.bits) for name in values]
    if instruction.name == "bfe":
        return {
            result: machine.wrapped(floor(terms[0], 1 << first.low), count.low, of_type.is_signed)
        }
    kept = bitwise("and", terms[1], Term(~((1 << count.low) - 1 << first.low)))
    return {result: kept + modulus(terms[0], 1 << count.low) * (1 << first.low)}


def _count_bits(instruction: Instruction, thread: Thread) -> Results:
    [term], bits = _numbers(instruction, thread, 1), instruction.type_at().bits
    if term.is_fixed:
        count = term.low.bit_count() if instruction.name == "popc" else bits - term.low.bit_length()
        return {instruction.operands[0]: Term(count)}
    return {
        instruction.operands[0]: Variable(
            0, bits, thread.why(instruction), thread.walk.loop_depth
        ).term
    }


def _multiply_24(instruction: Instruction, thread: Thread) -> Results:
    narrow = instruction.type_at()._replace(bits=24)
    left, right, *added = _terms(instruction, thread, 3 if instruction.name == "mad24" else 2)
    return {
        instruction.operands[0]: sum(
            added, product(thread.wrapped(left, narrow), thread.wrapped(right, narrow))
        )
    }


def is_followed(instruction: Instruction) -> bool:
    """Only with the modifiers that are listed. Others clamp, pack or work on floats."""
    name, types = instruction.name, instruction.types
    if name not in HANDLERS:
        return False
    words = {word.partition("::")[0] for word in instruction.words}
    modifiers = words - {"pred", *(f"{letter}{bits}" for letter, bits in types)}
    takes_predicates = name in ("and", "or", "xor", "not", "mov")
    return modifiers <= _MODIFIERS.get(name, set()) and all(
        (of_type.is_integer and of_type.bits >= 8) or (takes_predicates and of_type.letter == "p")
        for of_type in types
    )


_MODIFIERS = {
    "add": {"cc"},
    "sub": {"cc"},
    "mul": {"lo", "hi", "wide"},
    "mad": {"lo", "hi", "wide", "cc"},
    "mul24": {"lo"},
    "mad24": {"lo"},
    "setp": {*_RELATIONS, "and", "or", "xor"},
    "cvt": {"sat"},
    "cvta": {"to", *SPACES},
    "isspacep": set(SPACES),
}
HANDLERS: dict[str, Handler] = {
    "add": _add,
    "sub": _subtract,
    "neg": _plain(Term.__neg__, _terms, 1),
    "cvta": _convert_address,
    "isspacep": _test_space,
    "min": _plain(least, _numbers, 2),
    "max": _plain(greatest, _numbers, 2),
    "abs": _plain(absolute, _numbers, 1),
    "cnot": _plain(lambda term: select(equal(term, 0), ONE, ZERO), _numbers, 1),
    "mul": _multiply,
    "mad": _multiply,
    "mul24": _multiply_24,
    "mad24": _multiply_24,
    "div": partial(_divide, machine.divided),
    "rem": partial(_divide, machine.left_over),
    "shl": _shift,
    "shr": _shift,
    "and": partial(_logic, "and"),
    "or": partial(_logic, "or"),
    "xor": partial(_logic, "xor"),
    "not": _not,
    "setp": _compare,
    "selp": _select,
    "mov": _move,
    "cvt": _convert,
    "bfe": _bit_field,
    "bfi": _bit_field,
    "clz": _count_bits,
    "popc": _count_bits,
}

"""Instructions on integers and predicates. Each gives the new values of its results."""

from collections.abc import Callable
from functools import partial
from typing import cast

from kmeta.frontends.ptx.instructions import Instruction, ValueType, items_in
from kmeta.frontends.ptx.state import Cell, Handler, State
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, modulus, product, quotient, remainder
from kmeta.symbolic.bits import BitOperation, bitwise, logical
from kmeta.symbolic.conditions import equal
from kmeta.symbolic.selection import absolute, greatest, least, select
from kmeta.symbolic.terms import ONE, ZERO, Term, Variable

_UNSIGNED_RELATIONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_RELATIONS = {"eq", "ne", "lt", "le", "gt", "ge", *_UNSIGNED_RELATIONS}
_U32 = ValueType("u", 32)


def _terms(one: Instruction, state: State, count: int) -> list[Term]:
    return [state.term(one, operand, one.type_at().bits) for operand in one.expect(count + 1)[1:]]


def _numbers(one: Instruction, state: State, count: int) -> list[Term]:
    return [state.read(one, operand, one.type_at()) for operand in one.expect(count + 1)[1:]]


def _plain(
    function: Callable[..., Term], reading: Callable[..., list[Term]], count: int
) -> Handler:
    def handler(one: Instruction, state: State) -> dict[str, Cell]:
        term = function(*reading(one, state, count))
        return {one.operands[0]: term}

    return handler


def _add(one: Instruction, state: State) -> dict[str, Cell]:
    total = state.walk.divisions.added(*_terms(one, state, 2))
    return {one.operands[0]: total}


def _multiply(one: Instruction, state: State) -> dict[str, Cell]:
    result, *operands = one.expect(4 if one.name == "mad" else 3)
    of_type, is_wide = one.type_at(), "wide" in one.words
    if is_wide or "hi" in one.words:
        left, right = (state.read(one, name, of_type, widens=is_wide) for name in operands[:2])
    else:
        left, right = (state.term(one, name, of_type.bits) for name in operands[:2])
    shift = of_type.bits if "hi" in one.words else 0
    left, right = (right, left) if left.is_fixed else (left, right)
    if right.is_fixed and not right.parts:
        term = state.walk.divisions.times(left, right.low, shift)
    else:
        term = floor(product(left, right), 1 << shift)
    if one.name == "mad":
        term = state.walk.divisions.added(
            term, state.term(one, operands[2], of_type.bits << is_wide)
        )
    return {result: term}


def _divide(function: Callable[..., Term], one: Instruction, state: State) -> dict[str, Cell]:
    dividend, divisor = _numbers(one, state, 2)
    undefined = ZERO
    if divisor.low <= 0 <= divisor.high:
        undefined = state.unknown(one.type_at().bits, state.why(one, "a division by 0"))
    if divisor.low >= 1 and dividend.low < 0 and state.is_within(dividend, 0, dividend.high):
        return {one.operands[0]: (quotient if one.name == "div" else remainder)(dividend, divisor)}
    return {one.operands[0]: function(dividend, divisor, undefined)}


def _shift(one: Instruction, state: State) -> dict[str, Cell]:
    """An amount past the width counts as the width."""
    result, operand, amount = one.expect(3)
    of_type, places, divisions = one.type_at(), state.read(one, amount, _U32), state.walk.divisions
    if one.name == "shl":
        term = state.term(one, operand, of_type.bits)
        return {result: machine.shifted(term, places, of_type.bits, is_left=True, past_width=ZERO)}
    if places == Term(of_type.bits - 1):
        is_negative = divisions.is_negative(state.read(one, operand, of_type._replace(letter="s")))
        return {result: select(is_negative, -ONE if of_type.is_signed else ONE, ZERO)}
    term = state.read(one, operand, of_type)
    if places.is_fixed:
        return {result: divisions.shifted(term, min(places.low, of_type.bits))}
    past_width = floor(term, 1 << of_type.bits)
    return {
        result: machine.shifted(term, places, of_type.bits, is_left=False, past_width=past_width)
    }


def _logic(operation: BitOperation, one: Instruction, state: State) -> dict[str, Cell]:
    result, *operands = one.expect(3)
    if one.type_at().letter == "p":
        return {result: logical(operation, *(state.condition(one, name) for name in operands))}
    return {result: bitwise(operation, *_terms(one, state, 2))}


def _not(one: Instruction, state: State) -> dict[str, Cell]:
    result, operand = one.expect(2)
    is_predicate = one.type_at().letter == "p"
    return {
        result: ~state.condition(one, operand) if is_predicate else -_terms(one, state, 1)[0] - 1
    }


def _compare(one: Instruction, state: State) -> dict[str, Cell]:
    results, first, second, *more = one.expect(3, 4)
    of_type, word = one.type_at(), min(one.words & _RELATIONS, default="")
    if not word:
        raise one.refusal("names no comparison")
    relation = cast(machine.Relation, _UNSIGNED_RELATIONS.get(word, word))
    left, right = (state.term(one, name, of_type.bits) for name in (first, second))
    signed = of_type._replace(letter="s")
    if relation in ("eq", "ne"):
        holds = machine.compared(relation, state.wrapped(left - right, signed), ZERO)
    elif of_type.is_signed:
        holds = machine.compared(
            relation, state.wrapped(left, signed), state.wrapped(right, signed)
        )
    elif all(machine.fits(side, of_type.bits, is_signed=False) for side in (left, right)):
        holds = machine.compared(relation, left, right)
    else:
        holds = machine.compared_unsigned(
            relation, *(state.wrapped(side, signed) for side in (left, right))
        )
    cells = [holds, ~holds]
    for operation in one.words & {"and", "or", "xor"} if more else ():
        cells = [logical(operation, cell, state.condition(one, more[0])) for cell in cells]
    return dict(zip(items_in(results), cells, strict=False))


def _select(one: Instruction, state: State) -> dict[str, Cell]:
    result, *arms, condition = one.expect(4)
    if_so, if_not = (state.term(one, arm, one.type_at().bits) for arm in arms)
    return {result: select(state.condition(one, condition), if_so, if_not)}


def _move(one: Instruction, state: State) -> dict[str, Cell]:
    """It may also pack several registers into one, the lowest first, or unpack one."""
    (result, operand), of_type = one.expect(2), one.type_at()
    if of_type.letter == "p":
        return {result: state.condition(one, operand)}
    results, operands = items_in(result), items_in(operand)
    if (
        one.lanes > 1
        or not results
        or not operands
        or of_type.bits % (len(results) * len(operands))
    ):
        return state.unknown_results(one)
    bits = of_type.bits // len(operands)
    *lower, top = (state.term(one, name, bits) for name in operands)
    for term in reversed(lower):
        top = top * (1 << bits) + state.wrapped(term, ValueType("u", bits))
    step = of_type.bits // len(results)
    return {
        name: floor(top, 1 << step * place) if place else top for place, name in enumerate(results)
    }


def _convert(one: Instruction, state: State) -> dict[str, Cell]:
    (result, operand), new, old = one.expect(2), one.type_at(0), one.type_at(1)
    if "sat" in one.words:
        low, high = machine.limits(new.bits, new.is_signed)
        return {result: least(greatest(state.read(one, operand, old), Term(low)), Term(high))}
    if new.bits > old.bits:
        term = state.read(one, operand, old, widens=True)
    else:
        term = state.term(one, operand, old.bits)
    return {result: in_register(state, result, term, new)}


def in_register(state: State, register: str, term: Term, of_type: ValueType) -> Term:
    """A register that is wider than the type gets the value extended."""
    is_wider = (state.flow.body.bits_of(register) or 64) > of_type.bits
    return state.wrapped(term, of_type) if is_wider else term


def _bit_field(one: Instruction, state: State) -> dict[str, Cell]:
    result, *values, start, length = one.expect(4 if one.name == "bfe" else 5)
    of_type = one.type_at()
    first, count = (modulus(state.term(one, name, 32), 256) for name in (start, length))
    if not (first.is_fixed and count.is_fixed and 0 < count.low <= of_type.bits - first.low):
        return state.unknown_results(one)
    terms = [state.term(one, name, of_type.bits) for name in values]
    if one.name == "bfe":
        return {
            result: machine.wrapped(floor(terms[0], 1 << first.low), count.low, of_type.is_signed)
        }
    kept = bitwise("and", terms[1], Term(~((1 << count.low) - 1 << first.low)))
    return {result: kept + modulus(terms[0], 1 << count.low) * (1 << first.low)}


def _count_bits(one: Instruction, state: State) -> dict[str, Cell]:
    [term], bits = _numbers(one, state, 1), one.type_at().bits
    if term.is_fixed:
        count = term.low.bit_count() if one.name == "popc" else bits - term.low.bit_length()
        return {one.operands[0]: Term(count)}
    return {one.operands[0]: Variable(0, bits, state.why(one), state.walk.loop_depth).term}


def _multiply_24(one: Instruction, state: State) -> dict[str, Cell]:
    if "lo" not in one.words:
        return state.unknown_results(one)
    narrow = one.type_at()._replace(bits=24)
    left, right, *added = _terms(one, state, 3 if one.name == "mad24" else 2)
    return {
        one.operands[0]: sum(
            added, product(state.wrapped(left, narrow), state.wrapped(right, narrow))
        )
    }


def is_followed(one: Instruction) -> bool:
    """Floats are not, nor arithmetic that clamps."""
    clamps = (
        "relu" in one.words or ("sat" in one.words and one.name != "cvt") or "pack" in one.words
    )
    takes_predicates = one.name in ("and", "or", "xor", "not", "mov")
    return not clamps and all(
        (of_type.is_integer and of_type.bits >= 8) or (takes_predicates and of_type.letter == "p")
        for of_type in one.types
    )


HANDLERS: dict[str, Handler] = {
    "add": _add,
    "sub": _plain(Term.__sub__, _terms, 2),
    "neg": _plain(Term.__neg__, _terms, 1),
    "cvta": _plain(lambda address: address, _terms, 1),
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

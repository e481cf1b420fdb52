"""Arithmetic, comparisons and logic. Whether an integer has a sign is the instruction's choice."""

from collections.abc import Callable
from functools import partial, reduce

from kmeta.frontends.common import integers
from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.operations import Thread
from kmeta.frontends.spirv.pointers import cast
from kmeta.frontends.spirv.scalars import Function, Lane, elementwise
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, product
from kmeta.symbolic.bit_functions import bit_length, count_of_ones, low_bits, reversed_bits
from kmeta.symbolic.bits import BitOperation, logical
from kmeta.symbolic.conditions import Condition, any_of, at_most, below, equal, within
from kmeta.symbolic.selection import absolute, as_number, greatest, least, select
from kmeta.symbolic.terms import ONE, ZERO, Term

_RELATIONS: dict[str, machine.Relation] = {
    "LessThan": "lt",
    "LessThanEqual": "le",
    "GreaterThan": "gt",
    "GreaterThanEqual": "ge",
}
_SIGNS = {"S": True, "U": False}
_WORD_BITS = 32
_SATURATED = 28


def _subtract(lane: Lane, left: Term, right: Term) -> Term:
    return lane.thread.walk.divisions.dividend(left, lane.bits) - right


def _high_product(is_signed: bool, lane: Lane, left: Term, right: Term) -> Term:
    left, right = lane.read(left, is_signed), lane.read(right, is_signed)
    return integers.multiplied(lane.thread, left, right, lane.bits)


def _divide(is_signed: bool, is_remainder: bool, lane: Lane, left: Term, right: Term) -> Term:
    dividend, divisor = lane.read(left, is_signed), lane.read(right, is_signed)
    why = lane.thread.why(None, "a division by 0")
    return integers.divided(
        lane.thread, dividend, divisor, lane.bits, why, is_remainder=is_remainder
    )


def _modulo(lane: Lane, left: Term, right: Term) -> Term:
    """It has the divisor's sign."""
    rest, divisor = _divide(True, True, lane, left, right), lane.read(right, True)
    differs = (below(rest, 0) & below(ZERO, divisor)) | (below(ZERO, rest) & below(divisor, 0))
    return select(differs, rest + divisor, rest)


def _signed_remainder(function: Callable[..., Term], lane: Lane, left: Term, right: Term) -> Term:
    """Vulkan leaves it undefined where either is negative."""
    rest = function(lane, left, right)
    sides = [lane.read(side, True) for side in (left, right)]
    if lane.is_kernel:
        return rest
    doubtful = (side for side in sides if not lane.thread.is_within(side, 0, side.high))
    is_negative = any_of(below(side, 0) for side in doubtful)
    return select(is_negative, lane.undefined("a remainder of a negative number"), rest)


def _shift_left(lane: Lane, term: Term, amount: Term) -> Term:
    past_width = lane.undefined("a shift past the width")
    places = lane.read(amount, False, 1)
    return machine.shifted(term, places, lane.bits, is_left=True, past_width=past_width)


def _shift_right(is_signed: bool, lane: Lane, term: Term, amount: Term) -> Term:
    thread, places, bits = lane.thread, lane.read(amount, False, 1), lane.bits
    if places == Term(bits - 1):
        return integers.sign_of(thread, term, bits, is_signed)
    is_widening = bits == 2 * _WORD_BITS and term.parts and term.is_multiple_of(1 << _WORD_BITS)
    if is_widening and places.is_fixed and places.low <= _WORD_BITS:
        # That is how LLVM widens the low half of a register, where a wrap may be a mistake.
        word = thread.as_integer(
            floor(term, 1 << _WORD_BITS), _WORD_BITS, is_signed, is_marked=True
        )
        return word * (1 << _WORD_BITS - places.low)
    number = lane.read(term, is_signed)
    if places.is_fixed and places.low < bits:
        return thread.walk.divisions.shifted(number, places.low)
    past_width = lane.undefined("a shift past the width")
    return machine.shifted(number, places, bits, is_left=False, past_width=past_width)


def _bitwise(operation: BitOperation, lane: Lane, left: Term, right: Term) -> Term:
    if operation == "and" and lane.bits > _WORD_BITS and right == Term((1 << _WORD_BITS) - 1):
        return lane.thread.as_integer(left, _WORD_BITS, is_signed=False, is_marked=True)
    return lane.thread.walk.hashing.bitwise(operation, left, right, lane.bits)


def _convert(is_signed: bool, lane: Lane, term: Term) -> Term:
    if lane.new_bits <= lane.bits:
        return term
    return lane.thread.as_integer(term, lane.bits, is_signed, is_marked=lane.bits == _WORD_BITS)


def _conversion(is_signed: bool) -> Handler:
    plain = elementwise(partial(_convert, is_signed), 1)

    def handler(builder: Builder, of_type: Type, value_id: int) -> Value | None:
        is_saturated = _SATURATED in builder.decorations
        return builder.unknown(of_type) if is_saturated else plain(builder, of_type, value_id)

    return handler


def _between_pointer_and_integer(builder: Builder, of_type: Type, value_id: int) -> Value | None:
    if of_type.kind != "list" and of_type.size_bytes <= builder[value_id].type.size_bytes:
        return cast(builder, of_type, value_id)
    return _conversion(is_signed=False)(builder, of_type, value_id)


def _compare(relation: machine.Relation, is_signed: bool) -> Handler:
    def function(lane: Lane, left: Term, right: Term) -> Condition:
        return integers.compared(lane.thread, relation, left, right, lane.bits, is_signed)

    return elementwise(function, 2, gives_truth=True)


def _logic(function: Callable[..., Condition], count: int = 2) -> Handler:
    return elementwise(
        lambda _, *truths: function(*truths), count, takes_truths=True, gives_truth=True
    )


def _of_all_components(operation: str, builder: Builder, of_type: Type, value_id: int) -> Value:
    """clang gives it integers, whose top bits then count."""
    vector = builder[value_id]
    bits = vector.type.leaves[0].bits

    def run(thread: Thread, *cells: Term | Condition) -> Condition:
        truths = (
            cell if isinstance(cell, Condition) else below(thread.as_integer(cell, bits, True), 0)
            for cell in cells
        )
        return reduce(partial(logical, operation), truths)

    if of_type.kind != "bool":
        raise ValueError("another result")
    return builder.made(of_type, [builder.compute(run, vector.parts, 1)])


def _two_results(low: Function, high: Function) -> Handler:
    def handler(builder: Builder, of_type: Type, *ids: int) -> Value:
        halves = (
            elementwise(function, 2)(builder, member, *ids)
            for function, (_, member) in zip((low, high), of_type.members, strict=True)
        )
        return builder.made(of_type, [part for half in halves if half for part in half.parts])

    return handler


def _read_first(is_signed: bool, function: Callable[..., Term], count: int) -> Handler:
    return elementwise(
        lambda lane, *terms: function(*(lane.read(term, is_signed) for term in terms)), count
    )


def _clamp(is_signed: bool, lane: Lane, *terms: Term) -> Term:
    number, low, high = (lane.read(term, is_signed) for term in terms)
    undefined = lane.undefined("a clamp whose bounds are the wrong way round")
    return select(at_most(low, high), least(greatest(number, low), high), undefined)


def _multiply_24(is_signed: bool, lane: Lane, left: Term, right: Term, added: Term = ZERO) -> Term:
    """What it gives for wider numbers is left to the device."""
    low, high = machine.limits(24, is_signed)
    left, right = lane.read(left, is_signed), lane.read(right, is_signed)
    if all(
        lane.thread.is_within(side, low, high) or machine.fits(side, 24, is_signed)
        for side in (left, right)
    ):
        return product(left, right) + added
    fits = within(left, low, high) & within(right, low, high)
    return select(
        fits, product(left, right) + added, lane.undefined("a product of more than 24 bits")
    )


def _bit_field(is_signed: bool, lane: Lane, term: Term, start: Term, count: Term) -> Term:
    start, count = lane.read(start, False, 1), lane.read(count, False, 2)
    shifted = machine.shifted(
        lane.read(term, False), start, lane.bits, is_left=False, past_width=ZERO
    )
    field = low_bits(shifted, count, lane.bits, is_signed=is_signed)
    return select(
        at_most(start + count, lane.bits), field, lane.undefined("a field past the width")
    )


def _select_by_integer(builder: Builder, of_type: Type, *ids: int) -> Value | None:
    """A scalar chooses by being 0 or not, and a vector by the top bit of each component."""

    def function(lane: Lane, if_not: Term, if_so: Term, term: Term) -> Term:
        key = lane.read(term, True, 2)
        return select(below(key, 0) if of_type.kind == "list" else ~equal(key, 0), if_so, if_not)

    return elementwise(function, 3)(builder, of_type, *ids)


def _add(lane: Lane, left: Term, right: Term) -> Term:
    return lane.thread.walk.divisions.added(left, right)


def _multiply(lane: Lane, left: Term, right: Term) -> Term:
    return integers.multiplied(lane.thread, left, right)


def _carry(lane: Lane, left: Term, right: Term) -> Term:
    return floor(lane.read(left, False) + lane.read(right, False), 1 << lane.bits)


def _borrow(lane: Lane, left: Term, right: Term) -> Term:
    return as_number(below(lane.read(left, False), lane.read(right, False)))


def _with_each_sign(names: str, make: Callable[[bool], Handler]) -> dict[str, Handler]:
    """Each name has a # where the sets write the sign."""
    return {
        name.replace("#", letter.lower() if "_" in name else letter): make(is_signed)
        for name in names.split()
        for letter, is_signed in _SIGNS.items()
    }


_COUNT_ONES = elementwise(lambda lane, term: count_of_ones(lane.bits)(lane.read(term, False)), 1)

VALUES: dict[str, Handler] = {
    "IAdd": elementwise(_add, 2),
    "ISub": elementwise(_subtract, 2),
    "IMul": elementwise(_multiply, 2),
    "SNegate": elementwise(lambda _, term: -term, 1),
    "Not": elementwise(lambda _, term: -term - 1, 1),
    "SRem": elementwise(partial(_signed_remainder, partial(_divide, True, True)), 2),
    "UMod": elementwise(partial(_divide, False, True), 2),
    "SMod": elementwise(partial(_signed_remainder, _modulo), 2),
    "ShiftLeftLogical": elementwise(_shift_left, 2),
    "ShiftRightLogical": elementwise(partial(_shift_right, False), 2),
    "ShiftRightArithmetic": elementwise(partial(_shift_right, True), 2),
    "BitwiseAnd": elementwise(partial(_bitwise, "and"), 2),
    "BitwiseOr": elementwise(partial(_bitwise, "or"), 2),
    "BitwiseXor": elementwise(partial(_bitwise, "xor"), 2),
    "BitCount": _COUNT_ONES,
    "BitReverse": elementwise(
        lambda lane, term: reversed_bits(lane.bits)(lane.read(term, False)), 1
    ),
    "IAddCarry": _two_results(_add, _carry),
    "ISubBorrow": _two_results(_subtract, _borrow),
    **dict.fromkeys(("ConvertPtrToU", "ConvertUToPtr"), _between_pointer_and_integer),
    **dict.fromkeys(("IEqual", "PtrEqual"), _compare("eq", is_signed=True)),
    **dict.fromkeys(("INotEqual", "PtrNotEqual"), _compare("ne", is_signed=True)),
    **{
        letter + name: _compare(relation, is_signed)
        for name, relation in _RELATIONS.items()
        for letter, is_signed in _SIGNS.items()
    },
    "LogicalAnd": _logic(partial(logical, "and")),
    "LogicalOr": _logic(partial(logical, "or")),
    "LogicalNotEqual": _logic(partial(logical, "xor")),
    "LogicalEqual": _logic(lambda left, right: ~logical("xor", left, right)),
    "LogicalNot": _logic(lambda truth: ~truth, 1),
    "Any": partial(_of_all_components, "or"),
    "All": partial(_of_all_components, "and"),
    **_with_each_sign("#Convert", _conversion),
    **_with_each_sign("#Div", lambda sign: elementwise(partial(_divide, sign, False), 2)),
    **_with_each_sign("BitField#Extract", lambda sign: elementwise(partial(_bit_field, sign), 3)),
    **_with_each_sign(
        "#MulExtended", lambda sign: _two_results(_multiply, partial(_high_product, sign))
    ),
    # Of the extended sets.
    **_with_each_sign("#Min #_min", lambda sign: _read_first(sign, least, 2)),
    **_with_each_sign("#Max #_max", lambda sign: _read_first(sign, greatest, 2)),
    **_with_each_sign("#Abs #_abs", lambda sign: _read_first(sign, absolute, 1)),
    **_with_each_sign("#Clamp #_clamp", lambda sign: elementwise(partial(_clamp, sign), 3)),
    **_with_each_sign("#_mul_hi", lambda sign: elementwise(partial(_high_product, sign), 2)),
    **_with_each_sign("#_mul24", lambda sign: elementwise(partial(_multiply_24, sign), 2)),
    **_with_each_sign("#_mad24", lambda sign: elementwise(partial(_multiply_24, sign), 3)),
    "SSign": _read_first(
        True, lambda n: select(equal(n, 0), ZERO, select(below(n, 0), -ONE, ONE)), 1
    ),
    "FindUMsb": _read_first(False, lambda number: bit_length(number) - 1, 1),
    "clz": elementwise(lambda lane, term: -bit_length(lane.read(term, False)) + lane.bits, 1),
    "popcount": _COUNT_ONES,
    "select": _select_by_integer,
}

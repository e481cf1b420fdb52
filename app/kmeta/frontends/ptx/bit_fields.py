"""Instructions that count, cut out or rearrange bits."""

from kmeta.frontends.ptx.instructions import U32, Instruction, ValueType, items_in
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.bit_functions import (
    bit_length,
    by_amount,
    count_of_ones,
    low_bits,
    reversed_bits,
)
from kmeta.symbolic.bits import bitwise
from kmeta.symbolic.conditions import below, equal
from kmeta.symbolic.selection import least, select
from kmeta.symbolic.terms import ONE, ZERO, Term


def _byte(instruction: Instruction, thread: Thread, operand: str) -> Term:
    return modulus(thread.term(instruction, operand, 32), 256)


def _amount(instruction: Instruction, thread: Thread, operand: str) -> Term:
    """From 0 to 32."""
    if "clamp" in instruction.words:
        return least(thread.read(instruction, operand, U32), Term(32))
    return modulus(thread.term(instruction, operand, 32), 32)


def _shifted_right(term: Term, places: Term, bits: int) -> Term:
    return by_amount(places, bits, lambda count: floor(term, 1 << count))


def _extract(instruction: Instruction, thread: Thread) -> Results:
    (result, operand, *field), of_type = instruction.expect(4), instruction.type_at()
    first, count = (_byte(instruction, thread, name) for name in field)
    term = thread.term(instruction, operand, of_type.bits)
    if first.high + count.high > of_type.bits:
        term = thread.wrapped(term, of_type)
    shifted = _shifted_right(term, first, of_type.bits)
    return {result: low_bits(shifted, count, of_type.bits, is_signed=of_type.is_signed)}


def _insert(instruction: Instruction, thread: Thread) -> Results:
    (result, *operands), bits = instruction.expect(5), instruction.type_at().bits
    new, old = (thread.term(instruction, name, bits) for name in operands[:2])
    first, count = (_byte(instruction, thread, name) for name in operands[2:])
    field = low_bits(new, count, bits)
    if first.is_fixed and count.is_fixed:
        kept = bitwise("and", old, Term(~((1 << count.low) - 1 << first.low)))
        return {result: kept + field * (1 << first.low)}
    change = field - low_bits(_shifted_right(old, first, bits), count, bits)
    return {result: old + by_amount(first, bits, lambda places: change * (1 << places))}


def _mask(instruction: Instruction, thread: Thread) -> Results:
    result, *field = instruction.expect(3)
    first, count = (_amount(instruction, thread, name) for name in field)
    start, end = (
        by_amount(at, 32, lambda place: Term(1 << place)) for at in (first, first + count)
    )
    return {result: end - start}


def _extend(instruction: Instruction, thread: Thread) -> Results:
    result, operand, count = instruction.expect(3)
    term, is_signed = thread.term(instruction, operand, 32), instruction.type_at().is_signed
    return {result: low_bits(term, _amount(instruction, thread, count), 32, is_signed=is_signed)}


def _count(instruction: Instruction, thread: Thread) -> Results:
    (result, operand), bits = instruction.expect(2), instruction.type_at().bits
    number = thread.read(instruction, operand, ValueType("u", bits))
    if instruction.name == "clz":
        return {result: Term(bits) - bit_length(number)}
    function = count_of_ones if instruction.name == "popc" else reversed_bits
    return {result: function(bits)(number)}


def _find_top_bit(instruction: Instruction, thread: Thread) -> Results:
    """The first that differs from the sign, or -1."""
    [number], result = thread.numbers(instruction, 1), instruction.operands[0]
    length = bit_length(select(below(number, 0), -number - 1, number))
    if "shiftamt" in instruction.words:
        return {result: select(equal(length, 0), -ONE, Term(instruction.type_at().bits) - length)}
    return {result: length - 1}


def _joined(instruction: Instruction, thread: Thread, lower: str, upper: str) -> Term:
    halves = (thread.read(instruction, name, U32) for name in (lower, upper))
    low, high = map(thread.walk.hashing.unmarked, halves)
    return low + high * (1 << 32)


def _funnel_shift(instruction: Instruction, thread: Thread) -> Results:
    result, lower, upper, amount = instruction.expect(4)
    places = _amount(instruction, thread, amount)
    if "l" in instruction.words:
        places = Term(32) - places
    return {result: _shifted_right(_joined(instruction, thread, lower, upper), places, 32)}


def _permute(instruction: Instruction, thread: Thread) -> Results:
    """Each nibble of the selector picks a byte or, with its top bit set, that byte's sign."""
    result, lower, upper, selector = instruction.expect(4)
    both, nibbles = (
        _joined(instruction, thread, lower, upper),
        thread.term(instruction, selector, 32),
    )

    def picked(nibble: int) -> Term:
        byte = modulus(floor(both, 256 ** (nibble % 8)), 256)
        return byte if nibble < 8 else floor(byte, 128) * 255

    total = ZERO
    for place in range(4):
        total += by_amount(modulus(floor(nibbles, 16**place), 16), 15, picked) * 256**place
    return {result: total}


def _logic_of_three(instruction: Instruction, thread: Thread) -> Results:
    """Its table has a bit for each row of the three operands' bits, the first operand's on top."""
    if len(instruction.operands) != 5 or len(items_in(instruction.operands[0])) != 1:
        return thread.unknown_results(instruction)
    *operands, table = thread.terms(instruction, 4)
    if not table.is_fixed:
        return thread.unknown_results(instruction)
    combined = thread.walk.hashing.bitwise

    def of_rows(rows: int, terms: list[Term]) -> Term:
        """The function with its first operand clear, and what setting that flips."""
        if not terms:
            return -ONE if rows else ZERO
        if_set, if_clear = divmod(rows, 1 << (1 << len(terms) - 1))
        flips = combined("and", terms[0], of_rows(if_set ^ if_clear, terms[1:]), 32)
        return combined("xor", of_rows(if_clear, terms[1:]), flips, 32)

    return {instruction.operands[0]: of_rows(table.low % 256, operands)}


HANDLERS: dict[str, Handler] = {
    "bfe": _extract,
    "bfi": _insert,
    "bmsk": _mask,
    "szext": _extend,
    "clz": _count,
    "popc": _count,
    "brev": _count,
    "bfind": _find_top_bit,
    "shf": _funnel_shift,
    "prmt": _permute,
    "lop3": _logic_of_three,
}

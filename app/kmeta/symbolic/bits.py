"""Bit logic on terms, in two's complement with no width, as Python has it."""

import operator
from collections.abc import Callable, Sequence
from math import gcd
from typing import Any, Literal

from kmeta.symbolic.arithmetic import around, both_ways, floor, modulus
from kmeta.symbolic.conditions import Condition, either, equal
from kmeta.symbolic.terms import ZERO, Atom, Term

BitOperation = Literal["and", "or", "xor"]

_FUNCTIONS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class Bitwise(Atom):
    __slots__ = ()
    FORM = "{}({}, {})"

    def interval(self, operation: BitOperation, left: Term, right: Term) -> tuple[int, int]:
        ends = [max(end, ~end) for term in (left, right) for end in (term.low, term.high)]
        most = (1 << max(ends).bit_length()) - 1
        natural = [term for term in (left, right) if term.low >= 0]
        if operation == "and" and natural:
            return 0, min(term.high for term in natural)
        if len(natural) == 2:
            low = max(left.low, right.low) if operation == "or" else 0
            return low, min(most, left.high + right.high)
        return ~most, most

    def apply(self, operation: BitOperation, left: Any, right: Any) -> Any:
        return _FUNCTIONS[operation](left, right)

    def rebuilt(self, operation: BitOperation, left: Term, right: Term) -> Term:
        return bitwise(operation, left, right)

    def facts(self) -> Sequence[Term]:
        operation, left, right = self.operands
        if right.is_fixed:
            return both_ways(self.term - _with_constant(operation, left, right.low))
        if operation == "and":
            return [term - self.term for term in (left, right) if term.low >= 0]
        return [left + right - self.term] if min(left.low, right.low) >= 0 else []

    def cases(self, value_of: Callable[[Term], int]) -> Sequence[Condition]:
        operation, *terms = self.operands
        narrow, wide = sorted(terms, key=lambda term: term.high - term.low)
        value = value_of(narrow)
        return around(narrow, value, equal(self.term, _with_constant(operation, wide, value)))


def bitwise(operation: BitOperation, left: Term, right: Term) -> Term:
    if left.is_fixed:
        left, right = right, left
    if not _possible_bits(left) & _possible_bits(right):
        return ZERO if operation == "and" else left + right
    if right.is_fixed and (operation == "and" or left.is_fixed or right.low == -1):
        return _with_constant(operation, left, right.low)
    if left == right:
        return ZERO if operation == "xor" else left
    if right.is_fixed and ((common := _masked(left, right.low)).is_fixed or common == left):
        return _from_common_bits(operation, left, right, common)
    return Bitwise.of(operation, left, right).term


def logical(operation: str, left: Condition, right: Condition) -> Condition:
    """The same operations on one bit."""
    if operation == "xor":
        return either(left, ~right, right)
    return left & right if operation == "and" else left | right


def _with_constant(operation: BitOperation, term: Term, constant: int) -> Term:
    return _from_common_bits(operation, term, Term(constant), _masked(term, constant))


def _from_common_bits(operation: BitOperation, left: Term, right: Term, common: Term) -> Term:
    if operation == "and":
        return common
    return left + right - common * (1 if operation == "or" else 2)


def _masked(term: Term, mask: int) -> Term:
    """Each run of ones is a floor and a modulus. That of a negative mask has no end."""
    total = ZERO
    while mask:
        start = (mask & -mask).bit_length() - 1
        shifted, run = floor(term, 1 << start), mask >> start
        if run == -1:
            return total + shifted * (1 << start)
        length = (~run & (run + 1)).bit_length() - 1
        total += modulus(shifted, 1 << length) * (1 << start)
        mask &= -1 << (start + length)
    return total


def _possible_bits(term: Term) -> int:
    if term.is_fixed:
        return term.low
    divisor = gcd(term.constant, *(weight for _, weight in term.parts))
    from_lowest = -(divisor & -divisor)
    return from_lowest & ((1 << term.high.bit_length()) - 1) if term.low >= 0 else from_lowest

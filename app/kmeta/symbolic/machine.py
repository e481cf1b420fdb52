"""Machine integers. A register holds a term that is right modulo 2**bits.

Sums and products stay exact, and a value is wrapped only where it is read: to compare, divide or
widen it. Most wraps vanish at once, as the interval fits. One that may be a programmer's mistake is
marked, so that the term can also be read as it was meant.
"""

from collections.abc import Sequence
from typing import Any, Literal

from kmeta.symbolic.arithmetic import (
    Periodic,
    both_ways,
    floor,
    modulus,
    quotient,
    remainder,
)
from kmeta.symbolic.bits import Bitwise
from kmeta.symbolic.conditions import Condition, at_most, below, either, equal, not_negative
from kmeta.symbolic.selection import absolute, select
from kmeta.symbolic.terms import Term, weighted_sum

Relation = Literal["eq", "ne", "lt", "le", "gt", "ge"]


class Overflow(Periodic):
    """A marked wrap of a term into the `period` values from `lowest`."""

    __slots__ = ()
    FORM = "wrapped({}, period={}, lowest={})"

    def interval(self, term: Term, period: int, lowest: int) -> tuple[int, int]:
        actual = into_period(term, period, lowest)
        return actual.low, actual.high

    def apply(self, value: Any, period: int, lowest: int) -> Any:
        return (value - lowest) % period + lowest

    def rebuilt(self, term: Term, period: int, lowest: int) -> Term:
        is_inside = lowest <= term.low and term.high < lowest + period
        return term if is_inside else Overflow.of(term, period, lowest).term

    def facts(self) -> Sequence[Term]:
        return both_ways(self.term - into_period(*self.operands))


def limits(bits: int, is_signed: bool) -> tuple[int, int]:
    lowest = -(1 << bits - 1) if is_signed else 0
    return lowest, lowest + (1 << bits) - 1


def as_signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def fits(term: Term, bits: int, is_signed: bool) -> bool:
    lowest, highest = limits(bits, is_signed)
    return lowest <= term.low and term.high <= highest


def wrapped(term: Term, bits: int, is_signed: bool, *, is_marked: bool = False) -> Term:
    if fits(term, bits, is_signed):
        return term
    lowest, _ = limits(bits, is_signed)
    if is_marked:
        return Overflow.of(term, 1 << bits, lowest).term
    parts = ((atom, as_signed(weight, bits)) for atom, weight in term.parts)
    return into_period(weighted_sum(as_signed(term.constant, bits), parts), 1 << bits, lowest)


def into_period(term: Term, period: int, lowest: int) -> Term:
    return modulus(term - lowest, period) + lowest


def compared(relation: Relation, left: Term, right: Term) -> Condition:
    """Of two values that have been read."""
    match relation:
        case "eq":
            return equal(left, right)
        case "ne":
            return ~equal(left, right)
        case "lt":
            return ~_not_negative(left - right)
        case "le":
            return ~_not_negative(left - right - 1)
        case "gt":
            return _not_negative(left - right - 1)
        case "ge":
            return _not_negative(left - right)


def compared_unsigned(relation: Relation, left: Term, right: Term) -> Condition:
    """Of two values that have been read as signed, which needs no wrap for x - 1 < n."""
    if relation in ("eq", "ne"):
        return compared(relation, left, right)
    if relation in ("gt", "ge"):
        left, right = right, left
    in_order = below(left, right) if relation in ("lt", "gt") else at_most(left, right)
    is_small = not_negative(left)
    return either(not_negative(right), is_small & in_order, is_small | in_order)


def _not_negative(term: Term) -> Condition:
    """Compilers turn a < 0 || b < 0 into (a | b) < 0."""
    atom = term.lone_atom
    if not isinstance(atom, Bitwise) or atom.operands[0] == "xor":
        return not_negative(term)
    operation, left, right = atom.operands
    signs = _not_negative(left), _not_negative(right)
    return signs[0] & signs[1] if operation == "or" else signs[0] | signs[1]


def divided(dividend: Term, divisor: Term, undefined: Term) -> Term:
    """C's quotient, which rounds towards 0. `undefined` stands in where the divisor is 0."""
    size = absolute(divisor)
    natural = quotient(dividend, size)
    if dividend.low < 0:
        natural = select(not_negative(dividend), natural, -quotient(-dividend, size))
    signed = select(not_negative(divisor), natural, -natural)
    return select(equal(divisor, 0), undefined, signed)


def left_over(dividend: Term, divisor: Term, undefined: Term) -> Term:
    """C's remainder, which has the dividend's sign."""
    size = absolute(divisor)
    rest = remainder(dividend, size)
    if dividend.low < 0:
        rest = select(not_negative(dividend), rest, -remainder(-dividend, size))
    return select(equal(divisor, 0), undefined, rest)


def shifted(term: Term, amount: Term, bits: int, *, is_left: bool, past_width: Term) -> Term:
    """For a shift to the right, the term must have been read."""

    def by(places: int) -> Term:
        return term * (1 << places) if is_left else floor(term, 1 << places)

    def among(first: int, last: int) -> Term:
        if first == last:
            return by(first)
        middle = (first + last) // 2
        return select(at_most(amount, middle), among(first, middle), among(middle + 1, last))

    first, last = max(amount.low, 0), min(amount.high, bits - 1)
    if first > last:
        return past_width
    return select(not_negative(amount) & below(amount, bits), among(first, last), past_width)

"""Integer arithmetic as compilers write it, for every language that has registers."""

from kmeta.analysis.launches.inside import inside
from kmeta.core.layout import Layout
from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.common.state import State
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, product, quotient, remainder
from kmeta.symbolic.conditions import FALSE, Condition, equal
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ONE, ZERO, Term, Unknown

# Compilers wrap on purpose, so a wrap is a mistake only in an array that 32 bits cannot span.
_LEAST_WRAPPING_BYTES = 1 << 31


def compared(
    state: State, relation: machine.Relation, left: Term, right: Term, bits: int, is_signed: bool
) -> Condition:
    """Of two registers that have not been read."""
    sides = (state.as_integer(side, bits, is_signed=True) for side in (left, right))
    if relation in ("eq", "ne"):
        return machine.compared(relation, state.as_integer(left - right, bits, True), ZERO)
    if is_signed:
        return machine.compared(relation, *sides)
    if all(machine.fits(side, bits, is_signed=False) for side in (left, right)):
        return machine.compared(relation, left, right)
    return machine.compared_unsigned(relation, *sides)


def multiplied(state: State, left: Term, right: Term, shift: int = 0) -> Term:
    """left * right >> shift, which may be a step of a division by a constant."""
    left, right = (right, left) if left.is_fixed else (left, right)
    if right.is_fixed and not right.parts:
        return state.walk.divisions.times(left, right.low, shift)
    return floor(product(left, right), 1 << shift)


def divided(
    state: State, dividend: Term, divisor: Term, bits: int, why: Unknown, *, is_remainder: bool
) -> Term:
    """As in C, of two numbers that have been read. `why` is for a division by 0."""
    undefined = ZERO
    if divisor.low <= 0 <= divisor.high:
        undefined = unknown_integer(bits, why, state.walk.loop_depth)
    if divisor.low >= 1 and dividend.low < 0 and state.is_within(dividend, 0, dividend.high):
        return (remainder if is_remainder else quotient)(dividend, divisor)
    return (machine.left_over if is_remainder else machine.divided)(dividend, divisor, undefined)


def sign_of(state: State, term: Term, bits: int, is_signed: bool) -> Term:
    """What a shift to the right by all bits but one leaves."""
    is_negative = state.walk.divisions.is_negative(state.as_integer(term, bits, is_signed=True))
    return select(is_negative, -ONE if is_signed else ONE, ZERO)


def mistaken_wrap(
    state: State, layout: Layout, offset: Term, size_bytes: Term
) -> tuple[Condition, Term]:
    """When an offset has wrapped by mistake, and the offset that was meant."""
    if layout.end_offset - layout.begin_offset < _LEAST_WRAPPING_BYTES:
        return FALSE, offset
    meant = state.walk.hashing.as_meant(offset)
    return ~equal(offset, meant) & inside(layout, meant, size_bytes), meant

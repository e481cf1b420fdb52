"""What needs only the order of floats. These are plain terms, which reasoning sees through."""

from kmeta.symbolic import machine
from kmeta.symbolic.conditions import Condition, at_most, below, equal, not_negative, within
from kmeta.symbolic.floats.formats import Format
from kmeta.symbolic.selection import greatest, least, select
from kmeta.symbolic.terms import ZERO, Term

_MINUS_ZERO = Term(-1)


def ordinal_of_bits(bits: Term, form: Format) -> Term:
    signed, nan = machine.wrapped(bits, form.bits, is_signed=True), Term(form.nan)
    size = signed + form.sign_bit
    negative = select(at_most(size, form.infinity), -size - 1, nan)
    return select(not_negative(signed), least(signed, nan), negative)


def is_number(ordinal: Term, form: Format) -> Condition:
    return at_most(ordinal, form.infinity)


def are_numbers(left: Term, right: Term, form: Format) -> Condition:
    return is_number(left, form) & is_number(right, form)


def compared(relation: machine.Relation, left: Term, right: Term) -> Condition:
    """Of two numbers. The caller decides what a NaN gives."""
    is_less, is_greater = _is_less(left, right), _is_less(right, left)
    differ = is_less | is_greater
    cases = {"lt": is_less, "gt": is_greater, "ge": ~is_less, "le": ~is_greater, "ne": differ}
    return cases.get(relation, ~differ)


def _is_less(left: Term, right: Term) -> Condition:
    """The two zeros are equal."""
    if left.is_fixed:
        return below(select(equal(left, -1), ZERO, left), right)
    return below(left, select(equal(right, 0), _MINUS_ZERO, right))


def negated(ordinal: Term, form: Format) -> Term:
    return select(is_number(ordinal, form), -ordinal - 1, Term(form.nan))


def size_of(ordinal: Term) -> Term:
    return select(not_negative(ordinal), ordinal, -ordinal - 1)


def smaller(left: Term, right: Term, form: Format, *, keeps_nan: bool = False) -> Term:
    """Unless it `keeps_nan`, a NaN gives way to a number."""
    result = least(left, right)
    return select(are_numbers(left, right, form), result, Term(form.nan)) if keeps_nan else result


def larger(left: Term, right: Term, form: Format, *, keeps_nan: bool = False) -> Term:
    if keeps_nan:
        return greatest(left, right)
    lowest = Term(form.minus_infinity)
    result = greatest(*(select(is_number(side, form), side, lowest) for side in (left, right)))
    return select(is_number(left, form) | is_number(right, form), result, Term(form.nan))


def saturated(ordinal: Term, form: Format) -> Term:
    """From +0 to 1, and +0 for a NaN."""
    return least(larger(ordinal, ZERO, form), Term(form.nearest(1)))


def flushed(ordinal: Term, form: Format) -> Term:
    """A subnormal becomes the 0 of its sign."""
    is_tiny = within(ordinal, -form.least_normal, form.least_normal - 1)
    return select(is_tiny, select(not_negative(ordinal), ZERO, _MINUS_ZERO), ordinal)

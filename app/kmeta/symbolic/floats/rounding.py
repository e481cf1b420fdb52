"""IEEE arithmetic on arrays, in every format and rounding mode.

A double holds any float of these formats. An operation gives the double that is nearest to its
exact result, and the sign of what is left over. Those two decide the rounding to any format.

For formats narrower than a double, a product is exact, what a sum leaves over is a double too, and
a quotient or a root is never so near a narrow float that the rest could matter. Doubles themselves
need fractions, except where they round to nearest once, as NumPy does.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from kmeta.core.budget import check_work
from kmeta.symbolic.floats.formats import F64, Format, Operation, Rounding

_EXACT_INTEGERS = 1 << 53
_PLAIN: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "multiply": np.multiply,
    "fma": lambda left, right, addend: left * right + addend,
    "divide": np.divide,
    "sqrt": np.sqrt,
    "rsqrt": lambda value: 1 / np.sqrt(value),
    "exp2": np.exp2,
    "convert": np.positive,
}
_WHOLE = {"nearest": np.rint, "zero": np.trunc, "down": np.floor, "up": np.ceil}


def values_of(ordinals: Any, form: Format) -> Any:
    size = np.where(ordinals < 0, -1 - ordinals, ordinals)
    binade = np.maximum((size >> form.fraction_bits) - 1, 0)
    steps = (size - (binade << form.fraction_bits)).astype(np.float64)
    exponent = binade + form.least_exponent - form.fraction_bits
    values = np.where(size < form.infinity, np.ldexp(steps, exponent.astype(np.int32)), np.inf)
    return np.where(size > form.infinity, np.nan, np.where(ordinals < 0, -values, values))


def ordinals_of(nearest: Any, rest: Any, form: Format, rounding: Rounding) -> Any:
    """`rest` has the sign of the exact result less the nearest double."""
    is_negative, is_finite = np.signbit(nearest), np.isfinite(nearest)
    size, beyond = np.where(is_finite, np.abs(nearest), 0), np.where(is_negative, -rest, rest)
    exponent = np.frexp(np.maximum(size, 2.0**form.least_exponent))[1] - 1
    part, steps = np.modf(np.ldexp(size, form.fraction_bits - exponent))
    binade = exponent.astype(np.int64) - form.least_exponent
    bits = np.where(is_finite, binade * form.least_normal + steps.astype(np.int64), form.infinity)
    if rounding == "nearest":
        wins_tie = (beyond > 0) | ((beyond == 0) & (bits % 2 == 1))
        bits = bits + ((part > 0.5) | ((part == 0.5) & wins_tie))
    else:
        inward = np.minimum(bits - ((part == 0) & (beyond < 0)), form.infinity - is_finite)
        is_outward = rounding != "zero" and is_negative == (rounding == "down")
        bits = np.where(is_outward, bits + ((part > 0) | (beyond > 0)), inward)
    bits = np.minimum(bits, form.infinity)
    return np.where(np.isnan(nearest), form.nan, np.where(is_negative, -1 - bits, bits))


def whole_numbers(values: Any, rounding: Rounding) -> Any:
    if rounding != "nearest_away":
        return _WHOLE[rounding](values)
    part, whole = np.modf(values)
    return np.copysign(np.abs(whole) + (np.abs(part) >= 0.5), values)


def from_integers(integers: Any, form: Format, rounding: Rounding) -> Any:
    nearest, rest = integers.astype(np.float64), np.zeros(integers.shape)
    if (is_long := np.abs(nearest) >= _EXACT_INTEGERS).any():
        rest[is_long] = [number - int(float(number)) for number in integers[is_long].tolist()]
    return ordinals_of(nearest, rest, form, rounding)


def result_of(operation: Operation, values: list[Any], form: Format, rounding: Rounding) -> Any:
    """The ordinals, in `form`, of an operation on arrays of doubles that have one shape."""
    if operation == "whole":
        return ordinals_of(whole_numbers(values[0], rounding), 0, form, "nearest")
    nearest, rest = _PLAIN[operation](*values), np.zeros(values[0].shape)
    is_sum = operation in ("add", "fma")
    if is_sum:
        left, right = values[0] * values[1] if operation == "fma" else values[0], values[-1]
        if rounding == "down":
            # Only in this mode is x - x equal to -0.
            nearest = -(-left - right)
        taken = nearest - left
        rest = np.where(np.isfinite(nearest), (left - (nearest - taken)) + (right - taken), 0)
    if form == F64 and operation != "convert" and (operation == "fma" or rounding != "nearest"):
        nearest, rest = np.vectorize(_by_fractions, otypes="dd")(operation, nearest, *values)
    return ordinals_of(nearest, rest, form, rounding)


def _by_fractions(operation: str, plain: float, *values: float) -> tuple[float, float]:
    """`plain` is NumPy's result, which is right for infinities and for the sign of an exact 0."""
    check_work()
    if operation == "fma" and math.isfinite(values[0]) and math.isfinite(values[1]):
        # NumPy's product may have overflowed.
        plain = plain if math.isfinite(values[2]) else values[2]
    if not all(map(math.isfinite, values)):
        return plain, 0
    first, *others = map(Fraction, values)
    if operation == "sqrt":
        return plain, 0 if first < 0 else _sign(first - Fraction(plain) ** 2)
    if operation == "add":
        exact = first + others[0]
    elif operation != "divide":
        exact = first * others[0] + sum(others[1:])
    elif others[0]:
        exact = first / others[0]
    else:
        return plain, 0
    try:
        nearest = float(exact) if exact else plain
    except OverflowError:
        return math.inf * _sign(exact), -_sign(exact)
    return nearest, _sign(exact - Fraction(nearest))


def _sign(number: Fraction) -> int:
    return (number > 0) - (number < 0)

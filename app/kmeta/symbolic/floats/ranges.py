"""The least and the greatest result of an operation, for operands in ranges of ordinals.

With the other operands held, each operation only rises or only falls in one of them, and rounding
keeps that order. So the extremes lie at the corners. That fails only where a NaN may arise or a
divisor passes 0, and there the result may be anything.
"""

from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from kmeta.symbolic.floats import rounding as exact
from kmeta.symbolic.floats.formats import Format, Operation, Rounding

# The least and the greatest, as arrays.
Range = tuple[Any, Any]

_WIDEST_INTEGER = 1 << 64
_INT64_FLOATS = 2.0**62


@np.errstate(all="ignore")
def of_operation(
    operation: Operation, ranges: list[Range], old: Format, new: Format, rounding: Rounding
) -> Range:
    shape = np.broadcast_shapes(*(end.shape for ends in ranges for end in ends))
    choices = ([exact.values_of(end, old) for end in _ends(floats)] for floats in ranges)
    values = [
        np.stack([np.broadcast_to(end, shape) for end in column])
        for column in zip(*product(*choices), strict=True)
    ]
    results = [exact.result_of(operation, values, new, way) for way in _ways(rounding)]
    low, high = results[0].min(axis=0), results[-1].max(axis=0)
    is_wild = high == new.nan
    if operation == "divide":
        is_wild |= _has_zero(ranges[1])
    elif operation == "rsqrt":
        is_wild |= ranges[0][0] < 0
    elif operation in ("multiply", "fma"):
        for factor, other in (ranges[:2], ranges[1::-1]):
            is_wild |= _has_zero(factor) & _reaches(other, old.infinity)
    is_wild &= reduce(np.logical_or, (least != greatest for least, greatest in ranges))
    return np.where(is_wild, new.minus_infinity, low), np.where(is_wild, new.nan, high)


def of_estimate(operation: Operation, ranges: list[Range], form: Format, error_ulps: int) -> Range:
    low, high = of_operation(operation, ranges, form, form, "either")
    # Just below a power of two, a unit in the last place is two steps.
    low, high = widened((low, high), form, 2 * error_ulps)
    if operation != "divide":
        return low, high
    # A quotient is made from the divisor's reciprocal, which may be flushed to 0.
    is_wild = _reaches(ranges[1], form.nearest(2.0**-form.least_exponent))
    return np.where(is_wild, form.minus_infinity, low), np.where(is_wild, form.nan, high)


@np.errstate(all="ignore")
def from_integers(integers: Range, form: Format, rounding: Rounding) -> Range:
    ends = [np.asarray(end) for end in integers]
    low, high = (
        np.asarray(end.clip(-_WIDEST_INTEGER, _WIDEST_INTEGER), object)
        if end.dtype == object
        else end
        for end in ends
    )
    ways = _ways(rounding)
    return exact.from_integers(low, form, ways[0]), exact.from_integers(high, form, ways[-1])


@np.errstate(all="ignore")
def to_integers(floats: Range, form: Format, rounding: Rounding, limits: tuple[int, int]) -> Range:
    """A float past the limits gives the nearer one, and a NaN counts as +inf."""

    def integers(ordinals: Any) -> Any:
        values = exact.values_of(np.minimum(ordinals, form.infinity), form)
        whole = exact.whole_numbers(values, rounding).clip(*map(float, limits))
        if (np.abs(whole) < _INT64_FLOATS).all():
            return whole.astype(np.int64)
        return np.asarray(np.frompyfunc(lambda value: min(int(value), limits[1]), 1, 1)(whole), "O")

    return integers(floats[0]), integers(floats[1])


def of_bits(floats: Range, form: Format) -> Range:
    """As signed integers. Negative floats run backwards, and a NaN's bits are not specified."""
    low, high = floats
    is_positive, is_negative = (low >= 0) & (high < form.nan), high < 0
    last, first = (-1 - np.minimum(end, -1) + -form.sign_bit for end in floats)
    return (
        np.where(is_positive, low, np.where(is_negative, first, -form.sign_bit)),
        np.where(is_positive, high, np.where(is_negative, last, form.sign_bit - 1)),
    )


def widened(floats: Range, form: Format, steps: int) -> Range:
    """No end changes its sign, and no number becomes a NaN."""
    low, high = floats
    lower = np.maximum(low - steps, np.where(low < 0, form.minus_infinity, 0))
    higher = np.minimum(high + steps, np.where(high < 0, -1, form.infinity))
    return np.where(low == form.nan, low, lower), np.maximum(high, higher)


def perhaps_flushed(floats: Range, form: Format) -> Range:
    """With the 0 that a subnormal may become. The least normal may be one that was rounded up."""
    low, high = floats
    is_tiny = (low > 0) & (low <= form.least_normal), (high < -1) & (~high <= form.least_normal)
    if not (is_tiny[0].any() or is_tiny[1].any()):
        return floats
    return np.where(is_tiny[0], 0, low), np.where(is_tiny[1], -1, high)


def as_ordinals(ends: Range, form: Format) -> Range:
    """A thread that never asks for the result may hold any integers."""

    def ordinals(end: Any) -> Any:
        return np.asarray(np.clip(end, form.minus_infinity, form.nan), np.int64)

    low = ordinals(ends[0])
    return low, low if ends[1] is ends[0] else ordinals(ends[1])


def shared_if_exact(ends: Range) -> Range:
    low, high = map(np.asarray, ends)
    return (low, low) if np.array_equal(low, high) else (low, high)


def _ends(floats: Range) -> tuple[Any, ...]:
    return floats[:1] if floats[0] is floats[1] else floats


def _ways(rounding: Rounding) -> tuple[Rounding, ...]:
    return ("down", "up") if rounding == "either" else (rounding,)


def _has_zero(floats: Range) -> Any:
    return (floats[0] <= 0) & (floats[1] >= -1)


def _reaches(floats: Range, size: int) -> Any:
    return (floats[0] <= -1 - size) | (floats[1] >= size)

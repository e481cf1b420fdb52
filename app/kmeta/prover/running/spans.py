"""Arrays of values that are known exactly, or only between two ends.

Each variable has an axis of its own, counted from the right, and an array has length 1 along those
that it ignores. Arrays are of int64 while that is safe, and else of Python's integers.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np

Array = Any

# Sums of two such numbers still fit int64.
SAFE_MAGNITUDE = 1 << 62


class TooLargeError(Exception):
    """An array of this shape would pass the limit."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.shape = shape


class Span(NamedTuple):
    """For a condition, `low` is where it surely holds, and `high` where it may."""

    low: Array
    high: Array

    @property
    def is_exact(self) -> bool:
        """Everywhere, and at no cost. The two ends may also agree without this."""
        return self.low is self.high


def exactly(array: Array) -> Span:
    return Span(array, array)


def number(value: int) -> Array:
    return np.array([value], np.int64 if abs(value) < SAFE_MAGNITUDE else object)


def between(low: int, high: int) -> Span:
    return exactly(number(low)) if low == high else Span(number(low), number(high))


def along(axis: int, low: int, high: int) -> Span:
    """Each value from `low` to `high`."""
    values = np.arange(high - low + 1) + number(low)
    return exactly(values.reshape(-1, *[1] * axis))


def shape_of(*arrays: Array) -> tuple[int, ...]:
    return np.broadcast_shapes(*(array.shape for array in arrays))


def check_size(limit: int, *arrays: Array) -> None:
    """Of what they broadcast to."""
    if prod(array.size for array in arrays) > limit and prod(shape := shape_of(*arrays)) > limit:
        raise TooLargeError(shape)


def magnitude(span: Span) -> int:
    return max(-int(span.low.min()), int(span.high.max()), 1)


def widened(span: Span) -> Span:
    low = span.low.astype(object)
    return Span(low, low if span.is_exact else span.high.astype(object))


def narrowed(span: Span) -> Span:
    """Back to int64, if it fits."""
    if object not in (span.low.dtype, span.high.dtype):
        return span
    if magnitude(span) >= SAFE_MAGNITUDE:
        return widened(span)
    low = span.low.astype(np.int64)
    return Span(low, low if span.is_exact else span.high.astype(np.int64))


def clipped(span: Span, low: int, high: int) -> Span:
    least, most = number(low), number(high)
    lows = np.minimum(np.maximum(span.low, least), most)
    highs = lows if span.is_exact else np.maximum(np.minimum(span.high, most), least)
    return narrowed(Span(lows, highs))


def either(condition: Array, if_so: Span, if_not: Span) -> Span:
    low = np.where(condition, if_so.low, if_not.low)
    if if_so.is_exact and if_not.is_exact:
        return exactly(low)
    return Span(low, np.where(condition, if_so.high, if_not.high))


def hull(span: Span, other: Span) -> Span:
    return Span(np.minimum(span.low, other.low), np.maximum(span.high, other.high))


def where_exact(*spans: Span) -> Array:
    holds = np.array([True])
    for span in spans:
        holds = holds if span.is_exact else holds & (span.low == span.high)
    return holds


def taken(table: Span, places: Array) -> Span:
    """Along the table's first axis. Its other axes broadcast with those of `places`."""

    def take(array: Array) -> Array:
        rank = max(array.ndim - 1, places.ndim)
        if array.size == len(array):
            return array.reshape(-1)[places]
        padded = array.reshape(len(array), *[1] * (rank + 1 - array.ndim), *array.shape[1:])
        return np.take_along_axis(padded, places[(None,) * (rank + 1 - places.ndim)], 0)[0]

    low = take(table.low)
    return Span(low, low if table.is_exact else take(table.high))

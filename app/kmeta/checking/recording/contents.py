"""What an allocation of a recorded program holds. A value never changes, so it is its own snapshot.

Contents are spans that cover the allocation. A set takes no memory, whatever its size. What a
skipped kernel may have written keeps its old bytes, and is marked as made up.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from kmeta.core.limits import MAX_KEPT_ALLOCATION_BYTES


class MadeUp(IntEnum):
    """What bytes stand in for, if they are not those that a GPU would hold."""

    NOTHING = 0
    FLOATS = 1
    INTEGERS = 2


class Span(NamedTuple):
    start: int
    end: int
    # Its bytes, one byte that is repeated, or None where nothing was written.
    data: memoryview | int | None
    made_up: MadeUp = MadeUp.NOTHING

    def cut(self, start: int, end: int) -> "Span":
        start, end, data = max(start, self.start), min(end, self.end), self.data
        if isinstance(data, memoryview):
            data = data[start - self.start : end - self.start]
        return Span(start, end, data, self.made_up)

    def moved(self, by_bytes: int) -> "Span":
        return Span(self.start + by_bytes, self.end + by_bytes, self.data, self.made_up)

    def to_bytes(self) -> bytes | memoryview:
        if isinstance(self.data, memoryview):
            return self.data
        return bytes([self.data or 0]) * (self.end - self.start)


class Contents:
    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans = tuple(spans)
        self.size_bytes = self.spans[-1].end

    @classmethod
    def of(cls, data: bytes) -> "Contents":
        return cls([Span(0, len(data), memoryview(data))])

    @classmethod
    def unwritten(cls, size_bytes: int) -> "Contents":
        return cls([Span(0, size_bytes, None)])

    def between(self, start: int, end: int) -> Iterator[Span]:
        first = bisect_right(self.spans, start, key=lambda span: span.end)
        for place in range(first, len(self.spans) if start < end else 0):
            if (span := self.spans[place]).start >= end:
                return
            yield span if start <= span.start and span.end <= end else span.cut(start, end)

    def overwritten(self, spans: Iterable[Span]) -> "Contents":
        """By spans that are in order and do not overlap."""
        merged, end = list[Span](), 0
        for span in spans:
            merged += [*self.between(end, span.start), span]
            end = span.end
        return Contents([*merged, *self.between(end, self.size_bytes)])

    def spoilt(self, made_up: MadeUp) -> "Contents":
        """After a skipped kernel that may write any of it."""
        if self._least_made_up >= made_up:
            return self
        return Contents(span._replace(made_up=max(span.made_up, made_up)) for span in self.spans)

    @cached_property
    def _least_made_up(self) -> MadeUp:
        return min(span.made_up for span in self.spans)

    @cached_property
    def is_made_up(self) -> bool:
        return any(span.made_up for span in self.spans)

    @cached_property
    def is_known(self) -> bool:
        is_whole = all(span.data is not None for span in self.spans)
        return is_whole and not self.is_made_up and self.size_bytes <= MAX_KEPT_ALLOCATION_BYTES

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.to_bytes()).digest()

    def to_bytes(self) -> bytes:
        """With zeros where nothing was written."""
        return b"".join(span.to_bytes() for span in self.spans)

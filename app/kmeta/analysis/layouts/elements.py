"""From a byte offset back to elements, without visiting them."""

from collections.abc import Sequence

from kmeta.analysis.layouts.sums import greatest, is_nested, solve, value_of
from kmeta.core.errors import KmetaError
from kmeta.core.layout import Layout

_MAX_RUNS_WALKED = 4_096


class Elements:
    """The elements of a view that has some, as a sum of steps upwards from the lowest."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._axes = [axis for axis in layout.axes_by_stride()[::-1] if layout.byte_strides[axis]]
        self._lowest = layout.lowest_point
        self.begin = layout.offset_of(self._lowest)
        self.terms = [
            (abs(layout.byte_strides[axis]), layout.extents[axis] - 1) for axis in self._axes
        ]
        self._last_start = self.begin + sum(step * most for step, most in self.terms)

    def point(self, counts: Sequence[int]) -> list[int]:
        point = self._lowest.copy()
        for axis, count in zip(self._axes, counts, strict=True):
            point[axis] += count if self.layout.byte_strides[axis] > 0 else -count
        return point

    def holding(self, offset: int) -> list[int] | None:
        """An element that holds the byte."""
        size = self.layout.element_size
        if is_nested(self.terms):
            point = self.at_or_before(offset)
            return None if point is None or offset - self.layout.offset_of(point) >= size else point
        counts = solve(self.terms, offset - self.begin - size + 1, offset - self.begin)
        return None if counts is None else self.point(counts)

    def at_or_before(self, offset: int) -> list[int] | None:
        """The last element that starts at the offset or below it."""
        if offset < self.begin:
            return None
        return self.point(greatest(self.terms, offset - self.begin))

    def at_or_after(self, offset: int) -> list[int] | None:
        """The first element that starts at the offset or above it."""
        if offset > self._last_start:
            return None
        from_top = zip(self.terms, greatest(self.terms, self._last_start - offset), strict=True)
        return self.point([most - count for (_, most), count in from_top])

    def nearest(self, offset: int) -> list[int]:
        """The element closest to a byte that none holds; of two as close, the lower."""
        below, above = self.at_or_before(offset), self.at_or_after(offset)
        if below is None or above is None:
            return self._lowest.copy() if below is None else below
        gap_below = offset - self.layout.offset_of(below) - self.layout.element_size + 1
        return below if gap_below <= self.layout.offset_of(above) - offset else above

    def bytes_held(self, begin: int, end: int) -> int:
        """How many bytes of [begin, end) lie in some element."""
        run_bytes, terms = self.layout.element_size, self.terms.copy()
        while terms and terms[-1][0] <= run_bytes:
            step, most = terms.pop()
            run_bytes += step * most
        if not is_nested(terms, run_bytes):
            return self._walk_runs(terms, run_bytes, begin - self.begin, end - self.begin)
        below_end = _bytes_below(terms, run_bytes, end - self.begin)
        return below_end - _bytes_below(terms, run_bytes, begin - self.begin)

    @staticmethod
    def _walk_runs(terms: list[tuple[int, int]], run_bytes: int, begin: int, end: int) -> int:
        """Interleaved runs have no closed form, so go through them from the top."""
        held = 0
        for _ in range(_MAX_RUNS_WALKED):
            if end <= max(begin, 0):
                return held
            start = value_of(terms, greatest(terms, end - 1))
            held += max(0, min(end, start + run_bytes) - max(start, begin))
            end = start
        raise KmetaError(
            "too_hard",
            f"the access crosses more than {_MAX_RUNS_WALKED:,} interleaved runs of elements; "
            "ask about a smaller one",
        )


def _bytes_below(terms: list[tuple[int, int]], run_bytes: int, limit: int) -> int:
    if limit <= 0:
        return 0
    whole_runs = 0
    for step, most in terms:
        count = min(most, limit // step)
        whole_runs, limit = whole_runs * (most + 1) + count, limit - step * count
    return whole_runs * run_bytes + min(limit, run_bytes)

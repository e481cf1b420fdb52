"""Memory folded into rows of cells, and what each cell holds.

A large view is shown as NumPy prints one: only the rows and columns around the places where
something changes. Every cell that is shown is exact, and their number is bounded.
"""

from collections.abc import Iterable
from math import gcd
from typing import NamedTuple

from kmeta.analysis.layouts.elements import Elements
from kmeta.analysis.layouts.overlap import overlap
from kmeta.core.layout import Layout

_MAX_WHOLE_ROWS = 12
_MAX_WHOLE_COLUMNS = 16
_MIN_ROW_CELLS = 6


class Cell(NamedTuple):
    offset: int
    point: list[int] | None
    other_point: list[int] | None
    is_highlighted: bool


class Grid:
    def __init__(self, layout: Layout, highlight: Layout | None) -> None:
        self._layout = layout
        self._elements = None if layout.is_empty else Elements(layout)
        self._highlight = None if highlight is None or highlight.is_empty else Elements(highlight)
        self.sharing = overlap(layout).witness
        strides = [abs(layout.byte_strides[axis]) for axis in layout.axes_by_stride()]
        # A cell is an element, or the largest part of one that no boundary cuts through.
        self.cell_bytes = gcd(
            layout.element_size, layout.first_offset, layout.memory.allocation_size or 0, *strides
        )
        self.row_bytes = self._row_bytes([stride for stride in strides if stride])

        ends = [*_first_and_last_byte(layout)]
        if layout.memory.allocation_size:
            ends += [0, layout.memory.allocation_size - 1]
            if layout.end_offset > layout.memory.allocation_size:
                ends.append(layout.memory.allocation_size)
        if self._highlight is not None:
            ends += _first_and_last_byte(self._highlight.layout)
        if self.sharing is not None:
            ends.append(self.sharing.address - layout.memory.base)
        self._origin = 0 if layout.memory.allocation_size else layout.begin_offset
        places = [divmod(offset - self._origin, self.row_bytes) for offset in ends]
        rows = _around({row for row, _ in places}, _MAX_WHOLE_ROWS)
        edges = {0, self.row_bytes - 1, *(byte for _, byte in places)}
        columns = _around({byte // self.cell_bytes for byte in edges}, _MAX_WHOLE_COLUMNS)
        # None stands where rows or columns are left out.
        self.row_offsets = _scaled(rows, self.row_bytes, self._origin)
        self.column_offsets = _scaled(columns, self.cell_bytes, 0)

    def cell(self, offset: int) -> Cell:
        point = None if self._elements is None else self._elements.holding(offset)
        if point is None:
            return Cell(offset, None, None, False)
        other_point = None if self.sharing is None else self._other_holder(offset, point)
        is_highlighted = self._highlight is not None and self._highlight.holding(offset) is not None
        return Cell(offset, point, other_point, is_highlighted)

    def _row_bytes(self, strides: list[int]) -> int:
        """The pitch of the first outer axis whose rows are long enough to look like rows."""
        pitches = [stride for stride in strides[1:] if stride > self._layout.element_size]
        long_enough = (pitch for pitch in pitches if pitch >= _MIN_ROW_CELLS * self.cell_bytes)
        if pitches:
            return next(long_enough, pitches[-1])
        span = max(self._layout.end_offset, self._layout.memory.allocation_size or 0)
        cells = (span - min(self._layout.begin_offset, 0)) // self.cell_bytes
        return self.cell_bytes * max(1, min(cells, _MAX_WHOLE_COLUMNS))

    def _other_holder(self, offset: int, point: list[int]) -> list[int] | None:
        """Any other element lies below or above the point on some axis."""
        layout = self._layout
        for axis, index in enumerate(point):
            end = layout.mins[axis] + layout.extents[axis]
            for low, high in ((layout.mins[axis], index), (index + 1, end)):
                mins, extents = list(layout.mins), list(layout.extents)
                mins[axis], extents[axis] = low, high - low
                if high > low and (other := Elements(layout.window(mins, extents)).holding(offset)):
                    return other
        return None


def _first_and_last_byte(layout: Layout) -> tuple[int, int]:
    return layout.begin_offset, max(layout.begin_offset, layout.end_offset - 1)


def _around(landmarks: set[int], max_whole: int) -> list[int | None]:
    """All numbers from the first landmark to the last or, if too many, those next to one."""
    first, last = min(landmarks), max(landmarks)
    if last - first < max_whole:
        return list(range(first, last + 1))
    reach = 2 if len(landmarks) <= 3 else 1
    near = {mark + step for mark in landmarks for step in range(-reach, reach + 1)}
    shown: list[int | None] = []
    previous = first - 1
    for number in sorted(one for one in near if first <= one <= last):
        if number > previous + 1:
            shown.append(previous + 1 if number == previous + 2 else None)
        shown.append(previous := number)
    return shown


def _scaled(numbers: Iterable[int | None], step: int, origin: int) -> list[int | None]:
    return [None if number is None else origin + number * step for number in numbers]

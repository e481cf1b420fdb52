"""The layout that every strided kind lowers to, in exact integers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, NamedTuple

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.memory import Memory
from kmeta.core.text import counted

FastestEnd = Literal["first", "last"]

_NOWHERE = Memory()


@dataclass(slots=True)
class Layout:
    """Where each element of a view lies. Byte offsets count from the base of its memory."""

    element_size: int
    mins: Sequence[int]
    extents: Sequence[int]
    byte_strides: Sequence[int]
    fastest: FastestEnd
    first_offset: int = 0
    memory: Memory = _NOWHERE
    is_reversed: bool = False

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def elements(self) -> int:
        return prod(self.extents)

    @property
    def makes_sense(self) -> bool:
        """Everything else here assumes that this holds."""
        return self.element_size > 0 and (not self.extents or min(self.extents) >= 0)

    @property
    def is_empty(self) -> bool:
        return 0 in self.extents

    @property
    def lowest_point(self) -> list[int]:
        """The element at the lowest address of a view that has elements."""
        return self._corner(towards=-1)

    @property
    def highest_point(self) -> list[int]:
        return self._corner(towards=1)

    @property
    def begin_offset(self) -> int:
        return self.first_offset if self.is_empty else self.offset_of(self.lowest_point)

    @property
    def end_offset(self) -> int:
        if self.is_empty:
            return self.first_offset
        return self.offset_of(self.highest_point) + self.element_size

    @property
    def is_gapless(self) -> bool:
        """Whether the elements cover their span exactly once, in whatever axis order."""
        covered = self.element_size
        for axis in self.axes_by_stride():
            if abs(self.byte_strides[axis]) != covered:
                return self.is_empty
            covered *= self.extents[axis]
        return True

    def axes_by_stride(self) -> list[int]:
        """The axes that have more than one index, smallest stride first."""
        moving = [axis for axis in self.axes_fastest_first() if self.extents[axis] > 1]
        return sorted(moving, key=lambda axis: abs(self.byte_strides[axis]))

    def axes_fastest_first(self) -> range:
        axes = range(self.rank)
        return axes if self.fastest == "first" else axes[::-1]

    def offset_of(self, point: Sequence[int]) -> int:
        offset = self.first_offset
        for index, low, stride in zip(point, self.mins, self.byte_strides, strict=True):
            offset += (index - low) * stride
        return offset

    def row_major_offsets(self) -> list[int]:
        """Of every element, from the first one. For small views only."""
        offsets = [] if self.is_empty else [0]
        for extent, stride in zip(self.extents, self.byte_strides, strict=True):
            offsets = [offset + index * stride for offset in offsets for index in range(extent)]
        return offsets

    def address_of(self, point: Sequence[int]) -> int:
        """The point's address, or its offset where the base is unknown."""
        return self.memory.base + self.offset_of(point)

    def witness(self, point: Sequence[int]) -> dict[str, Any]:
        """A point with its place in memory, for a finding."""
        place = {"point": list(point), "byte_offset": self.offset_of(point)}
        return {**place, "address": self.address_of(point)}

    def window(self, mins: Sequence[int], extents: Sequence[int]) -> "Layout":
        """The same memory seen through a box, which keeps its coordinates and is not checked."""
        return replace(self, mins=mins, extents=extents, first_offset=self.offset_of(mins))

    def reversed(self) -> "Layout":
        return replace(
            self,
            mins=self.mins[::-1],
            extents=self.extents[::-1],
            byte_strides=self.byte_strides[::-1],
            fastest="last" if self.fastest == "first" else "first",
            is_reversed=not self.is_reversed,
        )

    def strides_where(self, fits: Callable[[int], bool]) -> list[int]:
        """The byte strides, with a plain one wherever a stride that is never used does not fit."""
        return [
            stride if fits(stride) or (extent > 1 and not self.is_empty) else self.element_size
            for extent, stride in zip(self.extents, self.byte_strides, strict=True)
        ]

    def written_axis(self, axis: int) -> int:
        """The number that the axis has in the user's document."""
        return self.rank - 1 - axis if self.is_reversed else axis

    def check_length(self, values: Sequence[object], path: str) -> None:
        if len(values) != self.rank:
            raise malformed(
                f"{counted(len(values), 'value')} for a document with "
                f"{counted(self.rank, 'axis', 'axes')}; give one for each axis",
                path,
            )

    def check_point(self, point: Sequence[int], path: str) -> None:
        self.check_length(point, path)
        for axis, index in enumerate(point):
            self.check_index(axis, index, f"{path}/{axis}")

    def check_index(self, axis: int, index: int, path: str) -> None:
        if not 0 <= index - self.mins[axis] < self.extents[axis]:
            raise KmetaError("out_of_bounds", f"{index} is outside {self.axis_text(axis)}", path)

    def check_window(self, mins: Sequence[int], extents: Sequence[int]) -> None:
        """Refuse a box that leaves the view. An empty one may start just past the last index."""
        self.check_length(mins, "/min")
        self.check_length(extents, "/extent")
        for axis, low in enumerate(self.mins):
            start, extent = mins[axis] - low, extents[axis]
            if start < 0 or start + extent > self.extents[axis]:
                culprit = "extent" if 0 <= start < self.extents[axis] else "min"
                raise KmetaError(
                    "out_of_bounds",
                    f"a window of {extent} from {mins[axis]} leaves {self.axis_text(axis)}",
                    f"/{culprit}/{axis}",
                )

    def axis_text(self, axis: int) -> str:
        low, extent = self.mins[axis], self.extents[axis]
        indices = f"runs from {low} to {low + extent - 1}" if extent else "is empty"
        return f"axis {axis}, which {indices}"

    def _corner(self, towards: int) -> list[int]:
        return [
            low + extent - 1 if stride * towards > 0 else low
            for low, extent, stride in zip(self.mins, self.extents, self.byte_strides, strict=True)
        ]


class StrayElement(NamedTuple):
    """A place outside a view that code reaches through it."""

    view: str
    byte_offset: int
    point: list[int] | None = None


def dense_byte_strides(element_size: int, extents: Sequence[int]) -> list[int]:
    """The strides of a view with no gaps whose last axis is fastest."""
    return [element_size * prod(extents[axis + 1 :]) for axis in range(len(extents))]

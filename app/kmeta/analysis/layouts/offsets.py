"""From points to byte offsets, for lists in exact integers and for packed int64 in NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.integers import INT64_MAX, INT64_MIN, UINT64_MAX
from kmeta.core.layout import Layout

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A block's columns stay in the cache from the bounds check to the sum.
_BLOCK_POINTS = 32_768


@dataclass(frozen=True)
class Lattice:
    """Outer coordinates for a view: index i of an axis stands for origin + step * i."""

    origins: Sequence[int]
    steps: Sequence[int]


@dataclass(frozen=True)
class OffsetRule:
    """How the points of one request become offsets."""

    layout: Layout
    unchecked: bool = False
    lattice: Lattice | None = None

    def offset(self, point: Sequence[int], number: int) -> int:
        checkpoint()
        path = f"/points/{number}"
        self.layout.check_length(point, path)
        if self.lattice is not None:
            point = [self._index(self.lattice, axis, at, path) for axis, at in enumerate(point)]
        elif not self.unchecked:
            self.layout.check_point(point, path)
        return self.layout.offset_of(point)

    def listed_offsets(self, points: Sequence[Sequence[int]]) -> list[int]:
        return [self.offset(point, number) for number, point in enumerate(points)]

    def packed_offsets(self, points: "NDArray[np.int64]") -> "NDArray[np.int64]":
        import numpy as np

        offsets = np.empty(len(points), np.int64)
        for start in range(0, len(points), _BLOCK_POINTS):
            checkpoint()
            block, out = (whole[start : start + _BLOCK_POINTS] for whole in (points, offsets))
            if not self._fill_in_int64(block, out):
                # Exact integers either find the point to refuse or do what int64 could not.
                out[:] = [self._int64_offset(one, n) for n, one in enumerate(block.tolist(), start)]
        return offsets

    def _index(self, lattice: Lattice, axis: int, coordinate: int, path: str) -> int:
        origin, step, size = lattice.origins[axis], lattice.steps[axis], self.layout.extents[axis]
        index, between = divmod(coordinate - origin, step)
        if between or not (self.unchecked or 0 <= index < size):
            raise KmetaError(
                "out_of_bounds",
                f"{coordinate} is not in the tile, whose axis {axis} holds {origin} to "
                f"{origin + step * (size - 1)} in steps of {step}",
                f"{path}/{axis}",
            )
        return index

    def _int64_offset(self, point: Sequence[int], number: int) -> int:
        offset = self.offset(point, number)
        if not INT64_MIN <= offset <= INT64_MAX:
            raise KmetaError(
                "not_representable",
                f"the offset {offset} does not fit a packed int64; send the points as lists",
                f"/points/{number}",
            )
        return offset

    def _fill_in_int64(self, block: "NDArray[np.int64]", out: "NDArray[np.int64]") -> bool:
        """Sums wrap modulo 2**64, so they are right exactly when the true offsets fit int64."""
        import numpy as np

        layout = self.layout
        # One copy makes the columns contiguous, which every later pass gains from.
        columns = block.T.copy()
        if self.lattice is not None and not _to_indices(self.lattice, columns):
            return False
        lows, highs = columns.min(axis=1).tolist(), columns.max(axis=1).tolist()
        extents = [high - low + 1 for low, high in zip(lows, highs, strict=True)]
        box = replace(layout.window(lows, extents), element_size=0)
        if box.begin_offset < INT64_MIN or box.end_offset > INT64_MAX:
            return False
        for low, high, first, extent in zip(lows, highs, layout.mins, layout.extents, strict=True):
            if not self.unchecked and (low < first or high >= first + extent):
                return False
        sums = out.view(np.uint64)
        sums[:] = layout.offset_of([0] * layout.rank) & UINT64_MAX
        for column, stride in zip(columns.view(np.uint64), layout.byte_strides, strict=True):
            column *= stride & UINT64_MAX
            sums += column
        return True


def _to_indices(lattice: Lattice, columns: "NDArray[np.int64]") -> bool:
    for column, origin, step in zip(columns, lattice.origins, lattice.steps, strict=True):
        reached = (origin, int(column.min()) - origin, int(column.max()) - origin)
        if max(map(abs, reached)) > INT64_MAX:
            return False
        column -= origin
        if (column % step).any():
            return False
        column //= step
    return True

"""What one warp's load of a view costs, by the rules of `banks`, and what would cure a conflict.

Cures are found by trial: each padding or swizzle in turn moves the lanes, and the count is made
again.

Take a column of a 32 by 32 tile of floats. Lane i reads word 32*i, so all 32 words lie in bank 0,
and the load takes 32 wavefronts. With one element of padding, lane i reads word 33*i, in bank i,
and one wavefront is enough.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import gcd
from typing import NamedTuple

from pydantic import Field

from kmeta.analysis.expressions.parser import parse_expression
from kmeta.analysis.layouts import banks
from kmeta.analysis.layouts.banks import LANES_SERVED_TOGETHER, WARP_LANES
from kmeta.analysis.layouts.swizzle import Swizzle, swizzles_within
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.layout import Layout
from kmeta.core.model import Result

MAX_ROW_PADDING = 128

_MODEL = "kmeta models naturally aligned NVIDIA loads of 1, 2, 4, 8 or 16 bytes"


class WarpResult(Result):
    """The cost of one load by 32 lanes on an NVIDIA GPU."""

    wavefronts: int = Field(description="Passes through shared memory.")
    ideal_wavefronts: int = Field(description="Passes with no bank conflict.")
    sectors: int = Field(description="32-byte sectors touched, were the view in global memory.")
    row_padding: int | None = Field(
        description="The fewest elements, up to 128, to add to each row to reach the ideal."
    )
    swizzle: Swizzle | None = Field(
        default=None,
        description="Reaches the ideal with no padding. Null if none is needed or found.",
    )


def lanes_along(start: Sequence[int], axis: int, step: int = 1) -> list[list[int]]:
    """The points of a warp whose lanes follow each other along one axis."""
    if not 0 <= axis < len(start):
        raise malformed(f"there is no axis {axis} among the view's {len(start)}")
    indices = range(start[axis], start[axis] + WARP_LANES * step, step)
    return [[*start[:axis], index, *start[axis + 1 :]] for index in indices]


def lanes_from(expressions: Sequence[str]) -> list[list[int]]:
    """The points of a warp, from an expression in `l` or `lane` for each axis."""
    indices = [parse_expression(text, ("l", "lane"), {}) for text in expressions]
    return [[one.value_at({"l": n, "lane": n}) for one in indices] for n in range(WARP_LANES)]


def warp_cost(
    layout: Layout,
    points: Sequence[Sequence[int]],
    access_size: int | None,
    swizzle: Swizzle | None,
) -> WarpResult:
    load = _Load(layout, access_size or layout.element_size)
    if load.size not in LANES_SERVED_TOGETHER:
        what, path = ("load", "/access_size") if access_size else ("element", "/doc")
        raise KmetaError("unsupported", f"{_MODEL}, and this {what} has {load.size}", path)
    if len(points) != WARP_LANES:
        raise malformed(f"a warp has {WARP_LANES} lanes, but {len(points)} were given", "/points")
    offsets = []
    for lane, point in enumerate(points):
        layout.check_point(point, f"/points/{lane}")
        offsets.append(layout.offset_of(point))
        if (address := layout.address_of(point)) % load.size:
            fault = f"lane {lane} loads {load.size} bytes from byte {address}"
            raise KmetaError("unsupported", f"{_MODEL}, and {fault}", f"/points/{lane}")
    if (addresses := load.addresses(offsets, swizzle)) is None:
        detail = f"{_MODEL}, and this swizzle splits or misaligns a load; raise its base"
        raise KmetaError("unsupported", detail, "/swizzle")
    wavefronts, ideal = banks.wavefronts(addresses, load.size)
    rows = _counted_in_rows(layout)
    return WarpResult(
        wavefronts=wavefronts,
        ideal_wavefronts=ideal,
        sectors=banks.sectors(addresses, load.size).taken,
        row_padding=load.curing_padding(offsets, list(map(rows.offset_of, points)), swizzle, ideal),
        swizzle=load.curing_swizzle(offsets, swizzle, ideal),
    )


class _Load(NamedTuple):
    layout: Layout
    size: int

    def addresses(self, offsets: Sequence[int], swizzle: Swizzle | None) -> list[int] | None:
        """None unless each lane's bytes are still together and aligned."""
        element_size, addresses = self.layout.element_size, []
        for offset in offsets:
            moved = 0
            if swizzle is not None:
                reached = range(
                    offset // element_size, (offset + self.size - 1) // element_size + 1
                )
                moved, *others = {swizzle.moved(element) - element for element in reached}
                if others:
                    return None
            addresses.append(self.layout.memory.base + offset + moved * element_size)
        return None if any(address % self.size for address in addresses) else addresses

    def reaches(self, offsets: Sequence[int], swizzle: Swizzle | None, ideal: int) -> bool:
        addresses = self.addresses(offsets, swizzle)
        return addresses is not None and banks.wavefronts(addresses, self.size)[0] <= ideal

    def curing_padding(
        self, offsets: Sequence[int], rows: Sequence[int], swizzle: Swizzle | None, ideal: int
    ) -> int | None:
        element_size = self.layout.element_size
        # Rows that this warp does not read must stay aligned too.
        step = self.size // gcd(self.size, element_size)
        for padding in range(0, MAX_ROW_PADDING + 1, step):
            padded = [
                at + row * padding * element_size for at, row in zip(offsets, rows, strict=True)
            ]
            if self.reaches(padded, swizzle, ideal):
                return padding
        return None

    def curing_swizzle(
        self, offsets: Sequence[int], given: Swizzle | None, ideal: int
    ) -> Swizzle | None:
        if given is not None and self.reaches(offsets, given, ideal):
            return given
        if self.reaches(offsets, None, ideal):
            return None
        candidates = swizzles_within(self.layout, self.size)
        return next((one for one in candidates if self.reaches(offsets, one, ideal)), None)


def _counted_in_rows(layout: Layout) -> Layout:
    """A layout whose offsets are numbers of rows: each row before an element adds one padding."""
    strides = [abs(stride) for stride in layout.byte_strides]
    axes = [axis for axis in layout.axes_by_stride() if strides[axis]]
    # Rows of one element have no axis that moves along them, yet they can be padded.
    has_short_rows = bool(axes) and any(
        layout.extents[axis] == 1 and 0 < strides[axis] <= strides[axes[0]]
        for axis in layout.axes_fastest_first()[:1]
    )
    outer = axes if has_short_rows else axes[1:]
    rows_by_axis = [0] * layout.rank
    if not outer:
        return replace(layout, byte_strides=rows_by_axis, first_offset=0)
    pitch, rows_inside = strides[outer[0]], 1
    # A view of one row from each plane still has that plane's rows between its own.
    row_bytes = (
        layout.element_size if has_short_rows else strides[axes[0]] * layout.extents[axes[0]]
    )
    for axis in layout.axes_fastest_first()[1:2]:
        if layout.extents[axis] == 1 and strides[axis] >= row_bytes and not pitch % strides[axis]:
            pitch = strides[axis]
    for axis in outer:
        rows = rows_inside if strides[axis] % pitch else strides[axis] // pitch
        rows_by_axis[axis] = rows if layout.byte_strides[axis] > 0 else -rows
        rows_inside = rows * layout.extents[axis]
    return replace(layout, byte_strides=rows_by_axis, first_offset=layout.first_offset // pitch)

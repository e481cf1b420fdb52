"""What one warp's load costs on an NVIDIA GPU, by rules measured on an H200.

Shared memory has 32 banks, and the 4-byte word w lies in bank w mod 32. Lanes are served in groups
that together ask for at most 128 bytes. A bank gives one word a pass (a wavefront), so a group
takes as many passes as the most distinct words that it needs from one bank. The cure is found by
trial: each padding in turn moves every lane by the rows before it, and the count is made again.

Take a column of a 32 by 32 tile of floats. Lane i reads word 32*i, so all 32 words lie in bank 0,
and the load takes 32 wavefronts. With one element of padding, lane i reads word 33*i, in bank i,
and one wavefront is enough.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.layout import Layout
from kmeta.core.model import Result

WARP_LANES = 32
MAX_ROW_PADDING = 128

_BANKS = 32
_WORD_BYTES = 4
_SECTOR_BYTES = 32
_LANES_SERVED_TOGETHER = {1: 32, 2: 32, 4: 32, 8: 16, 16: 8}
_MODEL = "kmeta models naturally aligned NVIDIA loads of 1, 2, 4, 8 or 16 bytes"


class WarpResult(Result):
    """The cost of one load by 32 lanes on an NVIDIA GPU."""

    wavefronts: int = Field(description="Passes through shared memory.")
    ideal_wavefronts: int = Field(description="Passes with no bank conflict.")
    sectors: int = Field(description="32-byte sectors touched, were the view in global memory.")
    row_padding: int | None = Field(
        description="The fewest elements, up to 128, to add to each row to reach the ideal."
    )


def lanes_along(start: Sequence[int], axis: int) -> list[list[int]]:
    """The points of a warp whose lanes read consecutive indices of one axis."""
    if not 0 <= axis < len(start):
        raise malformed(f"there is no axis {axis} among the view's {len(start)}")
    return [[*start[:axis], start[axis] + lane, *start[axis + 1 :]] for lane in range(WARP_LANES)]


def warp_cost(layout: Layout, points: Sequence[Sequence[int]]) -> WarpResult:
    size = layout.element_size
    if size not in _LANES_SERVED_TOGETHER:
        raise KmetaError("unsupported", f"{_MODEL}, and this element has {size}", "/doc")
    if len(points) != WARP_LANES:
        raise malformed(f"a warp has {WARP_LANES} lanes, but {len(points)} were given", "/points")
    addresses = []
    for lane, point in enumerate(points):
        layout.check_point(point, f"/points/{lane}")
        addresses.append(address := layout.address_of(point))
        if address % size:
            fault = f"lane {lane} loads {size} bytes from byte {address}"
            raise KmetaError("unsupported", f"{_MODEL}, and {fault}", f"/points/{lane}")
    wavefronts, ideal = _wavefronts(addresses, size)
    return WarpResult(
        wavefronts=wavefronts,
        ideal_wavefronts=ideal,
        sectors=len({address // _SECTOR_BYTES for address in addresses}),
        row_padding=_curing_padding(layout, points, ideal),
    )


def _wavefronts(addresses: list[int], size: int) -> tuple[int, int]:
    """The wavefronts taken, and the number of lane groups."""
    lanes = _LANES_SERVED_TOGETHER[size]
    if lanes < WARP_LANES and any(
        all(address == addresses[lane ^ bit] for lane, address in enumerate(addresses))
        for bit in (1, 2)
    ):
        lanes *= 2
    wavefronts = 0
    for first in range(0, WARP_LANES, lanes):
        # Aligned wide loads collide on all of their words or on none, so the first word decides.
        words = {address // _WORD_BYTES for address in addresses[first : first + lanes]}
        wavefronts += max(Counter(word % _BANKS for word in words).values())
    return wavefronts, WARP_LANES // lanes


def _curing_padding(layout: Layout, points: Sequence[Sequence[int]], ideal: int) -> int | None:
    rows = _counted_in_rows(layout)
    lanes = [(layout.address_of(point), rows.offset_of(point)) for point in points]
    size = layout.element_size
    for padding in range(MAX_ROW_PADDING + 1):
        addresses = [address + row * padding * size for address, row in lanes]
        if _wavefronts(addresses, size)[0] <= ideal:
            return padding
    return None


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

"""Whether every row of a view starts at a multiple of some number of bytes."""

from collections.abc import Iterator
from math import gcd, lcm

from kmeta.analysis.layouts.codes import finding
from kmeta.core.findings import Finding
from kmeta.core.layout import Layout
from kmeta.core.memory import BASE_ALIGNMENT_BYTES
from kmeta.core.text import counted


def row_alignment(layout: Layout, alignment_bytes: int) -> Iterator[Finding]:
    """The view has elements. A row runs along its fastest axis."""
    known_bytes = alignment_bytes
    if layout.memory.address is None:
        known_bytes = gcd(alignment_bytes, BASE_ALIGNMENT_BYTES)
    fault = _first_row(layout, known_bytes, alignment_bytes) or _later_row(layout, alignment_bytes)
    if fault is not None:
        yield fault
    elif known_bytes != alignment_bytes:
        message = (
            f"a base with no address is taken to be aligned to {BASE_ALIGNMENT_BYTES} bytes, "
            f"which says too little for {alignment_bytes}; give the address"
        )
        yield finding("not_proved", "/doc", message)


def _first_row(layout: Layout, known_bytes: int, alignment_bytes: int) -> Finding | None:
    point, address = list(layout.mins), layout.address_of(layout.mins)
    if not address % known_bytes:
        return None
    excess, offset = address % alignment_bytes, layout.first_offset
    below, above = offset - excess, offset - excess + alignment_bytes
    offsets = f"{below} or {above}" if below >= 0 else str(above)
    message = (
        f"the first element lies {counted(excess, 'byte')} past a multiple of {alignment_bytes}; "
        f"start at the byte offset {offsets} instead of {offset}"
    )
    witness = {**layout.witness(point), "aligned_byte_offset": above}
    return finding("alignment_violated", "/doc", message, witness)


def _later_row(layout: Layout, alignment_bytes: int) -> Finding | None:
    """If one step along each outer axis keeps the alignment, every row has it."""
    for axis in layout.axes_fastest_first()[1:]:
        stride = layout.byte_strides[axis]
        if layout.extents[axis] > 1 and stride % alignment_bytes:
            point = [low + (one == axis) for one, low in enumerate(layout.mins)]
            wide = widened(stride, lcm(alignment_bytes, layout.element_size))
            message = (
                f"the row at {point} starts {counted(stride % alignment_bytes, 'byte')} past a "
                f"multiple of {alignment_bytes}, as axis {axis} has a stride of {stride} bytes; "
                f"make that {wide} bytes, or {counted(wide // layout.element_size, 'element')}"
            )
            witness = {**layout.witness(point), "axis": axis, "aligned_byte_stride": wide}
            return finding("alignment_violated", "/doc", message, witness)
    return None


def widened(stride_bytes: int, multiple_bytes: int) -> int:
    """The next multiple, away from 0."""
    size = abs(stride_bytes) + -abs(stride_bytes) % multiple_bytes
    return size if stride_bytes > 0 else -size

"""Boxes inside a dense SYCL buffer: which are contiguous, and which buffer holds a given view."""

from collections.abc import Sequence

from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.kinds.strided import inexact
from kmeta.kinds.sycl.codes import finding
from kmeta.kinds.sycl.common import MAX_SYCL_AXES


def check_contiguous(whole: Sequence[int], extents: Sequence[int]) -> None:
    """After the first axis with more than one index, every axis must be taken whole."""
    if 0 in extents:
        return
    first = next((axis for axis, extent in enumerate(extents) if extent > 1), len(whole))
    for axis in range(first + 1, len(whole)):
        if extents[axis] != whole[axis]:
            raise KmetaError(
                "not_representable",
                f"a sub-buffer is contiguous, but this takes {extents[axis]} of {whole[axis]} on "
                f"axis {axis} in several rows; take that axis whole, or use a ranged accessor",
                f"/extent/{axis}",
            )


def dpcpp_objections(
    whole: Sequence[int], mins: Sequence[int], extents: Sequence[int]
) -> list[Finding]:
    """DPC++ judges from the last axis whose min is not 0, and so refuses some legal regions."""
    pivot = max((axis for axis, low in enumerate(mins) if low), default=0)
    for axis, extent in enumerate(extents):
        wanted = 1 if axis < pivot else whole[axis]
        if axis != pivot and extent != wanted:
            message = (
                f"SYCL allows this region, but DPC++ raises errc::invalid unless axis {axis} "
                f"has the extent {wanted}, not {extent}; a ranged accessor works in both"
            )
            return [finding("dpcpp_refuses", f"/extent/{axis}", message)]
    return []


def enclosing_buffer(layout: Layout) -> tuple[list[int], list[int], int]:
    """The memory range, offset and origin in bytes of an accessor to exactly these elements."""
    if layout.rank > MAX_SYCL_AXES:
        raise inexact(f"SYCL has {MAX_SYCL_AXES} axes, not {layout.rank}; slice or merge some")
    if layout.first_offset < 0:
        raise inexact("the first element lies before the base; lower the address to include it")
    memory_range = list(layout.extents) if layout.is_empty else _ranges_from_strides(layout)
    strides = dense_byte_strides(layout.element_size, memory_range)
    offset, origin = [], layout.first_offset
    for axis, stride in enumerate(strides):
        index = 0 if layout.is_empty else origin // stride
        if axis and index + layout.extents[axis] > memory_range[axis]:
            index = 0
        offset.append(index)
        origin -= index * stride
    if origin:
        # What no offset can reach takes a sub-buffer, which may as well start at the element.
        offset, origin = [0] * layout.rank, layout.first_offset
    if not layout.is_empty and layout.rank:
        allocated_rows = ((layout.memory.allocation_size or 0) - origin) // strides[0]
        memory_range[0] = max(offset[0] + layout.extents[0], allocated_rows)
    return memory_range, offset, origin


def _ranges_from_strides(layout: Layout) -> list[int]:
    """Each axis that moves fixes the range of the next faster one that does, or of the last."""
    memory_range = list(layout.extents)
    faster, unit = layout.rank - 1, layout.element_size
    for axis in reversed(range(layout.rank)):
        if layout.extents[axis] == 1:
            continue
        stride, name = layout.byte_strides[axis], f"axis {layout.written_axis(axis)}"
        if axis == layout.rank - 1:
            if stride != layout.element_size:
                raise inexact(
                    f"{name} is the fastest and has a stride of {stride} bytes, but SYCL's is "
                    f"one element, {layout.element_size}; transpose the view, or copy it densely"
                )
            continue
        least = unit * layout.extents[faster]
        if stride < least or stride % unit:
            raise inexact(
                f"{name} has a stride of {stride} bytes, but SYCL's would be a multiple of "
                f"{unit} and at least {least}; pad or transpose the view, or copy it densely"
            )
        memory_range[faster] = stride // unit
        faster, unit = axis, stride
    return memory_range

"""Copies of arrays in new memory, with gaps between their rows or their elements.

A spacing cuts memory into runs and puts a gap after each. A run is a row for `padded` and an
element for `stepped`. As it moves bytes and not indices, the axes keep their order, a broadcast
axis stays one, and views that shared elements still do.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from kmeta.core.errors import KmetaError
from kmeta.core.layout import Layout
from kmeta.kinds.array.model import Array

# Triton specialises on addresses and strides that are multiples of this, and descriptors need
# them. Both are kept, so that the gaps are all that changes.
_ALIGNMENT = 16
_allocation_numbers = count()


class Spacing(NamedTuple):
    run_bytes: int
    gap_bytes: int
    # The address at which one run starts.
    origin: int = 0

    def applied(self, layout: Layout) -> Layout | None:
        """Its offsets count from the origin. None where the elements would have no strides."""
        start = layout.memory.base + layout.first_offset - self.origin
        if not self.gap_bytes:
            return replace(layout, first_offset=start)
        lowest = highest = start % self.run_bytes
        strides = []
        for extent, stride in zip(layout.extents, layout.byte_strides, strict=True):
            if stride % self.run_bytes:
                lowest += min((extent - 1) * stride, 0)
                highest += max((extent - 1) * stride, 0)
            strides.append(stride if stride % self.run_bytes else self._moved(stride))
        if lowest < 0 or highest + layout.element_size > self.run_bytes:
            return None
        # Rows of one element have no step to widen, and code may assert that it is 1.
        if layout.rank and layout.extents[-1] == 1 and self.gap_bytes != self.run_bytes:
            strides[-1] = layout.byte_strides[-1]
        return replace(layout, byte_strides=strides, first_offset=self._moved(start))

    def _moved(self, offset_bytes: int) -> int:
        return offset_bytes + offset_bytes // self.run_bytes * self.gap_bytes


NO_GAPS = Spacing(1, 0)


def _padded(layout: Layout) -> Spacing | None:
    steps = [abs(layout.byte_strides[axis]) for axis in layout.axes_by_stride()]
    steps = [step for step in steps if step]
    is_column = layout.rank > 1 and layout.extents[-1] == 1 and len(steps) == 1
    if not (between_rows := steps if is_column else steps[1:]):
        return None
    return Spacing(gcd(*between_rows), _ALIGNMENT * layout.element_size, _lowest_address(layout))


def _stepped(layout: Layout) -> Spacing | None:
    if not any(layout.byte_strides[axis] for axis in layout.axes_by_stride()):
        return None
    return Spacing(layout.element_size, layout.element_size, _lowest_address(layout))


_SPACINGS: dict[str, Callable[[Layout], Spacing | None]] = {"padded": _padded, "stepped": _stepped}
LAYOUT_NAMES = tuple(_SPACINGS)


def spacing_for(layout_name: str, layout: Layout) -> Spacing | None:
    """None where there are no two rows, or no two elements, to part."""
    spacing = None if layout.is_empty else _SPACINGS[layout_name](layout)
    return spacing if spacing and spacing.applied(layout) else None


def _lowest_address(layout: Layout) -> int:
    return layout.memory.base + layout.begin_offset


def library_of(value: Any) -> str | None:
    """Of an array of which a copy can be made here."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        return None if value.is_quantized else "torch"
    if isinstance(value, np.ndarray):
        return "numpy"
    return "kmeta" if isinstance(value, Array) else None


def movable_doc(value: Any) -> Array | None:
    if library_of(value) is None:
        return None
    try:
        doc = value if isinstance(value, Array) else Array.from_object(value)
        layout = doc.layout()
    # Such as a sparse tensor.
    except KmetaError:
        return None
    # Reading one whose storage has been shrunk would be a fault of its own.
    is_allocated = doc.allocation_size is None or layout.end_offset <= doc.allocation_size
    return doc if is_allocated else None


def copies_of(arrays: Sequence[tuple[Any, Layout]], spacing: Spacing) -> list[Any]:
    """In one new allocation. `spacing` must apply to each, and they are of one library."""
    layouts = [moved for _, layout in arrays if (moved := spacing.applied(layout))]
    lowest = min(layout.begin_offset for layout in layouts)
    shift = (spacing.origin + lowest) % _ALIGNMENT - lowest
    size_bytes = max(layout.end_offset for layout in layouts) + shift + spacing.gap_bytes
    placed = [
        (source, replace(layout, first_offset=layout.first_offset + shift))
        for (source, _), layout in zip(arrays, layouts, strict=True)
    ]
    makers = {"kmeta": _documents, "numpy": _numpy_arrays, "torch": _tensors}
    return makers[str(library_of(arrays[0][0]))](placed, size_bytes)


def _documents(placed: Sequence[tuple[Any, Layout]], size_bytes: int) -> list[Any]:
    name = f"copy {next(_allocation_numbers)}"
    memory = {"address": None, "allocation": name, "allocation_size": size_bytes}
    return [
        Array.from_data(
            dict(doc)
            | memory
            | {"byte_strides": layout.byte_strides, "byte_offset": layout.first_offset}
        )
        for doc, layout in placed
    ]


def _numpy_arrays(placed: Sequence[tuple[Any, Layout]], size_bytes: int) -> list[Any]:
    memory, copies = np.zeros(size_bytes, np.uint8), []
    for source, layout in placed:
        copy = np.ndarray(
            source.shape, source.dtype, memory, layout.first_offset, layout.byte_strides
        )
        copy[...] = source
        copy.setflags(write=source.flags.writeable)
        copies.append(copy)
    memory.setflags(write=any(copy.flags.writeable for copy in copies))
    return copies


def _tensors(placed: Sequence[tuple[Any, Layout]], size_bytes: int) -> list[Any]:
    torch = sys.modules["torch"]
    widest_bytes = max(layout.element_size for _, layout in placed)
    memory = placed[0][0].new_empty(size_bytes + -size_bytes % widest_bytes, dtype=torch.uint8)
    return [_tensor_in(memory, source, layout) for source, layout in placed]


def _tensor_in(memory: Any, source: Any, layout: Layout) -> Any:
    torch, size = sys.modules["torch"], layout.element_size
    strides = [stride // size for stride in layout.byte_strides]
    copy = memory.view(source.dtype).as_strided(source.shape, strides, layout.first_offset // size)
    # PyTorch will not write to an element twice.
    distinct = tuple(slice(None if stride else 1) for stride in strides)
    written, values = copy[distinct].detach(), source.detach()[distinct]
    if not source.is_leaf:
        # A function may change such a tensor in place, which autograd forbids for a leaf.
        with torch.enable_grad():
            return written.copy_(values.requires_grad_()).expand(source.shape)
    written.copy_(values)
    copy = copy.detach()
    if isinstance(source, torch.nn.Parameter):
        return torch.nn.Parameter(copy, source.requires_grad)
    return copy.requires_grad_(source.requires_grad)

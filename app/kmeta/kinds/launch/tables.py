"""Whether the contents that a launch states can be those of their array."""

from collections.abc import Sequence

from kmeta.analysis.layouts.sums import is_nested
from kmeta.core.errors import malformed
from kmeta.core.layout import Layout
from kmeta.kinds.strided import Strided
from kmeta.symbolic.machine import limits


def check_fit(numbers: Sequence[int], doc: Strided, path: str) -> None:
    dtype, bits = doc.element_dtype or "", doc.lower().element_size * 8
    if "float" in dtype or "complex" in dtype or bits not in (8, 16, 32, 64):
        raise malformed("only an array of integers takes its contents", path)
    low = limits(bits, is_signed=not dtype.startswith(("uint", "bool")))[0]
    high = limits(bits, is_signed=dtype.startswith("int"))[1]
    if min(numbers, default=0) < low or max(numbers, default=0) > high:
        place = next(place for place, number in enumerate(numbers) if not low <= number <= high)
        detail = f"{numbers[place]} does not fit {dtype or f'{bits} bits'}"
        raise malformed(detail, f"{path}/{place}")


def check_table(items: Sequence[object], layout: Layout, field: str) -> None:
    """There is an item for each element, and elements at one place have equal items."""
    if not layout.makes_sense or len(items) != layout.elements:
        detail = f"the array has {layout.elements} elements, and {len(items)} {field} are given"
        raise malformed(detail, f"/{field}")
    axes = layout.axes_by_stride()[::-1]
    steps = [(abs(layout.byte_strides[axis]), layout.extents[axis] - 1) for axis in axes]
    if layout.is_empty or is_nested(steps, 1):
        return
    if (clash := _first_clash(items, layout)) is not None:
        place, earlier = clash
        detail = f"this element shares its bytes with element {earlier}, which differs"
        raise malformed(detail, f"/{field}/{place}")


def _first_clash(items: Sequence[object], layout: Layout) -> tuple[int, int] | None:
    """An element's place in row-major order, and that of the first one at the same offset."""
    import numpy as np

    is_wide = layout.end_offset - layout.begin_offset >= 1 << 63
    offsets = np.zeros(1, object if is_wide else np.int64)
    for extent, stride in zip(layout.extents, layout.byte_strides, strict=True):
        if extent > 1:
            along = np.arange(extent).astype(offsets.dtype) * stride
            offsets = np.add.outer(offsets, along).ravel()
    _, firsts, groups = np.unique(offsets, return_index=True, return_inverse=True)
    table, earlier = np.fromiter(items, object, len(items)), firsts[groups]
    clashes = np.flatnonzero(table != table[earlier])
    return (int(clashes[0]), int(earlier[clashes[0]])) if len(clashes) else None

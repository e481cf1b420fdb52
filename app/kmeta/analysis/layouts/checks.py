"""The rules that hold for every layout with elements, whatever kind it came from."""

from collections.abc import Iterator
from dataclasses import replace

from kmeta.analysis.layouts.codes import finding
from kmeta.analysis.layouts.overlap import overlap
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, INT32_MIN, UINT64_MAX
from kmeta.core.layout import Layout
from kmeta.core.text import counted


def outside_memory(layout: Layout) -> Iterator[Finding]:
    begin, end, size = layout.begin_offset, layout.end_offset, layout.memory.allocation_size
    low, high = layout.lowest_point, layout.highest_point
    faults = []
    if size is not None and begin < 0:
        early = f"starts {counted(-begin, 'byte')} before the allocation"
        faults.append((low, f"{early}; move the first element up by as much"))
    elif layout.memory.address is not None and layout.memory.address + begin < 0:
        faults.append((low, f"lies at the negative address {layout.memory.address + begin}"))
    if size is not None and end > size:
        late = f"ends {counted(end - size, 'byte')} past the {size}-byte allocation"
        faults.append((high, f"{late}; allocate {end} bytes, or shrink the view"))
    elif layout.memory.base + end > UINT64_MAX + 1:
        faults.append((high, "lies past the end of a 64-bit address space; shrink the view"))
    for point, fault in faults:
        yield finding("out_of_bounds", "/doc", f"element {point} {fault}", layout.witness(point))


def self_overlap(layout: Layout) -> Iterator[Finding]:
    answer = overlap(layout)
    if (witness := answer.witness) is not None:
        yield finding(
            "self_overlap",
            "/doc",
            f"elements {witness.point} and {witness.other_point} share a byte, so writes "
            "through this view collide; only read it, or widen its strides",
            witness.model_dump(),
        )
    elif answer.overlaps == "unknown":
        message = f"whether the view overlaps itself is open: {answer.reason}"
        yield finding("not_proved", "/doc", message)


def index_overflow(layout: Layout, pointer_offset: int) -> Iterator[Finding]:
    for point in (layout.highest_point, layout.lowest_point):
        index = (layout.offset_of(point) - pointer_offset) // layout.element_size
        if not INT32_MIN <= index <= INT32_MAX:
            yield finding(
                "index_overflow",
                "/doc",
                f"element {point} lies {index} elements from the pointer, which int32 cannot hold; "
                "index with 64 bits, or split the view",
                {**layout.witness(point), "element_offset": index},
            )
            return


def misaligned(layout: Layout, alignment_bytes: int) -> Iterator[Finding]:
    first = list(layout.mins)
    neighbours = (
        [index + 1 if one == axis else index for one, index in enumerate(first)]
        for axis in layout.axes_by_stride()
    )
    for point in (first, *neighbours):
        if excess := layout.address_of(point) % alignment_bytes:
            yield finding(
                "misaligned",
                "/doc",
                f"element {point} lies {counted(excess, 'byte')} past a multiple of "
                f"{alignment_bytes}, the alignment of its type; make the address, the offset "
                f"and the strides multiples of {alignment_bytes}",
                layout.witness(point),
            )
            return


def strides_still_hold(old: Layout, new: Layout) -> bool:
    """Whether the old strides give the new extents and element size no overlap that is new."""
    if old.rank != new.rank:
        return False
    if not (old.makes_sense and new.makes_sense):
        return True
    # A broadcast stays one, and must not hide what happens on the other axes.
    is_broadcast = [
        extent > 1 and not stride and not old.is_empty
        for extent, stride in zip(old.extents, old.byte_strides, strict=True)
    ]

    def collides(layout: Layout) -> bool:
        extents = [1 if skip else n for n, skip in zip(layout.extents, is_broadcast, strict=True)]
        return bool(overlap(replace(layout, extents=extents, byte_strides=old.byte_strides)))

    return not collides(new) or collides(old)

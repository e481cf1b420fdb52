"""Cures for a costly access. Each is found by trial: the lanes are moved, and counted again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import prod

from kmeta.analysis.launches.traffic.costs import Counted, moved_by
from kmeta.analysis.launches.traffic.requests import Pattern
from kmeta.analysis.launches.traffic.results import TrafficRemedy
from kmeta.analysis.layouts.banks import BANKS, SECTOR_BYTES, WORD_BYTES
from kmeta.analysis.layouts.swizzle import Swizzle, swizzles_within
from kmeta.core.layout import Layout
from kmeta.core.text import counted, quoted
from kmeta.symbolic.terms import ZERO
from kmeta.trace.steps import Trace

_PASS_BYTES = BANKS * WORD_BYTES


def for_banks(culprit: Counted, of_array: Sequence[Counted]) -> TrafficRemedy | None:
    """A cure must bring every access to the array to its ideal."""
    region = culprit.access.region
    element_bytes = min(one.size_bytes for one in of_array)
    widest_bytes = max(one.size_bytes for one in of_array)

    def cures(move: Callable[[int], int]) -> bool:
        change = partial(moved_by, move=move)
        first = culprit.cost_of(change(culprit.worst))
        totals = (one.total_with(change) for one in of_array)
        return first.taken == first.ideal and all(cost.taken == cost.ideal for cost in totals)

    paddings = (
        (row_bytes, padding_bytes)
        for row_bytes in _likely_rows(culprit.worst)
        for padding_bytes in range(widest_bytes, _PASS_BYTES, widest_bytes)
        if not row_bytes % widest_bytes and cures(partial(_padded, row_bytes, padding_bytes))
    )
    elements = Layout(
        element_bytes, [0], [region.layout.end_offset // element_bytes], [element_bytes], "last"
    )
    swizzles = swizzles_within(elements, widest_bytes)
    swizzle = next((one for one in swizzles if cures(partial(_swizzled, one, element_bytes))), None)
    ways, row_elements, row_padding = [], None, None
    if found := next(paddings, None):
        row_elements, row_padding = (size_bytes // element_bytes for size_bytes in found)
        ways.append(f"add {counted(row_padding, 'element')} of padding after every {row_elements}")
    if swizzle is not None:
        mask = (1 << swizzle.bits) - 1 << swizzle.base
        ways.append(f"keep element i at i ^ ((i >> {swizzle.shift}) & {mask})")
    if not ways:
        return None
    return TrafficRemedy(
        message=f"in {quoted(region.name)}, with elements of {counted(element_bytes, 'byte')}, "
        f"{', or '.join(ways)}; no access to it then has a bank conflict",
        element_bytes=element_bytes,
        row_elements=row_elements,
        row_padding=row_padding,
        swizzle=swizzle,
    )


def _likely_rows(pattern: Pattern) -> list[int]:
    """PTX keeps no shape. Lanes that collide are often a row apart."""
    offsets = sorted({at for at in pattern if at is not None})
    gaps = {after - before for before, after in pairwise(offsets)}
    return [*sorted(gap for gap in gaps if gap >= SECTOR_BYTES), _PASS_BYTES]


def _padded(row_bytes: int, padding_bytes: int, offset: int) -> int:
    return offset + offset // row_bytes * padding_bytes


def _swizzled(swizzle: Swizzle, element_bytes: int, offset: int) -> int:
    return swizzle.moved(offset // element_bytes) * element_bytes


def for_alignment(culprit: Counted) -> TrafficRemedy | None:
    base = culprit.access.region.pointer.constant

    def excess_bytes(pattern: Pattern) -> int:
        return (base + min(at for at in pattern if at is not None)) % SECTOR_BYTES

    def aligned(pattern: Pattern) -> Pattern:
        excess = excess_bytes(pattern)
        return moved_by(pattern, lambda at: at - excess)

    if (cost := culprit.total_with(aligned)).taken > cost.ideal:
        return None
    return TrafficRemedy(
        message=f"this warp starts {counted(excess_bytes(culprit.worst), 'byte')} into a sector; "
        f"it reaches the ideal if each warp starts at a multiple of {SECTOR_BYTES} bytes"
    )


def with_lanes_along(trace: Trace, axis: int) -> Trace:
    """As if threadIdx.x and that axis had changed places, in the code and in the block."""
    order = list(trace.threads)
    order[0], order[axis] = order[axis], order[0]
    extents = [term.high + 1 for term in order]
    number = sum((term * prod(extents[:place]) for place, term in enumerate(order)), ZERO)
    return replace(trace, thread_number=number)


def for_axis(axis: int, own: Sequence[int], whole: Sequence[int]) -> TrafficRemedy | None:
    """Each pair is the sectors before and after: of the line, and of the launch."""
    if own[1] >= own[0]:
        return None
    name = "xyz"[axis]
    message = (
        f"swap threadIdx.x with threadIdx.{name}, and the block's extents too: this line then "
        f"takes {own[1]:,} sectors, and the launch {whole[1]:,} instead of {whole[0]:,}"
    )
    if whole[1] >= whole[0]:
        message += "; other lines lose what it gains, so pass the data through shared memory"
    return TrafficRemedy(message=message, thread_axis=name)

"""When two launches count as one: they agree in all that a verdict rests on.

Of an array's place, that is its alignment, whether it lies inside its allocation, and how it
overlaps the other arguments.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Any

from kmeta.checking.triton.launches import Given
from kmeta.checking.triton.tensors import source_of
from kmeta.core.layout import Layout
from kmeta.core.memory import BASE_ALIGNMENT_BYTES
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument
from kmeta.trace.regions import may_share

# Two arguments' places in the list, and the bytes between their starts.
Overlap = tuple[int, int, int]


def identity(launch: Launch) -> Hashable:
    arguments = launch.arguments or []
    layouts = {
        place: argument.doc.lower()
        for place, argument in enumerate(arguments)
        if argument.doc is not None
    }
    overlaps = tuple(
        (place, other_place, _first_byte(other) - _first_byte(layout))
        for (place, layout), (other_place, other) in combinations(layouts.items(), 2)
        if may_share(layout, other)
    )
    return launch.code, launch.name, tuple(launch.grid), overlaps, *map(_placeless, arguments)


def _first_byte(layout: Layout) -> int:
    return layout.memory.base + layout.first_offset


def _placeless(argument: LaunchArgument) -> Hashable:
    if argument.doc is None:
        return repr(argument.value)
    alignment = _first_byte(argument.doc.lower()) % BASE_ALIGNMENT_BYTES
    return alignment, argument.model_dump_json(exclude={"doc": {"address", "allocation"}})


def quick_identity(kernel: Any, grid: Sequence[int], given: Sequence[Given]) -> Hashable | None:
    """Without building a document, where all arrays are PyTorch's. A float changes no verdict."""
    parts: list[Hashable] = []
    spans = []
    for place, argument in enumerate(given):
        value = argument.value
        if not argument.is_array:
            parts.append(None if isinstance(value, float) else value)
            continue
        if not hasattr(tensor := source_of(value), "untyped_storage"):
            return None
        shape, strides, start = tensor.shape, tensor.stride(), tensor.data_ptr()
        element_bytes = tensor.element_size()
        span_bytes = _span_elements(shape, strides) * element_bytes
        end_offset = tensor.storage_offset() * element_bytes + span_bytes
        is_allocated = end_offset <= tensor.untyped_storage().nbytes()
        described = (*value.shape, *value.strides) if argument.is_descriptor else ()
        alignment = start % BASE_ALIGNMENT_BYTES
        parts.append((shape, strides, element_bytes, alignment, is_allocated, described))
        if span_bytes:
            spans.append((start, start + span_bytes, place))
    return kernel.hash, tuple(grid), frozenset(_overlaps(spans)), *parts


def _span_elements(shape: Sequence[int], strides: Sequence[int]) -> int:
    """From the first to the last. PyTorch has no negative strides."""
    span = 1
    for extent, stride in zip(shape, strides, strict=True):
        if not extent:
            return 0
        span += (extent - 1) * stride
    return span


def _overlaps(spans: list[tuple[int, int, int]]) -> Iterator[Overlap]:
    """Each span is a start, an end and the argument's place."""
    spans = sorted(spans)
    for rank, (start, end, place) in enumerate(spans, 1):
        for other_start, _, other_place in spans[rank:]:
            if other_start >= end:
                break
            yield place, other_place, other_start - start

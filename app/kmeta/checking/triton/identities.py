"""When two launches count as one: they agree in all that a verdict rests on.

Of an array's place, that is its alignment, whether it lies inside its allocation, and how it
overlaps the other arguments. A float counts only if the trace reads it. Two launches that agree in
all else, and in the floats that the first one's trace reads, have the same trace.
"""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Any

from kmeta.checking.triton.launches import Given
from kmeta.checking.triton.tensors import source_of
from kmeta.core.layout import Layout
from kmeta.core.memory import BASE_ALIGNMENT_BYTES
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument, Pointee
from kmeta.kinds.launch.tracing import Usage, usage_of
from kmeta.trace.regions import may_share

# Two arguments' places in the list, and the bytes between their starts.
Overlap = tuple[int, int, int]
# Of some arguments, in the list.
Places = tuple[int, ...]

_PLACE: dict[str, Any] = {"doc": {"address", "allocation"}}


class Identities:
    """The keys of launches, with the usage of each. A launch is traced once for both."""

    def __init__(self) -> None:
        self._read_floats: dict[Hashable, Places] = {}
        self._usages: dict[Hashable, Usage] = {}

    def of(self, launch: Launch) -> Hashable:
        shape = _floatless(launch)
        key = shape, _floats_at(launch.arguments or [], self._read_floats.get(shape, ()))
        if key in self._usages or not any(map(_is_float, launch.arguments or [])):
            return key
        usage, arguments = usage_of(launch), launch.arguments or []
        read = {
            place
            for place, name in enumerate(launch.argument_names())
            if _is_float(arguments[place]) and name not in usage.unread_floats
        }
        # Which floats are read may depend on the value of one that is.
        places = self._read_floats[shape] = tuple(
            sorted(read.union(self._read_floats.get(shape, ())))
        )
        key = shape, _floats_at(arguments, places)
        self._usages[key] = usage
        return key

    def usage(self, launch: Launch) -> Usage:
        if (key := self.of(launch)) not in self._usages:
            self._usages[key] = usage_of(launch)
        return self._usages[key]

    def read_floats(self, launch: Launch) -> Places:
        self.of(launch)
        return self._read_floats.get(_floatless(launch), ())


class QuickSet:
    """Launches by their `quick_identity`, and the floats that count for it."""

    def __init__(self) -> None:
        self._members: dict[Hashable, tuple[Places, set[Hashable]]] = {}

    def has(self, quick_key: Hashable, given: Sequence[Given]) -> bool:
        found = self._members.get(quick_key)
        return found is not None and _floats_at(given, found[0]) in found[1]

    def add(self, quick_key: Hashable, given: Sequence[Given], read_floats: Places) -> None:
        if quick_key not in self._members or self._members[quick_key][0] != read_floats:
            self._members[quick_key] = read_floats, set()
        self._members[quick_key][1].add(_floats_at(given, read_floats))


def _floats_at(arguments: Sequence[Given | LaunchArgument], places: Places) -> Hashable:
    """As text, which tells the zeros apart and makes a NaN equal itself."""
    return tuple([(place, repr(arguments[place].value)) for place in places])


def _is_float(argument: LaunchArgument) -> bool:
    """One that is not finite is held as text."""
    return isinstance(argument.value, float | str)


def _floatless(launch: Launch) -> Hashable:
    arguments = launch.arguments or []
    pointees = (entry for argument in arguments for entry in argument.pointers or [] if entry)
    arrays: list[LaunchArgument | Pointee] = [*arguments, *pointees]
    layouts = {place: part.doc.lower() for place, part in enumerate(arrays) if part.doc is not None}
    kernel = launch.code, launch.name, launch.compiled and launch.compiled.model_dump_json()
    return *kernel, tuple(launch.grid), _sharing(layouts), *map(_placeless, arrays)


def _sharing(layouts: dict[int, Layout]) -> frozenset[Overlap]:
    if all(layout.memory.address is not None for layout in layouts.values()):
        # A table of addresses may have too many for every pair to be tried.
        spans = [
            (view.memory.base + view.begin_offset, view.memory.base + view.end_offset, place)
            for place, view in layouts.items()
            if not view.is_empty
        ]
        return frozenset(_overlaps(spans))
    return frozenset(
        (place, other_place, _first_byte(other) - _first_byte(layout))
        for (place, layout), (other_place, other) in combinations(layouts.items(), 2)
        if may_share(layout, other)
    )


def _first_byte(layout: Layout) -> int:
    return layout.memory.base + layout.first_offset


def _placeless(argument: LaunchArgument | Pointee) -> Hashable:
    if argument.doc is None:
        return None if _is_float(argument) else repr(argument.value)
    alignment = _first_byte(argument.doc.lower()) % BASE_ALIGNMENT_BYTES
    text = argument.model_dump_json(exclude={**_PLACE, "pointers": {"__all__": _PLACE}})
    # A digest, since a key that held a long table would keep it alive.
    return alignment, hashlib.sha256(text.encode()).digest()


def quick_identity(kernel: Any, grid: Sequence[int], given: Sequence[Given]) -> Hashable | None:
    """Without building a document, where all arrays are PyTorch's. It leaves floats out."""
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

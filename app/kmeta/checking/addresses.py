"""Finding the live arrays that a table of addresses names.

They are mostly no arguments of the launch, so all of Python's objects are searched.
"""

import gc
import sys
import weakref
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.kinds.array.model import Array

# No system maps memory below this, so a smaller number is no address.
_LEAST_ADDRESS = 1 << 16
_ARRAY_TYPES = {"torch": "Tensor", "numpy": "ndarray", "cupy": "ndarray"}


class Named(NamedTuple):
    """An array, and the bytes from its first element to an address."""

    source: Any
    doc: Array
    pointer_offset: int


class LiveMemory:
    """It remembers what it has found, since a search takes a tenth of a second or more."""

    def __init__(self) -> None:
        self._found: dict[int, tuple[weakref.ref[Any], Array, int]] = {}

    def named_by(self, table: Any, addresses: Sequence[int]) -> list[Named | None] | None:
        """For each address, with None for 0. None unless all others lie in live arrays."""
        wanted = set(addresses) - {0}
        if not wanted or min(wanted) < _LEAST_ADDRESS:
            return None
        found = {address: named for address in wanted if (named := self._recalled(address))}
        if len(found) < len(wanted):
            found = _search(sorted(wanted), table)
            self._found = {key: kept for key, kept in self._found.items() if kept[0]() is not None}
            for address, (source, doc, offset) in found.items():
                self._found[address] = weakref.ref(source), doc, offset
        return list(map(found.get, addresses)) if len(found) == len(wanted) else None

    def _recalled(self, address: int) -> Named | None:
        if address not in self._found:
            return None
        reference, doc, offset = self._found[address]
        source = reference()
        return Named(source, doc, offset) if source is not None and _doc_of(source) == doc else None


def _search(addresses: Sequence[int], table: Any) -> dict[int, Named]:
    """An array that starts at an address comes first. Then the smallest does, which hides least."""
    best: dict[int, tuple[tuple[bool, int], Named]] = {}
    for source in _arrays(with_untracked=not gc.is_tracked(table)):
        if (doc := _doc_of(source)) is None or doc.address is None or 0 in doc.shape:
            continue
        layout = doc.layout()
        begin, end = doc.address + layout.begin_offset, doc.address + layout.end_offset
        held = addresses[bisect_left(addresses, begin) : bisect_left(addresses, end)]
        if held and (_is_on_gpu(source) or not _is_on_gpu(table)):
            for address in held:
                offset = address - doc.address - layout.first_offset
                rank = offset != 0, min(end - begin, layout.elements * layout.element_size)
                if address not in best or rank < best[address][0]:
                    best[address] = rank, Named(source, doc, offset)
    return {address: named for address, (_, named) in best.items()}


def _is_on_gpu(source: Any) -> bool:
    """Or in pinned memory, which a GPU reaches too."""
    if hasattr(source, "is_pinned"):
        return bool(source.device.type != "cpu" or source.is_pinned())
    return hasattr(source, "__cuda_array_interface__")


def _doc_of(source: Any) -> Array | None:
    try:
        return Array.from_object(source)
    # Such as a sparse tensor.
    except KmetaError:
        return None


def _arrays(*, with_untracked: bool) -> Iterator[Any]:
    loaded = (getattr(sys.modules.get(name), kind, None) for name, kind in _ARRAY_TYPES.items())
    kinds = tuple(kind for kind in loaded if isinstance(kind, type))
    objects = gc.get_objects()
    if with_untracked:
        objects += _untracked_in(objects)
    # `isinstance` would ask each object for its class, which lazy modules and proxies act on.
    wanted = {kind for kind in set(map(type, objects)) if issubclass(kind, kinds)}
    return iter({id(item): item for item in objects if type(item) in wanted}.values())


def _untracked_in(objects: Collection[object]) -> list[object]:
    """The collector lists no NumPy array, no dict or tuple of only such, and no running frame."""
    level = gc.get_referents(*objects)
    frame = sys._getframe().f_back
    while frame is not None:
        level += frame.f_locals.values()
        frame = frame.f_back
    found: list[object] = []
    while level := [item for item in level if not gc.is_tracked(item)]:
        found += level
        level = gc.get_referents(*(item for item in level if type(item) in (dict, tuple)))
    return found

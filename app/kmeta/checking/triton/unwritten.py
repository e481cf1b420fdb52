"""Memory that skipped launches should have written, whose contents therefore mean nothing."""

import ctypes
import hashlib
from collections.abc import Hashable, Iterable
from typing import Any
from weakref import finalize

import numpy as np

from kmeta.checking.contents import holds_integers, is_readable
from kmeta.core.errors import KmetaError
from kmeta.core.layout import Layout
from kmeta.kinds.array.model import Array
from kmeta.trace.regions import may_share

# By the id of the memory's owner, for as long as that lives, so it outlasts one check.
_stale: dict[int, list[Layout]] = {}


def mark_stale(source: Any, layout: Layout) -> None:
    owner = _owner(source)
    if id(owner) not in _stale:
        finalize(owner, _stale.pop, id(owner))
    if layout not in (layouts := _stale.setdefault(id(owner), [])):
        layouts.append(layout)


def mark_fresh(source: Any, layout: Layout) -> None:
    """All its elements have been written since."""
    layouts = _stale.get(id(_owner(source)), [])
    layouts[:] = [stale for stale in layouts if stale != layout]


def is_stale(layout: Layout) -> bool:
    return any(may_share(layout, stale) for layouts in list(_stale.values()) for stale in layouts)


class Lineage:
    """Which arrays cannot have been computed from integers that a skipped launch left unwritten.

    Those were there before the first such launch, and nothing has written to them since. Equal
    contents do not show that: junk may well equal what it replaces, as zeros do.
    """

    def __init__(self, earlier: Iterable[Any]) -> None:
        self._earlier = {id(source): source for source in earlier}
        # Once there is doubt: by the id of an owner, its earlier views and the seal of each.
        self._sealed: dict[int, list[tuple[Any, Hashable]]] | None = None

    @property
    def has_doubt(self) -> bool:
        return self._sealed is not None

    def meet(self, sources: Iterable[Any]) -> None:
        if self._sealed is None:
            self._earlier |= {id(source): source for source in sources}

    def begin_doubt(self) -> None:
        if self._sealed is None:
            self._sealed = {}
            for source in self._earlier.values():
                if (seal := _seal(source)) is not None:
                    self._sealed.setdefault(id(_owner(source)), []).append((source, seal))

    def vouch_for(self, source: Any) -> None:
        """Its owner holds no junk as it now is."""
        if self._sealed is None:
            self.meet([source])
        elif (seal := _seal(source)) is not None:
            self._sealed[id(_owner(source))] = [(source, seal)]

    def is_clean(self, source: Any) -> bool:
        if self._sealed is None:
            return True
        views = self._sealed.get(id(_owner(source)), [])
        return bool(views) and all(_seal(view) == seal for view, seal in views)


def _seal(source: Any) -> Hashable | None:
    """Something that a write to these integers would change. None where a write leaves no trace.

    The digest is for writes that go round the counter or the flag, through another view.
    """
    if not isinstance(source, np.ndarray) and not hasattr(type(source), "untyped_storage"):
        return None
    try:
        doc = Array.from_object(source)
    # Such as a sparse tensor among the function's arguments.
    except KmetaError:
        return None
    if not holds_integers(doc) or not is_readable(source, doc):
        return None
    if not isinstance(source, np.ndarray):
        if source.is_inference():
            return None
        storage = source.untyped_storage().cpu()
        return source._version, _digest(storage.data_ptr(), storage.nbytes())
    owner = _owner(source)
    is_fixed = isinstance(owner, np.ndarray) and owner.flags.forc and not owner.flags.writeable
    return _digest(owner.ctypes.data, owner.nbytes) if is_fixed else None


def _digest(address: int, size_bytes: int) -> bytes:
    return hashlib.sha256((ctypes.c_char * size_bytes).from_address(address)).digest()


def _owner(source: Any) -> Any:
    if hasattr(source, "untyped_storage"):
        return source.untyped_storage()
    while hasattr(getattr(source, "base", None), "__array_interface__"):
        source = source.base
    return source

"""Memory that skipped launches should have written, whose contents therefore mean nothing."""

from collections.abc import Iterable
from typing import Any
from weakref import finalize

from kmeta.core.layout import Layout
from kmeta.trace.regions import may_share

# By the id of the memory's owner, for as long as that lives, so it outlasts one check.
_stale: dict[int, list[Layout]] = {}


def mark_stale(source: Any, layout: Layout) -> None:
    owner = _owner(source)
    if id(owner) not in _stale:
        finalize(owner, _stale.pop, id(owner))
    if layout not in (layouts := _stale.setdefault(id(owner), [])):
        layouts.append(layout)


def is_stale(layout: Layout) -> bool:
    return any(may_share(layout, one) for layouts in list(_stale.values()) for one in layouts)


class Lineage:
    """Which arrays cannot have been computed from integers that a skipped launch left unwritten.

    Those are the ones that were there before the first such launch.
    """

    def __init__(self, earlier: Iterable[Any]) -> None:
        self._earlier = {id(one): one for one in earlier}
        self._is_in_doubt = False

    def note_launch(self, sources: Iterable[Any], writes_integers: bool) -> None:
        if not self._is_in_doubt:
            self._earlier |= {id(one): one for one in map(_owner, sources)}
        self._is_in_doubt |= writes_integers

    def is_clean(self, source: Any) -> bool:
        forms = source, getattr(source, "_base", source), _owner(source)
        return not self._is_in_doubt or any(id(one) in self._earlier for one in forms)


def _owner(source: Any) -> Any:
    if hasattr(source, "untyped_storage"):
        return source.untyped_storage()
    while hasattr(getattr(source, "base", None), "__array_interface__"):
        source = source.base
    return source

"""Memory that skipped launches should have written, whose contents therefore mean nothing."""

from typing import Any
from weakref import finalize

from kmeta.core.layout import Layout
from kmeta.kinds.launch.lowering import may_share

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


def _owner(source: Any) -> Any:
    if hasattr(source, "untyped_storage"):
        return source.untyped_storage()
    while hasattr(getattr(source, "base", None), "__array_interface__"):
        source = source.base
    return source

"""The arguments of one call and the hints about them, of which copies can be made."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kmeta.analysis.layouts.overlap import overlap
from kmeta.checking.contents import holds_integers
from kmeta.checking.hints import Hints
from kmeta.checking.triton.gaps import NO_GAPS, Spacing, copies_of, library_of, movable_doc
from kmeta.checking.triton.tensors import source_of
from kmeta.checking.triton.unwritten import is_stale, mark_stale
from kmeta.core.layout import Layout
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.numbers import is_number
from kmeta.kinds.standing_in import ARRAY_PROTOCOLS
from kmeta.kinds.strided import Strided
from kmeta.trace.regions import may_share


class NamedArray(NamedTuple):
    """An array among the arguments, under the first name that it has."""

    name: str
    source: Any
    doc: Array

    @property
    def layout(self) -> Layout:
        return self.doc.layout()


@dataclass(frozen=True)
class Call:
    function: Callable[..., object]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    fully_written: Sequence[Any]
    value_ranges: Sequence[tuple[Any, int, int]]

    def hints(self) -> Hints:
        return Hints(self.fully_written, self.value_ranges)

    @cached_property
    def arrays(self) -> list[NamedArray]:
        """Those that can be copied."""
        return [NamedArray(name, value, doc) for name, value, doc in self._found if doc]

    @property
    def fixed_names(self) -> list[str]:
        """Of the arrays that cannot be copied."""
        return [name for name, _, doc in self._found if doc is None]

    @cached_property
    def _found(self) -> list[tuple[str, Any, Array | None]]:
        names, seen = _positional_names(self.function, len(self.args)), set[int]()
        given = [*zip(names, self.args, strict=True), *self.kwargs.items()]
        found = (pair for name, value in given for pair in _arrays_in(name, value, seen))
        return [(name, value, movable_doc(value)) for name, value in found]

    def sharing_with(self, array: NamedArray) -> list[NamedArray]:
        """It, and then all that are tied to it by shared elements."""
        group = [array]
        for member in group:
            names = {known.name for known in group}
            others = (other for other in self.arrays if other.name not in names)
            group += [other for other in others if _share_elements(member, other)]
        return group

    def copied(self, spaced: Sequence[NamedArray] = (), spacing: Spacing = NO_GAPS) -> "Call":
        """The `spaced` arrays get gaps.

        Integers are copied too, since a call may change them or leave junk in them, and the next
        must meet them as they were.
        """
        copies = _copies(spaced, spacing) if spaced else {}
        for array in self.arrays:
            is_live = array.doc.address is not None and array.source is not array.doc
            if is_live and holds_integers(array.doc) and id(array.source) not in copies:
                group = self.sharing_with(array)
                left = [member for member in group if id(member.source) not in copies]
                copies |= _copies(left, NO_GAPS)
        moved = [array for array in self.arrays if id(array.source) in copies]
        hints = self.hints()
        ranges = [
            (copies[id(array.source)], ends[0], ends[1])
            for array in moved
            if (ends := hints.range_of(array.source, array.layout)) is not None
        ]
        return Call(
            self.function,
            _replaced(self.args, copies, set()),
            _replaced(self.kwargs, copies, set()),
            [copies.get(id(_meant_by(hinted, moved)), hinted) for hinted in self.fully_written],
            [*ranges, *self.value_ranges],
        )


def _meant_by(hinted: Any, arrays: Sequence[NamedArray]) -> Any:
    """A hint may name another view of an argument's elements."""
    hints = Hints([hinted], ())
    meant = (array.source for array in arrays if hints.is_fully_written(array.source, array.layout))
    return next(meant, hinted)


def _copies(arrays: Sequence[NamedArray], spacing: Spacing) -> dict[int, Any]:
    """By the id of each original."""
    copies = copies_of([(array.source, array.layout) for array in arrays], spacing)
    for array, new in zip(arrays, copies, strict=True):
        if not isinstance(new, Array) and is_stale(array.layout):
            mark_stale(new, Array.from_object(new).layout())
    return {id(array.source): new for array, new in zip(arrays, copies, strict=True)}


def _share_elements(array: NamedArray, other: NamedArray) -> bool:
    is_alike = library_of(array.source) == library_of(other.source)
    if not is_alike or not may_share(array.layout, other.layout):
        return False
    return overlap(array.layout, other.layout).overlaps != "no"


def _positional_names(function: Any, count: int) -> list[str]:
    names: list[str] = []
    # Some callables have no signature.
    with suppress(TypeError, ValueError):
        # A module's own parameters are those of `forward`.
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
        names = [item.name for item in parameters if item.kind < item.VAR_POSITIONAL]
        # `kernel[grid]` is a closure that takes anything.
        kernel = inspect.getclosurevars(function).nonlocals.get("self")
        names = names or list(getattr(kernel, "arg_names", ()))
    return [*names[:count], *(f"args[{place}]" for place in range(len(names), count))]


def _arrays_in(name: str, value: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(value) in seen:
        return
    if isinstance(value, list | tuple | dict):
        seen.add(id(value))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _arrays_in(f"{name}[{key!r}]", item, seen)
    elif _is_array(source_of(value)):
        seen.add(id(value))
        yield name, value


def _is_array(value: Any) -> bool:
    has_protocol = any(hasattr(type(value), name) for name in ARRAY_PROTOCOLS)
    return isinstance(value, Strided) or (has_protocol and not is_number(value))


def _replaced(value: Any, copies: Mapping[int, Any], enclosing: set[int]) -> Any:
    """A container in which nothing changes stays the same object."""
    if not isinstance(value, list | tuple | dict) or id(value) in enclosing:
        return copies.get(id(value), value)
    enclosing = enclosing | {id(value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    changed = {
        key: new for key, item in items if (new := _replaced(item, copies, enclosing)) is not item
    }
    if not changed:
        return value
    if isinstance(value, tuple):
        parts = [changed.get(place, item) for place, item in enumerate(value)]
        return getattr(value, "_make", type(value))(parts)
    container = copy(value)
    for key, new in changed.items():
        container[key] = new
    return container

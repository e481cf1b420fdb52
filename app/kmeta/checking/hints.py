"""What the user has said of some arrays, matched to the arguments of launches."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from kmeta.core.errors import malformed
from kmeta.core.layout import Layout
from kmeta.core.memory import Same, relate
from kmeta.kinds.array.model import Array
from kmeta.kinds.strided import Strided


class Hints:
    def __init__(self, fully_written: Iterable[Any], value_ranges: Iterable[Any]) -> None:
        if hasattr(fully_written, "shape"):
            raise malformed("fully_written is a list of arrays, such as [out]")
        self._whole = [_Hinted(array) for array in fully_written]
        self._met: set[_Hinted] = set()
        self._ranged = []
        for entry in value_ranges:
            if not isinstance(entry, tuple | list) or len(entry) != 3:
                raise malformed("value_ranges is a list of (array, least, greatest)")
            self._ranged.append((_Hinted(entry[0]), list(entry[1:])))

    def __bool__(self) -> bool:
        return bool(self._whole or self._ranged)

    def anew(self) -> "Hints":
        """The same hints, with none met yet."""
        fresh = copy(self)
        fresh._met = set()
        return fresh

    def is_fully_written(self, source: Any, layout: Layout) -> bool:
        matching = [hinted for hinted in self._whole if hinted.is_all_of(source, layout)]
        self._met.update(matching)
        return bool(matching)

    def range_of(self, source: Any, layout: Layout) -> list[int] | None:
        """A range says nothing about the same bytes cut into elements of another size."""
        alike = (pair for pair in self._ranged if pair[0].element_bytes == layout.element_size)
        return next((ends for hinted, ends in alike if hinted.holds(source, layout)), None)

    def check_all_met(self) -> None:
        """Otherwise a check that was asked for would pass without being made."""
        for place, hinted in enumerate(self._whole):
            if hinted not in self._met:
                raise malformed(f"no launch is given all of fully_written[{place}] to write")


class _Hinted:
    """An array, which also stands for other views of the same elements."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self._layout = (
            source if isinstance(source, Strided) else Array.from_object(source)
        ).layout()
        self.element_bytes = self._layout.element_size

    def holds(self, source: Any, layout: Layout) -> bool:
        own, relation = self._layout, relate(self._layout.memory, layout.memory)
        if source is self._source or not isinstance(relation, Same):
            return source is self._source
        shift = relation.other_base - relation.base
        if (layout.extents, layout.byte_strides) == (own.extents, own.byte_strides):
            is_within = layout.first_offset + shift == own.first_offset
        else:
            begin, end = layout.begin_offset + shift, layout.end_offset + shift
            is_within = own.is_gapless and own.begin_offset <= begin and end <= own.end_offset
        return is_within and layout.element_size == own.element_size

    def is_all_of(self, source: Any, layout: Layout) -> bool:
        is_alike = layout.is_gapless == self._layout.is_gapless
        is_as_large = layout.elements == self._layout.elements
        return source is self._source or (is_alike and is_as_large and self.holds(source, layout))

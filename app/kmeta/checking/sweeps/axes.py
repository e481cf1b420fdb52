"""The values that each size may take, from the smallest up.

A *place* counts along one axis, and a *point* has a place for each axis.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from math import prod
from numbers import Integral, Real
from typing import Any

from kmeta.core.errors import malformed
from kmeta.core.text import clipped, quoted

Point = tuple[int, ...]
Sizes = dict[str, Any]

_VALUE_CHARS = 60


@dataclass(frozen=True)
class Axis:
    name: str
    values: Sequence[Any]

    @cached_property
    def count(self) -> int:
        """`len` refuses a range of 2**63 values."""
        values = self.values
        return values.index(values[-1]) + 1 if isinstance(values, range) else len(values)

    @property
    def last(self) -> int:
        return self.count - 1

    @cached_property
    def is_numeric(self) -> bool:
        """Otherwise its values are choices, such as types, of which none is larger than another."""
        return isinstance(self.values, range) or all(map(_is_number, self.values))

    @cached_property
    def rungs(self) -> list[int]:
        """The places of both ends, and of the powers of two between them."""
        return self._places_near_powers((0,))

    @cached_property
    def edges(self) -> list[int]:
        """Those, and the places on either side of each power of two."""
        return self._places_near_powers((-1, 0, 1))

    def place_from(self, value: int) -> int:
        """Of the first value of a range that is at least that, or else of the last."""
        assert isinstance(self.values, range)
        return min(max(-((self.values.start - value) // self.values.step), 0), self.last)

    def _places_near_powers(self, shifts: Sequence[int]) -> list[int]:
        """Whoever lists values has picked each of them, so all count."""
        if not isinstance(self.values, range):
            return list(range(self.count))
        powers = (1 << exponent for exponent in range(abs(self.values[-1]).bit_length() + 1))
        places = {self.place_from(power) + shift for power in powers for shift in shifts}
        return sorted({0, self.last} | {place for place in places if 0 <= place <= self.last})


def axes_of(sizes: object) -> list[Axis]:
    if not isinstance(sizes, Mapping) or not sizes:
        raise malformed('sizes is a dict of ranges or lists, such as {"n": range(1, 4097)}')
    for name in sizes:
        if not isinstance(name, str):
            raise malformed(f"the name of a size is text, and {quoted(name)} is not")
    return [Axis(name, _ordered(name, values)) for name, values in sizes.items()]


def check_whole_number(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise malformed(f"{name} is a whole number from {least} up, and not {quoted(value)}")


def combinations_of(axes: Iterable[Axis]) -> int:
    return prod(axis.count for axis in axes)


def sizes_at(axes: Sequence[Axis], point: Point) -> Sizes:
    return {axis.name: axis.values[place] for axis, place in zip(axes, point, strict=True)}


def moved(point: Point, axis_number: int, place: int) -> Point:
    return (*point[:axis_number], place, *point[axis_number + 1 :])


def sizes_text(sizes: Sizes) -> str:
    return ", ".join(
        f"{name}={clipped(repr(value), _VALUE_CHARS)}" for name, value in sizes.items()
    )


def _ordered(name: str, given: Any) -> Sequence[Any]:
    values: Sequence[Any]
    if isinstance(given, range):
        values = given if given.step > 0 else given[::-1]
    else:
        values = _listed(name, given.tolist() if hasattr(given, "tolist") else given)
    if not values:
        raise malformed(f"the size {quoted(name)} has no values: {quoted(given)} is empty")
    return values


def _listed(name: str, given: Any) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        wish = "a range or a list, such as range(1, 4097) or [128]"
        raise malformed(f"the size {quoted(name)} needs {wish}, and is {quoted(given)}")
    # A set has another order in each process.
    values = sorted(given, key=repr) if isinstance(given, Set) else list(given)
    if not all(map(_is_number, values)):
        return values
    # NumPy's integers wrap, and Triton refuses them.
    return sorted({int(value) if isinstance(value, Integral) else value for value in values})


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)

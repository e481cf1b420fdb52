"""The known contents of an integer array, as a function of the byte offset."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from kmeta.symbolic.conditions import TRUE, Condition, at_most, below, equal, within
from kmeta.symbolic.terms import Atom, Term

Numbers = tuple[int, ...]


class Lookup(Atom):
    """The value at a byte offset. `offsets` rise, and each value also holds up to the next.

    A load from between or outside the elements is a fault of its own, so any value would do there.
    """

    __slots__ = ()
    FORM = "table_at({})"

    def interval(self, offset: Term, offsets: Numbers, values: Numbers) -> tuple[int, int]:
        reached = values[_place(offsets, offset.low) : _place(offsets, offset.high) + 1]
        return min(reached), max(reached)

    def apply(self, offset: Any, offsets: Numbers, values: Numbers) -> Any:
        if isinstance(offset, int):
            return values[_place(offsets, offset)]
        import numpy as np

        places = np.searchsorted(offsets, offset, side="right") - 1
        is_wide = max(-min(values), max(values)).bit_length() > 62
        return np.array(values, object if is_wide else offset.dtype)[places.clip(0)]

    def rebuilt(self, offset: Term, offsets: Numbers, values: Numbers) -> Term:
        return looked_up(offset, offsets, values)

    def cases(self, value_of: Callable[[Term], int]) -> Sequence[Condition]:
        offset, offsets, values = self.operands
        place = _place(offsets, value_of(offset))
        here, others = TRUE, []
        if earlier := values[:place]:
            here &= at_most(Term(offsets[place]), offset)
            others.append(~here & within(self.term, min(earlier), max(earlier)))
        if later := values[place + 1 :]:
            here &= (is_before := below(offset, offsets[place + 1]))
            others.append(~is_before & within(self.term, min(later), max(later)))
        return [here & equal(self.term, values[place]), *others]


def looked_up(offset: Term, offsets: Numbers, values: Numbers) -> Term:
    term = Lookup.of(offset, offsets, values).term
    return Term(term.low) if term.is_fixed else term


def _place(offsets: Numbers, offset: int) -> int:
    return max(bisect_right(offsets, offset) - 1, 0)

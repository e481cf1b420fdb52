"""An array of addresses, from which a load gives a pointer into the right region."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

from kmeta.core.layout import Layout
from kmeta.symbolic.conditions import below
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term
from kmeta.trace.contents import Contents


class PointerTable(Contents):
    """`pointers` are in row-major order. Its `values` are what each adds to its origin."""

    def __init__(self, name: str, layout: Layout, pointers: Sequence[Term]) -> None:
        super().__init__(name, layout, [pointer.constant for pointer in pointers])
        self._origins = [pointer - pointer.constant for pointer in pointers]
        # By origin, which is 0 for the null pointer: all that is added to it.
        self._targets: dict[Term, set[int]] = {}
        for origin, pointer in zip(self._origins, pointers, strict=True):
            self._targets.setdefault(origin, set()).add(pointer.constant)

    def element(self, offset: Term) -> Term:
        constant = super().element(offset)
        if len(self._runs) == len(self._targets):
            # Each region has one stretch of the table, so the offset itself decides.
            key, choices = offset, self._runs
        else:
            key, choices = self._numbers.element(offset), list(enumerate(self._targets))
        return self._chosen(key, choices, constant)

    def _chosen(self, key: Term, choices: Sequence[tuple[int, Term]], constant: Term) -> Term:
        """Each choice has the least key for its origin. Halving keeps the term shallow."""
        if len(choices) == 1:
            constants = self._targets[origin := choices[0][1]]
            return origin + (min(constants) if len(constants) == 1 else constant)
        lower, upper = choices[: len(choices) // 2], choices[len(choices) // 2 :]
        if key.high < upper[0][0] or key.low >= upper[0][0]:
            return self._chosen(key, lower if key.high < upper[0][0] else upper, constant)
        arms = (self._chosen(key, half, constant) for half in (lower, upper))
        return select(below(key, upper[0][0]), *arms)

    @cached_property
    def _runs(self) -> list[tuple[int, Term]]:
        """The offset at which each stretch of elements with one origin starts."""
        by_offset = dict(zip(self.layout.row_major_offsets(), self._origins, strict=True))
        runs = groupby(sorted(by_offset), key=by_offset.__getitem__)
        return [(next(offsets), origin) for origin, offsets in runs]

    @cached_property
    def _numbers(self) -> Contents:
        """The place of each element's origin among the distinct ones."""
        numbers = {origin: number for number, origin in enumerate(self._targets)}
        return Contents(self.name, self.layout, [numbers[origin] for origin in self._origins])

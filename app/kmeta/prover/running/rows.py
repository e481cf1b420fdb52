"""Some terms at every point where a guard may hold, as the columns of a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from kmeta.prover.answers import Point
from kmeta.prover.facts import Facts
from kmeta.prover.running import spans
from kmeta.prover.running.piece import Box, Piece
from kmeta.prover.running.spans import Array, Span
from kmeta.prover.running.stepping import Allowance
from kmeta.symbolic.terms import Term, Variable, by_age

MOST_ROWS = 1 << 22
_MOST_TRIPS = 1 << 16


@dataclass(frozen=True)
class Rows:
    """There is a row for each point of the variables that the guard or a term reads."""

    columns: list[Span]
    # Whether the guard surely holds.
    is_sure: Array
    _box: Box
    # Of each row, in the box.
    _places: Array

    def __len__(self) -> int:
        return len(self.is_sure)

    @property
    def is_exact(self) -> bool:
        return bool(self.is_sure.all() and spans.where_exact(*self.columns).all())

    def point(self, row: int) -> Point:
        """A variable that stands for a range is at its least."""
        extents = [high - low + 1 for low, high in self._box.values()]
        indices = np.unravel_index(self._places[row], extents or [1])
        ends = zip(self._box.items(), indices, strict=False)
        return {variable: low + int(index) for (variable, (low, _)), index in ends}


def rows_of(
    facts: Facts,
    terms: Sequence[Term],
    within: Mapping[Variable, tuple[int, int]] | None = None,
    ranged: Collection[Variable] = (),
    most_rows: int = MOST_ROWS,
) -> Rows | None:
    """None if they are too many. `within` narrows variables, and those `ranged` get no axis."""
    box: Box = {}
    for variable in by_age(facts.guard.variables.union(*(term.variables for term in terms))):
        if variable.unknown is None:
            ends = (
                facts.range_of(variable),
                (within or {}).get(variable, (variable.low, variable.high)),
            )
            box[variable] = max(low for low, _ in ends), min(high for _, high in ends)
    piece = Piece(box, facts.guard, Allowance(most_rows, _MOST_TRIPS), {}, is_sure=False)
    try:
        evaluated = piece.evaluated(terms, ranged)
    except spans.TooLargeError:
        return None
    if evaluated is None:
        nothing = np.zeros(0, np.int64)
        return Rows([spans.exactly(nothing) for _ in terms], nothing.astype(bool), {}, nothing)
    axes = {
        variable: (low, low if variable in piece.ranged else high)
        for variable, (low, high) in piece.box.items()
    }
    shape = [high - low + 1 for low, high in axes.values()] or [1]
    if prod(shape) > most_rows:
        return None
    holds, *values = evaluated
    chosen = np.broadcast_to(holds.high, shape)

    def column(span: Span) -> Span:
        low = np.broadcast_to(span.low, shape)[chosen]
        return Span(low, low if span.is_exact else np.broadcast_to(span.high, shape)[chosen])

    return Rows(list(map(column, values)), column(holds).low, axes, np.flatnonzero(chosen))

"""Do two threads have equal keys? Sorting answers that in the time of one thread's table.

The keys fall into groups that share no variable, such as a row's and a column's. Each group is
tabulated by itself, for both threads. They collide if they can agree in every group, and be two
different threads in at least one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeta.prover.answers import Point, Proved
from kmeta.prover.digits import Equation
from kmeta.prover.facts import Facts
from kmeta.prover.running.rows import Rows, rows_of
from kmeta.prover.running.spans import SAFE_MAGNITUDE, Array, where_exact
from kmeta.symbolic.conditions import Condition, all_of
from kmeta.symbolic.terms import Term, Variable

# A point for each of the two threads, on the variables that both were written with.
Pair = tuple[Point, Point]


class _Group(NamedTuple):
    variables: set[Variable]
    guards: tuple[list[Condition], list[Condition]]
    keys: list[Equation]
    identities: list[Term]


def collision(
    guards: tuple[Condition, Condition],
    keys: Sequence[Equation],
    identities: Sequence[Term] | None,
    most_rows: int,
) -> Proved | Pair | None:
    """Where the guards may hold, and some of the `identities` differ, if they are given.

    None if a table is too long, or a key is not known.
    """
    found: list[tuple[Pair, Pair | None]] = []
    is_whole, could_differ = True, identities is None
    for group in _groups(guards, keys, identities or ()):
        result = _within(group, most_rows)
        if isinstance(result, Proved):
            return result
        if result is None:
            is_whole, could_differ = False, could_differ or bool(group.identities)
        else:
            found.append(result)
            could_differ |= result[1] is not None
    if not could_differ:
        return Proved("running")
    pairs = [differing or any_pair for any_pair, differing in found]
    first, second = ({k: v for pair in pairs for k, v in pair[side].items()} for side in (0, 1))
    return (first, second) if is_whole else None


def _groups(
    guards: tuple[Condition, Condition], keys: Sequence[Equation], identities: Sequence[Term]
) -> list[_Group]:
    pieces = [
        _Group(set(left.variables | right.variables), ([], []), [(left, right)], [])
        for left, right in keys
    ]
    pieces += [
        _Group(set(term.variables), ([], []), [], [term]) for term in identities if term.parts
    ]
    pieces += [_Group(set(part.variables), ([part], []), [], []) for part in guards[0].conjuncts]
    pieces += [_Group(set(part.variables), ([], [part]), [], []) for part in guards[1].conjuncts]
    groups: list[_Group] = []
    for piece in pieces:
        piece.variables.difference_update([known for known in piece.variables if known.unknown])
        for tied in [group for group in groups if not group.variables.isdisjoint(piece.variables)]:
            groups = [group for group in groups if group is not tied]
            piece.variables.update(tied.variables)
            for side in (0, 1):
                piece.guards[side].extend(tied.guards[side])
            piece.keys.extend(tied.keys)
            piece.identities.extend(tied.identities)
        groups.append(piece)
    return groups


def _within(group: _Group, most_rows: int) -> Proved | tuple[Pair, Pair | None] | None:
    """Any pair that agrees, and one of different threads if there is one."""
    tables: list[Rows] = []
    for side, guard in enumerate(group.guards):
        terms = [*(key[side] for key in group.keys), *group.identities]
        rows = rows_of(Facts(all_of(guard)), terms, most_rows=most_rows)
        if rows is not None and not len(rows):
            return Proved("running")
        if rows is None or not where_exact(*rows.columns).all():
            return None
        tables.append(rows)
    left, right = tables
    columns = [
        np.concatenate((a.low, b.low)) for a, b in zip(left.columns, right.columns, strict=True)
    ]
    keys, identities = (
        np.split(_codes(part, len(left) + len(right)), [len(left)])
        for part in (columns[: len(group.keys)], columns[len(group.keys) :])
    )
    order = np.lexsort((identities[1], keys[1]))
    starts, ends = (np.searchsorted(keys[1][order], keys[0], side) for side in ("left", "right"))
    if not (rows_that_meet := np.flatnonzero(starts < ends)).size:
        return Proved("running")
    # Of the other's rows with one key, the first and the last differ if any two do.
    own = np.tile(rows_that_meet, 2)
    others = order[np.concatenate((starts[rows_that_meet], ends[rows_that_meet] - 1))]
    is_sure = left.is_sure[own] & right.is_sure[others]
    differs = identities[0][own] != identities[1][others]

    def pair(merits: Array) -> Pair:
        return left.point(own[best := merits.argmax()]), right.point(others[best])

    return pair(is_sure), pair(differs * (1 + is_sure)) if differs.any() else None


def _codes(columns: Sequence[Array], count: int) -> Array:
    """One number for each row, equal just where the rows are."""
    codes, bound = np.zeros(count, np.int64), 1
    for column in columns:
        low, span = int(column.min()), int(column.max()) - int(column.min()) + 1
        if column.dtype == object or bound * span >= SAFE_MAGNITUDE:
            codes, column = (np.unique(array, return_inverse=True)[1] for array in (codes, column))
            low, bound, span = 0, count, count
        codes, bound = codes * span + (column - low), bound * span
    return codes

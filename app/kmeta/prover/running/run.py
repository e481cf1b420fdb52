"""Running a question over all its threads and trips, in bounded memory.

The whole box is tried at once. Before an array would pass the limit, the box is cut along that
array's longest axis, and the pieces are tried in turn. What is not known is a range. So a piece
with no point where the trouble *may* occur is proved, and a point where it *surely* does is a
witness. A loop with very many trips is first taken as a range too, and then from its start, in ever
longer stretches.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from kmeta.core.budget import check_work
from kmeta.prover.answers import Point, Proved, Witness
from kmeta.prover.facts import Facts
from kmeta.prover.running import spans
from kmeta.prover.running.piece import Box, Piece
from kmeta.prover.running.stepping import Allowance
from kmeta.prover.running.values import Values
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.selection import Select
from kmeta.symbolic.terms import Node, Term, Unknown, Variable, by_age, nodes_in

# The first is small enough for the processor's cache. Only what cannot be cut may go to the second.
_ENTRIES, _MOST_ENTRIES = 1 << 18, 1 << 22
_TRIPS, _MOST_TRIPS, _GROWTH = 1 << 10, 1 << 62, 8


class Vague(NamedTuple):
    """The trouble may occur, depending on these."""

    unknowns: list[Unknown]


class _Task(NamedTuple):
    box: Box
    entries: int
    trips: int


class Run:
    """It can be left and taken up again, so that other methods get their turn."""

    def __init__(
        self, facts: Facts, trouble: Condition, entries: int = _ENTRIES, trips: int = _TRIPS
    ) -> None:
        """`entries` and `trips` are what a piece is allowed at first."""
        self._guard, self._assumed, self._trouble = facts.guard, facts.ranges, trouble
        variables = by_age(facts.guard.variables | trouble.variables)
        box = {variable: facts.range_of(variable) for variable in variables if not variable.unknown}
        is_empty = any(high < low for low, high in box.values())
        self._waiting = [] if is_empty else [_Task(box, entries, trips)]
        # Once it has one, it goes on only to look for a witness.
        self.vague: Vague | None = None

    def advance(self) -> Proved | Witness | Vague | None:
        """Tries one piece. None if there are more."""
        if not self._waiting:
            return self.vague or Proved("running")
        check_work()
        task = self._waiting[-1]
        witness, rest = self._tried(task)
        self._waiting[-1:] = reversed(rest)
        return witness

    def _tried(self, task: _Task) -> tuple[Witness | None, list[_Task]]:
        allowance = Allowance(task.entries, task.trips)
        piece = Piece(task.box, self._guard, allowance, self._assumed, is_sure=False)
        try:
            if (point := piece.find(self._trouble)) is None:
                return None, []
            if (witness := witness_at(point, task.trips)).shows(self._guard & self._trouble):
                return witness, []
            sure = Piece(piece.box, self._guard, allowance, {}, is_sure=True)
            if (surer := sure.find(self._trouble)) is not None:
                witness = witness_at(surer, task.trips)
                if witness.shows(self._guard & self._trouble):
                    return witness, []
        except spans.TooLargeError as error:
            return None, self._cut(task._replace(box=piece.box), piece, error.shape)
        if rest := list(_longer(task, piece, sure, allowance.has_cut_a_loop)):
            return None, rest
        self.vague = self.vague or Vague(_unknowns_behind(self._guard & self._trouble, point, task))
        return None, []

    def _cut(self, task: _Task, piece: Piece, shape: tuple[int, ...]) -> list[_Task]:
        extents = {
            variable: shape[-1 - axis]
            for variable, axis in piece.axes.items()
            if axis < len(shape) and shape[-1 - axis] > 1 and _extent(task.box, variable) > 1
        }
        if not extents:
            if task.entries < _MOST_ENTRIES:
                return [task._replace(entries=_MOST_ENTRIES)]
            self.vague = self.vague or Vague([Unknown("a reduction that is too large to run")])
            return []
        # The later trips of a stepped loop would each be stepped from the start again.
        variable = max(
            extents, key=lambda it: (not it.loop_depth and extents[it] >= 8, extents[it])
        )
        count = min(-(-prod(shape) // task.entries), _extent(task.box, variable), 1_024)
        low, high = task.box[variable]
        step = -(-(high - low + 1) // count)
        return [
            task._replace(box=task.box | {variable: (start, min(start + step - 1, high))})
            for start in range(low, high + 1, step)
        ]


def _extent(box: Box, variable: Variable) -> int:
    return box[variable][1] - box[variable][0] + 1


def _longer(task: _Task, piece: Piece, sure: Piece, has_cut_a_loop: bool) -> Iterator[_Task]:
    """What is worth trying where a piece is vague only for the trips that it has left out."""
    longer = task._replace(box=piece.box, trips=task.trips * _GROWTH)
    for counter in piece.ranged:
        low, high = piece.box[counter]
        if low == 0 or sure.reaches(counter):
            yield task._replace(box=piece.box | {counter: (low, low + task.trips - 1)})
            yield longer._replace(box=piece.box | {counter: (low + task.trips, high)})
            return
    if has_cut_a_loop:
        yield longer


def witness_at(point: Point, most_trips: int = _MOST_TRIPS) -> Witness:
    """It evaluates terms as they were first written, with nothing simplified."""

    def at(subject: Term | Condition) -> int:
        known = (variable for variable in subject.variables if variable.unknown is None)
        whole, trips = {variable: point.get(variable, variable.low) for variable in known}, _TRIPS
        while True:
            span = (values := _values_at(whole, trips))(subject)
            if (
                spans.where_exact(span).all()
                or not values.allowance.has_cut_a_loop
                or trips >= most_trips
            ):
                return int(span.low.item())
            trips *= _GROWTH

    return Witness(point, at, lambda condition: bool(at(condition)))


def _values_at(point: Point, most_trips: int) -> Values:
    bound = {variable: spans.between(value, value) for variable, value in point.items()}
    return Values(bound, Allowance(_MOST_ENTRIES, most_trips))


def _unknowns_behind(question: Condition, point: Point, task: _Task) -> list[Unknown]:
    values, unknowns = _values_at(point, task.trips), dict[Unknown, None]()
    waiting, seen = list[Node]([question]), set[Node]()

    def is_vague(node: Node) -> bool:
        return not spans.where_exact(values(node)).all()

    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        inner = node.inner_nodes()
        if isinstance(node, Select) and not is_vague(node.operands[0]):
            inner = nodes_in(node.operands[1 if values(node.operands[0]).low.item() else 2])
        vague = list(filter(is_vague, inner))
        if isinstance(node, Variable) and node.unknown is not None:
            unknowns[node.unknown] = None
        elif isinstance(node, Applied) and not (vague and node.function.can_be_run):
            unknowns[node.function.why] = None
            continue
        waiting += vague
    return list(unknowns)

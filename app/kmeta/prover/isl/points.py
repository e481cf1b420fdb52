"""Finding a point where a condition on terms holds.

Written out for isl, every choice in a term would double the number of pieces. So isl is only ever
given one polyhedron, in which each atom is a dimension that is bound by its interval and its linear
facts. If that is empty, so is the question. Otherwise isl's point may be wrong in one of two ways:
it fails some "any", or an atom's dimension is not what its operands make it. The search then splits
the polyhedron on that one fault, and goes on with each part.

Take min(i, 5) >= 6. The minimum's facts say that it is at most 5, so the first polyhedron is empty.
Take i * j == 7 with both below 5. isl may answer i = j = 2 with a product of 7. The parts are
i < 2, i > 2, and i = 2 with a product of 2 * j, and so on until all are empty.
"""

from collections.abc import Sequence

import islpy as isl

from kmeta.symbolic.conditions import AllOf, Condition, NotNegative
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.terms import Atom, Term, Variable

_SET = isl.dim_type.set


class Polyhedron:
    """Some linear conditions, and the choices ("any") that it has not made yet."""

    def __init__(self, leading: Sequence[Variable] = ()) -> None:
        self.points = isl.BasicSet("{ [] }")
        self.positions: dict[Atom, int] = {}
        self.choices: list[Condition] = []
        for variable in leading:
            self._admit(variable)

    def narrowed(self, condition: Condition) -> "Polyhedron":
        copy = Polyhedron()
        copy.points, copy.positions, copy.choices = self.points, {**self.positions}, [*self.choices]
        copy.add(condition)
        return copy

    def add(self, condition: Condition) -> None:
        if isinstance(condition, NotNegative):
            self._bound(condition.term)
        elif isinstance(condition, AllOf):
            for part in condition.operands:
                self.add(part)
        else:
            self.choices.append(condition)

    def sample(self) -> dict[Atom, int] | None:
        values = coordinates(self.points.to_set())
        return None if values is None else dict(zip(self.positions, values, strict=True))

    def _admit(self, atom: Atom) -> None:
        self.positions[atom] = len(self.positions)
        self.points = self.points.add_dims(_SET, 1)
        for fact in (atom.term - atom.low, -atom.term + atom.high, *atom.facts()):
            self._bound(fact)

    def _bound(self, term: Term) -> None:
        for atom, _ in term.parts:
            if atom not in self.positions:
                self._admit(atom)
        bound = isl.Constraint.alloc_inequality(self.points.get_local_space())
        bound = bound.set_constant_val(isl.Val(str(term.constant)))
        for atom, weight in term.parts:
            bound = bound.set_coefficient_val(_SET, self.positions[atom], isl.Val(str(weight)))
        self.points = self.points.add_constraint(bound)


def coordinates(points: isl.Set) -> list[int] | None:
    """Some point of the set."""
    point = points.sample_point()
    if point.is_void():
        return None
    axes = range(points.dim(isl.dim_type.set))
    return [int(point.get_coordinate_val(isl.dim_type.set, axis).to_str()) for axis in axes]


def point_where(question: Condition) -> dict[Variable, int] | None:
    waiting = [(Polyhedron(), question)]
    while waiting:
        outer, condition = waiting.pop()
        polyhedron = outer.narrowed(condition)
        if (sample := polyhedron.sample()) is None:
            continue
        point = {atom: value for atom, value in sample.items() if isinstance(atom, Variable)}
        if Evaluation(point)(question):
            return point
        waiting += [(polyhedron, case) for case in reversed(_split(polyhedron, sample))]
    return None


def _split(polyhedron: Polyhedron, sample: dict[Atom, int]) -> Sequence[Condition]:
    relaxed = Evaluation(sample)
    if failed := [choice for choice in polyhedron.choices if not relaxed(choice)]:
        choice = min(failed, key=lambda choice: len(choice.operands))
        polyhedron.choices.remove(choice)
        return choice.operands
    for atom, value in sample.items():
        is_wrong = atom.operands and atom.apply(*map(relaxed, atom.operands)) != value
        if is_wrong and (cases := atom.cases(relaxed)):
            return cases
    raise AssertionError("a point that breaks no choice and no atom answers the question")


def piece_around(
    question: Condition, point: dict[Variable, int], leading: Sequence[Variable]
) -> isl.Set:
    """The values of `leading` over one polyhedron that holds the point and only right answers."""
    value_of, polyhedron, pinned = Evaluation(point), Polyhedron(leading), 0
    polyhedron.add(question)
    while polyhedron.choices or pinned < len(polyhedron.positions):
        if polyhedron.choices:
            cases: Sequence[Condition] = polyhedron.choices.pop().operands
        else:
            cases = list(polyhedron.positions)[pinned].cases(value_of)
            pinned += 1
        if cases:
            polyhedron.add(next(filter(value_of, cases)))
    hidden = len(polyhedron.positions) - len(leading)
    return polyhedron.points.project_out(_SET, len(leading), hidden).to_set()

"""Reasoning: the search for a point where a guard and a trouble both hold.

The steps go from cheap to dear, and the first that knows the answer gives it:

1. `Facts` rules the trouble out, as it stands or once the guard has simplified it.
2. A few corners and random points show it.
3. NumPy tries every point, if there are few.
4. isl.

Only the parts of the guard that share variables with the trouble go into the last two steps. The
others are then solved by themselves. Whatever found a point, it is evaluated before it is returned.
"""

import random
from collections.abc import Iterator
from functools import partial
from math import prod
from typing import Any, NamedTuple

from kmeta.core.budget import allow_blocking, check_work
from kmeta.prover import solver
from kmeta.prover.answers import Point, Proved, Undecided, confirm
from kmeta.prover.facts import Facts, simplified_in_turn
from kmeta.symbolic.arithmetic import Product, Quotient, Remainder
from kmeta.symbolic.bits import Bitwise
from kmeta.symbolic.conditions import FALSE, Condition, all_of
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.tables import Lookup
from kmeta.symbolic.terms import Term, Variable, by_age, nodes_under

_TRIALS = 12
# NumPy goes before isl up to the first of these, or the second where isl would have to split on
# values.
_FEW_POINTS, _MANY_POINTS = 1 << 14, 1 << 20
# NumPy's arrays of Python integers are this many times slower.
_WIDE_COST = 64


class Found(NamedTuple):
    """A point that gives the unknown variables values too, so it need not be a witness."""

    point: Point


Outcome = Proved | Found | Undecided

_LEFT_TO_SOLVER = Undecided("is open, as the solver was not asked")


class Search:
    """Remembers what it has learnt of each guard, as many accesses share one."""

    def __init__(self) -> None:
        self._facts: dict[Condition, Facts] = {}
        self._simple_guards: dict[Condition, Condition] = {}
        self._answers: dict[Condition, Outcome] = {}

    def facts(self, guard: Condition) -> Facts:
        if guard not in self._facts:
            self._facts[guard] = Facts(guard)
        return self._facts[guard]

    def simple_facts(self, guard: Condition) -> Facts:
        if guard not in self._simple_guards:
            self._simple_guards[guard] = simplified_in_turn(guard)
        return self.facts(self._simple_guards[guard])

    def rules_out(self, guard: Condition, trouble: Condition) -> bool:
        """The first step alone."""
        if trouble is FALSE or self.facts(guard).refutes(trouble):
            return True
        facts = self.simple_facts(guard)
        return facts.refutes(facts.simplified(trouble))

    def find(self, guard: Condition, trouble: Condition, *, uses_solver: bool = True) -> Outcome:
        if self.rules_out(guard, trouble):
            return Proved("ranges")
        facts = self.simple_facts(guard)
        point: Point = {}
        for question in independent_parts(facts.simplified(trouble), facts.guard):
            if question not in self._answers:
                self._answers[question] = _without_solver(question)
            if self._answers[question] is _LEFT_TO_SOLVER and uses_solver:
                self._answers[question] = _with_solver(question)
            if not isinstance(answer := self._answers[question], Found):
                return answer
            point |= answer.point
        confirm(Evaluation(point)(guard & trouble), "a point answers the question as it was put")
        return Found(point)


def independent_parts(trouble: Condition, guard: Condition) -> Iterator[Condition]:
    """Conditions with no variable in common, the trouble's first."""
    left, group = list(guard.conjuncts), [trouble]
    while group:
        variables = set(group[0].variables)
        while tied := [part for part in left if not variables.isdisjoint(part.variables)]:
            left = [part for part in left if part not in tied]
            variables.update(*(part.variables for part in tied))
            group += tied
        yield all_of(group)
        group, left = left[:1], left[1:]


def _ranges_in(facts: Facts) -> dict[Variable, tuple[int, int]]:
    return {variable: facts.range_of(variable) for variable in by_age(facts.guard.variables)}


def _without_solver(question: Condition) -> Outcome:
    ranges = _ranges_in(facts := Facts(question))
    if question is FALSE or any(low > high for low, high in ranges.values()):
        return Proved("ranges")
    for point in _trial_points(ranges):
        check_work()
        if Evaluation(point)(question):
            return Found(point)
    if any(map(facts.refutes, question.conjuncts)):
        return Proved("ranges")
    nodes = nodes_under(question)
    is_wide = any(passes_int64(operand) for node in nodes for operand in node.operands)
    cost = prod(high - low + 1 for low, high in ranges.values()) * (_WIDE_COST if is_wide else 1)
    needs_splits = any(
        isinstance(node, Product | Quotient | Remainder | Bitwise | Lookup) for node in nodes
    )
    if cost <= (_MANY_POINTS if needs_splits else _FEW_POINTS):
        return _enumerated(question, ranges, is_wide)
    return _LEFT_TO_SOLVER


def _with_solver(question: Condition) -> Outcome:
    ranges = _ranges_in(Facts(question))
    values = solver.attempt(partial(solver.find_point, question, list(ranges)))
    if not isinstance(values, solver.GaveUp):
        return Proved("isl") if values is None else Found(dict(zip(ranges, values, strict=True)))
    return Undecided(f"is open, as {values.reason}")


def _trial_points(ranges: dict[Variable, tuple[int, int]]) -> Iterator[Point]:
    yield {variable: low for variable, (low, _) in ranges.items()}
    yield {variable: high for variable, (_, high) in ranges.items()}
    chance = random.Random(0)
    for _ in range(_TRIALS):
        yield {
            variable: chance.choice((low, high, chance.randint(low, high)))
            for variable, (low, high) in ranges.items()
        }


def passes_int64(operand: object) -> bool:
    if isinstance(operand, Term):
        sizes = (abs(weight) * max(-atom.low, atom.high, 1) for atom, weight in operand.parts)
        operand = abs(operand.constant) + sum(sizes)
    return isinstance(operand, int) and operand.bit_length() > 62


def _enumerated(
    question: Condition, ranges: dict[Variable, tuple[int, int]], is_wide: bool
) -> Proved | Found:
    """Each variable has an axis of its own, so an atom costs only what it depends on."""
    allow_blocking()
    import numpy as np

    point = {variable: low for variable, (low, _) in ranges.items()}
    moving = {variable: ends for variable, ends in ranges.items() if ends[0] < ends[1]}
    axes: list[Any] = [
        np.arange(high - low + 1).astype(object if is_wide else np.int64) + low
        for low, high in moving.values()
    ]
    grids = np.meshgrid(*axes, indexing="ij", sparse=True)
    holds = np.asarray(Evaluation(point | dict(zip(moving, grids, strict=True)))(question))
    if not holds.any():
        return Proved("enumeration")
    for variable, place in zip(moving, np.unravel_index(holds.argmax(), holds.shape), strict=False):
        point[variable] += int(place)
    return Found(point)

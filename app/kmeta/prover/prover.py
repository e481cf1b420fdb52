"""Is there a thread, lane and trip at which a guard passes and something goes wrong?

Reasoning goes first, as its cost does not grow with the grid. It takes each function that it cannot
see into for an unknown value. If it finds no point even so, that is a proof. A point that it finds
is a witness only if the trouble occurs there whatever the unknown values are. Where the first point
reads one, the search is made again among the points that read none.
"""

from collections.abc import Callable, Sequence
from functools import partial

from kmeta.core.text import listed, quoted
from kmeta.prover import solver
from kmeta.prover.answers import Answer, Point, Proved, Undecided, Witness, confirm
from kmeta.prover.certainty import Certainty
from kmeta.prover.facts import Facts
from kmeta.prover.search import Found, Search
from kmeta.symbolic.applied import Abstraction
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import Term, Variable, by_age

_MAX_SOURCES_NAMED = 3


class Prover:
    """It remembers what it has learnt of each guard, so one launch has one prover."""

    def __init__(self) -> None:
        self._search, self._abstract, self._certainty = Search(), Abstraction(), Certainty()

    def facts(self, guard: Condition) -> Facts:
        return self._search.facts(guard)

    def simple_facts(self, guard: Condition) -> Facts:
        """Of an equal guard, whose parts have been simplified by each other."""
        return self._search.simple_facts(guard)

    def is_plainly_never(self, guard: Condition, trouble: Condition) -> bool:
        """By the cheapest reasoning alone. False says nothing."""
        return trouble is FALSE or self._search.rules_out(*map(self._abstract, (guard, trouble)))

    def is_never(self, guard: Condition, trouble: Condition = TRUE) -> bool:
        """By reasoning, for a caller that has no use for a witness. False says nothing."""
        return isinstance(self._search.find(*map(self._abstract, (guard, trouble))), Proved)

    def find(self, guard: Condition, trouble: Condition = TRUE) -> Answer:
        answer = self._reasoned(guard, trouble)
        if isinstance(answer, Witness):
            confirm(answer.shows(guard & trouble), "a witness answers the question as it was put")
        return answer

    def find_unreached(self, indices: Sequence[Variable], reaches: Sequence[Condition]) -> Answer:
        """Values of the indices at which no other variables can make any of the conditions hold.

        Those that surely hold go first. If they leave a gap, the unknown values may be anything: a
        gap that is left even so is real.
        """
        possible = list(map(self._abstract, reaches))
        sure = list(map(self._certainty.surely, possible))
        values = solver.attempt(partial(solver.find_unreached, indices, sure))
        if values is None:
            return Proved("isl")
        if isinstance(values, list) and sure != possible:
            values = solver.attempt(partial(solver.find_unreached, indices, possible))
        if values is None:
            return Undecided("is open, as a store depends on values that are not known")
        if isinstance(values, solver.GaveUp):
            return Undecided(f"is open, as {values.reason}")
        return self._witness(dict(zip(indices, values, strict=True)))

    def _reasoned(self, guard: Condition, trouble: Condition) -> Answer:
        guard, trouble = self._abstract(guard), self._abstract(trouble)
        found = self._search.find(guard, trouble)
        if not isinstance(found, Found):
            return found
        left = _left_to_unknowns(guard & trouble, found.point)
        if left is TRUE:
            return self._witness(found.point)
        surer = self._search.find(*map(self._certainty.surely, (guard, trouble)))
        if isinstance(surer, Found) and _left_to_unknowns(guard & trouble, surer.point) is TRUE:
            return self._witness(surer.point)
        culprits = _left_to_unknowns(trouble, found.point)
        return _dependence(left if culprits is TRUE else culprits, Evaluation(found.point))

    def _witness(self, point: Point) -> Witness:
        def shows(condition: Condition) -> bool:
            return _left_to_unknowns(self._abstract(condition), point) is TRUE

        return Witness(point, partial(self._value_at, Evaluation(point)), shows)

    def _value_at(self, evaluation: Evaluation, term: Term) -> int:
        value: int = evaluation(self._abstract(term))
        return value


def _left_to_unknowns(condition: Condition, point: Point) -> Condition:
    known = (variable for variable in condition.variables if variable.unknown is None)
    values = {variable: Term(point.get(variable, variable.low)) for variable in known}
    return Substitution(values)(condition)


def _dependence(condition: Condition, value_of: Callable[[Term], int]) -> Undecided:
    unknowns = {
        variable.unknown: variable
        for variable in by_age(condition.variables)
        if variable.unknown is not None
    }
    sources = dict.fromkeys(
        unknown.source
        if unknown.ranged_argument is None
        else f"whether {quoted(unknown.ranged_argument)} holds {value_of(variable.term)}, "
        "which its value_range allows"
        for unknown, variable in unknowns.items()
    )
    remedies = dict.fromkeys(unknown.remedy for unknown in unknowns if unknown.remedy)
    named = listed(list(sources)[:_MAX_SOURCES_NAMED])
    return Undecided("; ".join([f"depends on {named}", *remedies]))

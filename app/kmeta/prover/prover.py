"""Is there a thread, lane and trip at which a guard passes and something goes wrong?

Reasoning goes first, as its cost does not grow with the grid. It takes each function that it cannot
see into for an unknown value. If it finds no point even so, that is a proof. A point that it finds
is a witness only if the trouble occurs there whatever the unknown values are. Where the first point
reads one, the search is made again among the points that read none.

What reasoning leaves open is run, if running knows more or the solver has given up. The solver can
take seconds to do that, so running gets a short turn before it wherever it is likely to do better.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import inf, prod
from time import thread_time
from typing import TYPE_CHECKING

from kmeta.core.budget import allow_blocking
from kmeta.core.text import listed, quoted
from kmeta.prover import solver
from kmeta.prover.answers import Answer, Point, Proved, Undecided, Witness, confirm
from kmeta.prover.certainty import Certainty
from kmeta.prover.facts import Facts
from kmeta.prover.search import Found, Search, independent_parts
from kmeta.symbolic.applied import Abstraction, Applied
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, all_of
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Term, Unknown, Variable, by_age, nodes_under

if TYPE_CHECKING:
    from kmeta.prover.running.run import Run

_MAX_SOURCES_NAMED = 3
_FEW_POINTS = 1 << 20
_FIRST_TURN_SECONDS = 1.0


class Prover:
    """It remembers what it has learnt of each guard, so one launch has one prover."""

    def __init__(self) -> None:
        self._search, self._abstract, self._certainty = Search(), Abstraction(), Certainty()
        self._answers: dict[tuple[Condition, Condition], Answer] = {}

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
        if (answer := self._answers.get((guard, trouble))) is None:
            answer = self._answers[guard, trouble] = self._answered(guard, trouble)
            if isinstance(answer, Witness):
                confirm(answer.shows(guard & trouble), "a witness answers the question as put")
        return answer

    def witness_of(self, question: Condition, point: Point) -> Witness | None:
        """For a point that a check has guessed. None unless the question surely holds there."""
        witness = self._witness(point)
        return witness if witness.shows(question) else None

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

    def _answered(self, guard: Condition, trouble: Condition) -> Answer:
        answer, is_settled = self._reasoned(guard, trouble, uses_solver=False)
        if not isinstance(answer, Undecided):
            return answer
        knows_more = _can_be_run(guard & trouble)
        if is_settled and not knows_more:
            return answer
        run = ran = None
        if knows_more or _points_of(guard & trouble) <= _FEW_POINTS:
            run = self._run_of(guard, trouble)
            if not isinstance(ran := _ran(run, _FIRST_TURN_SECONDS), Undecided | None):
                return self._confirmed(ran, guard, trouble)
        if not is_settled:
            answer, is_settled = self._reasoned(guard, trouble, uses_solver=True)
        if not isinstance(answer, Undecided) or (is_settled and not knows_more):
            return answer
        ran = ran or _ran(run or self._run_of(guard, trouble), inf)
        assert ran is not None
        return self._confirmed(ran, guard, trouble)

    def _parted(self, guard: Condition, trouble: Condition) -> tuple[Condition, list[Condition]]:
        """The trouble, and the guard in parts that share no variable. The trouble's comes first."""
        facts = self.simple_facts(guard)
        simple = facts.simplified(trouble)
        parts = [
            all_of(set(part.conjuncts).intersection(facts.guard.conjuncts))
            for part in independent_parts(simple, facts.guard)
            if part is not TRUE
        ]
        return FALSE if facts.guard is FALSE else simple, parts or [TRUE]

    def _run_of(self, guard: Condition, trouble: Condition) -> "Run":
        allow_blocking()
        from kmeta.prover.running.run import Run

        simple, parts = self._parted(guard, trouble)
        return Run(Facts(parts[0]), simple)

    def _confirmed(self, answer: Answer, guard: Condition, trouble: Condition) -> Answer:
        """A run has seen a part of the guard. The rest must be able to hold, and to hold surely."""
        if isinstance(answer, Proved):
            return answer
        point = answer.point if isinstance(answer, Witness) else {}
        for part in self._parted(guard, trouble)[1][1:]:
            if isinstance(rest := self.find(part), Proved):
                return rest
            if isinstance(rest, Witness):
                point = point | rest.point
            elif isinstance(answer, Witness):
                answer = rest
        if isinstance(answer, Undecided):
            return answer
        from kmeta.prover.running.run import witness_at

        if (witness := witness_at(point)).shows(guard & trouble):
            return witness
        # Ranges are wider for the question as put, and then only reasoning could tell.
        unknowns = (variable.unknown for variable in by_age((guard & trouble).variables))
        return _depending_on(filter(None, unknowns), {})

    def _reasoned(
        self, guard: Condition, trouble: Condition, *, uses_solver: bool
    ) -> tuple[Answer, bool]:
        """With whether reasoning has said all that it can."""
        guard, trouble = self._abstract(guard), self._abstract(trouble)
        find = partial(self._search.find, uses_solver=uses_solver)
        if not isinstance(found := find(guard, trouble), Found):
            return found, isinstance(found, Proved)
        left = _left_to_unknowns(guard & trouble, found.point)
        if left is TRUE:
            return self._witness(found.point), True
        surer = find(*map(self._certainty.surely, (guard, trouble)))
        if isinstance(surer, Found) and _left_to_unknowns(guard & trouble, surer.point) is TRUE:
            return self._witness(surer.point), True
        culprits = _left_to_unknowns(trouble, found.point)
        answer = _dependence(left if culprits is TRUE else culprits, Evaluation(found.point))
        return answer, uses_solver or not isinstance(surer, Undecided)

    def _witness(self, point: Point) -> Witness:
        evaluation = Evaluation(point)

        def shows(condition: Condition) -> bool:
            if _left_to_unknowns(self._abstract(condition), point) is TRUE:
                return True
            return _can_be_run(condition) and _run_at(point).shows(condition)

        def value_of(term: Term) -> int:
            if _can_be_run(term):
                return _run_at(point).value_of(term)
            value: int = evaluation(self._abstract(term))
            return value

        return Witness(point, value_of, shows)


def _run_at(point: Point) -> Witness:
    allow_blocking()
    from kmeta.prover.running.run import witness_at

    return witness_at(point)


def _ran(run: "Run", seconds: float) -> Answer | None:
    """None if its turn ends first. With no proof left to find, it has one more turn."""
    end = thread_time() + seconds
    while (result := run.advance()) is None:
        if run.vague is not None:
            end = min(end, thread_time() + _FIRST_TURN_SECONDS)
        if thread_time() > end:
            return None if run.vague is None else _depending_on(run.vague.unknowns, {})
    return result if isinstance(result, Proved | Witness) else _depending_on(result.unknowns, {})


def _can_be_run(subject: Cell) -> bool:
    nodes = () if subject.is_transparent else nodes_under(subject)
    return any(isinstance(node, Applied) and node.function.can_be_run for node in nodes)


def _points_of(question: Condition) -> int:
    known = (variable for variable in question.variables if variable.unknown is None)
    return prod(variable.high - variable.low + 1 for variable in known)


def _left_to_unknowns(condition: Condition, point: Point) -> Condition:
    known = (variable for variable in condition.variables if variable.unknown is None)
    values = {variable: Term(point.get(variable, variable.low)) for variable in known}
    return Substitution(values)(condition)


def _dependence(condition: Condition, value_of: Callable[[Term], int]) -> Undecided:
    variables = by_age(condition.variables)
    examples = {
        variable.unknown: value_of(variable.term) for variable in variables if variable.unknown
    }
    return _depending_on(examples, examples)


def _depending_on(unknowns: Iterable[Unknown], examples: dict[Unknown, int]) -> Undecided:
    """`examples` are values at which it goes wrong."""
    unknowns = list(unknowns)
    sources = dict.fromkeys(
        f"whether {quoted(unknown.ranged_argument)} holds {examples[unknown]}, "
        "which its value_range allows"
        if unknown.ranged_argument is not None and unknown in examples
        else unknown.source
        for unknown in unknowns
    )
    remedies = dict.fromkeys(unknown.remedy for unknown in unknowns if unknown.remedy)
    named = listed(list(sources)[:_MAX_SOURCES_NAMED] or ["values that are known only as ranges"])
    return Undecided("; ".join([f"depends on {named}", *remedies]))

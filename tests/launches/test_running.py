"""Running and reasoning, held to each other and to enumeration, on seeded random questions."""

from itertools import product
from random import Random

import pytest
from hypothesis import settings

from kmeta.prover.answers import Proved, Witness
from kmeta.prover.facts import Facts
from kmeta.prover.prover import Prover
from kmeta.prover.running import piece, spans
from kmeta.prover.running.rows import rows_of
from kmeta.prover.running.run import Run
from kmeta.prover.running.stepping import Allowance
from kmeta.prover.running.values import Values
from kmeta.symbolic.conditions import TRUE, at_most, equal
from kmeta.symbolic.terms import Term, Variable
from tests.support.random_terms import WHY, RandomTerms, Valued

SEEDS_PER_TEST = settings().max_examples // 5


def points_of(variables):
    ranges = (range(variable.low, variable.high + 1) for variable in variables)
    return [dict(zip(variables, values, strict=True)) for values in product(*ranges)]


class Question:
    def __init__(self, seed):
        random = Random(seed)
        self.known = [Variable(0, 4), Variable(-1, 1), Variable(0, 5, None, 1)]
        self.unknown = [Variable(low := random.randint(-2, 3), low + 2, WHY)] * (seed % 2)
        terms = RandomTerms(random, self.known + self.unknown)
        self.term, self.guard = (
            terms.term(random.randint(2, 3)),
            terms.condition(random.randint(0, 2)),
        )
        if random.random() < 0.5:
            # As a loop's guard does, it bounds the counter.
            trip, limit, rest = (
                self.known[-1],
                RandomTerms(random, self.known[:2]).term(1),
                self.guard,
            )
            self.guard = Valued(
                rest.symbolic & at_most(trip.term * 2, limit.symbolic),
                lambda point: rest.at(point) and point[trip] * 2 <= limit.at(point),
            )
        self.points = points_of(self.known + self.unknown)
        self.reached = {self.term.at(point) for point in self.points if self.guard.at(point)}

    def troubles(self):
        """On either side of each extreme, where a slip of one changes the answer."""
        term, ends = self.term.symbolic, self.reached or {0}
        for most in (max(ends), max(ends) + 1):
            yield at_most(Term(most), term), most.__le__
        for fewest in (min(ends), min(ends) - 1):
            yield at_most(term, fewest), fewest.__ge__
        middle = sorted(ends)[len(ends) // 2]
        for value in (middle, middle + 1):
            yield equal(term, value), value.__eq__

    def check(self, answer, is_trouble):
        if isinstance(answer, Proved):
            assert not any(map(is_trouble, self.reached))
        elif isinstance(answer, Witness):
            known = {variable: answer.point.get(variable, variable.low) for variable in self.known}
            for unknown in points_of(self.unknown):
                assert self.guard.at(known | unknown)
                assert is_trouble(self.term.at(known | unknown))
        else:
            assert self.unknown, "what is known is decided"


def questions(batch):
    return map(Question, range(batch * SEEDS_PER_TEST, (batch + 1) * SEEDS_PER_TEST))


def finished(run):
    while (answer := run.advance()) is None:
        pass
    return answer


@pytest.mark.parametrize("batch", range(4))
@pytest.mark.parametrize("limits", [{}, {"entries": 12, "trips": 2}], ids=["whole", "in_pieces"])
def test_running_agrees_with_enumeration(monkeypatch, batch, limits):
    if limits:
        monkeypatch.setattr(piece, "_FEW_ENTRIES", 1)
    for question in questions(batch):
        for trouble, is_trouble in question.troubles():
            run = Run(Facts(question.guard.symbolic), trouble, **limits)
            question.check(finished(run), is_trouble)


@pytest.mark.parametrize("batch", range(2))
def test_the_prover_agrees_with_both(batch):
    for question in questions(batch):
        prover, guard = Prover(), question.guard.symbolic
        for trouble, is_trouble in question.troubles():
            question.check(prover.find(guard, trouble), is_trouble)
            if prover.is_plainly_never(guard, trouble):
                assert not isinstance(finished(Run(Facts(guard), trouble)), Witness)


@pytest.mark.parametrize("batch", range(4, 12))
def test_a_table_holds_every_value_that_a_term_can_take(batch):
    for question in questions(batch):
        coordinates = [variable.term for variable in question.known]
        rows = rows_of(Facts(TRUE), [question.term.symbolic, *coordinates])
        assert len(rows) == len(points_of(question.known))
        assert rows.is_exact or question.unknown
        lows, highs = rows.columns[0]
        for row, unknown in product(range(len(rows)), points_of(question.unknown)):
            assert lows[row] <= question.term.at(rows.point(row) | unknown) <= highs[row]


@pytest.mark.parametrize("allowed", [(1, 99), (1, 2), (99, 1)])
@pytest.mark.parametrize("make", [RandomTerms.loop, RandomTerms.fold], ids=["loop", "fold"])
def test_a_range_holds_the_value_on_whichever_trip_or_lane(make, allowed):
    """With little room, a loop's trips are merged in several goes, or are cut short."""
    known, unknown = Variable(0, 3), Variable(1, 4, WHY)
    entries, trips = allowed
    for seed, value in product(range(2 * SEEDS_PER_TEST), range(4)):
        term = make(RandomTerms(Random(seed), [known, known, unknown]), 0)
        allowance = Allowance(entries if make is RandomTerms.loop else 99, trips)
        low, high = Values({known: spans.between(value, value)}, allowance)(term.symbolic)
        for point in points_of([unknown]):
            assert low.item() <= term.at(point | {known: value}) <= high.item()

"""z3 decides each question that the prover settles on the recorded launches."""

from collections import Counter
from typing import NamedTuple

import pytest
import z3

import kmeta
from kmeta.prover.answers import Proved, Witness
from kmeta.prover.prover import Prover
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, equal
from kmeta.symbolic.terms import Atom, Variable, nodes_under
from tests.support.cases import CASES, SAMPLES
from tests.support.cuda_launches import recorded_launches
from tests.support.z3_terms import Translation

# z3's own count of its work, so that a busy machine changes no answer.
EFFORT = 1_000_000
LAUNCHES = [
    case["request"]["doc"]
    for case in CASES
    if case["op"] == "validate" and "error" not in case and "code" in case["request"]["doc"]
] + [doc for _, doc in recorded_launches(SAMPLES / "random-cuda")]


class Question(NamedTuple):
    guard: Condition
    trouble: Condition


def settled_questions(doc):
    """Each with its proof or its witness."""
    answers = {}

    def noting(name):
        def method(prover, guard, trouble=TRUE):
            answer = real(prover, guard, trouble)
            if answer is True or isinstance(answer, Proved | Witness):
                answers[Question(guard, trouble)] = answer
            return answer

        real = getattr(Prover, name)
        return method

    with pytest.MonkeyPatch.context() as patch:
        for name in ("find", "is_never", "is_plainly_never"):
            patch.setattr(Prover, name, noting(name))
        kmeta.validate(doc)
    return answers


def opinion(question, answer, translation):
    if FALSE in question:
        return "folded"
    if getattr(answer, "method", None) == "running":
        return "running"
    solver = z3.SimpleSolver()
    solver.set(rlimit=EFFORT)
    solver.add(*translation.ranges_in(*question))
    holds = z3.And(*map(translation, question))
    if isinstance(answer, Witness):
        # There it must hold whatever the unknown values are.
        for variable in question.guard.variables | question.trouble.variables:
            if variable.unknown is None:
                solver.add(translation(variable) == answer.point.get(variable, variable.low))
        holds = z3.Not(holds)
    solver.add(holds)
    verdict = {"unsat": "agreed", "sat": "disagreed", "unknown": "undecided"}[str(solver.check())]
    is_run = isinstance(answer, Witness) and any(map(can_be_run, nodes_under(*question)))
    return "running" if verdict == "disagreed" and is_run else verdict


def can_be_run(node):
    """A witness may rest on the result of such a function, of which z3 knows only the range."""
    return isinstance(node, Applied) and node.function.can_be_run


def test_z3_disagrees_with_no_answer():
    tally = Counter()
    for doc in LAUNCHES:
        translation = Translation()
        for question, answer in settled_questions(doc).items():
            verdict = opinion(question, answer, translation)
            assert verdict != "disagreed", (doc.get("name"), question)
            tally[verdict] += 1
    print(dict(tally))
    assert tally["agreed"] > max(1000, 50 * tally["undecided"])


def test_z3_would_disagree_with_a_wrong_answer():
    lane = Variable(0, 9)
    question = Question(TRUE, equal(lane.term, 7))
    for wrong in (Proved("ranges"), Prover().find(equal(lane.term, 6))):
        assert opinion(question, wrong, Translation()) == "disagreed"


def test_a_node_with_no_meaning_is_not_passed_over():
    class Novel(Atom):
        def interval(self):
            return 0, 1

    with pytest.raises(KeyError):
        Translation()(Novel.of().term)

"""The check `barriers`: do all threads of a block meet at each barrier?

A thread's phase counts the barriers that it has passed. Two threads diverge if they are at
different barriers in one phase, or run the same code in different phases. A thread that leaves the
kernel does neither, so it counts as arriving.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.effort import attempted, unseen_steps
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.core.findings import Finding
from kmeta.prover.answers import Undecided, Witness
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, all_of, any_of, below, equal
from kmeta.symbolic.terms import Term
from kmeta.trace.order import Arrival, Barrier, Meeting, Wait
from kmeta.trace.steps import Access, Step, Trace
from kmeta.trace.threads import Twin

_CURE = "move the barrier where every thread of the block passes it equally often"


class _Question(NamedTuple):
    step: Step
    other: Step
    twin: Twin
    diverges: Condition


def check_barriers(trace: Trace, prover: Prover) -> tuple[Outcome, bool]:
    """With whether threads of one phase have surely passed the same barriers."""
    # A Triton program branches as a whole.
    outcome = attempted(partial(_checked, trace, prover)) if trace.threads else None
    if outcome is None:
        return Outcome.of([], unseen_steps(trace, prover, only_code=True)), True
    if isinstance(outcome, Undecided):
        return Outcome("not_proved", f"whether the threads meet {outcome.reason}"), False
    if outcome.verdict != "proved":
        return outcome, False
    waits = (wait for wait in trace.steps_of(Wait) if wait.is_barrier and wait.guard is not FALSE)
    doubts = [f"{wording.place_of(wait)}kmeta does not follow {wait.means}" for wait in waits]
    return Outcome.of([], doubts), True


def _checked(trace: Trace, prover: Prover) -> Outcome:
    barriers, doubts = list(trace.steps_of(Barrier)), unseen_steps(trace, prover, only_code=True)
    numbers = {barrier.number for barrier in barriers}
    for arrival in trace.steps_of(Arrival):
        # It would release the others without a change of its own phase.
        if any(not prover.is_never(arrival.guard, equal(arrival.number, it)) for it in numbers):
            return Outcome(
                "not_proved", f"{wording.place_of(arrival)}kmeta does not follow bar.arrive"
            )
    if doubts:
        return Outcome.of([], doubts)
    if any(barrier.depends_on_thread for barrier in barriers):
        for question in (*_at_different_barriers(barriers), *_in_different_phases(trace)):
            both = question.step.guard & question.twin(question.other.guard)
            answer = prover.find(both, question.diverges)
            if isinstance(answer, Witness):
                return Outcome.of([_finding(question, answer, trace, prover)], [])
            if isinstance(answer, Undecided):
                doubts.append(
                    f"{wording.place_of(question.step)}whether the threads meet {answer.reason}"
                )
    return Outcome.of([], doubts)


def _at_different_barriers(barriers: Sequence[Barrier]) -> Iterator[_Question]:
    twin = Twin(is_in_same_block=True)
    for barrier, other in combinations_with_replacement(barriers, 2):
        if barrier.is_aligned or other.is_aligned or barrier.number != other.number:
            differ = (
                TRUE
                if barrier is not other
                else any_of(~equal(it, twin(it)) for it in barrier.trips)
            )
            in_step = equal(barrier.moment.phase, twin(other.moment.phase))
            yield _Question(barrier, other, twin, in_step & differ)


def _in_different_phases(trace: Trace) -> Iterator[_Question]:
    steps = (step for step in trace.steps if isinstance(step, Access | Barrier | Meeting))
    for step in {(step.guard, step.moment.phase): step for step in reversed(list(steps))}.values():
        twin = Twin(is_in_same_block=True, kept=step.trips)
        yield _Question(step, step, twin, below(twin(step.moment.phase), step.moment.phase))


def _finding(question: _Question, witness: Witness, trace: Trace, prover: Prover) -> Finding:
    step, other, twin, _ = question

    def other_value_of(term: Term) -> int:
        return witness.value_of(twin(term))

    phases = witness.value_of(step.moment.phase), other_value_of(other.moment.phase)
    barrier, value_of = step, witness.value_of
    deed = f"waits at the barrier of line {other.site.line}"
    if phases[0] != phases[1]:
        deed = f"goes round it, and on to line {other.site.line} with the others"
        own = all_of(equal(it, witness.value_of(it)) for it in (*trace.blocks, *trace.threads))
        for passed in trace.steps_of(Barrier):
            there = prover.find(passed.guard & own, equal(passed.moment.phase, phases[1]))
            if isinstance(there, Witness):
                barrier, value_of = passed, there.value_of
                break
    message = (
        f"{wording.place_of(barrier)}{wording.who(barrier, trace, value_of)} waits at this barrier,"
        f" while {wording.who(other, trace, other_value_of)} {deed}; {_CURE}"
    )
    fields = wording.step_witness(barrier, trace, value_of)
    fields["other"] = wording.step_witness(other, trace, other_value_of)
    return finding("barrier_divergence", "/code", message, fields)

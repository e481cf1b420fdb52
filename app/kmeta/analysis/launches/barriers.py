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
from kmeta.analysis.launches.effort import OUT_OF_TIME, attempted, unseen_steps
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.core.findings import Finding, IsAccepted
from kmeta.prover.answers import Proved, Undecided, Witness
from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import FALSE, Condition, all_of, below, equal
from kmeta.symbolic.terms import Term
from kmeta.trace.order import Arrival, Barrier, Meeting, Wait
from kmeta.trace.steps import WARP_THREADS, Access, Step, Trace
from kmeta.trace.threads import Twin

_CURE = "move the barrier where every thread of the block passes it equally often"


class _Question(NamedTuple):
    step: Step
    other: Step
    twin: Twin
    diverges: Condition
    # Why it need not be a fault of the source if they do.
    excuse: str | None = None


def check_barriers(trace: Trace, prover: Prover, is_accepted: IsAccepted) -> tuple[Outcome, bool]:
    """With whether threads of one phase have surely passed the same barriers."""
    # A Triton program branches as a whole.
    outcome = attempted(partial(_checked, trace, prover, is_accepted)) if trace.threads else None
    if outcome is None:
        return Outcome.of([], unseen_steps(trace, prover, only_code=True)), True
    if isinstance(outcome, Undecided):
        return Outcome("not_proved", f"whether the threads meet {outcome.reason}"), False
    if outcome.verdict != "proved":
        return outcome, False
    waits = (wait for wait in trace.steps_of(Wait) if wait.is_barrier and wait.guard is not FALSE)
    doubts = [f"{wording.place_of(wait)}kmeta does not follow {wait.means}" for wait in waits]
    return Outcome.of([], doubts), True


def _checked(trace: Trace, prover: Prover, is_accepted: IsAccepted) -> Outcome:
    barriers, doubts = list(trace.steps_of(Barrier)), unseen_steps(trace, prover, only_code=True)
    numbers = {barrier.number for barrier in barriers}
    for arrival in trace.steps_of(Arrival):
        # It would release the others without a change of its own phase.
        if not all(prover.is_never(arrival.guard, equal(arrival.number, own)) for own in numbers):
            doubts.append(f"{wording.place_of(arrival)}kmeta does not follow bar.arrive")
    if doubts:
        return Outcome.of([], doubts)
    faults: dict[object, Finding] = {}
    for question in _questions(barriers, trace):
        answer = attempted(partial(_divergence, question, trace, prover))
        if isinstance(answer, Finding):
            witness, counts = answer.witness or {}, not is_accepted(answer)
            faults.setdefault((witness["file"], witness["line"], counts), answer)
            if counts:
                break
        if isinstance(answer, Undecided):
            place = wording.place_of(question.step)
            doubts.append(f"{place}whether the threads meet {answer.reason}")
        if answer is OUT_OF_TIME:
            break
    return Outcome.of(list(faults.values()), doubts)


def _divergence(question: _Question, trace: Trace, prover: Prover) -> Proved | Undecided | Finding:
    both = question.step.guard & question.twin(question.other.guard)
    answer = prover.find(both, question.diverges)
    if not isinstance(answer, Witness):
        return answer
    if question.excuse is not None:
        return Undecided(f"is open, as {question.excuse}")
    return _finding(question, answer, trace, prover)


def _questions(barriers: Sequence[Barrier], trace: Trace) -> Iterator[_Question]:
    if uneven := [barrier for barrier in barriers if barrier.depends_on_thread]:
        yield from _at_different_barriers(barriers, trace)
        yield from _in_different_phases(trace, any(barrier.is_named for barrier in uneven))
    yield from _lanes_out_of_step(trace, "warp_phase", WARP_THREADS)
    if trace.tile_threads:
        yield from _lanes_out_of_step(trace, "tile_phase", trace.tile_threads)


def _at_different_barriers(barriers: Sequence[Barrier], trace: Trace) -> Iterator[_Question]:
    twin, warp = Twin(is_in_same_block=True), floor(trace.thread_number, WARP_THREADS)
    for barrier, other in combinations_with_replacement(barriers, 2):
        diverges = equal(barrier.moment.phase, twin(other.moment.phase))
        if barrier is other:
            diverges &= twin.differs_in(barrier.trips)
        if barrier.number == other.number:
            if not barrier.is_aligned and not other.is_aligned:
                continue
            if barrier.is_named or other.is_named:
                diverges &= equal(warp, twin(warp))
        yield _Question(barrier, other, twin, diverges)


def _in_different_phases(trace: Trace, has_named_barriers: bool) -> Iterator[_Question]:
    for steps in _in_step(trace, "phase"):
        step, twin = steps[0], Twin(is_in_same_block=True, kept=steps[0].trips)
        deeds = [deed for deed in steps if not isinstance(deed, Meeting)]
        excuse = None
        if has_named_barriers:
            excuse = "warps may use a named barrier to take turns"
        elif deeds and all(deed.site.is_merged for deed in deeds):
            excuse = "the compiler may have merged an early return with the end of the kernel"
        is_behind = below(twin(step.moment.phase), step.moment.phase)
        yield _Question(step, step, twin, is_behind, excuse)


def _lanes_out_of_step(trace: Trace, count: str, group_threads: int) -> Iterator[_Question]:
    """Counts of a warp's barriers can be compared only if no lane has gone round one."""
    group = floor(trace.thread_number, group_threads)
    for step, *_ in _in_step(trace, count):
        twin, passed = Twin(is_in_same_block=True, kept=step.trips), getattr(step.moment, count)
        if any(map(twin.is_own, passed.variables)):
            is_behind = equal(group, twin(group)) & below(twin(passed), passed)
            excuse = "a lane comes here without passing a __syncwarp() that waits for it"
            yield _Question(step, step, twin, is_behind, excuse)


def _in_step(trace: Trace, count: str) -> list[list[Step]]:
    """Steps that agree in their guard and in one count of their moment need one question."""
    alike: dict[tuple[Condition, Term], list[Step]] = {}
    for step in trace.steps:
        if isinstance(step, Access | Barrier | Meeting):
            alike.setdefault((step.guard, getattr(step.moment, count)), []).append(step)
    return list(alike.values())


def _finding(question: _Question, witness: Witness, trace: Trace, prover: Prover) -> Finding:
    step, other, twin = question.step, question.other, question.twin

    def other_value_of(term: Term) -> int:
        return witness.value_of(twin(term))

    phases = witness.value_of(step.moment.phase), other_value_of(other.moment.phase)
    barrier, value_of = step, witness.value_of
    deed = f"waits at the barrier of {wording.line_of(other, step)}"
    if (other.site.file, other.site.line) == (step.site.file, step.site.line):
        deed = "waits at it on another trip, or in another call"
    if phases[0] != phases[1]:
        own = all_of(equal(axis, value_of(axis)) for axis in (*trace.blocks, *trace.threads))
        for passed in trace.steps_of(Barrier):
            there = prover.find(passed.guard & own, equal(passed.moment.phase, phases[1]))
            if isinstance(there, Witness):
                barrier, value_of = passed, there.value_of
                break
        deed = f"goes round it, and on to {wording.line_of(other, barrier)} with the others"
    message = (
        f"{wording.place_of(barrier)}{wording.who(barrier, trace, value_of)} waits at this barrier,"
        f" while {wording.who(other, trace, other_value_of)} {deed}; {_CURE}"
    )
    fields = wording.step_witness(barrier, trace, value_of)
    fields["other"] = wording.step_witness(other, trace, other_value_of)
    return finding("barrier_divergence", "/code", message, fields)

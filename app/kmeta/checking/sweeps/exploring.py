"""A sweep from its first trial to its report, whatever makes the launches."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from kmeta.checking.progress import progress_on_terminal
from kmeta.checking.sweeps.axes import (
    Axis,
    Point,
    Sizes,
    check_whole_number,
    combinations_of,
    sizes_at,
    sizes_text,
)
from kmeta.checking.sweeps.report import SweepReport
from kmeta.checking.sweeps.search import Search
from kmeta.checking.sweeps.shrinking import Outcome, Shrinker
from kmeta.checking.sweeps.trials import PassedOver, Trial

# Two sizes that must stay close to each other could otherwise go down one step at a time.
MAX_SHRINKING_TRIALS = 5_000

Attempt = Callable[[Sizes], Trial]


class _OutOfTrialsError(Exception):
    pass


def explore(axes: Sequence[Axis], attempt: Attempt, trials: int, seed: int) -> SweepReport:
    """It stops at the first fault, and shrinks that."""
    __tracebackhide__ = True
    check_whole_number("trials", trials, least=1)
    check_whole_number("seed", seed, least=0)
    report = SweepReport(combinations=combinations_of(axes))
    tried: dict[Point, PassedOver | None] = {}
    with progress_on_terminal("sweeping") as show:
        for point in Search(axes, tried, seed).points(trials):
            show(len(tried), min(trials, report.combinations))
            sizes = sizes_at(axes, point)
            try:
                trial = attempt(sizes)
            except Exception as error:
                error.add_note(f"The sweep was at {sizes_text(sizes)}.")
                raise
            tried[point] = trial.passed_over
            report.add(trial)
            if trial.fails:
                break
        else:
            return report
    known: dict[Point, Outcome] = {
        earlier: "passed_over" if passed_over else "passes"
        for earlier, passed_over in tried.items()
    }
    known[point] = "fails"
    report.end_with(*_shrunk(axes, attempt, known, point, trial))
    return report


def _shrunk(
    axes: Sequence[Axis], attempt: Attempt, known: dict[Point, Outcome], start: Point, fault: Trial
) -> tuple[Trial, bool]:
    """The smallest fault, and whether shrinking came to its end."""
    searched = len(known)

    def outcome_at(point: Point) -> Outcome:
        nonlocal fault
        if len(known) - searched == MAX_SHRINKING_TRIALS:
            raise _OutOfTrialsError
        show(len(known) - searched, None)
        try:
            trial = attempt(sizes_at(axes, point))
        # Another error at other sizes must not cost the user the fault that was found.
        except Exception:
            return "passed_over"
        if trial.fails:
            fault = trial
            return "fails"
        return "passed_over" if trial.passed_over else "passes"

    with progress_on_terminal("shrinking a fault") as show, suppress(_OutOfTrialsError):
        Shrinker(axes, known, outcome_at).shrunk(start)
        return fault, True
    return fault, False

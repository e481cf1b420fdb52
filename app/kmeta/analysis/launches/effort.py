"""Asking the prover within a launch's time."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from kmeta.analysis.launches.wording import place_of
from kmeta.core.budget import OutOfWorkError, check_work
from kmeta.prover.answers import Proved, Undecided
from kmeta.prover.prover import Prover
from kmeta.symbolic.terms import TooDeepError
from kmeta.trace.steps import Doubt, Trace

Found = TypeVar("Found")

OUT_OF_TIME = Undecided("is open, as the check's processor time ran out")
_TOO_DEEP = Undecided("is open, as its arithmetic is nested too deeply")


def attempted(question: Callable[[], Found]) -> Found | Undecided:
    try:
        check_work()
        return question()
    except OutOfWorkError:
        return OUT_OF_TIME
    except (RecursionError, TooDeepError):
        return _TOO_DEEP


def unseen_steps(trace: Trace, prover: Prover, *, only_code: bool = False) -> list[str]:
    """Why the trace may lack accesses or, with `only_code`, steps of any kind. At most one."""
    doubts = (doubt for doubt in trace.steps_of(Doubt) if doubt.is_any_code or not only_code)
    for doubt in doubts:
        if not isinstance(attempted(partial(prover.find, doubt.guard)), Proved):
            return [f"{place_of(doubt)}{doubt.reason}"]
    return []

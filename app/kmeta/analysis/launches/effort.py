"""Asking the prover within a launch's time."""

from collections.abc import Callable
from typing import TypeVar

from kmeta.core.budget import OutOfWorkError, check_work
from kmeta.prover.answers import Undecided
from kmeta.symbolic.terms import TooDeepError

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

"""The way to isl, which runs in a child process because it can hang or crash on tiny inputs.

A question is left open only where the solver is not installed, or runs out of time or memory. Any
other failure is a refusal, so that a broken installation cannot pass for a hard question.
"""

import atexit
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from kmeta.core.budget import affordable_work, allow_blocking, charge_work, check_work
from kmeta.core.child import ChildError, ChildProcess
from kmeta.core.errors import KmetaError
from kmeta.core.limits import CHILD_MEMORY_BYTES, SOLVER_SECONDS
from kmeta.core.text import mebibytes

Result = TypeVar("Result")

_MODULE = "kmeta.prover.isl.questions"
_child = ChildProcess(_MODULE)
atexit.register(_child.stop)


class _GaveUpError(KmetaError):
    """A refusal, unless `attempt` takes it as an open question."""


@dataclass(frozen=True)
class GaveUp:
    refusal: KmetaError

    @property
    def reason(self) -> str:
        return self.refusal.detail

    @property
    def lacks_solver(self) -> bool:
        return self.refusal.code == "unsupported"


def attempt(question: Callable[[], Result]) -> Result | GaveUp:
    """The one place where the solver's giving up is caught."""
    try:
        return question()
    except _GaveUpError as refusal:
        return GaveUp(KmetaError(refusal.code, refusal.detail))


def ask(module: str, function: str, *arguments: object) -> Any:
    if find_spec("islpy") is None:
        why = "has no Windows build" if sys.platform == "win32" else "is not installed"
        raise _GaveUpError(
            "unsupported",
            f"this question needs islpy, which {why}; send it to a kmeta service that has it",
        )
    seconds = affordable_work(SOLVER_SECONDS)
    try:
        return _child.call("answer", (module, function, *arguments), allow_blocking(), seconds)
    except ChildError as error:
        charge_work(seconds)
        check_work()
        raise _refusal_for(error) from None


def _refusal_for(error: ChildError) -> KmetaError:
    match error.failure:
        case "start":
            return KmetaError("unavailable", f"the solver cannot start: {error.cause}")
        case "killed":
            return KmetaError("unavailable", f"the solver was lost: {error.cause}; try again")
        case "defect":
            return KmetaError("internal_error", f"the solver failed, which is a bug: {error.cause}")
        case "time":
            limit = f"{SOLVER_SECONDS:g} s"
        case "memory":
            limit = mebibytes(CHILD_MEMORY_BYTES)
    detail = f"the solver gave up at its limit of {limit}; simplify the expressions or the strides"
    return _GaveUpError("too_hard", detail)


# Callers are checked against the real functions, which only the child process imports.
if TYPE_CHECKING:
    from kmeta.prover.isl import questions

    find_point = questions.find_point
    find_unreached = questions.find_unreached
else:
    find_point = partial(ask, _MODULE, "find_point")
    find_unreached = partial(ask, _MODULE, "find_unreached")

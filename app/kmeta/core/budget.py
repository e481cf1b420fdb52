"""The time that the current request has left, and who hears of its progress.

Python cannot interrupt running code, so the limit is cooperative: a `Budget` puts a deadline in a
context variable, and any loop whose length is not bounded by the size of the input calls
`checkpoint`, which raises once the deadline has passed. Code that would wait for another process
asks `allow_blocking` first.

The same calls tell light requests from heavy ones. The service tries a small request on its event
loop under a trial budget of 5 ms. A crop ends in time, and is answered there. A `fit` of 4,096
combinations meets a checkpoint after 5 ms, which raises `WouldBlockError`; the service then runs it
from the start in a helper process, under the real limit of 30 s.
"""

from collections.abc import Callable
from contextvars import ContextVar
from time import monotonic

from kmeta.core.errors import KmetaError
from kmeta.core.limits import REQUEST_SECONDS


class WouldBlockError(Exception):
    """A trial run met slow work, so its caller should start again where waiting is allowed."""


class Budget:
    """A time limit for a `with` block. Inside another budget, the outer one goes on counting."""

    __slots__ = ("_token", "deadline", "is_trial")

    def __init__(self, seconds: float = REQUEST_SECONDS, *, is_trial: bool = False) -> None:
        self.deadline = monotonic() + seconds
        self.is_trial = is_trial

    def __enter__(self) -> None:
        self._token = _current.set(_current.get() or self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)

progress_listener: ContextVar[Callable[[int, int], None] | None] = ContextVar(
    "progress_listener", default=None
)


def out_of_time() -> KmetaError:
    return KmetaError(
        "too_hard", f"the request ran past its limit of {REQUEST_SECONDS:g} s; split it up"
    )


def checkpoint() -> None:
    budget = _current.get()
    if budget is not None and monotonic() > budget.deadline:
        raise WouldBlockError if budget.is_trial else out_of_time()


def allow_blocking() -> float:
    """How many seconds the request can afford to wait."""
    checkpoint()
    budget = _current.get()
    if budget is None:
        return REQUEST_SECONDS
    if budget.is_trial:
        raise WouldBlockError
    return budget.deadline - monotonic()


def report_progress(done: int, total: int) -> None:
    checkpoint()
    if listener := progress_listener.get():
        listener(done, total)

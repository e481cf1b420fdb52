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
from time import monotonic, thread_time

from kmeta.core.errors import KmetaError
from kmeta.core.limits import REQUEST_SECONDS

# For a child that is stopped or starved, where no wall time is promised to anybody.
_LONGEST_WAIT_SECONDS = 600.0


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

    def is_spent(self) -> bool:
        """Asked once the deadline has passed."""
        return True

    def charge(self, seconds: float) -> None:
        """Another process has worked that long, which wall time has counted already."""

    def seconds_to_wait(self) -> float:
        return self.deadline - monotonic()


class ProcessorBudget(Budget):
    """Counts processor time, the solver's included, so that a busy machine changes no answer."""

    __slots__ = ("_end",)

    def __init__(self, seconds: float = REQUEST_SECONDS) -> None:
        super().__init__(seconds)
        self._end = thread_time() + seconds

    def is_spent(self) -> bool:
        """Processor time is dearer to read, and cannot run out before as much wall time has."""
        seconds_left = self._end - thread_time()
        self.deadline = monotonic() + seconds_left
        return seconds_left <= 0

    def charge(self, seconds: float) -> None:
        self._end -= seconds

    def seconds_to_wait(self) -> float:
        return _LONGEST_WAIT_SECONDS


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


class OutOfWorkError(Exception):
    """The innermost `WorkLimit` is used up."""


class WorkLimit:
    """A limit on the processor time of a `with` block, which the solver's time counts towards."""

    def __init__(self, seconds: float) -> None:
        self._end = thread_time() + seconds
        # Processor time is dearer to read, and cannot run out before as much wall time has.
        self.earliest_end = monotonic() + seconds

    def __enter__(self) -> "WorkLimit":
        self._outer = _work.get()
        self._token = _work.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _work.reset(self._token)

    @property
    def seconds_left(self) -> float:
        return self._end - thread_time()

    def charge(self, seconds: float) -> None:
        self._end -= seconds
        if self._outer is not None:
            self._outer.charge(seconds)


_work: ContextVar[WorkLimit | None] = ContextVar("work", default=None)

progress_listener: ContextVar[Callable[[int, int], None] | None] = ContextVar(
    "progress_listener", default=None
)


def out_of_time() -> KmetaError:
    return KmetaError(
        "too_hard", f"the request ran past its limit of {REQUEST_SECONDS:g} s; split it up"
    )


def checkpoint() -> None:
    budget = _current.get()
    if budget is not None and monotonic() > budget.deadline and budget.is_spent():
        raise WouldBlockError if budget.is_trial else out_of_time()


def check_work() -> None:
    """A checkpoint for code that may run under a `WorkLimit`, and knows what to do at its end."""
    checkpoint()
    work = _work.get()
    if work is not None and monotonic() > work.earliest_end and work.seconds_left <= 0:
        raise OutOfWorkError


def affordable_work(seconds: float) -> float:
    work = _work.get()
    return seconds if work is None else max(min(seconds, work.seconds_left), 0.001)


def charge_work(seconds: float) -> None:
    if (work := _work.get()) is not None:
        work.charge(seconds)
    if (budget := _current.get()) is not None:
        budget.charge(seconds)


def allow_blocking() -> float:
    """How many seconds the request can afford to wait."""
    checkpoint()
    budget = _current.get()
    if budget is None:
        return _LONGEST_WAIT_SECONDS
    if budget.is_trial:
        raise WouldBlockError
    return budget.seconds_to_wait()


def report_progress(done: int, total: int) -> None:
    checkpoint()
    if listener := progress_listener.get():
        listener(done, total)

"""What puts the steps of different threads in order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.regions import Region
from kmeta.trace.steps import Step


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Barrier(Step):
    """For the whole block. Its moment is the one in which a thread arrives."""

    # Whether the threads must all come by this very instruction.
    is_aligned: bool = True
    # Which of the block's barriers it is.
    number: Term = ZERO
    # Warps that have different work meet at such a barrier, so only a warp is aligned at it.
    is_named: bool = False

    @property
    def depends_on_thread(self) -> bool:
        counters = frozenset().union(*(trip.variables for trip in self.trips))
        return any(variable.sharing == "thread" for variable in self.guard.variables - counters)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Arrival(Step):
    """At a barrier, by a thread that does not wait there."""

    number: Term


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Meeting(Step):
    """Code that threads run together, whichever way each has come."""


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Wait(Step):
    """A way of waiting for other threads that is not followed. It may order what comes after it."""

    # As in "… may order them".
    means: str
    among: Literal["warp", "block", "grid"]
    is_barrier: bool = False
    # An atomic whose result is never read makes no thread wait.
    is_heeded: Callable[[], bool] = lambda: True


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Transfer(Step):
    """A value that goes into shared memory or, as an unknown variable, comes out of it."""

    is_write: bool
    region: Region
    offset: Term
    size_bytes: int
    value: Term

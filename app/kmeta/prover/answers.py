"""The three answers. There is no default among them, so a proof has to be made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from kmeta.core.errors import KmetaError
from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.terms import Term, Variable

# A variable that is left out is at its least.
Point = dict[Variable, int]


@dataclass(frozen=True)
class Proved:
    """There is no such point, whatever the unknown values are."""

    method: Literal["ranges", "enumeration", "isl", "running"]


@dataclass(frozen=True)
class Witness:
    """A point where the question holds, whatever the unknown values are."""

    point: Point
    value_of: Callable[[Term], int]
    # Whether a condition surely holds there.
    shows: Callable[[Condition], bool]


@dataclass(frozen=True)
class Undecided:
    # It follows "whether it happens".
    reason: str


Answer = Proved | Witness | Undecided


def confirm(holds: object, claim: str) -> None:
    """Unlike `assert`, this stays under `python -O`."""
    if not holds:
        raise KmetaError("internal_error", f"kmeta's check of its own answer failed: {claim}")

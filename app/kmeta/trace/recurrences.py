"""Loops and reductions that have no closed form, kept whole so that they can be run.

Each is a function of the variables that its terms read from outside, its `inputs`. It is applied to
those variables, so that a substitution changes what it is applied to, and never its own terms.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kmeta.symbolic.applied import Function
from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.terms import Term, Unknown, Variable

# More than any GPU runs: a century at 1 GHz.
MAX_TRIPS = 1 << 62

Combination = Literal["sum", "min", "max", "and", "or", "xor"]


class Update(NamedTuple):
    """One carried value. `after` is what it becomes, given `before`."""

    before: Variable
    first: Term
    after: Term


@dataclass(eq=False)
class Recurrence:
    """Values that a loop carries. Any other variable in the terms is unknown on each trip."""

    inputs: Sequence[Variable]
    counter: Variable
    updates: Sequence[Update]
    # For each update, what its value is proved to stay within on the trips that run.
    ranges: Sequence[tuple[int, int]]
    # Whether the counter's trip is followed by another.
    goes_on: Condition


@dataclass(eq=False)
class CarriedValue(Function):
    """Takes a trip, and then the inputs."""

    recurrence: Recurrence
    # Among the updates.
    place: int
    why: Unknown = field()
    name: str = "carried"

    def interval(self, *operands: Term) -> tuple[int, int]:
        return self.recurrence.ranges[self.place]


@dataclass(eq=False)
class LastTrip(Function):
    """Takes the inputs, and gives the first trip after which the loop does not go on."""

    recurrence: Recurrence
    why: Unknown = field()
    name: str = "last_trip"

    def interval(self, *operands: Term) -> tuple[int, int]:
        return 0, self.recurrence.counter.high


@dataclass(eq=False)
class Fold(Function):
    """Combines `item` at each index from 0 to a last one. Takes that, the lanes, and the inputs.

    Lanes are inputs too, but few enough for running to work them all out together, once.
    """

    combination: Combination
    lanes: Sequence[Variable]
    inputs: Sequence[Variable]
    index: Variable
    item: Term
    why: Unknown = field()

    def __post_init__(self) -> None:
        self.name = f"{self.combination}_up_to"

    def interval(self, *operands: Term) -> tuple[int, int]:
        low, high = self.item.low, self.item.high
        if self.combination == "sum":
            count = min(max(operands[0].high, 0), self.index.high) + 1
            return min(low, low * count), max(high, high * count)
        if self.combination in ("min", "max"):
            return low, high
        most = (1 << max(high, ~low).bit_length()) - 1
        return 0 if low >= 0 else ~most, most


def arguments_for(
    inputs: Iterable[Variable], hidden: Iterable[Variable], why: Unknown, loop_depth: int
) -> list[Term]:
    """Unknown values that are `hidden` in a function make it give another result each time."""
    arguments = [variable.term for variable in inputs]
    if any(True for _ in hidden):
        arguments.append(Variable(0, 1, why, loop_depth).term)
    return arguments

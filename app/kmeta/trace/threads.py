"""Two threads at once: a second copy of a step, and the order of two steps in one thread."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from kmeta.symbolic.conditions import FALSE, TRUE, Condition, any_of, below, equal
from kmeta.symbolic.rewriting import Rewriting
from kmeta.symbolic.terms import Node, Term, Variable
from kmeta.trace.steps import Demand, Moment, Step

AnyStep = TypeVar("AnyStep", bound=Step)


class Twin(Rewriting):
    """What another thread sees. It has its own copy of each variable that the two do not share."""

    def __init__(self, *, is_in_same_block: bool, kept: Sequence[Term] = ()) -> None:
        """`kept` are variables that it is taken to share all the same."""
        super().__init__()
        self._shared = ("grid", "block") if is_in_same_block else ("grid",)
        self._kept = frozenset().union(*(term.variables for term in kept))

    def is_own(self, variable: Variable) -> bool:
        return variable.sharing not in self._shared and variable not in self._kept

    def variable(self, variable: Variable) -> Variable:
        [own] = self(variable.term).variables
        return own

    def differs_in(self, terms: Sequence[Term]) -> Condition:
        return any_of(~equal(term, self(term)) for term in terms)

    def node(self, node: Node) -> Any:
        if not isinstance(node, Variable):
            return super().node(node)
        if not self.is_own(node):
            return node.term
        name = f"other_{node.name}"
        return Variable(node.low, node.high, node.unknown, node.loop_depth, name, node.sharing).term


def rewritten(step: AnyStep, rewrite: Rewriting) -> AnyStep:
    def changed(value: Any) -> Any:
        if isinstance(value, Term | Condition):
            return rewrite.cell(value)
        if isinstance(value, Moment | Demand):
            return type(value)._make(map(changed, value))
        return type(value)(map(changed, value)) if type(value) in (tuple, list) else value

    return replace(step, **{part.name: changed(getattr(step, part.name)) for part in fields(step)})


def shared_loops(step: Step, other: Step) -> int:
    """How many loops lie around both, counted from the outside. An unrolled trip is one too."""
    pairs = enumerate(zip(step.trips, other.trips, strict=False))
    different = (depth for depth, (trip, other_trip) in pairs if trip != other_trip)
    return next(different, min(len(step.trips), len(other.trips)))


def comes_before(trips: Sequence[Term], other_trips: Sequence[Term], is_earlier: bool) -> Condition:
    """In one thread, given the trips of the loops around both. `is_earlier` is within one trip."""
    holds = TRUE if is_earlier else FALSE
    for trip, other_trip in reversed(list(zip(trips, other_trips, strict=True))):
        holds = below(trip, other_trip) | (equal(trip, other_trip) & holds)
    return holds

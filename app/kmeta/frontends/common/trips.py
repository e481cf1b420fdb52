"""Which trips of a loop run, given the condition on which trip k is followed by another.

Guess, then prove. Suppose that no integer wraps after the first trip, and the condition's
comparisons become lines in k, such as 99 - 4*k >= 0. The guess is that trip k runs only if k is 0
or each line held at k - 1. A line is kept if, given the guess at k, going on implies it at k. That
is an induction, and it fails for a counter that does wrap.

If the lines also imply going on, the trips are known exactly. Otherwise the lines only bound them.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import Periodic, floor
from kmeta.symbolic.conditions import AnyOf, Condition, NotNegative, at_most
from kmeta.symbolic.rewriting import Rewriting, Substitution
from kmeta.symbolic.selection import greatest, least
from kmeta.symbolic.terms import ZERO, Node, Term, Variable, variable_below

_LEAST_WRAP = 1 << 16


class Limit(NamedTuple):
    """No trip after `last` runs. If it is exact, that one does."""

    last: Term
    is_exact: bool


def changes_in(subject: Term | Condition, loop_depth: int) -> bool:
    return any(variable.loop_depth >= loop_depth for variable in subject.variables)


def limit_of_trips(counter: Variable, goes_on: Condition, path: Condition, prover: Prover) -> Limit:
    """`path` leads to the loop."""
    if prover.is_plainly_never(path, Substitution({counter: ZERO})(goes_on)):
        return Limit(ZERO, is_exact=True)
    lines = list(dict.fromkeys(_lines(_Unwrapping(counter)(goes_on), counter)))
    while lines:
        last = reduce(least, (_last_trip(line, counter, path, prover) for line in lines))
        trip = variable_below(last.high + 1, counter.loop_depth)
        there = Substitution({counter: trip})
        going = path & at_most(trip, last) & there(goes_on)
        held = [line for line in lines if prover.is_never(going, at_most(there(line), -1))]
        if held == lines:
            return Limit(last, prover.is_never(path & at_most(trip + 1, last), ~there(goes_on)))
        lines = held
    return Limit(Term(counter.high), is_exact=False)


def _last_trip(line: Term, counter: Variable, path: Condition, prover: Prover) -> Term:
    """The first at which the line is negative."""
    last = floor(line.without(counter), -line.weight_of(counter)) + 1
    return last if prover.is_plainly_never(path, at_most(last, -1)) else greatest(last, ZERO)


def _lines(condition: Condition, counter: Variable) -> Iterator[Term]:
    """The comparisons that fall as the counter rises. One side of a != is among them."""
    for part in condition.conjuncts:
        for option in part.operands if isinstance(part, AnyOf) else [part]:
            if isinstance(option, NotNegative) and option.term.weight_of(counter) < 0:
                if not changes_in(option.term.without(counter), counter.loop_depth):
                    yield option.term
            elif option is not part:
                yield from _lines(option, counter)


class _Unwrapping(Rewriting):
    """Each wrap as it is on the first trip, and growing in a line from there."""

    def __init__(self, counter: Variable) -> None:
        super().__init__()
        self._counter, self._at_first = counter, Substitution({counter: ZERO})

    def node(self, node: Node) -> Any:
        if self._counter not in node.variables:
            return self.unchanged(node)
        if isinstance(node, Periodic) and node.operands[1] >= _LEAST_WRAP:
            inner = self(node.operands[0])
            return self._at_first(node.term) + inner - self._at_first(inner)
        return super().node(node)

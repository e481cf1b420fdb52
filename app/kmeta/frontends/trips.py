"""Which trips of a loop run, given the condition on which trip k is followed by another.

Guess, then prove. Suppose that no integer wraps after the first trip, and the condition's
comparisons become lines in k, such as 99 - 4*k >= 0. The guess is that trip k runs only if k is 0
or each line held at k - 1. A line is kept if, given the guess at k, going on implies it at k. That
is an induction, and it fails for a counter that does wrap.

If the lines also imply going on, the trips are known exactly. Otherwise only the first trip is
sure to run, and the counter is an unknown value after it.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from kmeta.analysis.accesses.search import Search
from kmeta.symbolic.arithmetic import Periodic, floor
from kmeta.symbolic.conditions import TRUE, AnyOf, Condition, NotNegative, at_most, equal
from kmeta.symbolic.rewriting import Rewriting, Substitution
from kmeta.symbolic.selection import greatest, least, select
from kmeta.symbolic.terms import ZERO, Node, Term, Unknown, Variable, variable_below

# More than any GPU runs: a century at 1 GHz.
MAX_TRIPS = 1 << 62
_LEAST_WRAP = 1 << 16


class Trips(NamedTuple):
    counter: Term
    # Whether the counter's trip runs.
    runs: Condition
    # The last trip, where it is known.
    last: Term | None


def open_counter(loop_depth: int) -> Variable:
    """To run a loop's body with, before anything is known of its trips."""
    return Variable(0, MAX_TRIPS, None, loop_depth)


def changes_in(subject: Term | Condition, loop_depth: int) -> bool:
    return any(variable.loop_depth >= loop_depth for variable in subject.variables)


def count_trips(
    counter: Variable, goes_on: Condition, path: Condition, why: Unknown, search: Search
) -> Trips:
    """`path` leads to the loop, and `why` is for a counter that is not known."""
    if search.rules_out(path, Substitution({counter: ZERO})(goes_on)):
        return Trips(ZERO, TRUE, ZERO)
    depth = counter.loop_depth
    lines = list(dict.fromkeys(_lines(_Unwrapping(counter)(goes_on), counter)))
    while lines:
        last = reduce(least, (_last_trip(line, counter, path, search) for line in lines))
        trip = variable_below(last.high + 1, depth)
        runs, there = at_most(trip, last), Substitution({counter: trip})
        going = path & runs & there(goes_on)
        held = [line for line in lines if search.find(going, at_most(there(line), -1)) is None]
        if held != lines:
            lines = held
        elif search.find(path & at_most(trip + 1, last), ~there(goes_on)) is None:
            return Trips(trip, runs, last)
        else:
            trip = _unknown_after_first(last.high, why, depth)
            return Trips(trip, at_most(trip, last), None)
    return Trips(_unknown_after_first(MAX_TRIPS, why, depth), TRUE, None)


def _last_trip(line: Term, counter: Variable, path: Condition, search: Search) -> Term:
    """The first at which the line is negative."""
    last = floor(line.without(counter), -line.weight_of(counter)) + 1
    return last if search.rules_out(path, at_most(last, -1)) else greatest(last, ZERO)


def _unknown_after_first(most: int, why: Unknown, loop_depth: int) -> Term:
    if most < 1:
        return ZERO
    is_first = equal(variable_below(2, loop_depth), 0)
    return select(is_first, ZERO, Variable(0, most, why, loop_depth).term)


def _lines(condition: Condition, counter: Variable) -> Iterator[Term]:
    """The comparisons that fall as the counter rises. One side of a != is among them."""
    for part in condition.conjuncts:
        for one in part.operands if isinstance(part, AnyOf) else [part]:
            if isinstance(one, NotNegative) and one.term.weight_of(counter) < 0:
                if not changes_in(one.term.without(counter), counter.loop_depth):
                    yield one.term
            elif one is not part:
                yield from _lines(one, counter)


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

"""A guess at the thread whose write another reads."""

from typing import Any

from kmeta.prover.facts import Facts
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import within
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Node, Term, Variable, by_age
from kmeta.trace.order import Transfer
from kmeta.trace.steps import Access
from kmeta.trace.threads import Twin, shared_loops


class Writer(Twin):
    """What the writing thread sees, in terms of the reading one.

    It is on the same trips of the loops around both. It is the thread that the guard singles out,
    or the one whose offset is the read's. Whether it does write there is for the caller to ask.
    """

    def __init__(self, write: Access | Transfer, read: Access | Transfer, facts: Facts) -> None:
        """`facts` are those of the write's guard."""
        super().__init__(is_in_same_block=True, kept=write.trips[: shared_loops(write, read)])
        self._facts, self._solved = facts, dict[Node, Term]()
        offset = facts.simplified(write.offset)
        free = [variable for variable in by_age(offset.variables) if self._is_free(variable)]
        if len(free) == 1 and (weight := offset.weight_of(free[0])):
            rest = offset.without(free[0])
            if free[0] not in rest.variables:
                excess = read.offset - self(rest)
                self._solved[free[0]] = floor(excess if weight > 0 else -excess, abs(weight))

    def node(self, node: Node) -> Any:
        if isinstance(node, Variable) and node.unknown is None and self.is_own(node):
            # Terms are built for their variables' ranges, so a guess must keep to them.
            guess = self._solved.get(node, Term(self._facts.range_of(node)[0]))
            return select(within(guess, node.low, node.high), guess, Term(node.low))
        return super().node(node)

    def _is_free(self, variable: Variable) -> bool:
        low, high = self._facts.range_of(variable)
        return self.is_own(variable) and variable.unknown is None and low < high

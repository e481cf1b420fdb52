"""A choice between two terms, of which the least and the greatest are cases."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kmeta.symbolic.conditions import (
    FALSE,
    TRUE,
    Condition,
    NotNegative,
    at_most,
    either,
    equal,
    not_negative,
)
from kmeta.symbolic.terms import ONE, ZERO, Atom, Term, Variable, weighted_sum

# What a register or a lane holds: a truth value, or a number that is right modulo 2**bits.
Cell = Term | Condition


class Origin(Variable):
    """A variable that stands for where some memory lies, and which pointers count from."""

    __slots__ = ()


class Select(Atom):
    __slots__ = ()
    FORM = "({1} if {0} else {2})"

    def interval(self, condition: Condition, if_so: Term, if_not: Term) -> tuple[int, int]:
        (low, high), (other_low, other_high) = _given(condition, if_so), _given(~condition, if_not)
        return min(low, other_low), max(high, other_high)

    def apply(self, condition: Any, if_so: Any, if_not: Any) -> Any:
        if isinstance(condition, bool):
            return if_so if condition else if_not
        import numpy as np

        # NumPy would make int64 of two plain numbers, however large they are.
        is_wide = max(-self.low, self.high).bit_length() > 62
        return np.where(condition, np.asarray(if_so, object) if is_wide else if_so, if_not)

    def rebuilt(self, condition: Condition, if_so: Term, if_not: Term) -> Term:
        return select(condition, if_so, if_not)

    def facts(self) -> Sequence[Term]:
        """How far it is from each arm. For the least of two, that makes it at most either."""
        condition, if_so, if_not = self.operands
        facts = []
        for arm, other, when_other in ((if_so, if_not, ~condition), (if_not, if_so, condition)):
            low, high = _given(when_other, other - arm)
            facts += [self.term - arm - min(low, 0), arm - self.term + max(high, 0)]
        return facts

    def cases(self, value_of: Callable[[Term], int]) -> Sequence[Condition]:
        condition, if_so, if_not = self.operands
        return [condition & equal(self.term, if_so), ~condition & equal(self.term, if_not)]


def select(condition: Condition, if_so: Term, if_not: Term) -> Term:
    if condition is TRUE or if_so == if_not:
        return if_so
    if condition is FALSE:
        return if_not
    # Two pointers into one array stay a pointer into it.
    origins = [part for part in if_so.parts if isinstance(part[0], Origin) and part in if_not.parts]
    if origins:
        shared = weighted_sum(0, origins)
        return shared + select(condition, if_so - shared, if_not - shared)
    return Select.of(condition, if_so, if_not).term


def chosen(condition: Condition, if_so: Cell, if_not: Cell) -> Cell:
    if isinstance(if_so, Condition) and isinstance(if_not, Condition):
        return either(condition, if_so, if_not)
    return select(condition, as_number(if_so), as_number(if_not))


def as_number(value: Cell) -> Term:
    """A condition counts as 1 or 0."""
    return select(value, ONE, ZERO) if isinstance(value, Condition) else value


def least(left: Term, right: Term) -> Term:
    if (right - left).high <= 0:
        return right
    return select(at_most(left, right), left, right)


def greatest(left: Term, right: Term) -> Term:
    if (right - left).high <= 0:
        return left
    return select(at_most(left, right), right, left)


def absolute(term: Term) -> Term:
    return select(not_negative(term), term, -term)


def bounds_given(condition: Condition, term: Term) -> Iterator[tuple[Term, bool]]:
    """Terms that bound this one where the condition holds, and whether each does from below."""
    for part in condition.conjuncts:
        if isinstance(part, NotNegative):
            atom, weight = part.term.parts[-1]
            factor, rest = divmod(term.weight_of(atom), weight)
            if factor and not rest:
                yield term.plus(part.term, -factor), factor > 0


def _given(condition: Condition, term: Term) -> tuple[int, int]:
    """The term's interval where the condition holds."""
    low, high = term.low, term.high
    for bound, is_lower in bounds_given(condition, term):
        low, high = (max(low, bound.low), high) if is_lower else (low, min(high, bound.high))
    return (low, high) if low <= high else (term.low, term.high)

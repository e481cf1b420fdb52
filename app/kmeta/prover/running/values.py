"""The values of terms and conditions, for all the points of a box at once."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from kmeta.core.budget import check_work
from kmeta.prover.running import functions, operators, spans
from kmeta.prover.running.spans import SAFE_MAGNITUDE, Span
from kmeta.prover.running.stepping import Allowance
from kmeta.prover.search import passes_int64
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.arithmetic import Modulus
from kmeta.symbolic.conditions import AllOf, Condition, NotNegative
from kmeta.symbolic.selection import Cell, Select, bounds_given
from kmeta.symbolic.terms import Atom, Node, Term, Variable


class Values:
    """A variable that is not bound stands for any of its values."""

    def __init__(
        self,
        bound: Mapping[Variable, Span],
        allowance: Allowance,
        assumed: Mapping[Atom, tuple[int, int]] | None = None,
    ) -> None:
        """`assumed` are ranges that hold wherever the results are used."""
        self.allowance, self._assumed = allowance, assumed or {}
        self.worked_out: dict[object, object] = {}
        self._spans: dict[Node, Span] = dict(bound.items())
        self._outer: tuple[Values, frozenset[Variable]] | None = None

    def bind(self, variable: Variable, span: Span) -> None:
        """Before anything that reads it has been evaluated."""
        self._spans[variable] = span

    def anew(self, bound: Mapping[Variable, Span]) -> "Values":
        """For the inside of a function."""
        return Values(bound, self.allowance)

    def within(self, bound: Mapping[Variable, Span]) -> "Values":
        """With more variables bound. What ignores them is shared with these values."""
        inner = Values(bound, self.allowance)
        inner._outer = self, frozenset(bound)
        return inner

    def __call__(self, subject: Cell | Node) -> Span:
        if isinstance(subject, Term):
            return self._sum(subject)
        if (span := self._spans.get(subject)) is None:
            if self._outer is not None and self._outer[1].isdisjoint(subject.variables):
                return self._outer[0](subject)
            span = self._truth(subject) if isinstance(subject, Condition) else self._atom(subject)
            self._spans[subject] = span
        return span

    def parts_of(self, term: Term) -> tuple[int, list[Span]]:
        """A constant and some spans, whose sum is the term and stays within their type."""
        constant, parts = term.constant, list[tuple[Span, int]]()
        for atom, weight in term.parts:
            span, shift = self._shifted(atom)
            constant += shift * weight
            parts.append((span, weight))
        if passes_int64(term):
            total = abs(constant) + sum(spans.magnitude(span) * abs(by) for span, by in parts)
            if total >= SAFE_MAGNITUDE:
                parts = [(spans.widened(span), weight) for span, weight in parts]
        return constant, [_times(span, weight) for span, weight in parts]

    def _shifted(self, atom: Atom) -> tuple[Span, int]:
        """A span and a number to add. So a 64-bit wrap that changes nothing needs no wide array."""
        if isinstance(atom, Modulus) and (period := atom.operands[1]) > SAFE_MAGNITUDE:
            constant = atom.operands[0].constant
            span = self(atom.operands[0] - constant)
            shift = constant - (int(span.low.min()) + constant) // period * period
            if operators.lies_in(span, -shift, period):
                return span, shift
        return self(atom), 0

    def _sum(self, term: Term) -> Span:
        constant, parts = self.parts_of(term)
        if not parts:
            return spans.between(constant, constant)
        parts.sort(key=lambda span: span.low.size)
        total = _added(parts[0], spans.between(constant, constant)) if constant else parts[0]
        for part in parts[1:]:
            spans.check_size(self.allowance.entries, total.low, part.low)
            total = _added(total, part)
        return spans.narrowed(total)

    def _truth(self, condition: Condition) -> Span:
        if isinstance(condition, NotNegative):
            value = self(condition.term)
            surely = value.low >= 0
            return Span(surely, surely if value.is_exact else value.high >= 0)
        is_all = isinstance(condition, AllOf)
        parts = sorted(map(self, condition.operands), key=lambda span: span.low.size)
        spans.check_size(self.allowance.entries, *(end for part in parts for end in part))
        join, start = np.logical_and if is_all else np.logical_or, np.array([is_all])
        surely = reduce(join, (part.low for part in parts), start)
        if all(part.is_exact for part in parts):
            return spans.exactly(surely)
        return Span(surely, reduce(join, (part.high for part in parts), start))

    def _atom(self, atom: Node) -> Span:
        assert isinstance(atom, Atom)
        check_work()
        if isinstance(atom, Variable):
            span = spans.between(atom.low, atom.high)
        elif isinstance(atom, Select):
            span = self._choice(atom)
        elif isinstance(atom, Applied):
            span = functions.result_of(atom, self)
        else:
            operands = [self(own) for own in atom.operands if isinstance(own, Term)]
            spans.check_size(self.allowance.entries, *(operand.low for operand in operands))
            span = operators.result_of(atom, operands)
        if span.is_exact:
            return span
        if atom in self._assumed:
            narrower = spans.clipped(span, *self._assumed[atom])
            span = spans.either(spans.where_exact(span), span, narrower)
        return _evened(span)

    def _choice(self, select: Select) -> Span:
        condition, *arms = select.operands
        surely, maybe = holds = self(condition)
        if surely.all() or not maybe.any():
            return self(arms[not surely.all()])
        if_so, if_not = map(self, arms)
        spans.check_size(self.allowance.entries, maybe, if_so.low, if_not.low)
        chosen = spans.either(surely, if_so, if_not)
        if holds.is_exact:
            return spans.narrowed(chosen)
        both = spans.hull(self._given(condition, arms[0]), self._given(~condition, arms[1]))
        spans.check_size(self.allowance.entries, chosen.low, both.low, both.high)
        return spans.clipped(spans.either(surely | ~maybe, chosen, both), select.low, select.high)

    def _given(self, condition: Condition, term: Term) -> Span:
        low, high = self(term)
        for bound, is_lower in bounds_given(condition, term):
            if is_lower:
                low = np.maximum(low, self(bound).low)
            else:
                high = np.minimum(high, self(bound).high)
        return Span(low, high)


def _times(span: Span, weight: int) -> Span:
    if weight == 1:
        return span
    low, high = span if weight > 0 else span[::-1]
    scaled = low * weight
    return Span(scaled, scaled if span.is_exact else high * weight)


def _added(span: Span, other: Span) -> Span:
    low = span.low + other.low
    return Span(low, low if span.is_exact and other.is_exact else span.high + other.high)


def _evened(span: Span) -> Span:
    """With two ends of one shape, and exact if they agree."""
    low, high = np.broadcast_arrays(*span)
    return spans.exactly(low) if np.array_equal(low, high) else Span(low, high)

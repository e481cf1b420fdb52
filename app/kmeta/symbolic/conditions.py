"""Conditions on terms. There is one comparison, "at least 0", joined by "all" and "any"."""

from collections.abc import Callable, Iterable
from functools import reduce
from math import gcd
from operator import and_, or_
from typing import Any

from kmeta.symbolic.terms import Node, Term


class Condition(Node):
    __slots__ = ("_negation",)

    def __init__(self, *operands: Any) -> None:
        super().__init__(*operands)
        self._negation: Condition | None = None

    def __and__(self, other: "Condition") -> "Condition":
        return all_of((self, other))

    def __or__(self, other: "Condition") -> "Condition":
        return any_of((self, other))

    def __invert__(self) -> "Condition":
        if self._negation is None:
            self._negation = self._negated()
            self._negation._negation = self
        return self._negation

    def _negated(self) -> "Condition":
        raise NotImplementedError

    @property
    def conjuncts(self) -> tuple["Condition", ...]:
        return self.operands if isinstance(self, AllOf) else (self,)


class NotNegative(Condition):
    __slots__ = ()

    @property
    def term(self) -> Term:
        term: Term = self.operands[0]
        return term

    def text(self, text_of: Callable[[Node], str]) -> str:
        """With no negative weight on either side."""
        larger = Term(0, tuple(part for part in self.term.parts if part[1] > 0))
        smaller = larger - self.term
        if not smaller.parts:
            return f"{larger.text(text_of)} >= {smaller.constant}"
        constant = smaller.constant
        return f"{(smaller - constant).text(text_of)} <= {(larger - constant).text(text_of)}"

    def apply(self, value: Any) -> Any:
        return value >= 0

    def rebuilt(self, term: Term) -> Condition:
        return not_negative(term)

    def _negated(self) -> Condition:
        return NotNegative.of(-self.term - 1)


class AllOf(Condition):
    __slots__ = ()

    def text(self, text_of: Callable[[Node], str]) -> str:
        return " and ".join(map(text_of, self.operands)) or "true"

    def apply(self, *values: Any) -> Any:
        return reduce(and_, values, True)

    def rebuilt(self, *parts: Condition) -> Condition:
        return all_of(parts)

    def _negated(self) -> Condition:
        return AnyOf.of(*_in_order(~part for part in self.operands))


class AnyOf(Condition):
    __slots__ = ()

    def text(self, text_of: Callable[[Node], str]) -> str:
        return f"({' or '.join(map(text_of, self.operands))})" if self.operands else "false"

    def apply(self, *values: Any) -> Any:
        return reduce(or_, values, False)

    def rebuilt(self, *parts: Condition) -> Condition:
        return any_of(parts)

    def _negated(self) -> Condition:
        return AllOf.of(*_in_order(~part for part in self.operands))


TRUE: Condition = AllOf.of()
FALSE: Condition = AnyOf.of()


def not_negative(term: Term) -> Condition:
    if term.low >= 0:
        return TRUE
    if term.high < 0:
        return FALSE
    return NotNegative.of(tightened(term))


def tightened(term: Term) -> Term:
    """A term of the same sign with no common factor. Rounding down is what integers allow."""
    divisor = gcd(*[weight for _, weight in term.parts])
    if divisor <= 1:
        return term
    parts = tuple([(atom, weight // divisor) for atom, weight in term.parts])
    return Term(term.constant // divisor, parts)


def at_most(left: Term, right: Term | int) -> Condition:
    return not_negative(-left + right)


def below(left: Term, right: Term | int) -> Condition:
    return not_negative(-left + right - 1)


def within(term: Term, low: Term | int, high: Term | int) -> Condition:
    return not_negative(term - low) & at_most(term, high)


def equal(left: Term, right: Term | int) -> Condition:
    return within(left - right, 0, 0)


def all_of(parts: Iterable[Condition]) -> Condition:
    return _joined(parts, AllOf, FALSE)


def any_of(parts: Iterable[Condition]) -> Condition:
    return _joined(parts, AnyOf, TRUE)


def any_path(paths: Iterable[Condition]) -> Condition:
    """`any_of`, with what the paths share kept outside, so that branches that meet again cancel."""
    left = [frozenset(path.conjuncts) for path in paths if path is not FALSE]
    merged: list[frozenset[Condition]] = []
    while left:
        path = left.pop()
        for other in merged:
            if all_of(path - other) is ~all_of(other - path) or path <= other or other <= path:
                merged.remove(other)
                left.append(path & other)
                break
        else:
            merged.append(path)
    shared = frozenset.intersection(*merged) if merged else frozenset()
    return all_of(shared) & any_of(all_of(path - shared) for path in merged)


def either(condition: Condition, if_so: Condition, if_not: Condition) -> Condition:
    if if_so is if_not:
        return if_so
    return (condition & if_so) | (~condition & if_not)


def _joined(
    parts: Iterable[Condition], junction: type[Condition], deciding: Condition
) -> Condition:
    flat: set[Condition] = set()
    for part in parts:
        if part is deciding:
            return deciding
        if isinstance(part, junction):
            flat.update(part.operands)
        else:
            flat.add(part)
    if len(flat) == 1:
        return flat.pop()
    # Only a negation that has been made can be among the parts.
    if any(part._negation in flat for part in flat):
        return deciding
    return junction.of(*_in_order(flat))


def _in_order(parts: Iterable[Condition]) -> list[Condition]:
    return sorted(parts, key=lambda part: part.serial)

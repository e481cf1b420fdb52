"""Counting and moving bits. Operands have been read, and an amount is never negative."""

from collections.abc import Callable
from functools import cache
from typing import Any

from kmeta.symbolic.applied import Elementwise
from kmeta.symbolic.conditions import at_most
from kmeta.symbolic.machine import wrapped
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ZERO, Term, Unknown


def by_amount(amount: Term, most: int, result: Callable[[int], Term]) -> Term:
    """An amount past `most` counts as that."""

    def among(first: int, last: int) -> Term:
        if first == last:
            return result(first)
        middle = (first + last) // 2
        return select(at_most(amount, middle), among(first, middle), among(middle + 1, last))

    return among(min(max(amount.low, 0), most), max(min(amount.high, most), 0))


def low_bits(term: Term, count: Term, most: int, *, is_signed: bool = False) -> Term:
    return by_amount(count, most, lambda bits: wrapped(term, bits, is_signed) if bits else ZERO)


def bit_length(number: Term) -> Term:
    """Of a number that is not negative."""

    def among(first: int, last: int) -> Term:
        if first == last:
            return Term(first)
        middle = (first + last) // 2
        is_short = at_most(number, (1 << middle) - 1)
        return select(is_short, among(first, middle), among(middle + 1, last))

    return among(max(number.low, 0).bit_length(), max(number.high, 0).bit_length())


class _OfUnsigned(Elementwise):
    """As terms, these would cost the solver far more than running them does."""

    def __init__(
        self, name: str, compute: Callable[..., Any], most: Callable[..., int], bits: int
    ) -> None:
        """`compute` takes numbers or arrays. `most` bounds it, given the greatest operands."""
        self.name, self.why = name, Unknown(f"the {name.replace('_', ' ')} of a value")
        self._compute, self._most, self._bits = compute, most, bits

    def interval(self, *operands: Term) -> tuple[int, int]:
        if all(term.is_fixed for term in operands):
            result = self._compute(*(term.low for term in operands))
            return result, result
        # A path may have shown that an operand is not negative, where its interval does not.
        top = (1 << self._bits) - 1
        return 0, self._most(*(min(max(term.high, 0), top) for term in operands))

    def bounds(self, *operands: tuple[Any, Any]) -> tuple[Any, Any]:
        import numpy as np

        top = (1 << self._bits) - 1
        # A product, or 64 bits in reverse, would pass int64.
        is_wide = self._bits > 32 or len(operands) > 1
        results = self._compute(*(low.astype(object) if is_wide else low for low, _ in operands))
        if all(low is high for low, high in operands):
            return results, results
        is_exact = np.array([True])
        for low, high in operands:
            is_exact = is_exact & (low == high)
        most = np.array([self._most(*[top] * len(operands))], results.dtype)
        return np.where(is_exact, results, 0), np.where(is_exact, results, most)


@cache
def count_of_ones(bits: int) -> Elementwise:
    def compute(number: Any) -> Any:
        return sum(number >> place & 1 for place in range(bits))

    return _OfUnsigned("count_of_ones", compute, int.bit_length, bits)


@cache
def reversed_bits(bits: int) -> Elementwise:
    def compute(number: Any) -> Any:
        return sum((number >> place & 1) << bits - 1 - place for place in range(bits))

    return _OfUnsigned("reversed_bits", compute, lambda _: (1 << bits) - 1, bits)


@cache
def high_product(bits: int) -> Elementwise:
    def compute(left: Any, right: Any) -> Any:
        return left * right >> bits

    return _OfUnsigned("high_product", compute, compute, bits)

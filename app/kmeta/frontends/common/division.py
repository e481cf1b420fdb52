"""Division by a constant, which compilers turn into a multiplication and shifts.

Each large product is remembered as x * multiplier >> shift, through the shifts and additions that
follow it. With d = 2**shift / multiplier rounded up, that is x // d as long as the rounding error
times x stays below 2**shift. For a negative x it is (x - 1) // d, which the compiler then corrects.
A dividend that has wrapped is the compiler's own doing, so it is not marked as a mistake.
"""

from typing import NamedTuple

from kmeta.symbolic.arithmetic import floor, product
from kmeta.symbolic.conditions import Condition, below, not_negative
from kmeta.symbolic.machine import Overflow
from kmeta.symbolic.rewriting import Unmarking
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term

_LEAST_MULTIPLIER = 32


class _Scaled(NamedTuple):
    x: Term
    multiplier: int
    shift: int


class Divisions:
    def __init__(self) -> None:
        self._scaled: dict[Term, _Scaled] = {}
        self._unmarked = Unmarking()
        self._dividends: dict[tuple[Term, int], Term] = {}

    def times(self, x: Term, multiplier: int, shift: int) -> Term:
        """x * multiplier >> shift."""
        term = self._quotient(x, multiplier, shift) or floor(
            product(x, Term(multiplier)), 1 << shift
        )
        if abs(multiplier) >= _LEAST_MULTIPLIER and not term.is_fixed:
            self._scaled[term] = _Scaled(x, multiplier, shift)
        return term

    def shifted(self, term: Term, places: int) -> Term:
        if (known := self._scaled.get(term)) is None:
            return floor(term, 1 << places)
        return self.times(known.x, known.multiplier, known.shift + places)

    def added(self, left: Term, right: Term) -> Term:
        """A multiplier too large for a register is made up by adding x, whole or by halves."""
        for high, other in ((left, right), (right, left)):
            if (known := self._scaled.get(high)) is not None and known.shift:
                whole = known.multiplier + (1 << known.shift)
                if other == known.x:
                    return self.times(known.x, whole, known.shift)
                if other == floor(known.x - high, 2):
                    return self.times(known.x, whole, known.shift + 1)
        return left + right

    def dividend(self, term: Term, bits: int) -> Term:
        """As a division has read it, so that taking the remainder leaves no wrap behind."""
        return self._dividends.get((term, 1 << bits), term)

    def is_negative(self, term: Term) -> Condition:
        known = self._scaled.get(term)
        return below(known.x if known and known.multiplier > 0 else term, 0)

    def _quotient(self, x: Term, multiplier: int, shift: int) -> Term | None:
        if not 0 < multiplier < 1 << shift:
            return None
        divisor = -(-(1 << shift) // multiplier)
        error = multiplier * divisor - (1 << shift)
        if not error or error * max(x.high, -x.low) >= 1 << shift:
            return None
        if isinstance(wrap := x.lone_atom, Overflow):
            unwrapped, period, _ = wrap.operands
            x = self._dividends[unwrapped, period] = self._unmarked(x)
        return select(not_negative(x), floor(x, divisor), floor(x - 1, divisor))

"""Products, quotients and remainders of terms. Quotients round down."""

from collections.abc import Callable, Sequence
from math import gcd
from typing import Any

from kmeta.core.limits import MAX_FACTOR_BITS
from kmeta.symbolic.conditions import Condition, below, equal
from kmeta.symbolic.selection import greatest
from kmeta.symbolic.terms import ONE, ZERO, Atom, Term, TooDeepError


class Floor(Atom):
    """A term over a positive constant."""

    __slots__ = ()
    FORM = "floor({}, {})"

    def interval(self, term: Term, divisor: int) -> tuple[int, int]:
        return term.low // divisor, term.high // divisor

    def apply(self, value: Any, divisor: int) -> Any:
        return value // divisor

    def rebuilt(self, term: Term, divisor: int) -> Term:
        return floor(term, divisor)

    def facts(self) -> Sequence[Term]:
        term, divisor = self.operands
        rest = term - self.term * divisor
        return [rest, -rest + divisor - 1]


class Periodic(Atom):
    """Differs from its first operand by a multiple of its second."""

    __slots__ = ()


class Modulus(Periodic):
    __slots__ = ()
    FORM = "mod({}, {})"

    def interval(self, term: Term, divisor: int) -> tuple[int, int]:
        return 0, divisor - 1

    def apply(self, value: Any, divisor: int) -> Any:
        return value % divisor

    def rebuilt(self, term: Term, divisor: int) -> Term:
        return modulus(term, divisor)

    def facts(self) -> Sequence[Term]:
        term, divisor = self.operands
        return both_ways(term - Floor.of(term, divisor).term * divisor - self.term)


class Product(Atom):
    __slots__ = ()
    FORM = "product({}, {})"

    def interval(self, left: Term, right: Term) -> tuple[int, int]:
        corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        return min(corners), max(corners)

    def apply(self, left: Any, right: Any) -> Any:
        return left * right

    def rebuilt(self, left: Term, right: Term) -> Term:
        return product(left, right)

    def facts(self) -> Sequence[Term]:
        """(left - a) * (right - b) has a known sign where a and b are ends of the intervals."""
        left, right = self.operands
        return [
            (self.term - left * b - right * a + a * b) * (left_sign * right_sign)
            for a, left_sign in ((left.low, 1), (left.high, -1))
            for b, right_sign in ((right.low, 1), (right.high, -1))
        ]

    def cases(self, value_of: Callable[[Term], int]) -> Sequence[Condition]:
        narrow, wide = sorted(self.operands, key=lambda term: term.high - term.low)
        return around(narrow, value := value_of(narrow), equal(self.term, wide * value))


class Quotient(Atom):
    """A term over a positive term."""

    __slots__ = ()
    FORM = "floor({}, {})"

    def interval(self, dividend: Term, divisor: Term) -> tuple[int, int]:
        divisors = divisor.low, divisor.high
        corners = [a // b for a in (dividend.low, dividend.high) for b in divisors]
        return min(corners), max(corners)

    def apply(self, dividend: Any, divisor: Any) -> Any:
        return dividend // divisor

    def rebuilt(self, dividend: Term, divisor: Term) -> Term:
        return quotient(dividend, divisor)

    def facts(self) -> Sequence[Term]:
        dividend, divisor = self.operands
        return [dividend - self.term * divisor.low] if dividend.low >= 0 else []

    def cases(self, value_of: Callable[[Term], int]) -> Sequence[Condition]:
        dividend, divisor = self.operands
        value = value_of(divisor)
        return around(divisor, value, equal(self.term, floor(dividend, value)))


class Remainder(Atom):
    __slots__ = ()
    FORM = "mod({}, {})"

    def interval(self, dividend: Term, divisor: Term) -> tuple[int, int]:
        return 0, min(divisor.high - 1, dividend.high) if dividend.low >= 0 else divisor.high - 1

    def apply(self, dividend: Any, divisor: Any) -> Any:
        return dividend % divisor

    def rebuilt(self, dividend: Term, divisor: Term) -> Term:
        return remainder(dividend, divisor)

    def facts(self) -> Sequence[Term]:
        dividend, divisor = self.operands
        facts = [divisor - self.term - 1]
        return [*facts, dividend - self.term] if dividend.low >= 0 else facts

    def cases(self, value_of: Callable[[Term], int]) -> Sequence[Condition]:
        dividend, divisor = self.operands
        value = value_of(divisor)
        return around(divisor, value, equal(self.term, modulus(dividend, value)))


def both_ways(difference: Term) -> list[Term]:
    """The facts that say that a term is 0."""
    return [difference, -difference]


def around(term: Term, value: int, consequence: Condition) -> list[Condition]:
    """The cases that the term has this value, with what follows from that, or is on either side."""
    return [equal(term, value) & consequence, below(term, value), below(Term(value), term)]


def split(term: Term, divisor: int) -> tuple[Term, Term]:
    """`whole` and `rest`, such that the term is `whole * divisor + rest`."""
    whole = tuple(
        [(atom, weight // divisor) for atom, weight in term.parts if not weight % divisor]
    )
    rest = tuple([part for part in term.parts if part[1] % divisor])
    # Towards 0, so that i - 1 stays as a guard would have it.
    constant = abs(term.constant) // divisor * (1 if term.constant > 0 else -1)
    return Term(constant, whole), Term(term.constant - constant * divisor, rest)


def floor(term: Term, divisor: int) -> Term:
    whole, rest = split(term, divisor)
    if rest.low // divisor == rest.high // divisor:
        return whole + rest.low // divisor
    if (found := _coarser(rest, divisor)) is not None:
        factor, coarse, _ = found
        return whole + floor(coarse, divisor // factor)
    [(atom, weight), *others] = rest.parts
    if isinstance(atom, Floor) and weight == 1 and not others:
        inner, inner_divisor = atom.operands
        return whole + floor(inner + rest.constant * inner_divisor, inner_divisor * divisor)
    return whole + Floor.of(rest, divisor).term


def modulus(term: Term, divisor: int) -> Term:
    if term.low // divisor == term.high // divisor:
        return term - term.low // divisor * divisor
    _, rest = split(term, divisor)
    if rest.low // divisor == rest.high // divisor:
        return rest - rest.low // divisor * divisor
    for atom, weight in rest.parts:
        if isinstance(atom, Periodic) and not weight * atom.operands[1] % divisor:
            return modulus(rest.without(atom).plus(atom.operands[0], weight), divisor)
    if (found := _coarser(rest, divisor)) is not None:
        factor, coarse, fine = found
        return modulus(coarse, divisor // factor) * factor + fine
    return Modulus.of(rest, divisor).term


def _coarser(term: Term, divisor: int) -> tuple[int, Term, Term] | None:
    """A factor of the divisor, such that the term is `coarse * factor + fine` with `fine` below it.

    So (128 * block + lane) // 256 becomes block // 2.
    """
    for factor in sorted({gcd(weight, divisor) for _, weight in term.parts} - {1}, reverse=True):
        coarse, fine = split(term, factor)
        if (carry := fine.low // factor) == fine.high // factor:
            return factor, coarse + carry, fine - carry * factor
    return None


def product(left: Term, right: Term) -> Term:
    # Each squaring doubles the digits, so a few dozen would never finish.
    if min(max(term.high, -term.low) for term in (left, right)).bit_length() > MAX_FACTOR_BITS:
        raise TooDeepError
    if not left.parts or not right.parts:
        return left * right.constant if left.parts else right * left.constant
    if left.is_fixed or right.is_fixed:
        return right * left.low if left.is_fixed else left * right.low
    # Constant factors stay outside, where alignment can be read off them.
    factors = [gcd(term.constant, *(weight for _, weight in term.parts)) for term in (left, right)]
    bare = [split(term, factor)[0] for term, factor in zip((left, right), factors, strict=True)]
    bare.sort(key=lambda term: term.parts[-1][0].serial)
    return Product.of(*bare).term * (factors[0] * factors[1])


def quotient(dividend: Term, divisor: Term) -> Term:
    """A divisor below 1 counts as 1, so that the term has a value even where it is not used."""
    divisor = _positive(divisor)
    if divisor.is_fixed:
        return floor(dividend, divisor.low)
    if 0 <= dividend.low <= dividend.high < divisor.low:
        return ZERO
    return Quotient.of(dividend, divisor).term


def remainder(dividend: Term, divisor: Term) -> Term:
    divisor = _positive(divisor)
    if divisor.is_fixed:
        return modulus(dividend, divisor.low)
    if 0 <= dividend.low <= dividend.high < divisor.low:
        return dividend
    return Remainder.of(dividend, divisor).term


def _positive(term: Term) -> Term:
    return term if term.low >= 1 else greatest(term, ONE)

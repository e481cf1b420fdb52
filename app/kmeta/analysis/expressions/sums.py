"""Index expressions as sums of terms: arithmetic, values, ranges and text."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import floordiv, mod
from typing import Literal

Function = Literal["/", "%", "min", "max"]
Interval = tuple[int, int]

_FUNCTIONS: dict[Function, Callable[[int, int], int]] = {
    "/": floordiv,
    "%": mod,
    "min": min,
    "max": max,
}
KMETA_SYNTAX: Mapping[Function, str] = {
    "/": "(({})/{})",
    "%": "(({})%{})",
    "min": "min({}, {})",
    "max": "max({}, {})",
}
ISL_SYNTAX: Mapping[Function, str] = {
    "/": "floor(({})/{})",
    "%": "(({}) mod {})",
    "min": "(min({}, {}))",
    "max": "(max({}, {}))",
}


@dataclass(frozen=True, slots=True)
class Nonaffine:
    """A term that is not affine. For `/` and `%`, `right` is a positive constant."""

    function: Function
    left: "Expression"
    right: "Expression"

    def interval(self, ranges: Mapping[str, Interval]) -> Interval:
        left_low, left_high = self.left.interval(ranges)
        right_low, right_high = self.right.interval(ranges)
        if self.function == "%" and left_low // right_low != left_high // right_low:
            return 0, right_low - 1
        apply = _FUNCTIONS[self.function]
        return apply(left_low, right_low), apply(left_high, right_high)


@dataclass(frozen=True, slots=True)
class Expression:
    """`constant` plus each name or call times its coefficient, which is never 0."""

    constant: int = 0
    terms: tuple[tuple[str | Nonaffine, int], ...] = ()

    @property
    def is_affine(self) -> bool:
        return all(isinstance(atom, str) for atom, _ in self.terms)

    @property
    def names(self) -> set[str]:
        found: set[str] = set()
        for atom, _ in self.terms:
            found |= {atom} if isinstance(atom, str) else atom.left.names | atom.right.names
        return found

    def __add__(self, other: "Expression | int") -> "Expression":
        if isinstance(other, int):
            return Expression(self.constant + other, self.terms)
        return total([self, other])

    def __sub__(self, other: "Expression | int") -> "Expression":
        return self + other * -1

    def __mul__(self, factor: int) -> "Expression":
        terms = tuple((atom, weight * factor) for atom, weight in self.terms) if factor else ()
        return Expression(self.constant * factor, terms)

    def __floordiv__(self, divisor: int) -> "Expression":
        if any(weight % divisor for _, weight in self.terms):
            return call("/", self, Expression(divisor))
        terms = tuple((atom, weight // divisor) for atom, weight in self.terms)
        return Expression(self.constant // divisor, terms)

    def __mod__(self, divisor: int) -> "Expression":
        if any(weight % divisor for _, weight in self.terms):
            return call("%", self, Expression(divisor))
        return Expression(self.constant % divisor)

    def interval(self, ranges: Mapping[str, Interval]) -> Interval:
        """Inclusive bounds on the value. An affine expression reaches both."""
        low = high = self.constant
        for atom, weight in self.terms:
            first, last = ranges[atom] if isinstance(atom, str) else atom.interval(ranges)
            low += weight * (first if weight > 0 else last)
            high += weight * (last if weight > 0 else first)
        return low, high

    def value_at(self, values: Mapping[str, int]) -> int:
        return self.interval({name: (value, value) for name, value in values.items()})[0]

    def text(
        self, syntax: Mapping[Function, str] = KMETA_SYNTAX, rename: Callable[[str], str] = str
    ) -> str:
        parts = []
        for atom, weight in self.terms:
            if isinstance(atom, str):
                shown = rename(atom)
            else:
                operands = atom.left.text(syntax, rename), atom.right.text(syntax, rename)
                shown = syntax[atom.function].format(*operands)
            factor = "" if abs(weight) == 1 else f"{abs(weight)}*"
            parts.append(f"{'+' if weight > 0 else '-'}{factor}{shown}")
        if self.constant or not parts:
            parts.append(f"{self.constant:+}")
        return "".join(parts).removeprefix("+")


def variable(name: str) -> Expression:
    return Expression(0, ((name, 1),))


def total(parts: Iterable[Expression]) -> Expression:
    constant = 0
    weights: dict[str | Nonaffine, int] = {}
    for part in parts:
        constant += part.constant
        for atom, weight in part.terms:
            weights[atom] = weights.get(atom, 0) + weight
    return Expression(constant, tuple(term for term in weights.items() if term[1]))


def call(function: Function, left: Expression, right: Expression) -> Expression:
    if left.terms == right.terms:
        return Expression(_FUNCTIONS[function](left.constant, right.constant), left.terms)
    return Expression(0, ((Nonaffine(function, left, right), 1),))


def extreme(function: Literal["min", "max"], choices: list[Expression]) -> Expression:
    """The least or greatest of the choices, as a balanced tree so that it nests little."""
    if len(choices) == 1:
        return choices[0]
    half = len(choices) // 2
    return call(function, extreme(function, choices[:half]), extreme(function, choices[half:]))

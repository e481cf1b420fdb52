"""Guards on index expressions: comparisons, joined by "and" and "or"."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kmeta.analysis.expressions.sums import Expression


class Division(NamedTuple):
    """A `/` or `%` as it was written. The parsed expression may have simplified it away."""

    dividend: Expression
    divisor: int


@dataclass(frozen=True, slots=True)
class Comparison:
    """A comparison of `expression` with 0."""

    expression: Expression
    relation: Literal[">=", "==", "!="]
    divisions: tuple[Division, ...] = field(default=(), compare=False)

    def passes(self, values: Mapping[str, int]) -> bool:
        value = self.expression.value_at(values)
        return {">=": value >= 0, "==": value == 0, "!=": value != 0}[self.relation]

    def negated(self) -> "Comparison":
        if self.relation == ">=":
            return Comparison(self.expression * -1 - 1, ">=")
        return Comparison(self.expression, "!=" if self.relation == "==" else "==")


@dataclass(frozen=True, slots=True)
class Junction:
    word: Literal["and", "or"]
    parts: tuple["Guard", ...]

    def passes(self, values: Mapping[str, int]) -> bool:
        combine = all if self.word == "and" else any
        return combine(part.passes(values) for part in self.parts)

    def negated(self) -> "Junction":
        parts = tuple(part.negated() for part in self.parts)
        return Junction("or" if self.word == "and" else "and", parts)


Guard = Comparison | Junction


def conjuncts(guard: Guard) -> list[Guard]:
    if isinstance(guard, Junction) and guard.word == "and":
        return [one for part in guard.parts for one in conjuncts(part)]
    return [guard]


def deciding_divisions(
    guard: Guard, context: Sequence[Guard] = ()
) -> Iterator[tuple[Division, list[Guard]]]:
    """Each division in a guard, with what must hold for its result to count.

    A part counts only where the parts before it, and those with no division, leave the guard open.
    """
    if isinstance(guard, Comparison):
        yield from ((division, list(context)) for division in guard.divisions)
        return
    divides = [_divides(part) for part in guard.parts]
    if not any(divides):
        return
    open_if = [part if guard.word == "and" else part.negated() for part in guard.parts]
    settled = [one for one, has_division in zip(open_if, divides, strict=True) if not has_division]
    for part, condition, has_division in zip(guard.parts, open_if, divides, strict=True):
        if has_division:
            yield from deciding_divisions(part, [*context, *settled])
            settled.append(condition)


def _divides(guard: Guard) -> bool:
    if isinstance(guard, Comparison):
        return bool(guard.divisions)
    return any(map(_divides, guard.parts))

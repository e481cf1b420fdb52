"""Between kmeta's expressions and isl's objects. Users' names never enter an isl string."""

from collections.abc import Iterable, Sequence

import islpy as isl

from kmeta.analysis.expressions.guards import Guard, Junction
from kmeta.analysis.expressions.sums import ISL_SYNTAX, Expression, total, variable

_INPUT = isl.dim_type.in_


class Space:
    """Named variables, which isl sees as v0, v1 and so on."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._aliases = {name: f"v{position}" for position, name in enumerate(self.names)}
        self.tuple = f"[{', '.join(self._aliases.values())}]"

    def text(self, expression: Expression) -> str:
        return expression.text(ISL_SYNTAX, self._aliases.__getitem__)

    def condition(self, guard: Guard) -> str:
        if isinstance(guard, Junction):
            return f"({f' {guard.word} '.join(map(self.condition, guard.parts))})"
        return f"{self.text(guard.expression)} {guard.relation.replace('==', '=')} 0"

    def function(self, expression: Expression) -> isl.PwAff:
        return isl.PwAff(f"{{ {self.tuple} -> [({self.text(expression)})] }}")

    def values(self, expression: Expression, points: isl.Set) -> isl.Set:
        """What the expression comes to on the points.

        Optimising the function itself fails where isl has rewritten it with a denominator.
        """
        return points.apply(isl.Map.from_pw_aff(self.function(expression)))

    def where(self, conditions: Iterable[str]) -> isl.Set:
        return isl.Set(f"{{ {self.tuple} : {' and '.join(conditions) or 'true'} }}")

    def within(self, name: str, low: int, high: int) -> str:
        return f"{low} <= {self._aliases[name]} <= {high}"


def greatest(values: isl.Set) -> int | None:
    """None if the set of single numbers is empty, or has no end."""
    return _integer(values.max_val(isl.Aff("{ [value] -> [(value)] }")))


def least(values: isl.Set) -> int | None:
    return _integer(values.min_val(isl.Aff("{ [value] -> [(value)] }")))


def _integer(value: isl.Val) -> int | None:
    return int(value.to_str()) if value.is_int() else None


def floor_of(function: isl.Aff, names: Sequence[str]) -> Expression:
    """The floor of a rational affine function whose first inputs are `names`."""
    denominator = function.get_denominator_val()

    def numerator(value: isl.Val) -> int:
        return int(value.mul(denominator).to_str())

    parts = [Expression(numerator(function.get_constant_val()))]
    for position, name in enumerate(names):
        parts.append(variable(name) * numerator(function.get_coefficient_val(_INPUT, position)))
    for position in range(function.dim(isl.dim_type.div)):
        if weight := numerator(function.get_coefficient_val(isl.dim_type.div, position)):
            parts.append(floor_of(function.get_div(position), names) * weight)
    return total(parts) // int(denominator.to_str())

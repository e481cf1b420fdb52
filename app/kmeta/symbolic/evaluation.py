"""The values of terms and conditions."""

from collections.abc import Mapping
from typing import Any

from kmeta.symbolic.terms import Node, Term, Variable


class Evaluation:
    """Values at one point or, given NumPy arrays, at many. A variable not given is at its least."""

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self._values: dict[Node, Any] = dict(values)

    def __call__(self, operand: Any) -> Any:
        if isinstance(operand, Term):
            total = operand.constant
            for atom, weight in operand.parts:
                total = total + weight * self(atom)
            return total
        if not isinstance(operand, Node):
            return operand
        if (value := self._values.get(operand)) is None:
            if isinstance(operand, Variable):
                return operand.low
            value = self._values[operand] = operand.apply(*map(self, operand.operands))
        return value

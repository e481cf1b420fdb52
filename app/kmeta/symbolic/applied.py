"""Functions that reasoning cannot see into, such as a long table or a loop that fits no rule.

Reasoning takes the result for an unknown value in a range. It is still an atom, so equal operands
give one value, and a substitution reaches the operands. Running can work most of them out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from kmeta.symbolic.rewriting import Rewriting
from kmeta.symbolic.terms import Atom, Node, Term, Unknown, Variable


class Function(ABC):
    """It has a value for all operands, also for those of a thread that never asks for it."""

    name: str
    # Why its result is not known, where it is not worked out.
    why: Unknown
    can_be_run: bool = True

    @abstractmethod
    def interval(self, *operands: Term) -> tuple[int, int]: ...

    def __call__(self, *operands: Term) -> Term:
        term = Applied.of(self, *operands).term
        return Term(term.low) if term.is_fixed else term


class Elementwise(Function):
    """One that knows how to work itself out, with NumPy."""

    @abstractmethod
    def bounds(self, *operands: tuple[Any, Any]) -> tuple[Any, Any]:
        """From the least and the greatest of each operand, to those of the result.

        All are arrays that broadcast together, of int64 or of Python's integers. Where a pair is
        one array twice, the value is exact.
        """


class Applied(Atom):
    """Its operands are a function, and then the terms that it takes."""

    __slots__ = ()

    def __init__(self, *operands: Any) -> None:
        super().__init__(*operands)
        self.is_transparent = False

    @property
    def function(self) -> Function:
        function: Function = self.operands[0]
        return function

    @property
    def arguments(self) -> tuple[Term, ...]:
        return self.operands[1:]

    def interval(self, function: Function, *arguments: Term) -> tuple[int, int]:
        return function.interval(*arguments)

    def rebuilt(self, function: Function, *arguments: Term) -> Term:
        return function(*arguments)

    def text(self, text_of: Callable[[Node], str]) -> str:
        return f"{self.function.name}({', '.join(term.text(text_of) for term in self.arguments)})"


class Abstraction(Rewriting):
    """With an unknown variable for each result of a function."""

    def node(self, node: Node) -> Any:
        if node.is_transparent:
            return self.unchanged(node)
        if isinstance(node, Applied):
            return Variable(node.low, node.high, node.function.why, name=node.function.name).term
        return super().node(node)

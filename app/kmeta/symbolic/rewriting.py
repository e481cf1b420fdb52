"""Copies of terms and conditions, with some atoms replaced."""

from collections.abc import Callable, Container, Mapping
from typing import Any, TypeVar

from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.machine import Overflow, into_period
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Atom, Node, Term, Variable, weighted_sum

Symbolic = TypeVar("Symbolic", Term, Condition)


class Rewriting:
    """Builds terms and conditions again from the inside out, so that they fold anew."""

    def __init__(self) -> None:
        self._results: dict[Node, Any] = {}

    def __call__(self, subject: Symbolic) -> Symbolic:
        result: Symbolic = self._any(subject)
        return result

    def node(self, node: Node) -> Any:
        """The term for an atom, or the condition for a condition."""
        if isinstance(node, Variable):
            return node.term
        operands = tuple(map(self._any, node.operands))
        return self.unchanged(node) if operands == node.operands else node.rebuilt(*operands)

    def cell(self, cell: Cell) -> Cell:
        result: Cell = self._any(cell)
        return result

    @staticmethod
    def unchanged(node: Node) -> Any:
        return node.term if isinstance(node, Atom) else node

    def _any(self, operand: Any) -> Any:
        if isinstance(operand, Term):
            constant, weights = operand.constant, dict[Atom, int]()
            for atom, weight in operand.parts:
                new = self._any(atom)
                constant += weight * new.constant
                for inner, inner_weight in new.parts:
                    weights[inner] = weights.get(inner, 0) + weight * inner_weight
            return weighted_sum(constant, weights.items())
        if not isinstance(operand, Node):
            return operand
        if (result := self._results.get(operand)) is None:
            result = self._results[operand] = self.node(operand)
        return result


def with_atoms_replaced(term: Term, replacement_of: Callable[[Atom], Term | None]) -> Term:
    """Only those of the sum itself. One with no replacement stays."""
    for atom, weight in term.parts:
        if (replacement := replacement_of(atom)) is not None:
            term = term.without(atom).plus(replacement, weight)
    return term


class Substitution(Rewriting):
    def __init__(self, replacements: Mapping[Variable, Term]) -> None:
        super().__init__()
        self._replacements = replacements

    def node(self, node: Node) -> Any:
        if node.variables.isdisjoint(self._replacements):
            return self.unchanged(node)
        return self._replacements[node] if isinstance(node, Variable) else super().node(node)


class AsMeant(Rewriting):
    """Without the marked wraps, as if the integers were wide enough. A hash keeps its wrap."""

    def __init__(self, hashes: Container[Term] = ()) -> None:
        super().__init__()
        self._hashes = hashes

    def node(self, node: Node) -> Any:
        if isinstance(node, Overflow) and node.operands[0] not in self._hashes:
            return self(node.operands[0])
        return super().node(node)


class Unmarking(Rewriting):
    """With the same values, but with each marked wrap taken as one that is meant."""

    def node(self, node: Node) -> Any:
        if isinstance(node, Overflow):
            term, period, lowest = node.operands
            return into_period(self(term), period, lowest)
        return super().node(node)

"""Walks over terms and conditions: their values, and copies with some atoms replaced."""

from collections.abc import Mapping
from typing import Any, TypeVar

from kmeta.symbolic.conditions import (
    FALSE,
    TRUE,
    Condition,
    NotNegative,
    all_of,
    any_of,
    either,
)
from kmeta.symbolic.machine import Overflow
from kmeta.symbolic.selection import Select
from kmeta.symbolic.terms import Atom, Node, Term, Variable, weighted_sum

Symbolic = TypeVar("Symbolic", Term, Condition)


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


class Substitution(Rewriting):
    def __init__(self, replacements: Mapping[Variable, Term]) -> None:
        super().__init__()
        self._replacements = replacements

    def node(self, node: Node) -> Any:
        if node.variables.isdisjoint(self._replacements):
            return self.unchanged(node)
        return self._replacements[node] if isinstance(node, Variable) else super().node(node)


class AsMeant(Rewriting):
    """Without the marked wraps, as if the integers were wide enough."""

    def node(self, node: Node) -> Any:
        return self(node.operands[0]) if isinstance(node, Overflow) else super().node(node)


class Certainty:
    """Where a value is reached without reading anything that is unknown."""

    def __init__(self) -> None:
        self._known: dict[Node, Condition] = {}
        self._sure: dict[Condition, Condition] = {}

    def known(self, term: Term) -> Condition:
        return all_of(self._known_atom(atom) for atom, _ in term.parts)

    def surely(self, condition: Condition) -> Condition:
        """Where the condition holds, whatever the unknown values are."""
        if condition not in self._sure:
            if isinstance(condition, NotNegative):
                self._sure[condition] = condition & self.known(condition.term)
            else:
                self._sure[condition] = condition.rebuilt(*map(self.surely, condition.operands))
        return self._sure[condition]

    def _known_atom(self, atom: Atom) -> Condition:
        if atom not in self._known:
            self._known[atom] = self._find_known(atom)
        return self._known[atom]

    def _find_known(self, atom: Atom) -> Condition:
        if isinstance(atom, Variable):
            return TRUE if atom.unknown is None else FALSE
        if isinstance(atom, Select):
            condition, if_so, if_not = atom.operands
            sure, sure_not = self.surely(condition), self.surely(~condition)
            if sure is condition and sure_not is ~condition:
                return either(condition, self.known(if_so), self.known(if_not))
            return any_of([sure & self.known(if_so), sure_not & self.known(if_not)])
        return all_of(self.known(one) for one in atom.operands if isinstance(one, Term))

"""Which points make a witness: those where no unknown value is read."""

from kmeta.symbolic.applied import Applied
from kmeta.symbolic.conditions import (
    FALSE,
    TRUE,
    Condition,
    NotNegative,
    all_of,
    any_of,
    either,
    not_negative,
)
from kmeta.symbolic.selection import Select
from kmeta.symbolic.terms import Atom, Node, Term, Variable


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
                self._sure[condition] = self._surely_not_negative(condition)
            else:
                self._sure[condition] = condition.rebuilt(*map(self.surely, condition.operands))
        return self._sure[condition]

    def _surely_not_negative(self, condition: NotNegative) -> Condition:
        if (known := self.known(condition.term)) is TRUE:
            return condition
        at_worst = condition.term
        for atom, weight in condition.term.parts:
            if self._known_atom(atom) is not TRUE:
                at_worst = at_worst.without(atom) + weight * (atom.low if weight > 0 else atom.high)
        return (condition & known) | not_negative(at_worst)

    def _known_atom(self, atom: Atom) -> Condition:
        if atom not in self._known:
            self._known[atom] = self._find_known(atom)
        return self._known[atom]

    def _find_known(self, atom: Atom) -> Condition:
        if isinstance(atom, Variable):
            return TRUE if atom.unknown is None else FALSE
        if isinstance(atom, Applied) and not atom.function.can_be_run:
            return FALSE
        if isinstance(atom, Select):
            condition, if_so, if_not = atom.operands
            sure, sure_not = self.surely(condition), self.surely(~condition)
            if sure is condition and sure_not is ~condition:
                return either(condition, self.known(if_so), self.known(if_not))
            return any_of([sure & self.known(if_so), sure_not & self.known(if_not)])
        return all_of(self.known(inner) for inner in atom.operands if isinstance(inner, Term))

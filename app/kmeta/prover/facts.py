"""What follows from a guard by cheap reasoning. It proves most accesses, and never refutes one.

A guard's comparisons are terms that are not negative. Adding a multiple of one to a term can only
raise it, so the sum's interval bounds the term. The search takes the term's newest atom, and tries
each comparison that cancels it, then each of the atom's own facts, both arms of a choice, and last
its interval. It stops when the bound is good enough, or after a fixed number of steps.

Take the offset 400*row + 4*column, under the guards 49 - row >= 0 and 99 - column >= 0. Adding 4
times the second cancels the column, 400 times the first cancels the row, and 19996 is left.
"""

from collections.abc import Iterator, Sequence
from math import gcd
from typing import Any

from kmeta.core.budget import check_work
from kmeta.symbolic.arithmetic import Floor, Modulus
from kmeta.symbolic.conditions import FALSE, TRUE, AllOf, Condition, NotNegative, tightened
from kmeta.symbolic.machine import Overflow
from kmeta.symbolic.rewriting import Rewriting, with_atoms_replaced
from kmeta.symbolic.selection import Select
from kmeta.symbolic.terms import Atom, Node, Term

_STEPS = 60
# Each fact is noted with its negation, so that an equation is not used to undo itself.
_MAX_FACTS_USED = 12


class Facts:
    def __init__(self, guard: Condition = TRUE) -> None:
        self.guard = guard
        self.ranges: dict[Atom, tuple[int, int]] = {}
        self._by_atom: dict[Atom, list[Term]] = {}
        self._steps_left = 0
        self._refuted: dict[Condition, bool] = {}
        self._bounds_found: dict[tuple[Term, int | None], int] = {}
        self.simplified = _Simplification(self)
        for part in guard.conjuncts:
            if isinstance(part, NotNegative):
                self._learn(part.term)

    def given(self, condition: Condition) -> "Facts":
        return Facts(self.guard & condition)

    def range_of(self, atom: Atom) -> tuple[int, int]:
        return self.ranges.get(atom) or (atom.low, atom.high)

    def implies(self, claim: Condition) -> bool:
        return self.refutes(~claim)

    def refutes(self, condition: Condition) -> bool:
        if condition is FALSE or self.guard is FALSE:
            return True
        if condition not in self._refuted:
            self._refuted[condition] = self._find_refutation(condition)
        return self._refuted[condition]

    def is_at_most(self, term: Term, limit: int) -> bool:
        return term.high <= limit or self.greatest(term, limit) <= limit

    def is_within(self, term: Term, low: int, high: int) -> bool:
        return self.is_at_most(term, high) and self.is_at_most(-term, -low)

    def greatest(self, term: Term, goal: int | None = None) -> int:
        """A bound that the term does not pass. The search ends early once it reaches the goal."""
        if (bound := self._bounds_found.get((term, goal))) is None:
            check_work()
            self._steps_left = _STEPS
            bound = self._greatest(term, term.low if goal is None else goal, ())
            self._bounds_found[term, goal] = bound
        return bound

    def _learn(self, fact: Term) -> None:
        if len(fact.parts) > 1:
            for atom, _ in fact.parts:
                self._by_atom.setdefault(atom, []).append(fact)
            return
        [(atom, weight)] = fact.parts
        low, high = self.range_of(atom)
        if weight > 0:
            self.ranges[atom] = max(low, -fact.constant), high
        else:
            self.ranges[atom] = low, min(high, fact.constant)
        # A bound on a quotient is one on its dividend.
        if isinstance(atom, Floor):
            dividend, divisor = atom.operands
            slack = 0 if weight > 0 else divisor - 1
            self._learn(tightened(dividend * weight + fact.constant * divisor + slack))

    def _find_refutation(self, condition: Condition) -> bool:
        if isinstance(condition, NotNegative):
            return self.is_at_most(condition.term, -1)
        if not isinstance(condition, AllOf):
            return all(map(self.refutes, condition.operands))
        if condition is TRUE:
            return False
        return any(map(self.given(condition).refutes, reversed(condition.operands)))

    def _greatest(self, term: Term, goal: int, used: tuple[Term, ...]) -> int:
        best = term.constant
        for atom, weight in term.parts:
            low, high = self.range_of(atom)
            best += weight * (high if weight > 0 else low)
        if best <= goal or not term.parts or self._steps_left <= 0:
            return best
        self._steps_left -= 1
        # The term moves in steps of the weights' divisor, so its bound can be rounded down.
        step = gcd(*[weight for _, weight in term.parts])
        for bound in self._bounds(term, goal + (term.constant - goal - 1) % step, used):
            best = min(best, bound - (bound - term.constant) % step)
            if best <= goal:
                break
        return best

    def _bounds(self, term: Term, goal: int, used: tuple[Term, ...]) -> Iterator[int]:
        atom, weight = term.parts[-1]
        low, high = self.range_of(atom)
        rest = Term(term.constant, term.parts[:-1])
        yield from self._by_cancelling(term, self._by_atom.get(atom, []), goal, used)
        yield self._greatest(rest + weight * (high if weight > 0 else low), goal, used)
        if self._steps_left > 0:
            yield from self._by_cancelling(term, atom.facts(), goal, used)
        if isinstance(atom, Select) and self._steps_left > 0:
            condition, *arms = atom.operands
            bounds = []
            for when, arm in zip((condition, ~condition), arms, strict=True):
                inner = self.given(when)
                if inner.guard is not FALSE:
                    inner._steps_left = self._steps_left - 2
                    bounds.append(inner._greatest(rest.plus(arm, weight), goal, used))
                    self._steps_left = inner._steps_left
            yield max(bounds, default=goal)

    def _by_cancelling(
        self, term: Term, facts: Sequence[Term], goal: int, used: tuple[Term, ...]
    ) -> Iterator[int]:
        atom, weight = term.parts[-1]
        if len(used) >= _MAX_FACTS_USED:
            return
        sums = []
        for fact in facts:
            its_weight = fact.weight_of(atom)
            if its_weight * weight < 0 and fact not in used:
                common = gcd(its_weight, weight)
                scale = abs(its_weight) // common
                sums.append(((term * scale).plus(fact, abs(weight) // common), scale, fact))
        sums.sort(key=lambda scaled: scaled[0].high // scaled[1])
        for total, scale, fact in sums:
            yield self._greatest(total, goal * scale + scale - 1, (*used, fact, -fact)) // scale


class _Simplification(Rewriting):
    """Drops the wraps, quotients and choices that the facts settle. Right only where they hold."""

    def __init__(self, facts: Facts) -> None:
        super().__init__()
        self._facts = facts

    def node(self, node: Node) -> Any:
        result, facts = super().node(node), self._facts
        if isinstance(result, NotNegative):
            return FALSE if facts.refutes(result) else TRUE if facts.implies(result) else result
        is_compound = isinstance(result, Term) and node.operands
        return with_atoms_replaced(result, self._settled) if is_compound else result

    def _settled(self, atom: Atom) -> Term | None:
        facts = self._facts
        if isinstance(atom, Overflow):
            term, period, lowest = atom.operands
            return term if facts.is_within(term, lowest, lowest + period - 1) else None
        if isinstance(atom, Floor | Modulus):
            term, divisor = atom.operands
            for turns in (0, -1) if term.constant < 0 else (0,):
                if facts.is_within(term, turns * divisor, (turns + 1) * divisor - 1):
                    return Term(turns) if isinstance(atom, Floor) else term - turns * divisor
        return None


def simplified_in_turn(guard: Condition) -> Condition:
    """An equal guard, in which each part is simplified by the plainer ones."""
    facts = Facts()
    for part in sorted(guard.conjuncts, key=lambda part: part.depth):
        facts = facts.given(facts.simplified(part) if part.depth > 1 else part)
    return facts.guard

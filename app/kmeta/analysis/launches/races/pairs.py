"""Can two accesses reach one byte, by threads that stand in some relation?

The equation between the offsets is split into digits. Mostly the digits then show that the offsets
never meet, or that both are one thread. Otherwise both sides are tabulated and sorted, if that is
cheap or the prover would have to run all pairs of threads. What is left goes to the prover, with
variables of its own for the second thread.
"""

from functools import cached_property
from math import gcd

from kmeta.analysis.launches.inside import inside
from kmeta.analysis.launches.races.relations import Relation
from kmeta.core.budget import allow_blocking
from kmeta.prover.answers import Answer, Proved, Undecided, Witness, confirm
from kmeta.prover.digits import Equation, digit_equations, same_atoms
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, all_of, below, equal
from kmeta.symbolic.terms import ONE, Term, Variable, by_age, variable_below
from kmeta.trace.steps import Access

_FEW_ROWS, _MOST_ROWS = 1 << 14, 1 << 21


class Pair:
    def __init__(self, first: Access, second: Access, distance_bytes: int, prover: Prover) -> None:
        """The distance is from the first's region to the second's."""
        self.first, self.second, self._prover = first, second, prover
        self._distance_bytes = distance_bytes

    @cached_property
    def within(self) -> list[Term]:
        """Aligned accesses overlap just where two of their pieces start at one byte."""
        both = self.first, self.second
        sizes = [access.size_bytes.low if access.size_bytes.is_fixed else 1 for access in both]
        piece_bytes = gcd(*(access.alignment_bytes for access in both), *sizes)
        counts = (-(-access.size_bytes.high // piece_bytes) for access in both)
        return [variable_below(count, name="piece") * piece_bytes for count in counts]

    @cached_property
    def _guards(self) -> list[Condition]:
        pairs = zip((self.first, self.second), self.within, strict=True)
        return [access.guard & below(within, access.size_bytes) for access, within in pairs]

    @cached_property
    def _bytes(self) -> tuple[Term, Term]:
        left, right = self.first.offset + self.within[0], self.second.offset + self.within[1]
        return left, right + self._distance_bytes

    def find(self, relation: Relation) -> Answer:
        twin, identities = relation.twin, relation.identities
        if self._digits is None or self._is_one_thread(relation):
            return Proved("ranges")
        in_step = all_of(equal(left, twin(right)) for left, right in relation.keys)
        differ = TRUE if identities is None else twin.differs_in(identities)
        related = in_step & differ & relation.unordered
        if related is FALSE:
            return Proved("ranges")
        guards = [self._prover.simple_facts(guard).guard for guard in self._guards]
        both = guards[0] & twin(guards[1])
        meet = related & all_of(equal(left, twin(right)) for left, right in self._digits)
        answer = self._by_sorting(relation, guards, both & meet) or self._prover.find(both, meet)
        # An access outside its array is a fault of its own, and no race.
        is_element = inside(self.first.region.layout, self._bytes[0], ONE) & inside(
            self.second.region.layout, twin(self._bytes[1]) - self._distance_bytes, ONE
        )
        if isinstance(answer, Witness) and not answer.shows(is_element):
            answer = self._prover.find(both, meet & is_element)
        if isinstance(answer, Witness):
            as_put = self._guards[0] & twin(self._guards[1]) & related
            if not answer.shows(as_put & equal(self._bytes[0], twin(self._bytes[1]))):
                # Only an unknown value that the guards have simplified away can be the cause.
                confirm(
                    any(variable.unknown for variable in as_put.variables)
                    or not as_put.is_transparent,
                    "two accesses meet",
                )
                return Undecided("depends on values that are not known")
        return answer

    @cached_property
    def _digits(self) -> list[Equation] | None:
        left, right = self._bytes
        if left.high < right.low or right.high < left.low:
            return None
        facts = (
            self._prover.simple_facts(self._guards[0]),
            self._prover.simple_facts(self._guards[1]),
        )
        return digit_equations((facts[0].simplified(left), facts[1].simplified(right)), facts)

    def _is_one_thread(self, relation: Relation) -> bool:
        if relation.identities is None:
            return False
        facts = (
            self._prover.simple_facts(self._guards[0]),
            self._prover.simple_facts(self._guards[1]),
        )
        same = same_atoms([*(self._digits or []), *relation.keys], facts)

        def is_same(variable: Variable) -> bool:
            (low, high), other = (side.range_of(variable) for side in facts)
            return variable in same or (low == high and other == (low, high))

        return all(is_same(variable) for term in relation.identities for variable in term.variables)

    def _by_sorting(
        self, relation: Relation, guards: list[Condition], question: Condition
    ) -> Proved | Witness | None:
        if question is FALSE:
            return Proved("ranges")
        allow_blocking()
        from kmeta.prover.running.collisions import collision

        twin, keys = relation.twin, [*(self._digits or []), *relation.keys]
        read = (guards[0] & guards[1]).variables.union(
            *(side.variables for key in keys for side in key)
        )
        keys += [
            (shared.term, shared.term)
            for shared in by_age(read)
            if not (shared.unknown or twin.is_own(shared))
        ]
        most_rows = _FEW_ROWS if question.is_transparent else _MOST_ROWS
        found = collision((guards[0], guards[1]), keys, relation.identities, most_rows)
        if not isinstance(found, tuple):
            return found
        point = found[0] | {twin.variable(own): value for own, value in found[1].items()}
        return self._prover.witness_of(question, point)

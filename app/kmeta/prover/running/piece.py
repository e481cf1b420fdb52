"""One question, on one box of threads and trips.

1. Each loop's counter is cut to the trips that some thread of the box can reach.
2. The guard's conditions become masks, each on the axes of its own variables.
3. A wrap or a remainder that the masks show to change nothing is dropped. That leaves an offset as
   a sum of small arrays, where it would otherwise be one array over all axes.
4. The trouble is split into its cases. In each, the largest comparison is kept as a sum, and
   elimination finds its greatest value under the rest.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import prod
from typing import Any

from kmeta.prover.answers import Point
from kmeta.prover.running import spans
from kmeta.prover.running.elimination import Best, best_of
from kmeta.prover.running.spans import Array, Span
from kmeta.prover.running.stepping import Allowance
from kmeta.prover.running.values import Values
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.arithmetic import Floor, Modulus
from kmeta.symbolic.conditions import FALSE, AnyOf, Condition, NotNegative
from kmeta.symbolic.machine import Overflow
from kmeta.symbolic.rewriting import Rewriting, with_atoms_replaced
from kmeta.symbolic.terms import Atom, Node, Term, Variable

# The values of each variable that is not unknown, the oldest first.
Box = dict[Variable, tuple[int, int]]

# Up to this, forming an array is quicker than avoiding it.
_FEW_ENTRIES = 1 << 12


class Piece:
    """Looks for a point where all may hold or, if it is `sure`, where all surely does."""

    def __init__(
        self,
        box: Box,
        guard: Condition,
        allowance: Allowance,
        assumed: Mapping[Atom, tuple[int, int]],
        *,
        is_sure: bool,
    ) -> None:
        self.box, self._allowance, self._is_sure = dict(box), allowance, is_sure
        # The variables that stand for a range, such as counters with too many trips for an axis.
        self.ranged: list[Variable] = []
        self.axes = {variable: axis for axis, variable in enumerate(reversed(box))}
        self._guard, self._reached = guard, set[Variable]()
        self._values = Values({}, allowance, {} if is_sure else assumed)

    def find(self, trouble: Condition) -> Point | None:
        if not self._bind_variables():
            return None
        masks = self._masks(self._guard.conjuncts)
        if self._best([], masks) is None:
            return None
        simple = _Simplification(self, masks)(trouble)
        for case in self._cases(list(simple.conjuncts)):
            if (best := self._best_in(case, masks)) is not None and best.value >= 0:
                return {
                    variable: low + best.indices.get(self.axes[variable], 0)
                    for variable, (low, _) in self.box.items()
                }
        return None

    def evaluated(self, terms: Sequence[Term], ranged: Collection[Variable]) -> list[Span] | None:
        """The guard, and then the terms. None if the box is empty."""
        if not self._bind_variables(ranged):
            return None
        return [self._values(self._guard), *map(self._values, terms)]

    def reaches(self, counter: Variable) -> bool:
        """Whether some thread runs its first trip in the box. Asked after `find`."""
        return counter in self._reached

    def entries_of(self, node: Node) -> int:
        own = (self.box[variable] for variable in node.variables if variable in self.box)
        return prod(high - low + 1 for low, high in own)

    def turns_of(self, term: Term, period: int, masks: Sequence[Array]) -> int | None:
        """The term over the period, if that is one number wherever the masks hold."""
        constant, parts = self._values.parts_of(term)
        low = constant + sum(int(part.low.min()) for part in parts)
        high = constant + sum(int(part.high.max()) for part in parts)
        if low // period != high // period and not all(mask.all() for mask in masks):
            least = self._best([-part.low for part in parts], masks)
            low = low if least is None else constant - least.value
            if low // period != high // period:
                most = self._best([part.high for part in parts], masks)
                high = high if most is None else constant + most.value
        return low // period if low // period == high // period else None

    def _bind_variables(self, ranged: Collection[Variable] = ()) -> bool:
        """False if no trip of some loop is reached."""
        waiting = set(self.box)
        for variable in sorted(self.box, key=lambda variable: variable.loop_depth):
            low, high = self.box[variable]
            waiting.remove(variable)
            if variable.loop_depth:
                high = min(high, self._last_trip(variable, waiting))
            if high < low:
                return False
            self.box[variable] = low, high
            self._reached.add(variable)
            is_long = variable.loop_depth and high - low >= self._allowance.trips
            if is_long or variable in ranged:
                self.ranged.append(variable)
                self._values.bind(variable, spans.between(low, high))
            elif high - low >= self._allowance.entries:
                raise spans.TooLargeError((high - low + 1, *[1] * self.axes[variable]))
            else:
                self._values.bind(variable, spans.along(self.axes[variable], low, high))
        return True

    def _last_trip(self, counter: Variable, unbound: set[Variable]) -> int:
        usable = [part for part in self._guard.conjuncts if unbound.isdisjoint(part.variables)]
        last, masks = counter.high, None
        for part in usable:
            if isinstance(part, NotNegative) and (weight := part.term.weight_of(counter)) < 0:
                if counter in (rest := part.term.without(counter)).variables:
                    continue
                masks = masks or self._masks(
                    [other for other in usable if counter not in other.variables]
                )
                best = self._greatest(rest, masks)
                last = -1 if best is None else min(last, best.value // -weight)
        return last

    def _cases(self, parts: list[Condition]) -> Iterator[list[Condition]]:
        """Conjunctions of which one holds. A choice among small conditions is not split."""
        for place, part in enumerate(parts):
            if part is FALSE:
                return
            if isinstance(part, AnyOf) and self.entries_of(part) > _FEW_ENTRIES:
                for option in part.operands:
                    yield from self._cases([*parts[:place], *parts[place + 1 :], *option.conjuncts])
                return
        yield parts

    def _best_in(self, case: list[Condition], masks: list[Array]) -> Best | None:
        comparisons = [part for part in case if isinstance(part, NotNegative)]
        if not comparisons:
            return self._best([], masks + self._masks(case))
        comparisons.sort(key=self.entries_of)
        # One that fails by itself spares forming the others.
        for comparison in comparisons[:-1] if len(comparisons) > 1 else []:
            if self.entries_of(comparison) > _FEW_ENTRIES:
                alone = self._greatest(comparison.term, masks)
                if alone is None or alone.value < 0:
                    return None
        largest = comparisons[-1]
        if (
            (alone := self._greatest(largest.term, masks)) is None
            or alone.value < 0
            or len(case) == 1
        ):
            return alone
        others = [part for part in case if part is not largest]
        return self._greatest(largest.term, masks + self._masks(others))

    def _greatest(self, term: Term, masks: Sequence[Array]) -> Best | None:
        constant, parts = self._values.parts_of(term)
        best = self._best([part.low if self._is_sure else part.high for part in parts], masks)
        return best and best._replace(value=best.value + constant)

    def _best(self, parts: Sequence[Array], masks: Sequence[Array]) -> Best | None:
        return best_of(parts, masks, self._allowance.entries)

    def _masks(self, conditions: Sequence[Condition]) -> list[Array]:
        truths = map(self._values, conditions)
        return [truth.low if self._is_sure else truth.high for truth in truths]


class _Simplification(Rewriting):
    """Right only where the masks hold."""

    def __init__(self, piece: Piece, masks: Sequence[Array]) -> None:
        super().__init__()
        self._piece, self._masks = piece, masks

    def node(self, node: Node) -> Any:
        if isinstance(node, Applied):
            return node.term
        result = super().node(node)
        is_compound = isinstance(result, Term) and node.operands
        return with_atoms_replaced(result, self._settled) if is_compound else result

    def _settled(self, atom: Atom) -> Term | None:
        if isinstance(atom, Overflow):
            term, period, lowest = atom.operands
            return term if self._piece.turns_of(term - lowest, period, self._masks) == 0 else None
        if isinstance(atom, Floor | Modulus) and self._piece.entries_of(atom) > _FEW_ENTRIES:
            term, divisor = atom.operands
            if (turns := self._piece.turns_of(term, divisor, self._masks)) is not None:
                return Term(turns) if isinstance(atom, Floor) else term - turns * divisor
        return None

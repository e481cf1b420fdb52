"""Proving that an expression, the excess, stays at or below 0 in every iteration that runs.

The steps go from cheap to dear, and each is exact or passes the question on:

1. The excess's interval over all iterations, guards aside.
2. The interval of the excess plus one guard's margin. The margin is 0 or more wherever the guard
   passes, so the sum is at least the excess there, and their variables often cancel.
3. For an affine excess, the corner where it is greatest, if that iteration runs.
4. isl.

Take A[256*b + t] of 1,000 elements, with b below 4 and t below 256. The excess 256*b + t - 999
reaches 24, so step 1 fails. The guard 256*b + t < 1000 has the margin 999 - 256*b - t, the sum is
0, and step 2 proves it. With no guard, step 3 gives the witness b = 3, t = 255.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

from kmeta.analysis import solver
from kmeta.analysis.expressions.guards import Comparison, Division, Guard, conjuncts
from kmeta.analysis.expressions.sums import Expression, Interval
from kmeta.analysis.nests.nest import LoopRange
from kmeta.core.budget import checkpoint


class Iterations:
    """The iterations of a nest that pass its guards."""

    def __init__(self, loops: Sequence[LoopRange], guards: Sequence[Guard]) -> None:
        self._loops = loops
        self._ranges = {loop.name: loop.interval for loop in loops}
        # Many references share these iterations, and the solver need be asked only once.
        self.any_runs = cache(self._any_runs)
        parts = (part for guard in guards for part in conjuncts(guard))
        self._guards = [part for part in parts if not self._always_passes(part)]

    def where(self, guards: Sequence[Guard]) -> "Iterations":
        return Iterations(self._loops, [*self._guards, *guards]) if guards else self

    def _any_runs(self) -> bool:
        """Mostly the first, the middle or the last iteration shows it."""
        if any(loop.extent <= 0 for loop in self._loops):
            return False
        for share in (0, 1, 2):
            ends = self._ranges.items()
            if self._runs({name: low + (high - low) * share // 2 for name, (low, high) in ends}):
                return True
        return self.worst(Expression(1)) is not None

    def rounding_otherwise(self, division: Division) -> dict[str, int] | None:
        """An iteration where rounding towards 0 is not rounding down."""
        inexact = Comparison(division.dividend % division.divisor, "!=")
        if inexact.expression == Expression():
            return None
        return self.where([inexact]).worst(division.dividend * -1)

    def worst(self, excess: Expression) -> dict[str, int] | None:
        """An iteration where `excess` is greatest, or None if it is never above 0."""
        checkpoint()
        if any(loop.extent <= 0 for loop in self._loops) or self._is_plainly_safe(excess):
            return None
        if excess.is_affine:
            rising = {name for name, weight in excess.terms if weight > 0}
            ends = self._ranges.items()
            corner = {name: high if name in rising else low for name, (low, high) in ends}
            if self._runs(corner):
                return corner
        return solver.worst_iteration(self._loops, self._guards, excess)

    def curing_range(self, excess: Expression) -> LoopRange | None:
        """A shorter range for one loop that drops all the failing iterations, and no others."""
        names = excess.names
        for loop, keep_start in product(self._loops, (True, False)):
            if loop.name in names:
                kept, dropped = self._split_where_safe(loop, excess, keep_start)
                if kept.extent and self._excess_over(dropped, excess)[0] > 0:
                    return kept
        return None

    def _split_where_safe(
        self, loop: LoopRange, excess: Expression, keep_start: bool
    ) -> tuple[LoopRange, LoopRange]:
        def split(kept: int) -> tuple[LoopRange, LoopRange]:
            cut = kept if keep_start else loop.extent - kept
            head = LoopRange(loop.name, loop.min, cut)
            tail = LoopRange(loop.name, loop.min + cut, loop.extent - cut)
            return (head, tail) if keep_start else (tail, head)

        safe, unsafe = 0, loop.extent
        while unsafe - safe > 1:
            checkpoint()
            middle = (safe + unsafe) // 2
            fails = self._excess_over(split(middle)[0], excess)[1] > 0
            safe, unsafe = (safe, middle) if fails else (middle, unsafe)
        return split(safe)

    def _excess_over(self, part: LoopRange, excess: Expression) -> Interval:
        return excess.interval({**self._ranges, part.name: part.interval})

    def _is_plainly_safe(self, excess: Expression) -> bool:
        # Where a guard's margin is 0 or more, adding it can only raise the excess.
        comparisons = (guard for guard in self._guards if isinstance(guard, Comparison))
        margins = (one.expression for one in comparisons if one.relation != "!=")
        return excess.interval(self._ranges)[1] <= 0 or any(
            (excess + margin).interval(self._ranges)[1] <= 0 for margin in margins
        )

    def _always_passes(self, guard: Guard) -> bool:
        if not isinstance(guard, Comparison) or guard.relation != ">=":
            return False
        return guard.expression.interval(self._ranges)[0] >= 0

    def _runs(self, iteration: dict[str, int]) -> bool:
        return all(guard.passes(iteration) for guard in self._guards)

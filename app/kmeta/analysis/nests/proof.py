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
from itertools import product

from kmeta.analysis.nests.nest import LoopRange
from kmeta.analysis.solver import ask_isl
from kmeta.core.budget import checkpoint
from kmeta.symbolic.expressions import Expression, Guard, Interval


class Iterations:
    """The iterations of a nest that pass its guards."""

    def __init__(self, loops: Sequence[LoopRange], guards: Sequence[Guard]) -> None:
        self._loops = loops
        self._ranges = {loop.name: loop.interval for loop in loops}
        self._guards = [guard for guard in guards if not self._always_passes(guard)]

    def worst(self, excess: Expression) -> dict[str, int] | None:
        """An iteration where `excess` is greatest, or None if it is never above 0."""
        checkpoint()
        if any(loop.extent <= 0 for loop in self._loops) or self._is_plainly_safe(excess):
            return None
        if excess.is_affine:
            weights = dict(excess.terms)
            corner = {name: ends[weights.get(name, 0) > 0] for name, ends in self._ranges.items()}
            if all(_passes(guard, corner) for guard in self._guards):
                return corner
        iteration: dict[str, int] | None = ask_isl(
            "worst_iteration", self._loops, self._guards, excess
        )
        return iteration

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
        margins = (guard.expression for guard in self._guards if guard.relation != "!=")
        return excess.interval(self._ranges)[1] <= 0 or any(
            (excess + margin).interval(self._ranges)[1] <= 0 for margin in margins
        )

    def _always_passes(self, guard: Guard) -> bool:
        return guard.relation == ">=" and guard.expression.interval(self._ranges)[0] >= 0


def _passes(guard: Guard, iteration: dict[str, int]) -> bool:
    value = guard.expression.value_at(iteration)
    return {">=": value >= 0, "==": value == 0, "!=": value != 0}[guard.relation]

"""Proving that an expression stays at or below 0 in every iteration that runs."""

from collections.abc import Sequence
from fractions import Fraction

from kmeta.analysis.nest import LoopRange
from kmeta.analysis.solver import ask_isl
from kmeta.core.budget import checkpoint
from kmeta.core.expressions import Expression, Guard, Interval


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
        """A shorter range for one loop that is proved to cure the fault, keeping the most."""
        names = excess.names
        cures = [
            (Fraction(shorter.extent, loop.extent), shorter)
            for loop in self._loops
            if loop.name in names
            for keep_start in (True, False)
            if (shorter := self._longest_safe(loop, excess, keep_start)).extent
        ]
        return max(cures, key=lambda cure: cure[0])[1] if cures else None

    def _longest_safe(self, loop: LoopRange, excess: Expression, keep_start: bool) -> LoopRange:
        def shortened(extent: int) -> LoopRange:
            start = loop.min if keep_start else loop.min + loop.extent - extent
            return LoopRange(loop.name, start, extent)

        safe, unsafe = 0, loop.extent
        while unsafe - safe > 1:
            checkpoint()
            middle = (safe + unsafe) // 2
            ranges: dict[str, Interval] = {**self._ranges, loop.name: shortened(middle).interval}
            safe, unsafe = (safe, middle) if excess.interval(ranges)[1] > 0 else (middle, unsafe)
        return shortened(safe)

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

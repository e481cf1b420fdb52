"""Loop nests, references and tile bounds as plain values, which the solver process shares."""

from collections.abc import Sequence
from typing import NamedTuple

from kmeta.analysis.expressions.sums import Expression, Interval

# One index expression for each axis.
Indices = Sequence[Expression]


class LoopRange(NamedTuple):
    name: str
    min: int
    extent: int
    tile: int | None = None

    @property
    def interval(self) -> Interval:
        return self.min, self.min + self.extent - 1

    @property
    def tile_variable(self) -> str:
        return f"{self.name}_tile"

    @property
    def tile_extent(self) -> int:
        """The iterations of one full tile."""
        return self.tile if self.tile and self.tile < self.extent else self.extent

    @property
    def tile_count(self) -> int:
        return -(-self.extent // self.tile_extent)


class AxisBox(NamedTuple):
    """Slot s of a tile's axis holds the global index `origin + stride * s`."""

    size: int
    stride: int
    origin: Expression

    def lb_and_shift(self) -> tuple[Expression, Expression]:
        """PPCG's form of the origin: `origin = stride * lb - shift`."""
        if self.stride == 1:
            return self.origin, Expression()
        terms = [(atom, weight % self.stride) for atom, weight in self.origin.terms]
        phase = Expression(self.origin.constant % self.stride, tuple(t for t in terms if t[1]))
        return (self.origin - phase) // self.stride, phase * -1

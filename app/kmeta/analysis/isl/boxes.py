"""The tightest strided range for one axis of an access relation, with an origin to match.

isl's own box routine is out of reach from Python, and loose on unions. So the size and stride
come from the differences between indices of one tile, which is exact: the span is the largest
difference, and the stride is their gcd. The origin is the simplest candidate that is shown to
achieve both: a bound of the relation's hull, 0, a piece of its least index, or last of all the
least index itself, pieced together with `min`.

Take [t] -> [x] with 32t <= x < 32t + 32 and x odd. The differences are the even numbers from -30 to
30, so the stride is 2 and there are 16 slots. The hull's lower bound gives the candidate 32t + 1,
from which every x is 0 to 30 away in steps of 2, so that is the origin.
"""

from collections.abc import Iterator
from math import gcd

import islpy as isl

from kmeta.analysis.expressions.sums import Expression, call, extreme, total, variable
from kmeta.analysis.isl.translate import Space, floor_of, greatest, least
from kmeta.analysis.nests.nest import AxisBox
from kmeta.core.limits import MAX_TEXT_CHARS
from kmeta.prover.isl.points import coordinates

_INDEX = "the index"
_Pieces = list[tuple[isl.Set, Expression]]


def axis_box(access: isl.Map, names: list[str]) -> AxisBox | None:
    """`access` takes the variables `names` to one index. None if no origin gives a finite size."""
    access = access.detect_equalities().coalesce()
    gaps = access.reverse().apply_range(access).deltas()
    span = greatest(gaps)
    if span is None:
        return None
    stride = _common_divisor(gaps) or 1
    axis = _Axis(access, names)
    working = []
    for origin in axis.plain_origins():
        if (box := axis.box_from(origin, stride)) is not None:
            if box.size == span // stride + 1 and box.stride == stride:
                return box
            working.append(box)
    if (origin_by_pieces := axis.exact_origin()) is not None:
        return AxisBox(span // stride + 1, stride, origin_by_pieces)
    return min(working, key=lambda box: box.size, default=None)


def _common_divisor(gaps: isl.Set) -> int:
    divisor = 0
    while divisor != 1:
        condition = f"gap mod {divisor} > 0" if divisor else "gap > 0"
        if (gap := coordinates(gaps.intersect(isl.Set(f"{{ [gap] : {condition} }}")))) is None:
            break
        divisor = gcd(divisor, gap[0])
    return divisor


class _Axis:
    def __init__(self, access: isl.Map, names: list[str]) -> None:
        self._access, self._names = access, names
        self._pairs = access.wrap().flatten()
        self._space = Space([*names, _INDEX])

    def plain_origins(self) -> Iterator[Expression]:
        """Candidates, the cheapest first. Each needs to be right only up to a constant."""
        position = len(self._names)
        for bound in self._pairs.simple_hull().remove_divs().get_constraints():
            if bound.involves_dims(isl.dim_type.set, position, 1):
                limit = bound.get_bound(isl.dim_type.set, position)
                is_upper = bound.is_upper_bound(isl.dim_type.set, position)
                yield floor_of(limit if is_upper else limit.ceil(), self._names)
        yield Expression()
        lowest = list(dict.fromkeys(origin for _, origin in self._lowest_pieces()))
        yield from lowest
        if len(lowest) > 1:
            yield extreme("min", lowest)
            yield extreme("max", lowest)

    def box_from(self, origin: Expression, stride: int) -> AxisBox | None:
        slots = variable(_INDEX) - origin
        low, high = self._extremes(slots)
        if low is None or high is None:
            return None
        if stride > 1 and self._extremes((slots - low) % stride) != (0, 0):
            stride = 1
        return AxisBox((high - low) // stride + 1, stride, origin + low)

    def exact_origin(self) -> Expression | None:
        """The lowest index of each tile, as the least of its pieces.

        Expressions have no conditions, so each piece gets a penalty that is 0 in its own tiles
        and lifts it out of the way in the others.
        """
        choices = []
        for tiles, origin in self._lowest_pieces():
            _, lift = self._extremes(variable(_INDEX) - origin)
            if lift is None:
                return None
            for part in tiles.compute_divs().get_basic_sets():
                choices.append(origin + self._violation(part) * max(lift, 0))
        exact = extreme("min", choices)
        # Splitting off the stride's phase may write the origin out a little longer.
        return exact if len(exact.text()) < MAX_TEXT_CHARS - 64 else None

    def _lowest_pieces(self) -> _Pieces:
        lowest = self._access.lexmin_pw_multi_aff().get_pw_aff(0).coalesce()
        lowest = lowest.gist(self._access.domain())
        return [(tiles, floor_of(origin, self._names)) for tiles, origin in lowest.get_pieces()]

    def _violation(self, tiles: isl.BasicSet) -> Expression:
        misses = []
        for constraint in tiles.get_constraints():
            margin = floor_of(constraint.get_aff(), self._names)
            misses.append(
                call("max", margin * -1, margin if constraint.is_equality() else Expression())
            )
        return total(misses)

    def _extremes(self, value: Expression) -> tuple[int | None, int | None]:
        values = self._space.values(value, self._pairs)
        return least(values), greatest(values)

"""Closed forms for affine references: the tightest box, and whether two references meet.

A tile's axis must hold every index that any reference reaches within one tile of the loops. So its
stride is the gcd of all differences between two such indices, and its span is the largest one.
References with the same coefficients differ by the same amounts in every tile. References with
other coefficients drift apart linearly from tile to tile, so their widest gap is in the first tile,
the last full one, or the short one at the end.

Take i below 9 in tiles of 4, with A[2*i] and A[i]. The gaps 2*i - j are at most 6 in the first
tile, 14 - 4 = 10 in the second and 16 - 8 = 8 in the short one. So the span is 10, the stride is 1,
and the tile has 11 slots, from min(8*i_tile, 4*i_tile).

Two references meet if ours(i) = theirs(j) for some i and j of one tile. That is a bounded sum over
the tile's number and the two places in it, which `sums.search` answers.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import gcd

from kmeta.analysis.expressions.sums import Expression, Nonaffine, extreme
from kmeta.analysis.layouts.sums import Summand, search
from kmeta.analysis.nests.nest import AxisBox, Indices, LoopRange
from kmeta.core.budget import checkpoint

Loops = Mapping[str | Nonaffine, LoopRange]
_Terms = tuple[tuple[str | Nonaffine, int], ...]


def affine_axis(loops: Loops, indices: Sequence[Expression]) -> AxisBox:
    """The smallest strided range that holds what the indices reach in any one tile."""
    constants = _constants_by_terms(indices)
    span = stride = 0
    for terms, ours in constants.items():
        checkpoint()
        lowest, highest = min(ours), max(ours)
        stride = gcd(stride, *(constant - lowest for constant in ours))
        reach = highest - lowest
        for name, weight in terms:
            if (moves := loops[name].tile_extent - 1) > 0:
                stride, reach = gcd(stride, weight), reach + abs(weight) * moves
        span = max(span, reach)
        for other_terms, theirs in constants.items():
            if other_terms is not terms:
                high, low = Expression(highest, terms), Expression(min(theirs), other_terms)
                span = max(span, _widest_gap(loops, high, low))
                stride = gcd(stride, _gap_divisor(loops, high - low))
    # With one set of coefficients, a short last tile may sit in the box of a full one.
    is_mixed = len(constants) > 1
    origins = [
        _lowest_in_tile(loops, min(ours), terms, clamp=is_mixed)
        for terms, ours in constants.items()
    ]
    return AxisBox(span // (stride or 1) + 1, stride or 1, extreme("min", origins))


def deciding_indices(indices: Sequence[Expression]) -> list[Expression]:
    """At most three for each set of coefficients, with the same ends and the same stride."""
    deciding = []
    for terms, constants in _constants_by_terms(indices).items():
        lowest = min(constants)
        step = gcd(*(constant - lowest for constant in constants))
        deciding += [Expression(one, terms) for one in {lowest, lowest + step, max(constants)}]
    return deciding


def _constants_by_terms(indices: Sequence[Expression]) -> dict[_Terms, list[int]]:
    constants: dict[_Terms, list[int]] = {}
    for index in indices:
        constants.setdefault(tuple(sorted(index.terms)), []).append(index.constant)
    return constants


def _widest_gap(loops: Loops, high: Expression, low: Expression) -> int:
    gap = high.constant - low.constant
    high_weights, low_weights = dict(high.terms), dict(low.terms)
    for name in high_weights.keys() | low_weights.keys():
        loop, up, down = loops[name], high_weights.get(name, 0), low_weights.get(name, 0)
        # The gap is linear over the full tiles, so only their ends and the last tile can lead.
        gaps = []
        for number in {0, max(0, loop.tile_count - 2), loop.tile_count - 1}:
            first = loop.min + number * loop.tile_extent
            last = min(first + loop.tile_extent - 1, loop.interval[1])
            gaps.append(max(up * first, up * last) - min(down * first, down * last))
        gap += max(gaps)
    return gap


def _gap_divisor(loops: Loops, gap: Expression) -> int:
    """What divides the difference of two indices at the start of every tile."""
    at_minima, divisor = gap.constant, 0
    for name, weight in gap.terms:
        loop = loops[name]
        at_minima += weight * loop.min
        if loop.tile_count > 1:
            divisor = gcd(divisor, weight * loop.tile_extent)
    return gcd(divisor, at_minima)


def _lowest_in_tile(loops: Loops, constant: int, terms: _Terms, *, clamp: bool) -> Expression:
    lowest: list[tuple[str | Nonaffine, int]] = []
    for name, weight in terms:
        loop = loops[name]
        size = loop.tile_extent
        end = loop.min if weight > 0 else loop.min + size - 1
        if weight < 0 and clamp and loop.extent % size:
            moving = Expression(end, ((loop.tile_variable, size),))
            lowest.append((Nonaffine("min", moving, Expression(loop.interval[1])), weight))
            continue
        constant += weight * end
        if size < loop.extent:
            lowest.append((loop.tile_variable, weight * size))
    return Expression(constant, tuple(lowest))


def affine_references_meet(loops: Loops, first: Indices, second: Indices) -> bool:
    """Whether both reach one element in some tile. Raises `SearchLimitError` if that is hard."""
    # Scaled far enough apart, the axes' equations hold exactly when their sum does.
    weights: dict[str | Nonaffine, list[int]] = {}
    target, scale = 0, 1
    for ours, theirs in zip(first, second, strict=True):
        reach = abs(theirs.constant - ours.constant)
        target += (theirs.constant - ours.constant) * scale
        for side, index in enumerate((ours, theirs)):
            for name, weight in index.terms:
                weights.setdefault(name, [0, 0])[side] += weight * scale
                reach += abs(weight) * (abs(loops[name].min) + loops[name].extent)
        scale <<= reach.bit_length() + 1
    cases = [list(_loop_cases(loops[name], *pair)) for name, pair in weights.items()]
    for case in product(*cases):
        rest = target - sum(constant for constant, _ in case)
        if search([term for _, terms in case for term in terms], rest, rest) is not None:
            return True
    return False


def _loop_cases(loop: LoopRange, ours: int, theirs: int) -> Iterator[tuple[int, list[Summand]]]:
    """The values of `ours * i - theirs * j` for i and j in one tile, as constants plus sums."""
    size, drift = loop.tile_extent, ours - theirs
    if not drift:
        yield -ours * (size - 1), [(ours, 2 * (size - 1))]
        return
    full_tiles, rest = divmod(loop.extent, size)
    yield drift * loop.min, [(drift * size, full_tiles - 1), (ours, size - 1), (-theirs, size - 1)]
    if rest:
        yield drift * (loop.min + full_tiles * size), [(ours, rest - 1), (-theirs, rest - 1)]

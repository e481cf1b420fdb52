"""Bounded sums: is there a choice of counts with low <= sum(step * count) <= high?

Overlap, locate and the grouping of tiles all come down to this. It is subset sum, so hard in
general, but strides that come from slicing have structure. Sort the terms by step and cut them
into a head and a tail: the head only reaches multiples of its gcd, and the tail reaches no
further than its total, so often just one or two head values are possible, and then head and tail
are independent, smaller problems. The search takes the cut with the fewest such values. Its cost
depends on the number of terms, not on the counts. Past a fixed amount of work, isl takes over.
"""

from collections.abc import Sequence
from math import gcd

from kmeta.analysis import solver
from kmeta.core.budget import checkpoint

# A step of any sign, and the largest count; the smallest is 0.
Summand = tuple[int, int]

SEARCH_STEPS = 2_000


class SearchLimitError(Exception):
    """The search used up its steps."""


def value_of(terms: Sequence[Summand], counts: Sequence[int]) -> int:
    return sum(step * count for (step, _), count in zip(terms, counts, strict=True))


def solve(terms: Sequence[Summand], low: int, high: int) -> list[int] | None:
    """Counts whose sum lies in [low, high], or None if there are none."""
    try:
        return search(terms, low, high)
    except SearchLimitError:
        return solver.solve_sum(list(terms), low, high)


def search(terms: Sequence[Summand], low: int, high: int) -> list[int] | None:
    """As `solve`, but without isl."""
    checkpoint()
    order = sorted(
        ((abs(step), most, place) for place, (step, most) in enumerate(terms) if step and most),
        reverse=True,
    )
    # A negative step is a positive one counted from its far end.
    lowest = sum(step * most for step, most in terms if step < 0)
    found = _Search().run([term[:2] for term in order], low - lowest, high - lowest)
    if found is None:
        return None
    counts = [0] * len(terms)
    for (_, most, place), count in zip(order, found, strict=True):
        counts[place] = count if terms[place][0] > 0 else most - count
    return counts


def is_nested(terms: Sequence[Summand], width: int = 0) -> bool:
    """Whether each step, in falling order, clears all that the later terms reach, plus `width`."""
    reach = width
    for step, most in reversed(terms):
        if step < reach:
            return False
        reach += step * most
    return True


def greatest(terms: Sequence[Summand], ceiling: int) -> list[int]:
    """The counts with the greatest sum up to `ceiling` >= 0. Steps are positive and falling."""
    best, rest = [], ceiling
    for step, most in terms:
        best.append(count := min(most, rest // step))
        rest -= step * count
    if is_nested(terms):
        return best
    low, high, width = ceiling - rest + 1, ceiling, 1
    while low <= high:
        # Gaps are mostly short, so look just below the ceiling before halving.
        cut = max(high - width + 1, (low + high + 1) // 2)
        if (found := solve(terms, cut, high)) is None:
            high, width = cut - 1, width * 2
        else:
            best, low = found, value_of(terms, found) + 1
    return best


class _Search:
    def __init__(self) -> None:
        self._steps_left = SEARCH_STEPS

    def run(self, terms: list[Summand], low: int, high: int) -> list[int] | None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise SearchLimitError
        reach = sum(step * most for step, most in terms)
        low, high = max(low, 0), min(high, reach)
        if low > high:
            return None
        if low == 0:
            return [0] * len(terms)
        if len(terms) == 1:
            count = -(-low // terms[0][0])
            return [count] if count * terms[0][0] <= high else None
        if len(terms) == 2 and low == high:
            return _solve_pair(terms[0], terms[1], low)
        cut, head_values = _best_cut(terms, low, high, reach)
        for value in head_values:
            tail = self.run(terms[cut:], low - value, high - value)
            if tail is not None and (head := self.run(terms[:cut], value, value)) is not None:
                return head + tail
        return None


def _best_cut(terms: list[Summand], low: int, high: int, reach: int) -> tuple[int, range]:
    options = []
    divisor = head_reach = 0
    for cut, (step, most) in enumerate(terms, 1):
        divisor, head_reach = gcd(divisor, step), head_reach + step * most
        first = -(-max(0, low - (reach - head_reach)) // divisor)
        last = min(high, head_reach) // divisor
        # A head of all the terms only helps if it narrows the window or rules it out.
        if cut < len(terms) or low < high or first > last:
            options.append((last - first, cut, first * divisor, last * divisor, divisor))
    _, cut, first, last, divisor = min(options)
    return cut, range(first, last + 1, divisor)


def _solve_pair(first: Summand, second: Summand, target: int) -> list[int] | None:
    (a, most_a), (b, most_b) = first, second
    divisor = gcd(a, b)
    if target % divisor:
        return None
    a, b, target = a // divisor, b // divisor, target // divisor
    # x is fixed modulo b; take the smallest for which y is not too large.
    least = max(0, -(-(target - b * most_b) // a))
    x = least + (target * pow(a, -1, b) - least) % b
    return [x, (target - a * x) // b] if x <= most_a and a * x <= target else None

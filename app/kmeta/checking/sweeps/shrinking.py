"""Making the sizes of a fault smaller, one size at a time, until none can be.

Faults are not monotonic: an unmasked tail shows at 129 and hides at 256. So the smallest values go
first, then the edges of powers of two, and then the values just below the fault. From each fault
that these find, it descends in halving strides. A stride keeps the remainder by every smaller
power of two, so a fault that needs an odd size, or a multiple of 64, stays in sight.

Quick rounds bring all sizes down. Only then does a careful round pay for many more values.
"""

from collections.abc import Callable, Iterator, Sequence
from math import gcd
from time import process_time
from typing import Literal

from kmeta.checking.sweeps.axes import Axis, Point, moved

Outcome = Literal["fails", "passes", "passed_over"]

# A size that ends up this near its smallest value has had every smaller value tried.
EXACT_PLACES = 32
# So has one up to this far, if that takes little processor time.
_MOST_EXACT_PLACES, _EXACT_SECONDS = 512, 3.0
_FIRST_PLACES, _NEAR_PLACES, _MOST_REFUSED_PLACES = 4, 8, 256


class Shrinker:
    def __init__(
        self, axes: Sequence[Axis], known: dict[Point, Outcome], attempt: Callable[[Point], Outcome]
    ) -> None:
        """`attempt` is asked once for each point that is not `known`."""
        self._axes, self._known, self._attempt = axes, known, attempt
        self._attempts, self._spent_seconds = 0, 0.0

    def shrunk(self, point: Point) -> Point:
        """Each fault that `attempt` finds is smaller than the one before."""
        is_careful = False
        while True:
            before = point
            for number in range(len(self._axes)):
                point = self._along(point, number, is_careful)
            if point == before and is_careful:
                return point
            is_careful = point == before

    def _along(self, point: Point, number: int, is_careful: bool) -> Point:
        start = point[number]
        for place in self._candidates(point, number, is_careful):
            if 0 <= place < start and self._fails(smaller := moved(point, number, place)):
                # The distance may be the fault's period.
                for stride in dict.fromkeys([start - place, self._accepted_stride(number), 1]):
                    smaller = self._descent(smaller, number, stride)
                return smaller
        return point

    def _candidates(self, point: Point, number: int, is_careful: bool) -> Iterator[int]:
        start = point[number]
        yield from range(_FIRST_PLACES)
        if not is_careful:
            yield from (start // 2, start - 1)
        elif start <= EXACT_PLACES or self._can_afford(start):
            yield from range(start)
        else:
            yield from self._first_accepted(point, number, range(start))
            yield from self._axes[number].edges
            yield start - self._accepted_stride(number)
            yield from (start - (1 << bits) for bits in range(start.bit_length()))
            yield from self._first_accepted(point, number, range(start)[::-1])

    def _can_afford(self, attempts: int) -> bool:
        seconds = attempts * self._spent_seconds / max(self._attempts, 1)
        return attempts <= _MOST_EXACT_PLACES and seconds <= _EXACT_SECONDS

    def _first_accepted(self, point: Point, number: int, places: range) -> Iterator[int]:
        """A refusal costs no proof, so it hardly counts."""
        accepted = 0
        for place in places[:_MOST_REFUSED_PLACES]:
            yield place
            accepted += self._known[moved(point, number, place)] != "passed_over"
            if accepted == _NEAR_PLACES:
                return

    def _descent(self, point: Point, number: int, stride: int) -> Point:
        for bits in reversed(range((point[number] // stride).bit_length())):
            place = point[number] - (stride << bits)
            if place >= 0 and self._fails(smaller := moved(point, number, place)):
                point = smaller
        return point

    def _accepted_stride(self, number: int) -> int:
        """Such as 96, for a function that has refused all but the multiples of 96."""
        first, *others = (
            point[number] for point, outcome in self._known.items() if outcome != "passed_over"
        )
        return gcd(*(place - first for place in others)) or 1

    def _fails(self, point: Point) -> bool:
        if point not in self._known:
            started = process_time()
            self._known[point] = self._attempt(point)
            self._attempts += 1
            self._spent_seconds += process_time() - started
        return self._known[point] == "fails"

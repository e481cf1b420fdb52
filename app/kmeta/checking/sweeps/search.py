"""Which sizes to try, when there are too many to try them all.

1. The extremes: the corners of the box of sizes. A corner that is passed over, mostly for its
   memory, gives way to the largest sizes on the way there that are not. The way leads over powers
   of two, which functions seldom refuse, and is bisected.
2. Each power of two and its two neighbours, where a tile ends or a block size changes.
3. Seeded random sizes.

Each stage is a generator of points. By the time that it resumes, its last point has been tried.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import gcd
from random import Random

from kmeta.checking.sweeps.axes import Axis, Point, combinations_of, moved
from kmeta.checking.sweeps.trials import PassedOver

# Of the trials that are left when the stage begins.
_EXTREMES_SHARE, _EDGES_SHARE = 0.6, 0.8
# Between two powers of two, which brings a size within an eighth of the largest that fits.
_FINE_BISECTIONS = 3
_DRAWS_PER_TRIAL = 50
_ROUND_MULTIPLES = (8, 16, 64, 128, 384, 1_000)


class Search:
    def __init__(
        self, axes: Sequence[Axis], tried: Mapping[Point, PassedOver | None], seed: int
    ) -> None:
        """Whoever takes a point enters it in `tried`, with None if it was launched."""
        self._axes, self._tried, self._random = axes, tried, Random(seed)
        self._smallest = tuple(0 for _ in axes)
        self._largest = tuple(axis.last for axis in axes)

    def points(self, trials: int) -> Iterator[Point]:
        if combinations_of(self._axes) <= trials:
            yield from product(*(range(axis.count) for axis in self._axes))
            return
        for stage, share in (
            (self._both_ends(), 1.0),
            (self._other_extremes(), _EXTREMES_SHARE),
            (self._edges(), _EDGES_SHARE),
            (self._drawn(trials * _DRAWS_PER_TRIAL), 1.0),
        ):
            end = len(self._tried) + round((trials - len(self._tried)) * share)
            while len(self._tried) < end and (point := next(stage, None)) is not None:
                if point not in self._tried:
                    yield point

    def _both_ends(self) -> Iterator[Point]:
        yield self._smallest
        yield from self._as_near_as_fits(self._largest)

    def _other_extremes(self) -> Iterator[Point]:
        numbered = list(enumerate(self._axes))
        one_large = [moved(self._smallest, number, axis.last) for number, axis in numbered]
        one_small = [moved(self._largest, number, 0) for number, _ in numbered]
        each_choice = [
            moved(self._largest, number, place)
            for number, axis in numbered
            if not axis.is_numeric
            for place in range(axis.count)
        ]
        yield from (*one_large, *one_small, *each_choice)
        for corner in (*each_choice, *one_large):
            yield from self._as_near_as_fits(corner)
        for start in one_large:
            if self._tried[start] is None:
                yield from self._as_near_as_fits(self._largest, start)
        for corner in product(*(sorted({0, axis.last}) for axis in self._axes)):
            yield from self._as_near_as_fits(corner)

    def _as_near_as_fits(self, corner: Point, start: Point | None = None) -> Iterator[Point]:
        yield corner
        if self._tried[corner] is None:
            return
        way = self._way(start or self._smallest, corner)
        low, high = 0, len(way) - 1
        while high - low > 1:
            yield way[middle := (low + high) // 2]
            low, high = (low, middle) if self._is_too_far(way[middle]) else (middle, high)
        near, far = way[low], way[high]
        for _ in range(_FINE_BISECTIONS):
            yield (between := tuple(sum(ends) // 2 for ends in zip(near, far, strict=True)))
            near, far = (near, between) if self._is_too_far(between) else (between, far)

    def _way(self, start: Point, corner: Point) -> list[Point]:
        """One rung of one axis at a time, so that all axes arrive together."""
        steps, first = list[tuple[float, int, int]](), corner
        for number, axis in enumerate(self._axes):
            if axis.is_numeric:
                first = moved(first, number, start[number])
                rungs = [place for place in axis.rungs if start[number] < place <= corner[number]]
                steps += [(rank / len(rungs), number, place) for rank, place in enumerate(rungs, 1)]
        way = [first]
        for _, number, place in sorted(steps):
            way.append(moved(way[-1], number, place))
        return way

    def _is_too_far(self, point: Point) -> bool:
        """A rule that also refuses the smallest sizes is no upper limit."""
        passed_over, at_smallest = self._tried[point], self._tried[self._smallest]
        if passed_over is None or passed_over.obstacle != "refused":
            return passed_over is not None
        return at_smallest is None or at_smallest.rule != passed_over.rule

    def _edges(self) -> Iterator[Point]:
        """All axes move at once. Where that is passed over, each gets its edge by itself."""
        shuffled = [self._random.sample(axis.edges, len(axis.edges)) for axis in self._axes]
        for turn in range(max(map(len, shuffled))):
            point = tuple(edges[turn % len(edges)] for edges in shuffled)
            if not self._is_surely_too_large(point):
                yield point
                if self._tried[point] is None:
                    continue
            for number, place in enumerate(point):
                if not self._is_surely_too_large(alone := moved(self._launched(), number, place)):
                    yield alone

    def _drawn(self, draws: int) -> Iterator[Point]:
        for draw in range(draws):
            point = tuple(map(self._drawn_place, self._axes))
            if self._random.random() < self._refused_share():
                number = self._random.randrange(len(point))
                point = moved(self._launched(), number, self._as_accepted(number, point[number]))
            # Memory need not grow with every size, so in the end those get their turn too.
            if draw > draws // 2 or not self._is_surely_too_large(point):
                yield point

    def _drawn_place(self, axis: Axis) -> int:
        """Even over the values, even over their magnitudes, or round, as real sizes often are."""
        manner = self._random.choice(("even", "magnitude", "round"))
        if manner == "even" or not isinstance(axis.values, range):
            return self._random.randrange(axis.count)
        bits = self._random.randint(1, axis.count.bit_length())
        place = self._random.randrange(min(1 << bits, axis.count))
        if manner == "magnitude":
            return place
        value = axis.values[place]
        return axis.place_from(value + -value % self._random.choice(_ROUND_MULTIPLES))

    def _as_accepted(self, number: int, place: int) -> int:
        """Rounded to the launched values' common factor, which the function may demand."""
        axis = self._axes[number]
        if not isinstance(axis.values, range):
            return place
        launched = (point for point, passed_over in self._tried.items() if passed_over is None)
        multiple = gcd(*(axis.values[point[number]] for point in launched)) or 1
        return axis.place_from(axis.values[place] + -axis.values[place] % multiple)

    def _launched(self) -> Point:
        points = [point for point, passed_over in self._tried.items() if passed_over is None]
        return self._random.choice(points or [self._smallest])

    def _refused_share(self) -> float:
        obstacles = [passed_over.obstacle for passed_over in self._tried.values() if passed_over]
        return obstacles.count("refused") / len(self._tried)

    def _is_surely_too_large(self, point: Point) -> bool:
        return any(
            all(
                place >= other if axis.is_numeric else place == other
                for axis, place, other in zip(self._axes, point, known, strict=True)
            )
            for known, passed_over in self._tried.items()
            if passed_over is not None and passed_over.obstacle != "refused"
        )

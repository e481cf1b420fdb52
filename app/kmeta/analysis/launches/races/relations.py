"""The ways in which two threads can stand to each other, and what orders their steps in each."""

from collections.abc import Iterator, Sequence
from math import gcd
from typing import Literal, NamedTuple

from kmeta.prover.digits import Equation
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, any_of, at_most, below, either, equal
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.order import Barrier
from kmeta.trace.steps import WARP_THREADS, Access, Moment, Trace
from kmeta.trace.threads import Twin, comes_before, shared_loops

Distance = Literal["blocks", "warps", "lanes", "program", "thread"]


class Relation(NamedTuple):
    """`keys` and `identities` are written as one thread sees them, and `unordered` for both."""

    # What the two are: different blocks, warps or lanes, lanes of a Triton program, or one thread.
    distance: Distance
    twin: Twin
    # Each must be equal for the first access and the second.
    keys: Sequence[Equation]
    # One must differ between the threads. None if they need not.
    identities: Sequence[Term] | None
    unordered: Condition = TRUE


class Relations:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._places = trace, {step: place for place, step in enumerate(trace.steps)}
        self._far, self._near = Twin(is_in_same_block=False), Twin(is_in_same_block=True)
        self._itself = Twin(is_in_same_block=True, kept=trace.threads)
        self._warp = floor(trace.thread_number, WARP_THREADS if trace.has_warps else 1)
        self._tile = floor(trace.thread_number, trace.tile_threads or 1)
        self.barriers = list(trace.steps_of(Barrier))

    def between(self, first: Access, second: Access) -> Iterator[Relation]:
        """The most distant first. `first` is no later in the trace."""
        is_safe_afar = _are_atomic(first, second) and not (
            first.is_block_scoped or second.is_block_scoped
        )
        if first.region.space == "global" and not is_safe_afar:
            yield Relation("blocks", self._far, [], self._trace.blocks)
        if _are_atomic(first, second):
            return
        if self._trace.threads:
            yield from self._in_block(first, second)
        else:
            lanes = first.lane if first.lane == second.lane else None
            yield Relation(
                "program", self._near, [], lanes, ~self._has_barrier_between(first, second)
            )

    def doubt_about_copies(self) -> str | None:
        """What a copier has published is worked out as if it came to every barrier."""
        has_copies = any(access.is_async for access in self._trace.steps_of(Access))
        if has_copies and any(barrier.depends_on_thread for barrier in self.barriers):
            return "a thread may leave while its copies are under way"
        return None

    def in_order(self, first: Access, second: Access, twin: Twin) -> Condition:
        """Whether one thread that made both would make the first before the second."""
        count = shared_loops(first, second)
        trips = list(map(twin, second.trips[:count]))
        return comes_before(first.trips[:count], trips, self._places[first] < self._places[second])

    def _in_block(self, first: Access, second: Access) -> Iterator[Relation]:
        trace, twin, warp, tile = self._trace, self._near, self._warp, self._tile
        if first.is_unordered or second.is_unordered:
            yield Relation("warps", twin, [], trace.threads if first is second else None)
            return
        if first.is_async or second.is_async:
            yield from self._with_copies(first, second, warp)
            return
        own, other = first.moment, second.moment
        if not _may_be_equal(own.phase, other.phase):
            return
        warps = [warp] if trace.has_warps else trace.threads
        yield Relation("warps", twin, [(own.phase, other.phase)], warps)
        if not trace.has_warps or (first is second and first.is_by_warp):
            return
        keys = [(own.phase, other.phase), (own.warp_phase, other.warp_phase), (warp, warp)]
        unordered = ~equal(tile, twin(tile)) | equal(own.tile_phase, twin(other.tile_phase))
        yield Relation(
            "lanes", twin, keys, trace.threads, unordered if trace.tile_threads else TRUE
        )

    def _with_copies(self, first: Access, second: Access, warp: Term) -> Iterator[Relation]:
        """A copy is over once its thread has waited for it. Others then need a barrier."""
        twin, threads = self._near, self._trace.threads
        own, other = first.moment, Moment._make(map(twin, second.moment))
        # What the copier has published by the other's moment is counted by the copier.
        pairs = [(own_id, twin.variable(own_id)) for term in threads for own_id in term.variables]
        swapped = Substitution({a: b.term for pair in pairs for a, b in (pair, pair[::-1])})

        def is_over(copy: Access, start: Moment, later: Moment, in_warp: bool) -> Condition:
            if copy.is_async:
                return below(
                    start.committed,
                    swapped(later.published_in_warp if in_warp else later.published),
                )
            by_warp = below(start.warp_phase, later.warp_phase) if in_warp else FALSE
            return below(start.phase, later.phase) | by_warp

        for in_warp in (False, True):
            ordered = is_over(first, own, other, in_warp) | is_over(second, other, own, in_warp)
            if in_warp:
                yield Relation("lanes", twin, [(warp, warp)], threads, ~ordered)
            else:
                yield Relation("warps", twin, [], [warp], ~ordered)
        yield Relation("thread", self._itself, [], None, self._is_pending(first, second))

    def _is_pending(self, first: Access, second: Access) -> Condition:
        """Whether one thread makes either while its own copy, the other, is under way."""
        twin, count = self._itself, shared_loops(first, second)
        own, other = first.moment, Moment._make(map(twin, second.moment))
        is_later = comes_before(list(map(twin, second.trips[:count])), first.trips[:count], False)
        ways = [
            (first, self.in_order(first, second, twin) & at_most(other.finished, own.committed)),
            (second, is_later & at_most(own.finished, other.committed)),
        ]
        return any_of(holds for copy, holds in ways if copy.is_async)

    def _has_barrier_between(self, first: Access, second: Access) -> Condition:
        """In Triton. Each barrier is tried on the trips of either access, or else its first."""
        found = []
        other_trips = list(map(self._near, second.trips))
        for barrier in self.barriers:
            for own_trips, seen_by in ((first.trips, first), (other_trips, second)):
                count = shared_loops(barrier, seen_by)
                at = [*own_trips[:count], *[ZERO] * (len(barrier.trips) - count)]
                there = Substitution(
                    {
                        counter: value
                        for trip, value in zip(barrier.trips, at, strict=True)
                        for counter in trip.variables
                    }
                )
                first_is_before, second_is_before = (
                    self._is_before(barrier, at, access, its_trips)
                    for access, its_trips in ((first, first.trips), (second, other_trips))
                )
                found.append(
                    there(barrier.guard)
                    & either(first_is_before, ~second_is_before, second_is_before)
                )
        return any_of(found)

    def _is_before(
        self, barrier: Barrier, at: Sequence[Term], access: Access, trips: Sequence[Term]
    ) -> Condition:
        count = shared_loops(barrier, access)
        return comes_before(trips[:count], at[:count], self._places[access] < self._places[barrier])


def _may_be_equal(term: Term, other: Term) -> bool:
    """A quick test, which parts most steps that a barrier lies between."""
    step = gcd(*(weight for _, weight in (*term.parts, *other.parts)))
    is_apart = term.high < other.low or other.high < term.low
    return not is_apart and not (step and (term.constant - other.constant) % step)


def _are_atomic(first: Access, second: Access) -> bool:
    return first.is_atomic and second.is_atomic

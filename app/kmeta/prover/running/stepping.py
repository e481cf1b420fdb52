"""A loop that fits no rule, stepped trip by trip for all threads together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import Protocol

import numpy as np

from kmeta.core.budget import check_work
from kmeta.prover.running import spans
from kmeta.prover.running.spans import Span
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Variable
from kmeta.trace.recurrences import Recurrence

# Once nothing is known for sure, ranges mostly only widen, so few more trips are worth their time.
_MOST_VAGUE_TRIPS = 128


@dataclass
class Allowance:
    """How far one evaluation may go."""

    # In one array.
    entries: int
    # Of one loop that must be stepped. Its later trips are only known as a range.
    trips: int
    has_cut_a_loop: bool = False


class Evaluator(Protocol):
    allowance: Allowance

    def __call__(self, subject: Cell) -> Span: ...

    def within(self, bound: Mapping[Variable, Span]) -> "Evaluator": ...


class Stepping:
    def __init__(self, recurrence: Recurrence, inputs: Evaluator) -> None:
        self._recurrence, self._inputs, self._allowance = recurrence, inputs, inputs.allowance
        # The carried values on the first trips, for as long as they are small together.
        self._history = [self._carried([inputs(update.first) for update in recurrence.updates])]
        self._entries_kept = 0

    def last_trip(self) -> Span:
        most = self._recurrence.counter.high
        low = high = spans.number(most)
        surely_runs = may_run = np.array([True])
        vague_trips = 0
        for trip, carried in enumerate(self._trips()):
            surely, maybe = self._on(trip, carried)(self._recurrence.goes_on)
            spans.check_size(self._allowance.entries, may_run, maybe)
            low = np.where(surely_runs & ~surely, trip, low)
            high = np.where(may_run & ~maybe, trip, high)
            surely_runs, may_run = surely_runs & surely, may_run & maybe
            vague_trips += not surely_runs.any()
            if trip == most or not may_run.any() or vague_trips > _MOST_VAGUE_TRIPS:
                break
            if self._is_cut(trip):
                low = np.where(surely_runs, trip + 1, low)
                break
        return spans.narrowed(Span(low, high))

    def value_on(self, place: int, trip: Span) -> Span:
        """Where the trip is not known, the result holds the values of all that it may be."""
        trip = spans.clipped(trip, 0, self._recurrence.counter.high)
        first, last = int(trip.low.min()), int(trip.high.max())
        result = anything = spans.between(*self._recurrence.ranges[place])
        waiting, start, vague_trips = list[Span](), first, 0
        for reached, carried in enumerate(self._trips()):
            value = carried[place]
            if reached >= first:
                waiting.append(value)
            vague_trips += not (value.is_exact or (value.low == value.high).any())
            is_over = reached == last or vague_trips > _MOST_VAGUE_TRIPS or self._is_cut(reached)
            if waiting and (is_over or len(waiting) * value.low.size > self._allowance.entries):
                result = self._merged(result, waiting, start, trip)
                waiting, start = [], reached + 1
            if is_over:
                break
        return result if reached == last else spans.either(trip.high <= reached, result, anything)

    def _merged(self, result: Span, values: list[Span], start: int, trip: Span) -> Span:
        """`values` are those of the trips from `start` on, and `result` has the earlier ones."""
        shape = spans.shape_of(*(end for value in values for end in value))
        whole = np.broadcast_shapes(shape, trip.low.shape, trip.high.shape)
        if prod(whole) > self._allowance.entries:
            raise spans.TooLargeError(whole)
        lows = np.stack([np.broadcast_to(value.low, shape) for value in values])
        table = spans.exactly(lows)
        if not all(value.is_exact for value in values):
            table = Span(lows, np.stack([np.broadcast_to(value.high, shape) for value in values]))
        places = spans.clipped(spans.exactly(trip.low - start), 0, len(values) - 1).low
        found = spans.taken(table, places)
        if not trip.is_exact:
            all_here = Span(table.low.min(axis=0), table.high.max(axis=0))
            found = spans.either(trip.low == trip.high, found, all_here)
            goes_further = (trip.low < start) & (trip.high >= start)
            result = spans.either(goes_further, spans.hull(result, all_here), result)
        is_here = trip.low >= start
        return spans.narrowed(found if is_here.all() else spans.either(is_here, found, result))

    def _is_cut(self, trip: int) -> bool:
        self._allowance.has_cut_a_loop |= (is_cut := trip >= self._allowance.trips)
        return is_cut

    def _trips(self) -> Iterator[list[Span]]:
        carried = self._history[0]
        for trip in count():
            yield carried
            check_work()
            if trip + 1 < len(self._history):
                carried = self._history[trip + 1]
                continue
            values = self._on(trip, carried)
            carried = self._carried([values(update.after) for update in self._recurrence.updates])
            self._entries_kept += sum(value.low.size for value in carried)
            if trip + 1 == len(self._history) and self._entries_kept <= self._allowance.entries:
                self._history.append(carried)

    def _on(self, trip: int, carried: list[Span]) -> Evaluator:
        recurrence = self._recurrence
        bound = dict(zip((update.before for update in recurrence.updates), carried, strict=True))
        return self._inputs.within(bound | {recurrence.counter: spans.between(trip, trip)})

    def _carried(self, values: list[Span]) -> list[Span]:
        """Only a thread that has left the loop can pass the proved ranges."""
        pairs = zip(values, self._recurrence.ranges, strict=True)
        return [
            value
            if low <= value.low.min() and value.high.max() <= high
            else spans.clipped(value, low, high)
            for value, (low, high) in pairs
        ]

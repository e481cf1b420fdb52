"""The trips of a loop and its carried values on each. Every front end's loops end up here.

What has a closed form gets one. The rest is kept as a recurrence, which running can step through,
and of which reasoning knows the invariants.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from kmeta.frontends.common.carried import Carried, Slot
from kmeta.frontends.common.invariants import Invariants, invariants_of
from kmeta.frontends.common.loading import with_remedy
from kmeta.frontends.common.trips import Limit, limit_of_trips
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import TRUE, Condition, all_of, at_most
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import Cell, select
from kmeta.symbolic.terms import ZERO, Term, Unknown, Variable, by_age, variable_below
from kmeta.trace.recurrences import (
    MAX_TRIPS,
    CarriedValue,
    Fold,
    LastTrip,
    Recurrence,
    Update,
    arguments_for,
)


class Trips(NamedTuple):
    counter: Term
    # Whether the counter's trip runs.
    runs: Condition
    last: Term


class _Kept(NamedTuple):
    recurrence: Recurrence
    arguments: list[Term]
    invariants: Invariants
    why: Unknown


class Iteration:
    def __init__(
        self,
        carried: Carried,
        goes_on: Condition,
        path: Condition,
        prover: Prover,
        why: Unknown,
        last: Term | None = None,
    ) -> None:
        """`goes_on` is on the placeholders, and `path` leads to the loop.

        `why` is for a number of trips that is not known. `last` is given where it is.
        """
        self._carried, self._goes_on, self._path = carried, goes_on, path
        self._prover, self._why, self._depth = prover, why, carried.loop_depth
        self._kept: dict[frozenset[Slot], _Kept] = {}
        self._values: dict[Slot, tuple[CarriedValue | Fold, list[Term]]] = {}
        self._limit = self._find_limit() if last is None else Limit(last, is_exact=True)
        self.is_counted = self._limit.is_exact
        self.most_trips = min(self._limit.last.high, MAX_TRIPS) + 1

    @cached_property
    def trips(self) -> Trips:
        trip = variable_below(self.most_trips, self._depth, "trip")
        runs = at_most(trip, self._limit.last)
        if self.is_counted:
            return Trips(trip, runs, self._limit.last)
        slots = self._carried.unsolved_behind(self._carried.slots_in(self._goes_on))
        kept = self._keep(slots)
        why = self._why._replace(remedy=kept.why.remedy)
        last = LastTrip(kept.recurrence, why)(*kept.arguments)
        there = Substitution({slot.own: self.value_on(slot, trip) for slot in slots})
        return Trips(trip, runs & at_most(trip, last) & there(kept.invariants.relations), last)

    def cell_on(self, slot: Slot, trip: Term) -> Cell:
        return slot.cell_of(self.value_on(slot, trip))

    def value_on(self, slot: Slot, trip: Term) -> Term:
        if (rule := self._carried.rule_of(slot)) is not None:
            return rule(trip)
        if slot not in self._values:
            slots = self._carried.unsolved_behind([slot])
            if slots != [slot] or not self._keep_as_total(slot):
                self._keep(slots)
        function, arguments = self._values[slot]
        if isinstance(function, Fold):
            return slot.first + select(at_most(trip, 0), ZERO, function(trip - 1, *arguments))
        return select(at_most(trip, 0), slot.read(slot.first), function(trip, *arguments))

    def _find_limit(self) -> Limit:
        counter = Variable(0, MAX_TRIPS, None, self._depth)
        goes_on = self._carried.solved_on(counter.term, self._goes_on)(self._goes_on)
        return limit_of_trips(counter, goes_on, self._path, self._prover)

    @cached_property
    def _counter(self) -> Variable:
        return Variable(0, self.most_trips - 1, None, self._depth, "trip")

    def _after(self, slot: Slot) -> Term:
        return self._carried.solved_on(self._counter.term, slot.after)(slot.after)

    def _keep_as_total(self, slot: Slot) -> bool:
        """A sum needs no stepping."""
        gain = self._carried.solved_on(self._counter.term, slot.gain)(slot.gain)
        if slot.bits == 1 or slot.own in gain.variables:
            return False
        inputs, hidden = self._outside_and_hidden([gain], {self._counter})
        why = with_remedy(self._carried.why, gain)
        arguments = arguments_for(inputs, hidden, why, self._depth - 1)
        self._values[slot] = Fold("sum", (), inputs, self._counter, gain, why), arguments
        return True

    def _keep(self, slots: Sequence[Slot]) -> _Kept:
        if (key := frozenset(slots)) in self._kept:
            return self._kept[key]
        goes_on = self._carried.solved_on(self._counter.term, self._goes_on)(self._goes_on)
        updates = [
            Update(slot.own, slot.read(slot.first), slot.read(self._after(slot))) for slot in slots
        ]
        decides = not self.is_counted and key.issuperset(
            self._carried.unsolved_behind(self._carried.slots_in(self._goes_on))
        )
        invariants = invariants_of(updates, self._path, goes_on, self._prover, relates=decides)
        terms = [term for update in updates for term in (update.first, update.after)]
        goes_on = self._for_stepping(goes_on, terms) if decides else TRUE
        own = {self._counter, *(slot.own for slot in slots)}
        inputs, hidden = self._outside_and_hidden([*terms, goes_on], own)
        why = with_remedy(self._carried.why, *terms, goes_on)
        recurrence = Recurrence(inputs, self._counter, updates, invariants.ranges, goes_on)
        arguments = arguments_for(inputs, hidden, why, self._depth - 1)
        for place, slot in enumerate(slots):
            self._values.setdefault(slot, (CarriedValue(recurrence, place, why), arguments))
        self._kept[key] = _Kept(recurrence, arguments, invariants, why)
        return self._kept[key]

    def _for_stepping(self, goes_on: Condition, terms: Sequence[Term]) -> Condition:
        """With as much of the path as needs no more input, to stop threads that never came."""
        own = all_of(set(goes_on.conjuncts).difference(self._path.conjuncts))
        read = own.variables.union(*(term.variables for term in terms))
        return own & all_of(part for part in self._path.conjuncts if part.variables <= read)

    def _outside_and_hidden(
        self, subjects: Sequence[Cell], own: set[Variable]
    ) -> tuple[list[Variable], list[Variable]]:
        read = by_age(frozenset().union(*(subject.variables for subject in subjects)) - own)
        return (
            [variable for variable in read if variable.loop_depth < self._depth],
            [variable for variable in read if variable.loop_depth >= self._depth],
        )

"""The registers that a loop carries, on any trip.

A trial run has a placeholder for each, and shows what each becomes. The guesses below are tried in
turn. Each follows by induction from that one run, so none needs a pattern of the compiler's.

1. It gains an amount that the loop does not change: first + k * gain.
2. It follows registers that are already known, one trip behind.
3. It comes back to its first value within a few trips.
"""

from collections.abc import Callable, Mapping

from kmeta.frontends.ptx.state import Cell, State
from kmeta.frontends.trips import changes_in
from kmeta.symbolic import machine
from kmeta.symbolic.access import Region, regions_of
from kmeta.symbolic.arithmetic import modulus, product
from kmeta.symbolic.conditions import at_most, equal
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import as_number, select
from kmeta.symbolic.terms import ZERO, Term, Unknown, Variable

_LONGEST_PERIOD = 8

# From the trip to the value. A predicate is 0 or 1.
_Rule = Callable[[Term], Term]


class Carried:
    def __init__(self, entry: State, names: list[str], why: Unknown) -> None:
        self._why, self._depth = why, entry.walk.loop_depth
        self._bits = {name: entry.flow.body.bits_of(name) or 64 for name in names}
        self._placeholders = {
            name: Variable(*machine.limits(bits, is_signed=bits > 1), why, self._depth)
            for name, bits in self._bits.items()
        }
        self._firsts = {
            name: as_number(entry.registers.get(name) or entry.unknown(bits, why))
            for name, bits in self._bits.items()
        }
        self._nexts: dict[str, Term] = {}
        self._rules: dict[str, _Rule] = {}

    def placeholders(self) -> dict[str, Cell]:
        return self._as_cells({name: one.term for name, one in self._placeholders.items()})

    def learn(self, after_trip: Mapping[str, Cell]) -> None:
        self._nexts = {
            name: as_number(after_trip[name]) for name in self._bits if name in after_trip
        }
        while found := {
            name: rule
            for name in self._nexts
            if name not in self._rules and (rule := self._guess(name)) is not None
        }:
            self._rules |= found

    @property
    def would_unrolling_help(self) -> bool:
        """Whether a register that holds no loaded data fits no guess, as one that is halved."""
        own = set(self._placeholders.values())
        return any(
            all(one in own or one.loop_depth < self._depth for one in after.variables)
            for name, after in self._nexts.items()
            if name not in self._rules
        )

    def on_trip(self, trip: Term) -> dict[str, Cell]:
        return self._as_cells(self._terms_on(trip))

    def put_on_trip(self, trip: Term) -> Substitution:
        """Into what the trial run gave."""
        terms = self._terms_on(trip)
        return Substitution(
            {one: self._read(name, terms[name]) for name, one in self._placeholders.items()}
        )

    def _as_cells(self, terms: Mapping[str, Term]) -> dict[str, Cell]:
        return {
            name: equal(term, 1) if self._bits[name] == 1 else term for name, term in terms.items()
        }

    def _terms_on(self, trip: Term) -> dict[str, Term]:
        return {
            name: self._rules[name](trip) if name in self._rules else self._unknown(name, trip)
            for name in self._bits
        }

    def _guess(self, name: str) -> _Rule | None:
        first, own, after = self._firsts[name], self._placeholders[name], self._nexts[name]
        if self._bits[name] > 1 and not changes_in(gain := after - own.term, self._depth):
            return lambda trip: first + product(trip, gain)
        changing = {one for one in after.variables if one.loop_depth >= self._depth}
        known = {self._placeholders[other]: other for other in self._rules}
        if changing <= known.keys():

            def behind(trip: Term) -> Term:
                earlier = {one: self._rules[known[one]](trip - 1) for one in changing}
                return Substitution(
                    {one: self._read(known[one], earlier[one]) for one in changing}
                )(after)

            if behind(ZERO) == first:
                return behind
            return lambda trip: select(at_most(trip, 0), first, behind(trip))
        return self._cycle(name) if changing == {own} else None

    def _cycle(self, name: str) -> _Rule | None:
        values = [self._read(name, self._firsts[name])]
        while len(values) <= _LONGEST_PERIOD:
            value = self._read(
                name, Substitution({self._placeholders[name]: values[-1]})(self._nexts[name])
            )
            if value == values[0]:
                return lambda trip: _one_of(values, modulus(trip, len(values)))
            values.append(value)
        return None

    def _read(self, name: str, term: Term) -> Term:
        """Within its placeholder's range, which the trial run has taken for granted."""
        bits = self._bits[name]
        return machine.wrapped(term, bits, is_signed=bits > 1)

    def _unknown(self, name: str, trip: Term) -> Term:
        first, own = self._firsts[name], self._placeholders[name]
        after = self._nexts.get(name, own.term)
        span = after if after.high - after.low < own.high - own.low else own.term
        later = Variable(span.low, span.high, self._why, self._depth).term
        # A pointer that moves by some unknown amount still belongs to its array.
        gain = after - own.term
        is_moved = own not in gain.variables and not any(
            isinstance(one, Region) for one in gain.variables
        )
        if is_moved and any(region is not None for _, region, _ in regions_of(first)):
            later = first + Variable(own.low, own.high, self._why, self._depth).term
        return select(at_most(trip, 0), first, later)


def _one_of(values: list[Term], place: Term) -> Term:
    chosen = values[-1]
    for number, value in reversed(list(enumerate(values[:-1]))):
        chosen = select(at_most(place, number), value, chosen)
    return chosen

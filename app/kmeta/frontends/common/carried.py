"""The values that a loop carries, and the rules that give them on any trip.

A trial run has a placeholder for each, and shows what each becomes. The guesses below are tried in
turn. Each follows by induction from that one run, so none needs a pattern of the compiler's.

1. It gains an amount that the loop does not change: first + k * gain.
2. It follows values that are already known, one trip behind.
3. It comes back to an earlier value within a few trips, together with all that it reads.

A pointer's placeholder is an offset from its array, so that the trial run can load through it. That
too is a guess. If the pointer `strays` to another array, the trial must be made again without it.
"""

from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial

from kmeta.frontends.common.trips import changes_in
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import modulus, product
from kmeta.symbolic.conditions import at_most, equal
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import Cell, Select, as_number, select
from kmeta.symbolic.terms import ZERO, Term, TooDeepError, Unknown, Variable, by_age
from kmeta.trace.regions import is_pointer, origins_in

_LONGEST_PERIOD = 8
# A tensor that is shuffled on each trip has a slot for every lane that is asked for.
_MAX_SLOTS_TOGETHER = 64

# From the trip to the value.
_Rule = Callable[[Term], Term]


class Placeholder(Variable):
    """Unknown on the trial run, though running may know it on each trip."""

    __slots__ = ()


class Slot:
    """One carried value. `first`, `own` and `after` leave out the base. A truth value is 0 or 1."""

    def __init__(
        self, first: Term, base: Term, own: Variable, bits: int, after: Callable[[], Cell | None]
    ) -> None:
        self.first, self.base, self.own, self.bits = first - base, base, own, bits
        self._find_after = after

    @cached_property
    def after(self) -> Term:
        """Asked for only when it is needed, and then the trial run is over."""
        if (cell := self._find_after()) is None:
            own = self.own
            return Variable(own.low, own.high, own.unknown, own.loop_depth).term
        return as_number(cell) - self.base

    @cached_property
    def gain(self) -> Term:
        """Taken inside each choice, so that a value that only sometimes grows has one too."""

        @cache
        def less_own(term: Term) -> Term:
            for atom, weight in term.parts:
                if isinstance(atom, Select) and weight == 1 and not term.weight_of(self.own):
                    condition, *arms = atom.operands
                    if all(self.own in arm.variables for arm in arms):
                        return term.without(atom) + select(condition, *map(less_own, arms))
            return term - self.own.term

        return less_own(self.after)

    @property
    def placeholder(self) -> Cell:
        return self.cell_of(self.own.term)

    @property
    def strays(self) -> bool:
        return bool(self.base.parts) and is_pointer(self.after)

    def cell_of(self, term: Term) -> Cell:
        return equal(term, 1) if self.bits == 1 else self.base + term

    def read(self, term: Term) -> Term:
        """Within its placeholder's range, which the trial run has taken for granted."""
        return machine.wrapped(term, self.bits, is_signed=self.bits > 1)


class Carried:
    def __init__(self, why: Unknown, loop_depth: int) -> None:
        self.why, self.loop_depth = why, loop_depth
        self._slots: dict[Variable, Slot] = {}
        self._rules: dict[Slot, _Rule | None] = {}

    def slot(
        self, first: Cell, bits: int, after: Callable[[], Cell | None], *, may_roam: bool = False
    ) -> Slot:
        first = as_number(first)
        own = Placeholder(*machine.limits(bits, is_signed=bits > 1), self.why, self.loop_depth)
        self._slots[own] = Slot(first, ZERO if may_roam else origins_in(first), own, bits, after)
        return self._slots[own]

    def slots_in(self, subject: Cell) -> list[Slot]:
        return [self._slots[own] for own in by_age(subject.variables) if own in self._slots]

    def rule_of(self, slot: Slot) -> _Rule | None:
        if slot not in self._rules:
            self._solve(self._closure([slot]))
        return self._rules[slot]

    def unsolved_behind(self, slots: Iterable[Slot]) -> list[Slot]:
        """Those that fit no rule, among these and all that they read."""
        return [slot for slot in self._closure(slots) if self.rule_of(slot) is None]

    def solved_on(self, trip: Term, subject: Cell) -> Substitution:
        """Puts each value of the subject that has a rule in place of its placeholder."""
        rules = ((slot, self.rule_of(slot)) for slot in self.slots_in(subject))
        return Substitution({slot.own: slot.read(rule(trip)) for slot, rule in rules if rule})

    def would_unrolling_help(self, slots: Iterable[Slot]) -> bool:
        """Whether a value that holds no loaded data fits no rule."""
        return any(self.holds_no_data(slot.after) for slot in slots if self.rule_of(slot) is None)

    def holds_no_data(self, cell: Cell) -> bool:
        return cell.is_transparent and not self._reads_unknowns(cell)

    def may_vary_unseen(self, term: Term) -> bool:
        """Whether it reads a placeholder, or another unknown that is made anew on each trip."""
        return any(own.unknown and own.loop_depth >= self.loop_depth for own in term.variables)

    def _reads_unknowns(self, cell: Cell) -> bool:
        changing = (own for own in cell.variables if own.loop_depth >= self.loop_depth)
        return any(own not in self._slots for own in changing)

    def _closure(self, slots: Iterable[Slot]) -> list[Slot]:
        found = list(dict.fromkeys(slots))
        for slot in found:
            if len(found) < _MAX_SLOTS_TOGETHER:
                found += [read for read in self.slots_in(slot.after) if read not in found]
        return found

    def _solve(self, slots: list[Slot]) -> None:
        waiting = [slot for slot in slots if slot not in self._rules]
        while found := {slot: rule for slot in waiting if (rule := self._guess(slot)) is not None}:
            self._rules |= found
            waiting = [slot for slot in waiting if slot not in found]
        self._rules |= dict.fromkeys(waiting)

    def _guess(self, slot: Slot) -> _Rule | None:
        if slot.bits > 1 and not changes_in(gain := slot.gain, self.loop_depth):
            return lambda trip: slot.first + product(trip, gain)
        if self._reads_unknowns(slot.after):
            return None
        try:
            if all(self._rules.get(read) for read in self.slots_in(slot.after)):
                return self._behind(slot)
            return self._cycle(slot)
        except TooDeepError:
            return None

    def _behind(self, slot: Slot) -> _Rule:
        def behind(trip: Term) -> Term:
            return self.solved_on(trip - 1, slot.after)(slot.after)

        if behind(ZERO) == slot.first:
            return behind
        return lambda trip: select(at_most(trip, 0), slot.first, behind(trip))

    def _cycle(self, slot: Slot) -> _Rule | None:
        slots = self._closure([slot])
        if len(slots) >= _MAX_SLOTS_TOGETHER or any(
            self._reads_unknowns(member.after) for member in slots
        ):
            return None
        history = [{member.own: member.read(member.first) for member in slots}]
        while len(history) <= _LONGEST_PERIOD:
            onward = Substitution(history[-1])
            values = {member.own: member.read(onward(member.after)) for member in slots}
            if values in history:
                own = [earlier[slot.own] for earlier in history]
                return partial(_in_cycle, own, history.index(values))
            history.append(values)
        return None


def _in_cycle(values: list[Term], start: int, trip: Term) -> Term:
    """The values from `start` on repeat."""
    repeated = _one_of(values[start:], modulus(trip - start, len(values) - start))
    return _one_of([*values[:start], repeated], trip)


def _one_of(values: list[Term], place: Term) -> Term:
    chosen = values[-1]
    for number, value in reversed(list(enumerate(values[:-1]))):
        chosen = select(at_most(place, number), value, chosen)
    return chosen

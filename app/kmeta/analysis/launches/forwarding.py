"""A value that one thread stores in shared memory for the others, across a barrier.

A load from memory that the launch writes gives an unknown variable. For each store that it may have
come from, guess the thread that made it: the one that the guard singles out, or the one whose
offset is the load's. The guess is right wherever that thread does store there in an earlier phase,
provided that no other write of those bytes can fall between the two. The variable is then replaced
by what that thread stored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kmeta.prover.prover import Prover
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import Condition, all_of, at_most, below, equal, within
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Node, Term, Variable, by_age
from kmeta.trace.order import Transfer
from kmeta.trace.regions import distance_bytes
from kmeta.trace.steps import Access, Doubt, Step, Trace
from kmeta.trace.threads import Twin, rewritten, shared_loops


def with_forwarded_values(trace: Trace, prover: Prover) -> Trace:
    unseen = (doubt for doubt in trace.steps_of(Doubt) if doubt.is_write)
    if not all(prover.is_never(doubt.guard) for doubt in unseen):
        return trace
    steps = list(trace.steps)
    for place in range(len(steps)):
        load = steps[place]
        if isinstance(load, Transfer) and not load.is_write:
            variable = load.value.lone_atom
            value = _value_of(load, replace(trace, steps=steps), steps[:place], prover)
            if isinstance(variable, Variable) and value != load.value:
                known = Substitution({variable: value})
                steps[place + 1 :] = [rewritten(step, known) for step in steps[place + 1 :]]
    return replace(trace, steps=steps)


def _value_of(load: Transfer, trace: Trace, earlier: Sequence[Step], prover: Prover) -> Term:
    value = load.value
    for store in earlier:
        if not isinstance(store, Transfer) or not store.is_write:
            continue
        if (store.region, store.size_bytes) != (load.region, load.size_bytes):
            continue
        guess = _Guess(store, load, trace, prover)
        is_source = guess.is_source()
        if not prover.is_never(load.guard, is_source) and guess.is_last(is_source):
            stored = machine.wrapped(guess(store.value), 8 * load.size_bytes, is_signed=True)
            if prover.is_never(load.guard, ~is_source):
                return stored
            value = select(is_source, stored, value)
    return value


class _Guess(Twin):
    """What the storing thread sees, in terms of the loading one."""

    def __init__(self, store: Transfer, load: Transfer, trace: Trace, prover: Prover) -> None:
        super().__init__(is_in_same_block=True, kept=store.trips[: shared_loops(store, load)])
        self._store, self._load, self._trace, self._prover = store, load, trace, prover
        self._facts = prover.simple_facts(store.guard)
        offset = self._facts.simplified(store.offset)
        self._solved: dict[Node, Term] = {}
        free = [variable for variable in by_age(offset.variables) if self._is_free(variable)]
        if len(free) == 1 and (weight := offset.weight_of(free[0])):
            rest = offset.without(free[0])
            if free[0] not in rest.variables:
                excess = load.offset - self(rest)
                self._solved[free[0]] = floor(excess if weight > 0 else -excess, abs(weight))

    def _is_free(self, variable: Variable) -> bool:
        low, high = self._facts.range_of(variable)
        return self.is_own(variable) and variable.unknown is None and low < high

    def node(self, node: Node) -> Any:
        if isinstance(node, Variable) and node.unknown is None and self.is_own(node):
            # Terms are built for their variables' ranges, so a guess must keep to them.
            guess = self._solved.get(node, Term(self._facts.range_of(node)[0]))
            return select(within(guess, node.low, node.high), guess, Term(node.low))
        return super().node(node)

    def is_source(self) -> Condition:
        store, load = self._store, self._load
        is_there = equal(self(store.offset), load.offset)
        return self(store.guard) & is_there & below(self(store.moment.phase), load.moment.phase)

    def is_last(self, is_source: Condition) -> bool:
        guard = self._load.guard & is_source
        return all(self._prover.is_never(guard, overwrites) for overwrites in self._overwrites())

    def _overwrites(self) -> Iterator[Condition]:
        store, load, other = self._store, self._load, Twin(is_in_same_block=True)
        for write in self._trace.steps_of(Access):
            distance = distance_bytes(load.region, write.region)
            if not write.is_write or distance is None:
                continue
            start, phase = other(write.offset) + distance, other(write.moment.phase)
            meets = within(start - load.offset, -other(write.size_bytes) + 1, load.size_bytes - 1)
            may_land = other(write.guard) & meets & at_most(phase, load.moment.phase)
            if not write.is_async and not write.is_unordered:
                may_land &= at_most(self(store.moment.phase), phase)
            if (
                write.site == store.site
                and write.guard is store.guard
                and write.trips == store.trips
            ):
                # The store itself does no harm, nor another thread's of the same value.
                same = [equal(other(term), self(term)) for term in (store.offset, store.value)]
                own = [*self._trace.threads, *store.trips]
                may_land &= ~all_of(same) & ~all_of(equal(other(it), self(it)) for it in own)
            yield may_land

"""A value that one thread stores in shared memory for the others, across a barrier.

A load from memory that the launch writes gives an unknown variable. For each store that it may have
come from, guess the thread that made it. The guess is right wherever that thread does store there
in an earlier phase, provided that no other write of those bytes can fall between the two. The
variable is then replaced by what that thread stored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kmeta.analysis.launches.writers import Writer
from kmeta.prover.prover import Prover
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import TRUE, Condition, all_of, at_most, below, equal, within
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term, Variable
from kmeta.trace.order import Arrival, Transfer
from kmeta.trace.regions import distance_bytes
from kmeta.trace.steps import Access, Doubt, Step, Trace
from kmeta.trace.threads import Twin, rewritten


def with_forwarded_values(trace: Trace, prover: Prover) -> Trace:
    unseen = (doubt for doubt in trace.steps_of(Doubt) if doubt.is_write)
    # A thread that arrives without waiting lets the others into a later phase than its own.
    if not all(prover.is_never(step.guard) for step in (*unseen, *trace.steps_of(Arrival))):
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
        if isinstance(atom := store.value.lone_atom, Variable) and _says_nothing(atom, load):
            continue
        writer = Writer(store, load, prover.simple_facts(store.guard))
        is_earlier = below(writer(store.moment.phase), load.moment.phase)
        is_source = writer(store.guard) & equal(writer(store.offset), load.offset) & is_earlier
        if prover.is_never(load.guard, is_source):
            continue
        overwrites = _overwrites(store, load, writer, trace)
        if all(prover.is_never(load.guard & is_source, lands) for lands in overwrites):
            stored = machine.wrapped(writer(store.value), 8 * load.size_bytes, is_signed=True)
            if prover.is_never(load.guard, ~is_source):
                return stored
            value = select(is_source, stored, value)
    return value


def _says_nothing(stored: Variable, load: Transfer) -> bool:
    """One unknown is as good as another, unless it is shared or has a narrower range."""
    is_wide = stored.high - stored.low >= 256**load.size_bytes - 1
    return stored.unknown is not None and stored.sharing == "thread" and is_wide


def _overwrites(
    store: Transfer, load: Transfer, writer: Writer, trace: Trace
) -> Iterator[Condition]:
    """When each write may land on the bytes between the store and the load."""
    other = Twin(is_in_same_block=True)
    # Two calls of one function have the same sites, so the store's own access is found by place.
    earlier = reversed(trace.steps[: trace.steps.index(store)])
    own = next((step for step in earlier if not isinstance(step, Transfer)), None)
    for write in trace.steps_of(Access):
        distance = distance_bytes(load.region, write.region)
        if not write.is_write or distance is None:
            continue
        if write.is_remote:
            # Its guard is that of another block.
            yield TRUE
        start, phase = other(write.offset) + distance, other(write.moment.phase)
        meets = within(start - load.offset, -other(write.size_bytes) + 1, load.size_bytes - 1)
        lands = other(write.guard) & meets & at_most(phase, load.moment.phase)
        if not write.is_async and not write.is_unordered:
            lands &= at_most(writer(store.moment.phase), phase)
        if write is own and write.site == store.site:
            # The store itself does no harm, nor another thread's of the same value.
            for terms in ([*trace.threads, *store.trips], [store.offset, store.value]):
                lands &= ~all_of(equal(other(term), writer(term)) for term in terms)
        yield lands

"""A loop, for all its trips at once.

A trial run gives the rule of each carried register and the condition for going on. From those come
the trips that run, and the real run has one variable for the trip. What leaves the loop has the
last trip put in for that variable. A loop with a register that fits no rule is unrolled if it is
short, and otherwise that register is unknown after the first trip.
"""

from collections.abc import Callable
from dataclasses import replace

from kmeta.frontends.ptx.blocks import Block, Loop
from kmeta.frontends.ptx.carried import Carried
from kmeta.frontends.ptx.joining import Arrivals, joined
from kmeta.frontends.ptx.state import State
from kmeta.frontends.trips import Trips, count_trips, open_counter
from kmeta.symbolic.conditions import FALSE, TRUE
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.terms import Term, Unknown, Variable

_MAX_UNROLLED_TRIPS = 64

# Runs the body once, and gives what arrives back at the header and at the exits.
RunBody = Callable[[State], Arrivals]


def run_loop(loop: Loop, entry: State, run_body: RunBody) -> Arrivals:
    header, exits = loop.blocks[0], loop.exits
    if entry.accesses is None and len(exits) == 1 and not loop.may_stop:
        [target] = exits
        if loop.assigned.isdisjoint(target.live):
            return {target: [entry.where(TRUE, target.live)]}
    entry.walk.loop_depth += 1
    depth, jump = entry.walk.loop_depth, next(one.jump for one in reversed(loop.blocks) if one.jump)
    why = entry.why(jump, "a value that is carried by the loop")
    carried = Carried(entry, sorted(header.live & loop.assigned), why)

    trial = replace(entry, accesses=None, registers=entry.registers | carried.placeholders())
    goes_on, counter = FALSE, open_counter(depth)
    if back := run_body(trial).get(header):
        again = joined(back, header.live)
        carried.learn(again.registers)
        goes_on = carried.put_on_trip(counter.term)(again.path)
    why = entry.why(jump, "the number of trips of the loop")
    trips = count_trips(counter, goes_on, entry.path, why, entry.walk.search)
    is_long = trips.last is not None and trips.counter.high >= _MAX_UNROLLED_TRIPS
    unrolls = goes_on is FALSE or (carried.would_unrolling_help and not is_long)
    if unrolls and (left := _unrolled(header, entry, run_body)) is not None:
        return _shared_out(left, entry, loop)

    registers = entry.registers | carried.on_trip(trips.counter)
    path, counters = entry.path & trips.runs, (*entry.trips, trips.counter)
    left = run_body(replace(entry, registers=registers, path=path, trips=counters))
    left.pop(header, None)
    at_end = _on_last_trip(trips, why, depth)
    for state in (state for states in left.values() for state in states):
        state.path = entry.path & at_end(state.path)
        state.registers = {name: at_end(cell) for name, cell in state.registers.items()}
    return _shared_out(left, entry, loop)


def _unrolled(header: Block, entry: State, run_body: RunBody) -> Arrivals | None:
    """None if it is too long."""
    left: Arrivals = {}
    state = replace(entry, accesses=None if entry.accesses is None else [])
    for trip in range(_MAX_UNROLLED_TRIPS):
        arrivals = run_body(
            replace(state, registers={**state.registers}, trips=(*entry.trips, Term(trip)))
        )
        back = arrivals.pop(header, [])
        for target, states in arrivals.items():
            left.setdefault(target, []).extend(states)
        if back:
            state = joined(back, header.live)
        if not back or entry.walk.search.find(state.path, TRUE) is None:
            if entry.accesses is not None:
                entry.accesses += state.accesses or []
            return left
    return None


def _on_last_trip(trips: Trips, why: Unknown, loop_depth: int) -> Substitution:
    if trips.last is not None:
        counter = trips.counter.lone_atom
        return Substitution({counter: trips.last} if isinstance(counter, Variable) else {})
    # Which trip is the last is not known, so it cannot be chosen for a witness.
    own = (one for one in trips.counter.variables if one.unknown is None)
    return Substitution({one: Variable(one.low, one.high, why, loop_depth).term for one in own})


def _shared_out(left: Arrivals, entry: State, loop: Loop) -> Arrivals:
    """Every thread that enters is taken to leave, unless it can end inside."""
    kept = {
        target: [one for one in states if one.path is not FALSE] for target, states in left.items()
    }
    parts = sum(map(len, kept.values())) + loop.may_stop
    return {
        target: [
            replace(one, accesses=entry.accesses, trips=entry.trips, share=entry.share / parts)
            for one in states
        ]
        for target, states in kept.items()
        if states
    }

"""A loop of blocks, for all its trips at once.

A trial run gives what each carried register becomes, and the condition for going on. From those
come the trips that run, and the real run has one variable for the trip. What leaves the loop has
the last trip put in for that variable. A short loop with a register that fits no rule, such as one
that is halved, is unrolled instead, since reasoning then sees each value.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from kmeta.frontends.common.blocks import Block, Loop
from kmeta.frontends.common.carried import Carried, Slot
from kmeta.frontends.common.clock import CLOCK
from kmeta.frontends.common.iteration import Iteration
from kmeta.frontends.common.joining import Arrivals, joined
from kmeta.frontends.common.state import AnyState
from kmeta.symbolic.conditions import FALSE, Condition
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Term, Unknown, Variable

_MAX_UNROLLED_TRIPS = 64

# Runs the body once, and gives what arrives back at the header and at the exits.
RunBody = Callable[[AnyState], Arrivals[AnyState]]


def run_loop(loop: Loop, entry: AnyState, run_body: RunBody[AnyState]) -> Arrivals[AnyState]:
    header, exits, flow = loop.blocks[0], loop.exits, entry.flow
    only_takes_time = False
    if entry.steps is None and len(exits) == 1 and not loop.may_stop:
        [target] = exits
        if not (live := {name for name in loop.assigned if flow.is_live(name, target)}):
            return {target: [entry]}
        only_takes_time = live.issubset(CLOCK)
    entry.walk.loop_depth += 1
    jump = next(block.jump for block in reversed(loop.blocks) if block.jump)
    why = entry.why(jump, "a value that is carried by the loop")
    carried, slots, goes_on = _tried(loop, entry, run_body, why)
    why = entry.why(jump, "the number of trips of the loop")
    iteration = Iteration(carried, goes_on, entry.path, entry.walk.prover, why)
    is_long = iteration.is_counted and iteration.most_trips > _MAX_UNROLLED_TRIPS
    # The clock bears on no address, so it alone unrolls a loop only for the checks of order.
    judged = [slot for name, slot in slots.items() if flow.is_thorough or name not in CLOCK]
    # On a trial, the placeholders of the loop around would make each unrolled trip a new case.
    may_unroll = not is_long and not only_takes_time
    # The clock counts the trips, so with no formula for their number it has none either.
    is_clock_lost = flow.is_thorough and CLOCK[0] in slots and not iteration.is_counted
    would_help = carried.would_unrolling_help(judged) or (
        is_clock_lost and carried.holds_no_data(goes_on)
    )
    unrolls = goes_on is FALSE or (may_unroll and would_help)
    if unrolls and (left := _unrolled(header, entry, run_body)) is not None:
        return _shared_out(left, entry, loop)

    trip, runs, last = iteration.trips
    cells = {name: iteration.cell_on(slot, trip) for name, slot in slots.items()}
    registers, path = entry.registers.updated(cells), entry.path & runs
    left = run_body(replace(entry, registers=registers, path=path, trips=(*entry.trips, trip)))
    left.pop(header, None)
    counter = trip.lone_atom
    at_end = Substitution({counter: last} if isinstance(counter, Variable) else {})
    for target, states in left.items():
        names = sorted(name for name in loop.assigned if flow.is_live(name, target))
        for state in states:
            held = ((name, state.registers.get(name)) for name in names)
            cells = {name: at_end.cell(cell) for name, cell in held if cell is not None}
            state.path = entry.path & at_end(state.path)
            state.registers = state.registers.updated(cells)
    return _shared_out(left, entry, loop)


def _tried(
    loop: Loop, entry: AnyState, run_body: RunBody[AnyState], why: Unknown
) -> tuple[Carried, dict[str, Slot], Condition]:
    """The carried registers, and the condition on their placeholders for going on."""
    header, flow, depth = loop.blocks[0], entry.flow, entry.walk.loop_depth
    names = sorted(name for name in loop.assigned if flow.is_live(name, header))
    firsts = {
        name: entry.registers.get(name) or entry.unknown(flow.bits_of(name), why) for name in names
    }
    roaming = set[str]()
    while True:
        carried, afters = Carried(why, depth), dict[str, Cell | None]()
        slots = {
            name: carried.slot(
                first, flow.bits_of(name), partial(afters.get, name), may_roam=name in roaming
            )
            for name, first in firsts.items()
        }
        placeholders = {name: slot.placeholder for name, slot in slots.items()}
        trial = replace(entry, steps=None, registers=entry.registers.updated(placeholders))
        if not (back := run_body(trial).get(header)):
            return carried, slots, FALSE
        again = joined(back, header)
        afters.update((name, again.registers.get(name)) for name in names)
        if not (strays := {name for name, slot in slots.items() if slot.strays}):
            return carried, slots, again.path
        roaming |= strays


def _unrolled(
    header: Block[Any], entry: AnyState, run_body: RunBody[AnyState]
) -> Arrivals[AnyState] | None:
    """None if it is too long."""
    left: Arrivals[AnyState] = {}
    state = replace(entry, steps=None if entry.steps is None else [])
    for trip in range(_MAX_UNROLLED_TRIPS):
        arrivals = run_body(replace(state, trips=(*entry.trips, Term(trip))))
        back = arrivals.pop(header, [])
        for target, states in arrivals.items():
            left.setdefault(target, []).extend(states)
        if back:
            state = joined(back, header)
        if not back or entry.walk.prover.is_never(state.path):
            if entry.steps is not None:
                entry.steps += state.steps or []
            return left
    return None


def _shared_out(left: Arrivals[AnyState], entry: AnyState, loop: Loop) -> Arrivals[AnyState]:
    """Every thread that enters is taken to leave, unless it can end inside."""
    kept = {
        target: [state for state in states if state.path is not FALSE]
        for target, states in left.items()
    }
    parts = sum(map(len, kept.values())) + loop.may_stop
    return {
        target: [
            replace(state, steps=entry.steps, trips=entry.trips, share=entry.share / parts)
            for state in states
        ]
        for target, states in kept.items()
        if states
    }

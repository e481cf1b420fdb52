"""Barriers, waits and the groups of `cp.async`, and what shared memory passes between threads."""

from typing import Literal

from kmeta.frontends.common import clock
from kmeta.frontends.ptx.addresses import address_of
from kmeta.frontends.ptx.instructions import Instruction, ValueType, integer_in, items_in
from kmeta.frontends.ptx.state import Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import TRUE, equal
from kmeta.symbolic.selection import as_number
from kmeta.symbolic.terms import ZERO, Term
from kmeta.trace.order import Arrival, Barrier, Transfer, Wait
from kmeta.trace.regions import pointees
from kmeta.trace.steps import WARP_THREADS, Moment

_U32 = ValueType("u", 32)
_TILE_THREADS = (32, 16, 8, 4, 2)
# Each makes a load see what other threads have written since the last one.
_POLLING_WORDS = {"volatile", "relaxed", "acquire", "cv", "cg"}


def follow_order(instruction: Instruction, thread: Thread, results: Results) -> Results:
    """Once the instruction has given its results. Gives the clock's registers that change."""
    is_barrier = instruction.name in ("bar", "barrier")
    is_group = (
        instruction.name == "cp" and not instruction.has_address and "bulk" not in instruction.words
    )
    if not is_barrier and not is_group:
        _note_polling(instruction, thread)
        if instruction.name in ("ld", "st") and thread.flow.is_thorough:
            _note_transfers(instruction, thread, results)
        return {}
    now = clock.moment_in(thread.registers)
    later = _barrier(instruction, thread, now) if is_barrier else _group(instruction, now)
    cells, earlier = clock.cells_of(later), clock.cells_of(now)
    return {name: cell for name, cell in cells.items() if cell != earlier[name]}


def _barrier(barrier: Instruction, thread: Thread, now: Moment) -> Moment:
    words, site = barrier.words, thread.site(barrier)
    if "cluster" in words:
        _note_wait(barrier, thread, "a cluster's barrier", "grid", is_barrier=True)
        return now
    operands = barrier.operands[1:-1] if "red" in words else barrier.operands
    if not operands:
        raise barrier.refusal("lacks an operand")
    number, *count = (thread.read(barrier, operand, _U32) for operand in operands)
    if "warp" in words:
        return _warp_barrier(barrier, thread, number, now)
    if "arrive" in words:
        thread.note(Arrival(site, thread.path, thread.trips, number=number))
        return now
    block_threads = thread.walk.symbols.thread_number.high + 1
    whole = Term(block_threads + -block_threads % WARP_THREADS)
    if not number.is_fixed or count not in ([], [whole]):
        _note_wait(barrier, thread, "a named barrier", "block", is_barrier=True)
        return now
    is_aligned, is_named = barrier.name == "bar" or "aligned" in words, bool(count or number.low)
    place = site, thread.path, thread.trips
    thread.note(Barrier(*place, is_aligned=is_aligned, number=number, is_named=is_named))
    return clock.after_block_barrier(now)


def _warp_barrier(barrier: Instruction, thread: Thread, mask: Term, now: Moment) -> Moment:
    """Followed for a whole warp, and for equal tiles of it."""
    walk = thread.walk
    for size in _TILE_THREADS:
        first_lane = floor(walk.symbols.lane, size) * size
        tile = machine.shifted(Term((1 << size) - 1), first_lane, 32, is_left=True, past_width=ZERO)
        if not walk.prover.is_never(thread.path, ~equal(mask, tile)):
            continue
        if size == WARP_THREADS:
            return clock.after_warp_barrier(now)
        if walk.tile_threads in (None, size):
            walk.tile_threads = size
            return clock.after_tile_barrier(now)
    _note_wait(barrier, thread, "a barrier of some lanes", "warp")
    return now


def _group(instruction: Instruction, now: Moment) -> Moment:
    if "commit_group" in instruction.words:
        return clock.after_commit(now)
    if "wait_all" in instruction.words:
        return clock.after_wait(clock.after_commit(now), 0)
    if "wait_group" not in instruction.words:
        return now
    if (pending := integer_in(instruction.expect(1)[0])) is None or pending < 0:
        raise instruction.refusal("should have a number of groups")
    return clock.after_wait(now, pending)


def _note_polling(instruction: Instruction, thread: Thread) -> None:
    """A lock or a flag is a value from another thread that steers this one."""
    name, words = instruction.name, instruction.words
    if name == "mbarrier" and words & {"test_wait", "try_wait"}:
        _note_wait(instruction, thread, "an mbarrier", "block", is_barrier=True)
    if name != "atom" and not (name == "ld" and words & _POLLING_WORDS):
        return
    # The value may end a loop by a way that is not followed, such as a vote.
    may_spin = thread.trips and any(variable.unknown for variable in thread.path.variables)
    if may_spin or any(result in thread.flow.needed for result in instruction.results):
        _note_wait(
            instruction, thread, "a lock or a flag", "block" if "shared" in words else "grid"
        )


def _note_wait(
    instruction: Instruction,
    thread: Thread,
    means: str,
    among: Literal["warp", "block", "grid"],
    *,
    is_barrier: bool = False,
) -> None:
    place = thread.site(instruction), thread.path, thread.trips
    thread.note(Wait(*place, means=means, among=among, is_barrier=is_barrier))


def _note_transfers(move: Instruction, thread: Thread, results: Results) -> None:
    if move.words & {"bulk", "async"}:
        return
    is_write, bits = move.name == "st", move.type_at().bits
    if thread.steps is None or bits < 8 or len(move.operands) < 2 or not move.has_address:
        return
    address = address_of(move, thread, move.operands[not is_write]).term
    for when, region, offset, _ in pointees(address):
        if when is not TRUE or region is None or region.space != "shared":
            continue
        if region in thread.walk.symbols.own_arrays:
            continue
        for place, item in enumerate(items_in(move.operands[is_write])):
            if is_write:
                value = thread.term(move, item, bits)
            elif item in results and region.contents.may_change:
                if len(loaded := as_number(results[item]).variables) != 1:
                    continue
                value = next(iter(loaded)).term
            else:
                continue
            transfer = Transfer(
                thread.site(move),
                thread.path,
                thread.trips,
                is_write=is_write,
                region=region,
                offset=offset + place * bits // 8,
                size_bytes=bits // 8,
                value=value,
            )
            thread.note(transfer)

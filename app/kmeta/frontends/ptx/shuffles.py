"""`shfl.sync`: the value that another lane of the warp holds.

A register is a term in the thread's coordinates, so the source lane's value is that term with its
coordinates put in. Whatever else two threads need not share becomes a new unknown.

That is right only if the source lane offers this very register. It must exist, be in the mask, and
be on the same path and trip. A shuffle can also pair up with one in another branch, so the two
lanes must have made the same shuffles before. Anywhere else, the result is unknown.
"""

from itertools import chain
from math import prod

from kmeta.frontends.common.loading import unknown_condition, unknown_integer
from kmeta.frontends.ptx.instructions import Instruction, items_in
from kmeta.frontends.ptx.state import Results, Thread
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.bit_functions import by_amount
from kmeta.symbolic.bits import bitwise
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, all_of, at_most, below, equal
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import Cell, select
from kmeta.symbolic.terms import Term, Variable, by_age
from kmeta.trace.steps import WARP_THREADS

MODES = {"idx", "up", "down", "bfly"}


def shuffle(instruction: Instruction, thread: Thread) -> Results:
    earlier = _conditions_before(instruction, thread)
    is_needed = any(name in thread.flow.needed for name in instruction.results)
    # On a trial run, the path does not say whether the other lane is still in the loop.
    if thread.steps is None or not is_needed or "sync" not in instruction.words:
        return thread.unknown_results(instruction)
    results, *operands = instruction.expect(5)
    value, offset, control, mask = (thread.term(instruction, name, 32) for name in operands)
    symbols, depth, why = thread.walk.symbols, thread.walk.loop_depth, thread.why(instruction)
    wanted, is_in_range = _wanted_lane(instruction, symbols.lane, offset, control)
    lane = modulus(select(is_in_range, wanted, symbols.lane), WARP_THREADS)
    source = symbols.thread_number - symbols.lane + lane
    there = _as_seen_by(source, thread, [value, thread.path, *earlier])
    takes_part = _is_in(mask, symbols.lane)
    is_offered = all_of(
        [
            takes_part,
            _is_in(mask, lane),
            below(source, prod(symbols.block_shape)),
            there(thread.path),
            *(_agrees(part, there(part), thread) for part in earlier),
        ]
    )
    if thread.walk.prover.is_plainly_never(thread.path, ~is_offered):
        is_offered = TRUE
    undefined = unknown_condition(why, depth)
    cells: list[Cell] = [
        select(is_offered, there(value), unknown_integer(32, why, depth)),
        (takes_part & is_in_range) | (~takes_part & undefined),
    ]
    return dict(zip(items_in(results), cells, strict=False))


def _conditions_before(instruction: Instruction, thread: Thread) -> list[Condition]:
    """Those that lead to an earlier shuffle, and not to this one. Notes its own for the next."""
    walk, own = thread.walk, [part for part in thread.path.conjuncts if not _is_shared(part)]
    if thread.steps is None:
        walk.before_later_shuffles[instruction] = own
        return []
    common = {*own, *walk.before_later_shuffles.pop(instruction, [])}
    walk.before_shuffles.update(dict.fromkeys(own))
    noted = chain(walk.before_shuffles, *walk.before_later_shuffles.values())
    return [part for part in noted if part not in common]


def _wanted_lane(
    instruction: Instruction, lane: Term, offset: Term, control: Term
) -> tuple[Term, Condition]:
    """With whether it is in the lane's own segment of the warp."""
    offset, limit, segment_bits = (
        modulus(term, WARP_THREADS) for term in (offset, control, floor(control, 256))
    )
    inner_bits, start = Term(WARP_THREADS - 1) - segment_bits, bitwise("and", lane, segment_bits)
    end = start + bitwise("and", limit, inner_bits)
    if "up" in instruction.words:
        return lane - offset, at_most(end, lane - offset)
    if "down" in instruction.words:
        wanted = lane + offset
    elif "bfly" in instruction.words:
        wanted = bitwise("xor", lane, offset)
    elif "idx" in instruction.words:
        wanted = start + bitwise("and", offset, inner_bits)
    else:
        raise instruction.refusal("names no mode")
    return wanted, at_most(wanted, end)


def _is_in(mask: Term, lane: Term) -> Condition:
    bit = by_amount(lane, WARP_THREADS - 1, lambda place: modulus(floor(mask, 1 << place), 2))
    return equal(bit, 1)


def _as_seen_by(source: Term, thread: Thread, subjects: list[Cell]) -> Substitution:
    symbols, replacements = thread.walk.symbols, dict[Variable, Term]()
    for own in by_age(frozenset().union(*(subject.variables for subject in subjects))):
        if own.unknown is not None and own.sharing == "thread":
            replacements[own] = Variable(own.low, own.high, own.unknown, own.loop_depth).term
    for coordinate, extent in zip(symbols.threads, symbols.block_shape, strict=True):
        if isinstance(variable := coordinate.lone_atom, Variable):
            replacements[variable] = modulus(source, extent)
            source = floor(source, extent)
    return Substitution(replacements)


def _is_shared(condition: Condition) -> bool:
    """By the whole block. The counter of a loop is, on one trip."""
    return all(
        own.sharing != "thread" or (own.unknown is None and own.loop_depth)
        for own in condition.variables
    )


def _agrees(own: Condition, other: Condition, thread: Thread) -> Condition:
    """Whether two lanes both took, or both left, the way to an earlier shuffle."""
    agrees = (own & other) | (~own & ~other)
    if thread.walk.prover.is_plainly_never(TRUE, ~agrees):
        return TRUE
    # It would have to hold on every trip.
    return FALSE if any(variable.loop_depth for variable in own.variables) else agrees

"""Walking a function's blocks in order, through its loops and calls."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from kmeta.core.budget import check_work
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.text import quoted
from kmeta.frontends.ptx import floats, integers, memory
from kmeta.frontends.ptx.blocks import Block, Loop
from kmeta.frontends.ptx.instructions import Instruction, call_parts, may_touch_memory
from kmeta.frontends.ptx.joining import Arrivals, joined
from kmeta.frontends.ptx.loops import run_loop
from kmeta.frontends.ptx.state import Cell, State
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.selection import chosen
from kmeta.symbolic.terms import TooDeepError

# What it reads is its own business, and it writes nothing of the kernel's.
_PRINT = "vprintf"


def run_function(entry: State) -> State | None:
    """Gives the state in which it returns."""
    flow = entry.flow
    blocks = [block for block in flow.blocks if block is not flow.end]
    returning = _run_blocks(blocks, None, entry).get(flow.end)
    if not returning:
        return None
    state = joined(returning, flow.end.live)
    return replace(state, path=entry.path) if state.share == entry.share else state


def _run_blocks(blocks: Sequence[Block], loop: Loop | None, entry: State) -> Arrivals:
    """Of a function, or of one trip of `loop`. Gives what leaves them, or comes back round."""
    arrivals: Arrivals = {blocks[0]: [entry]}
    entered: dict[Block, tuple[Fraction, Condition]] = {}
    for block in blocks:
        if (states := arrivals.pop(block, None)) is None:
            continue
        state, above = joined(states, block.live), block.dominator
        while above is not None and above not in entered:
            above = above.dominator
        if above is not None and entered[above][0] == state.share:
            # All that passed there has come here, whatever it did between.
            state.path = entered[above][1]
        entered[block] = state.share, state.path
        if block.loop is not loop and block.loop is not None:
            left = run_loop(block.loop, state, partial(_run_blocks, block.loop.blocks, block.loop))
        else:
            left = _run_block(block, state)
        for target, arriving in left.items():
            arrivals.setdefault(target, []).extend(arriving)
    return arrivals


def _run_block(block: Block, state: State) -> Arrivals:
    state = replace(state, registers={**state.registers})
    for one in block.instructions:
        check_work()
        _run(one, state)
    jump = block.jump
    taken = FALSE if jump is None else state.condition(jump, jump.guard) if jump.guard else TRUE
    ways = [(block.taken, taken), (block.following, ~taken)]
    ways = [way for way in ways if state.path & way[1] is not FALSE]
    left: Arrivals = {}
    for target, condition in ways:
        if target is not None:
            left.setdefault(target, []).append(state.where(condition, target.live, len(ways)))
    return left


def _run(one: Instruction, state: State) -> None:
    when = TRUE if one.guard is None else state.condition(one, one.guard)
    inner = state if when is TRUE else replace(state, path=state.path & when)
    try:
        results = _results(one, inner)
    except TooDeepError:
        if may_touch_memory(one):
            inner.doubt(one, "its arithmetic is nested too deeply")
        results = inner.unknown_results(one, "arithmetic that is nested too deeply to follow,")
    if inner.share != state.share:
        state.path, state.share = (state.path & ~when) | inner.path, inner.share
    for name, cell in results.items():
        bits = state.flow.body.bits_of(name)
        if bits is not None and isinstance(cell, Condition) != (bits == 1):
            raise one.refusal(f"puts a value of another type in {quoted(name)}")
        if bits is None and name != "_" and name in state.flow.needed:
            raise one.refusal(f"sets {quoted(name)}, which is no register")
        if when is not TRUE and bits is not None:
            earlier = state.registers.get(name) or state.unknown(
                bits, state.why(one, "a register that was never set,")
            )
            cell = chosen(when, cell, earlier)
        state.registers[name] = cell


def _results(one: Instruction, state: State) -> dict[str, Cell]:
    if one.name == "call":
        return _call(one, state)
    if may_touch_memory(one):
        handler = memory.HANDLERS.get(one.name) if one.has_address else None
        return (handler or memory.unknown_access)(one, state)
    if one.name in integers.HANDLERS and integers.is_followed(one):
        return integers.HANDLERS[one.name](one, state)
    if floats.is_followed(one):
        return {
            one.operands[0]: floats.result_of(one, state.read(one, one.operands[1], floats.BITS))
        }
    return state.unknown_results(one)


def _call(one: Instruction, state: State) -> dict[str, Cell]:
    results, name, arguments = call_parts(one)
    callee, cells = state.walk.flow_of(name), state.unknown_results(one)
    is_recursive = any(call_parts(outer)[1] == name for outer in state.calls)
    if callee is None or is_recursive or len(state.calls) >= MAX_CODE_NESTING:
        if name != _PRINT:
            state.doubt(one, f"the call of {quoted(name)} is indirect or recursive, or has no body")
        return cells
    signature = callee.body.signature
    if (len(results), len(arguments)) != (len(signature.results), len(signature.parameters)):
        raise one.refusal(f"does not suit the parameters of {quoted(name)}")
    registers = _passed(state, arguments, [parameter.name for parameter in signature.parameters])
    back = run_function(replace(state, flow=callee, registers=registers, calls=(*state.calls, one)))
    if back is None:
        state.path, state.share = FALSE, Fraction()
        return cells
    state.path, state.share = back.path, back.share
    returned = _passed(back, [result.name for result in signature.results], results)
    return cells | {name: cell for name, cell in returned.items() if name in cells}


def _passed(state: State, slots: Sequence[str], new_slots: Sequence[str]) -> dict[str, Cell]:
    """The contents of slots, under the names that the other side of a call has for them."""
    return {
        new + register.removeprefix(slot): state.registers[register]
        for slot, new in zip(slots, new_slots, strict=True)
        for register in state.flow.body.slots.get(slot, [])
        if register in state.registers
    }

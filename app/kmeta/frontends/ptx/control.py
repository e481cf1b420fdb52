"""Running the instructions of a block: their guards, their calls, and the jump at its end."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from kmeta.core.budget import check_work
from kmeta.core.limits import MAX_CODE_NESTING
from kmeta.core.text import quoted
from kmeta.frontends.common import clock
from kmeta.frontends.common.blocks import Block
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.registers import Registers
from kmeta.frontends.common.walking import Walker
from kmeta.frontends.ptx import (
    bulk,
    clusters,
    float_opcodes,
    floats,
    integer_opcodes,
    memory,
    printing,
    tensor_copies,
)
from kmeta.frontends.ptx.flow import aborts, may_touch_memory
from kmeta.frontends.ptx.instructions import Instruction, call_parts
from kmeta.frontends.ptx.opcodes import effect_of
from kmeta.frontends.ptx.ordering import follow_order
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.selection import chosen
from kmeta.symbolic.terms import TooDeepError
from kmeta.trace.order import Meeting
from kmeta.trace.steps import Abort


def _run_block(block: Block[Instruction], thread: Thread) -> Condition:
    is_met = not clock.moment_in(thread.registers).phase.is_fixed
    # A choice is code too, unlike a jump that only leads to the end.
    opening = block.opening or (block.jump if block.jump and block.jump.guard else None)
    if is_met and opening is not None:
        thread.note(Meeting(thread.site(opening), thread.path, thread.trips))
    for instruction in block.instructions:
        check_work()
        _run(instruction, thread)
    if (jump := block.jump) is None:
        return FALSE
    taken = thread.condition(jump, jump.guard) if jump.guard else TRUE
    if aborts(jump):
        deed = "fails an assert" if jump.name == "call" else "reaches a trap"
        thread.note(Abort(thread.site(jump), thread.path & taken, thread.trips, deed=deed))
    return taken


run_function = Walker(_run_block).run_function


def _run(instruction: Instruction, thread: Thread) -> None:
    when = TRUE if instruction.guard is None else thread.condition(instruction, instruction.guard)
    inner = thread if when is TRUE else replace(thread, path=thread.path & when)
    try:
        results = _results(instruction, inner)
        results |= follow_order(instruction, inner, results)
        if when is not TRUE:
            results = _only(when, results, instruction, thread)
    except TooDeepError:
        if may_touch_memory(instruction):
            inner.doubt(instruction, "its arithmetic is nested too deeply")
        source = "arithmetic that is nested too deeply to follow,"
        results = thread.unknown_results(instruction, source)
    if inner.share != thread.share:
        # Some of the threads that made the call never came back. The others went round it.
        thread.path = (thread.path & ~when) | inner.path
        thread.share = (thread.share + inner.share) / 2
    for name, cell in results.items():
        bits = thread.flow.body.bits_of(name)
        if bits is not None and isinstance(cell, Condition) != (bits == 1):
            raise instruction.refusal(f"puts a value of another type in {quoted(name)}")
        if bits is None and name != "_" and name in thread.flow.needed:
            raise instruction.refusal(f"sets {quoted(name)}, which is no register")
    thread.registers = thread.registers.updated(results)


def _only(when: Condition, results: Results, instruction: Instruction, thread: Thread) -> Results:
    """Where its guard fails, an instruction leaves its registers as they are."""
    why = thread.why(instruction, "a register that was never set,")
    return {
        name: chosen(
            when, cell, thread.registers.get(name) or thread.unknown(thread.flow.bits_of(name), why)
        )
        for name, cell in results.items()
    }


def _results(instruction: Instruction, thread: Thread) -> Results:
    if instruction.name == "call":
        return _call(instruction, thread)
    if may_touch_memory(instruction):
        is_listed = effect_of(instruction) is not Effect.UNKNOWN and instruction.has_address
        handler = _memory_handler(instruction) if is_listed else None
        return (handler or memory.unknown_access)(instruction, thread)
    if instruction.name == "mapa":
        return clusters.map_address(instruction, thread)
    if integer_opcodes.is_followed(instruction):
        return integer_opcodes.HANDLERS[instruction.name](instruction, thread)
    if float_opcodes.is_followed(instruction):
        return floats.results_of(instruction, thread)
    return thread.unknown_results(instruction)


def _memory_handler(instruction: Instruction) -> Handler | None:
    return (
        tensor_copies.handler_of(instruction)
        or bulk.handler_of(instruction)
        or memory.HANDLERS.get(instruction.name)
    )


def _call(call: Instruction, thread: Thread) -> Results:
    results, name, arguments = call_parts(call)
    callee, cells = thread.walk.flow_of(name), thread.unknown_results(call)
    if callee is None and name == printing.FUNCTION:
        printing.check_print(call, arguments, thread)
        return cells
    is_recursive = any(call_parts(outer)[1] == name for outer in thread.calls)
    if callee is None or is_recursive or len(thread.calls) >= MAX_CODE_NESTING:
        thread.doubt_all(
            call, f"the call of {quoted(name)} is indirect or recursive, or has no body"
        )
        return cells
    signature = callee.body.signature
    if (len(results), len(arguments)) != (len(signature.results), len(signature.parameters)):
        raise call.refusal(f"does not suit the parameters of {quoted(name)}")
    passed = _passed(thread, arguments, [parameter.name for parameter in signature.parameters])
    registers = Registers({}).updated(passed | _clock_of(thread))
    back = run_function(
        replace(thread, flow=callee, registers=registers, calls=(*thread.calls, call))
    )
    if back is None:
        thread.path, thread.share = FALSE, Fraction()
        return cells
    thread.path, thread.share = back.path, back.share
    returned = _passed(back, [result.name for result in signature.results], results)
    return (
        cells | {name: cell for name, cell in returned.items() if name in cells} | _clock_of(back)
    )


def _clock_of(thread: Thread) -> Results:
    return clock.cells_of(clock.moment_in(thread.registers))


def _passed(thread: Thread, slots: Sequence[str], new_slots: Sequence[str]) -> Results:
    """The contents of slots, under the names that the other side of a call has for them."""
    return {
        new + register.removeprefix(slot): cell
        for slot, new in zip(slots, new_slots, strict=True)
        for register in thread.flow.body.slots.get(slot, [])
        if (cell := thread.registers.get(register)) is not None
    }

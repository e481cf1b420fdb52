"""Moving an integer to another register or width, and an address to another space."""

from kmeta.frontends.common.loading import unknown_condition
from kmeta.frontends.ptx.addresses import spaces_of
from kmeta.frontends.ptx.instructions import Instruction, ValueType, items_in
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor
from kmeta.symbolic.conditions import any_of
from kmeta.symbolic.selection import greatest, least
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import pointees


def _move(instruction: Instruction, thread: Thread) -> Results:
    """It may also pack several registers into one, the lowest first, or unpack one."""
    (result, operand), of_type = instruction.expect(2), instruction.type_at()
    if of_type.letter == "p":
        return {result: thread.condition(instruction, operand)}
    results, operands = items_in(result), items_in(operand)
    if not results or not operands or of_type.bits % (len(results) * len(operands)):
        return thread.unknown_results(instruction)
    bits = of_type.bits // len(operands)
    *lower, top = (thread.term(instruction, name, bits) for name in operands)
    for term in reversed(lower):
        top = top * (1 << bits) + thread.wrapped(term, ValueType("u", bits))
    step = of_type.bits // len(results)
    upper = {name: floor(top, 1 << step * place) for place, name in enumerate(results) if place}
    return {results[0]: top, **upper}


def _convert(instruction: Instruction, thread: Thread) -> Results:
    result, operand = instruction.expect(2)
    new, old = instruction.type_at(0), instruction.type_at(1)
    if "sat" in instruction.words:
        low, high = machine.limits(new.bits, new.is_signed)
        number = thread.read(instruction, operand, old)
        return {result: least(greatest(number, Term(low)), Term(high))}
    if new.bits > old.bits:
        term = thread.read(instruction, operand, old, widens=True)
    else:
        term = thread.term(instruction, operand, old.bits)
    return {result: in_register(thread, result, term, new)}


def _convert_address(instruction: Instruction, thread: Thread) -> Results:
    [address], spaces = thread.terms(instruction, 1), spaces_of(instruction)
    if len(spaces) != 1:
        raise instruction.refusal("should name one state space")
    window = thread.walk.symbols.window_of(spaces[0])
    return {instruction.operands[0]: address.plus(window, -1 if "to" in instruction.words else 1)}


def _test_space(instruction: Instruction, thread: Thread) -> Results:
    (result, operand), spaces, holds = instruction.expect(2), spaces_of(instruction), []
    for when, region, _, is_through_window in pointees(thread.term(instruction, operand, 64)):
        # The window of the parameters lies inside global memory, and that of constants may.
        if (
            region is None
            or (region.space in ("param", "const") and [region.space] != spaces)
            or region in thread.walk.symbols.own_arrays
            or is_through_window == (region.space == "global")
        ):
            holds.append(when & unknown_condition(thread.why(instruction), thread.walk.loop_depth))
        elif [region.space] == spaces:
            holds.append(when)
    return {result: any_of(holds)}


def in_register(thread: Thread, register: str, term: Term, of_type: ValueType) -> Term:
    """A register that is wider than the type gets the value extended."""
    is_wider = (thread.flow.body.bits_of(register) or 64) > of_type.bits
    return thread.wrapped(term, of_type) if is_wider else term


HANDLERS: dict[str, Handler] = {
    "mov": _move,
    "cvt": _convert,
    "cvta": _convert_address,
    "isspacep": _test_space,
}

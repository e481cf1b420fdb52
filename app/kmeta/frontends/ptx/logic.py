"""Comparisons, choices, and logic on predicates and bits."""

from functools import partial
from typing import cast

from kmeta.frontends.common.integers import compared
from kmeta.frontends.ptx.instructions import Instruction, items_in
from kmeta.frontends.ptx.state import Handler, Results, Thread
from kmeta.symbolic import machine
from kmeta.symbolic.bits import BitOperation, logical
from kmeta.symbolic.conditions import equal
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ONE, ZERO

_UNSIGNED_RELATIONS = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
RELATIONS = {"eq", "ne", "lt", "le", "gt", "ge", *_UNSIGNED_RELATIONS}


def _logic(operation: BitOperation, instruction: Instruction, thread: Thread) -> Results:
    result, *operands = instruction.expect(3)
    if instruction.type_at().letter == "p":
        conditions = (thread.condition(instruction, name) for name in operands)
        return {result: logical(operation, *conditions)}
    (left, right), bits = thread.terms(instruction, 2), instruction.type_at().bits
    return {result: thread.walk.hashing.bitwise(operation, left, right, bits)}


def _not(instruction: Instruction, thread: Thread) -> Results:
    result, operand = instruction.expect(2)
    if instruction.type_at().letter == "p":
        return {result: ~thread.condition(instruction, operand)}
    [term] = thread.terms(instruction, 1)
    return {result: -term - 1}


def _is_zero(instruction: Instruction, thread: Thread) -> Results:
    [number] = thread.numbers(instruction, 1)
    return {instruction.operands[0]: select(equal(number, 0), ONE, ZERO)}


def _compare(instruction: Instruction, thread: Thread) -> Results:
    results, first, second, *more = instruction.expect(3, 4)
    of_type, word = instruction.type_at(), min(instruction.words & RELATIONS, default="")
    if not word:
        raise instruction.refusal("names no comparison")
    relation = cast(machine.Relation, _UNSIGNED_RELATIONS.get(word, word))
    left, right = (thread.term(instruction, name, of_type.bits) for name in (first, second))
    holds = compared(thread, relation, left, right, of_type.bits, of_type.is_signed)
    cells = [holds, ~holds]
    for operation in instruction.words & {"and", "or", "xor"} if more else ():
        cells = [logical(operation, cell, thread.condition(instruction, more[0])) for cell in cells]
    return dict(zip(items_in(results), cells, strict=False))


def _select(instruction: Instruction, thread: Thread) -> Results:
    result, *arms, condition = instruction.expect(4)
    if_so, if_not = (thread.term(instruction, arm, instruction.type_at().bits) for arm in arms)
    return {result: select(thread.condition(instruction, condition), if_so, if_not)}


HANDLERS: dict[str, Handler] = {
    "and": partial(_logic, "and"),
    "or": partial(_logic, "or"),
    "xor": partial(_logic, "xor"),
    "not": _not,
    "cnot": _is_zero,
    "setp": _compare,
    "selp": _select,
}

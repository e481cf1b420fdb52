"""Ops on integers and pointers, lane by lane.

A wrap at 32 bits is marked as a likely mistake where the value is read as signed, or widened.
Unsigned division, shifts and comparisons are how hashes and range tests wrap on purpose.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.ttir import floats
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import BOOL, INT32, Type
from kmeta.frontends.ttir.values import Tensor, Value, chosen_value, constant
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import modulus, product
from kmeta.symbolic.bits import BitOperation, logical
from kmeta.symbolic.conditions import FALSE, TRUE, Condition, equal
from kmeta.symbolic.selection import Cell, absolute, as_number, greatest, least, select
from kmeta.symbolic.terms import ONE, ZERO, Term, Unknown


def signed(cell: Cell, bits: int) -> Term:
    if isinstance(cell, Condition):
        return select(cell, -ONE, ZERO)
    return machine.wrapped(cell, bits, is_signed=True, is_marked=bits == 32)


def unsigned(cell: Cell, bits: int, *, is_marked: bool = False) -> Term:
    return machine.wrapped(as_number(cell), bits, is_signed=False, is_marked=is_marked)


def as_cell(term: Term, of_type: Type) -> Cell:
    return equal(modulus(term, 2), 1) if of_type.is_bool else term


def _exact(cell: Cell, _: int) -> Term:
    return as_number(cell)


Reading = Callable[[Cell, int], Term]


def _elementwise(
    function: Callable[..., Term], reading: Reading, count: int, op: Op, scope: Scope
) -> list[Value]:
    of_type = _followed(op, 0)

    def compute(_: object, *cells: Cell) -> Cell:
        return as_cell(function(*[reading(cell, of_type.bits) for cell in cells]), of_type)

    return [Tensor(of_type, compute, scope.operands(op, *[of_type] * count))]


def _multiply(op: Op, scope: Scope) -> list[Value]:
    return _scaled(_elementwise(product, _exact, 2, op, scope))


def _scaled(results: list[Value]) -> list[Value]:
    """Lanes that counted up no longer do, so the compiler forgets what was promised of that."""
    for result in results:
        if isinstance(result, Tensor) and result.promises:
            result.promises = frozenset(kept for kept in result.promises if not kept.is_about_runs)
    return results


def _levelled(results: list[Value]) -> list[Value]:
    """From lanes that count up the compiler infers equal ones, which no product makes it forget."""
    for result in results:
        if isinstance(result, Tensor) and result.promises:
            result.promises = frozenset(
                replace(promise, is_about_runs=False) if promise.is_about_runs else promise
                for promise in result.promises
            )
    return results


def _division(function: Callable[..., Term], reading: Reading, op: Op, scope: Scope) -> list[Value]:
    def divide(dividend: Term, divisor: Term) -> Term:
        undefined = ZERO
        if divisor.low <= 0 <= divisor.high:
            why = Unknown(f"a division by 0 at {op.where}")
            undefined = unknown_integer(op.type_at(0).bits, why, scope.loop_depth)
        return function(dividend, divisor, undefined)

    results = _elementwise(divide, reading, 2, op, scope)
    return _levelled(results) if function is machine.divided else results


def _shift(reading: Reading, is_left: bool, op: Op, scope: Scope) -> list[Value]:
    of_type = _followed(op, 0)

    def compute(_: object, cell: Cell, amount: Cell) -> Cell:
        bits, why = of_type.bits, Unknown(f"a shift past the integer's width at {op.where}")
        past_width = unknown_integer(bits, why, scope.loop_depth)
        term, places = reading(cell, bits), signed(amount, bits)
        shifted = machine.shifted(term, places, bits, is_left=is_left, past_width=past_width)
        return as_cell(shifted, of_type)

    results: list[Value] = [Tensor(of_type, compute, scope.operands(op, of_type, of_type))]
    return _scaled(results) if is_left else _levelled(results)


def _logic(operation: BitOperation, op: Op, scope: Scope) -> list[Value]:
    if not (of_type := _followed(op, 0)).is_bool:
        combine = partial(scope.walk.hashing.bitwise, operation, bits=of_type.bits)
        return _elementwise(combine, _exact, 2, op, scope)
    operands = scope.operands(op, of_type, of_type)
    return [Tensor(of_type, lambda _, *cells: logical(operation, *cells), operands)]


def _compare(op: Op, scope: Scope) -> list[Value]:
    found = op.part(r"^(?:(eq|ne)|([su])(lt|le|gt|ge)),", "a predicate")
    relation, of_type = cast(machine.Relation, found[1] or found[3]), _followed(op, 0)

    def compute(_: object, *cells: Cell) -> Condition:
        if found[2] != "u":
            return machine.compared(relation, *[signed(cell, of_type.bits) for cell in cells])
        sides = [machine.wrapped(as_number(cell), max(of_type.bits, 2), True) for cell in cells]
        return machine.compared_unsigned(relation, *sides)

    result = BOOL._replace(shape=of_type.shape)
    return _levelled([Tensor(result, compute, scope.operands(op, of_type, of_type))])


def _conversion(reading: Reading, op: Op, scope: Scope) -> list[Value]:
    old, new = op.type_at(0), op.type_at(1)
    if not old.is_followed or not new.is_followed:
        return scope.opaque_results(op, "the bits of a float")
    if old.shape != new.shape:
        raise op.refusal("changes the shape")
    sources = scope.operands(op, old)
    return [Tensor(new, lambda _, cell: as_cell(reading(cell, old.bits), new), sources)]


def _widened_unsigned(cell: Cell, bits: int) -> Term:
    return unsigned(cell, bits, is_marked=bits == 32)


def _constant(op: Op, scope: Scope) -> list[Value]:
    of_type = BOOL if op.text in ("true", "false") else op.type_at(0)
    literal = op.part(r"^(?:dense<)?(?:(true|false|-?\d{1,20})>?(?: :|$)|\S)", "a value")[1]
    if of_type.kind == "float":
        return floats.constant(op, scope)
    if of_type.kind != "integer" or literal is None:
        return scope.opaque_results(op, "the constant")
    number = {"true": 1, "false": 0}[literal] if literal.isalpha() else int(literal)
    truth = TRUE if number % 2 else FALSE
    return [constant(of_type, truth if of_type.is_bool else Term(number))]


def _select(op: Op, scope: Scope) -> list[Value]:
    if len(op.operands) != 3:
        raise op.refusal("should have 3 operands")
    of_type, otherwise = op.type_at(-1), scope.opaque(op)
    condition_type = op.types[0] if len(op.types) == 2 else BOOL
    if not condition_type.is_bool or condition_type.shape not in ((), of_type.shape):
        raise op.refusal("has a condition of the wrong type")
    condition = scope.tensor(op, op.operands[0], condition_type)
    arms: list[Value] = [scope.value(op, name) for name in op.operands[1:]]
    if of_type.is_followed:
        arms = [scope.tensor(op, name, of_type) for name in op.operands[1:]]
    elif of_type.kind != "descriptor" or condition_type.shape:
        return [otherwise]
    return [chosen_value(condition, arms[0], arms[1], otherwise)]


def _add_pointer(op: Op, scope: Scope) -> list[Value]:
    pointer, offset = op.type_at(0), op.type_at(1)
    if pointer.kind != "pointer":
        return scope.opaque_results(op)
    if offset.kind != "integer" or offset.shape != pointer.shape:
        raise op.refusal("should add integers of the pointer's shape")

    def compute(_: object, address: Term, count: Cell) -> Term:
        return address.plus(signed(count, offset.bits), pointer.pointee_bytes)

    return [Tensor(pointer, compute, scope.operands(op, pointer, offset))]


def _grid_value(is_id: bool, op: Op, scope: Scope) -> list[Value]:
    axis = "xyz".index(op.part(r"^([xyz]) : i32$", "an axis")[1])
    return [constant(INT32, scope.walk.programs[axis] if is_id else Term(scope.walk.grid[axis]))]


def _followed(op: Op, position: int) -> Type:
    if (of_type := op.type_at(position)).kind not in ("integer", "pointer"):
        raise op.refusal("should work on integers of 1 to 64 bits")
    return of_type


HANDLERS: dict[str, Handler] = {
    "arith.constant": _constant,
    "arith.addi": partial(_elementwise, Term.__add__, _exact, 2),
    "arith.subi": partial(_elementwise, Term.__sub__, _exact, 2),
    "arith.muli": _multiply,
    "arith.minsi": partial(_elementwise, least, signed, 2),
    "arith.maxsi": partial(_elementwise, greatest, signed, 2),
    "arith.minui": partial(_elementwise, least, unsigned, 2),
    "arith.maxui": partial(_elementwise, greatest, unsigned, 2),
    "math.absi": partial(_elementwise, absolute, signed, 1),
    "arith.divsi": partial(_division, machine.divided, signed),
    "arith.remsi": partial(_division, machine.left_over, signed),
    "arith.divui": partial(_division, machine.divided, unsigned),
    "arith.remui": partial(_division, machine.left_over, unsigned),
    "arith.shli": partial(_shift, _exact, True),
    "arith.shrsi": partial(_shift, signed, False),
    "arith.shrui": partial(_shift, unsigned, False),
    "arith.andi": partial(_logic, "and"),
    "arith.ori": partial(_logic, "or"),
    "arith.xori": partial(_logic, "xor"),
    "arith.cmpi": _compare,
    "arith.select": _select,
    "arith.extsi": partial(_conversion, signed),
    "arith.extui": partial(_conversion, _widened_unsigned),
    "arith.trunci": partial(_conversion, _exact),
    "arith.bitcast": partial(_conversion, _exact),
    "tt.bitcast": partial(_conversion, _exact),
    "tt.ptr_to_int": partial(_conversion, _exact),
    "tt.int_to_ptr": partial(_conversion, _exact),
    "tt.addptr": _add_pointer,
    "tt.get_program_id": partial(_grid_value, True),
    "tt.get_num_programs": partial(_grid_value, False),
}

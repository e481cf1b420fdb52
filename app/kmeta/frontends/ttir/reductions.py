"""`tt.reduce` and `tt.scan` on integers.

The combining function is run on two variables that may hold anything. If it gives their sum, their
least or another combination that running knows, the result is that fold. Otherwise it is run on two
that span the input's range. If its result stays in that range, so does any reduction: that covers
the place of a maximum.
"""

from collections.abc import Callable
from functools import cache

from kmeta.frontends.common.loading import unknown_cell, unknown_integer, with_remedy
from kmeta.frontends.ttir.integers import Reading, as_cell, signed, unsigned
from kmeta.frontends.ttir.scope import Handler, Scope, typed
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import BOOL
from kmeta.frontends.ttir.values import Lane, Tensor, Value, constant
from kmeta.symbolic.bits import bitwise, logical
from kmeta.symbolic.conditions import Condition
from kmeta.symbolic.rewriting import Substitution
from kmeta.symbolic.selection import Cell, as_number, greatest, least
from kmeta.symbolic.terms import Term, Unknown, Variable, by_age
from kmeta.trace.recurrences import Combination, Fold


def _reduce(op: Op, scope: Scope) -> list[Value]:
    count, axis = len(op.operands), op.number("axis")
    if len(op.regions) != 1 or len(op.regions[0]) != 1 or len(op.types) != 2 * count:
        raise op.refusal("should have one block, and a result for each operand")
    # The function may itself touch memory, an unknown number of times.
    maybe = scope.opaque(op, "whether the combining function runs").typed(BOOL).truth_at()
    _combined(op, scope.inner(maybe), [scope.opaque(op) for _ in range(2 * count)])
    return [_result(op, scope, place, axis) for place in range(count)]


def _combined(op: Op, scope: Scope, arguments: list[Value]) -> list[Value]:
    [block] = op.regions[0]
    scope.define(op, [parameter.name for parameter in block.parameters], arguments)
    last = scope.walk.run_block(block, scope)
    if last is None or last.name != f"{op.name}.return" or 2 * len(last.operands) != len(arguments):
        raise op.refusal("should return a value for each operand")
    return scope.operand_values(last)


def _result(op: Op, scope: Scope, place: int, axis: int) -> Value:
    count, opaque = len(op.operands), scope.opaque(op)
    old, new = op.types[place], op.types[count + place]
    if old.kind != "integer":
        return opaque
    is_scan = op.name == "tt.scan"
    shape = old.shape if is_scan else old.shape[:axis] + old.shape[axis + 1 :]
    if not 0 <= axis < len(old.shape) or new != old._replace(shape=shape):
        raise op.refusal("has types that do not fit its axis")
    source, scalar = scope.tensor(op, op.operands[place], old), old._replace(shape=())
    if not shape:
        # A reduction of all elements ignores their order.
        source = source.in_order or source
    last_index, is_reversed = old.shape[axis] - 1, "reverse = true" in op.text

    def combine(left: Cell, right: Cell) -> Cell:
        arguments: list[Value] = [scope.opaque(op) for _ in range(2 * count)]
        arguments[place::count] = constant(scalar, left), constant(scalar, right)
        return typed(op, _combined(op, scope.inner().on_trial(), arguments)[place], scalar).at()

    @cache
    def reduction() -> Callable[[Term, Lane], Term]:
        """From the last index, and the lane along the other axes."""
        lanes = [Variable(0, extent - 1, name="lane") for extent in old.shape]
        lane = [variable.term for variable in lanes]
        lane[axis] = -lane[axis] + last_index if is_reversed else lane[axis]
        cell = _without_placeholders(source.at(tuple(lane)), set(lanes), scope)
        why, index = with_remedy(opaque.why, cell), lanes.pop(axis)
        if found := _combination(combine, old.bits):
            item = found[1](cell, old.bits)
            inputs = by_age(item.variables - {index, *lanes})
            fold = Fold(found[0], lanes, inputs, index, item, why)
            return lambda last, rest: fold(last, *rest, *(variable.term for variable in inputs))
        item = unsigned(cell, 1) if old.is_bool else signed(cell, old.bits)
        pair = (as_cell(Variable(item.low, item.high, why).term, old) for _ in range(2))
        result = as_number(combine(*pair))
        if item.low <= result.low and result.high <= item.high:
            return lambda *_: Variable(item.low, item.high, why, scope.loop_depth).term
        return lambda *_: unknown_integer(new.bits, why, scope.loop_depth)

    def compute(lane: Lane) -> Cell:
        if not last_index:
            return source.at(lane if is_scan else (*lane[:axis], Term(0), *lane[axis:]))
        if not is_scan:
            return as_cell(reduction()(Term(last_index), lane), old)
        last = -lane[axis] + last_index if is_reversed else lane[axis]
        return as_cell(reduction()(last, lane[:axis] + lane[axis + 1 :]), old)

    return Tensor(new, compute)


def _combination(
    combine: Callable[[Cell, Cell], Cell], bits: int
) -> tuple[Combination, Reading] | None:
    """With the way in which it reads its operands."""
    left, right = (unknown_cell(bits, Unknown("an operand"), 0) for _ in range(2))
    result, known = combine(left, right), dict[Cell, tuple[Combination, Reading]]()
    for pair in ((left, right), (right, left)):
        for operation in ("and", "or", "xor"):
            if isinstance(pair[0], Condition) and isinstance(pair[1], Condition):
                known[logical(operation, pair[0], pair[1])] = operation, unsigned
            else:
                known[bitwise(operation, *map(as_number, pair))] = operation, signed
        for read in (unsigned, signed) if bits > 1 else ():
            numbers = [read(cell, bits) for cell in pair]
            known |= {least(*numbers): ("min", read), greatest(*numbers): ("max", read)}
    if bits > 1:
        known[as_number(left) + as_number(right)] = "sum", signed
    return known.get(result)


def _without_placeholders(cell: Cell, lanes: set[Variable], scope: Scope) -> Cell:
    """A loop's placeholder stands for one lane, so it cannot be read at all that a fold has."""
    placed = scope.walk.placeholder_lanes
    captured = {
        own: Variable(own.low, own.high, own.unknown, own.loop_depth).term
        for own in by_age(cell.variables)
        if any(not lanes.isdisjoint(index.variables) for index in placed.get(own, ()))
    }
    return Substitution(captured).cell(cell)


HANDLERS: dict[str, Handler] = {"tt.reduce": _reduce, "tt.scan": _reduce}

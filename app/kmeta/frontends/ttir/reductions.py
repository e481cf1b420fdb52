"""`tt.reduce` and `tt.scan`. Of an integer result only a range is known.

The combining function is run on two variables that span the input's range. If its result stays in
that range, so does any reduction: that covers the least, the greatest and the place of either. If
it is their sum, the range grows by the axis's extent.
"""

from kmeta.frontends.loading import unknown_integer
from kmeta.frontends.ttir.integers import signed
from kmeta.frontends.ttir.scope import Handler, Scope, typed
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import BOOL
from kmeta.frontends.ttir.values import Lane, Tensor, Value, constant
from kmeta.symbolic.terms import Term, Unknown, Variable, by_age, variable_below


def _reduce(op: Op, scope: Scope) -> list[Value]:
    count, axis = len(op.operands), op.number("axis")
    if len(op.regions) != 1 or len(op.regions[0]) != 1 or len(op.types) != 2 * count:
        raise op.refusal("should have one block, and a result for each operand")
    # The function may itself touch memory, an unknown number of times.
    maybe = scope.opaque(op, "whether the combining function runs").typed(BOOL).at()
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
    if old.kind != "integer" or old.is_bool:
        return opaque
    shape = old.shape if op.name == "tt.scan" else old.shape[:axis] + old.shape[axis + 1 :]
    if not 0 <= axis < len(old.shape) or new != old._replace(shape=shape):
        raise op.refusal("has types that do not fit its axis")
    source, extent = scope.tensor(op, op.operands[place], old), old.shape[axis]
    scalar, outer = old._replace(shape=()), scope.inner().on_trial()

    def compute(lane: Lane) -> Term:
        rest = lane[axis + 1 :] if op.name == "tt.scan" else lane[axis:]
        term = signed(source.at((*lane[:axis], variable_below(extent), *rest)), old.bits)
        if extent == 1:
            return term
        remedies = (one.unknown.remedy for one in by_age(term.variables) if one.unknown)
        why = Unknown(opaque.why.source, next(filter(None, remedies), ""))
        left, right = (Variable(term.low, term.high, why).term for _ in range(2))
        arguments: list[Value] = [scope.opaque(op) for _ in range(2 * count)]
        arguments[place::count] = constant(scalar, left), constant(scalar, right)
        result = typed(op, _combined(op, outer.inner(), arguments)[place], scalar).at()
        if term.low <= result.low and result.high <= term.high:
            return Variable(term.low, term.high, why, scope.loop_depth).term
        if result == left + right:
            low, high = min(term.low, term.low * extent), max(term.high, term.high * extent)
            return Variable(low, high, why, scope.loop_depth).term
        return unknown_integer(new.bits, why, scope.loop_depth)

    return Tensor(new, compute)


HANDLERS: dict[str, Handler] = {"tt.reduce": _reduce, "tt.scan": _reduce}

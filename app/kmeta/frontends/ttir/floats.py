"""Ops on floats, lane by lane.

The IR does not say which GPU it is for, so a result is a range wherever Triton's back ends may
differ: in flushing subnormals, in estimating a quotient, and in converting by way of a third type.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from kmeta.frontends.common.floats import Floats
from kmeta.frontends.ttir.opcodes import maths_symbol_of
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import BOOL, Type
from kmeta.frontends.ttir.values import Opaque, Tensor, Value
from kmeta.symbolic import machine
from kmeta.symbolic.floats import order
from kmeta.symbolic.floats.formats import F32, F64, Operation, Rounding
from kmeta.symbolic.selection import Cell, as_number, select
from kmeta.symbolic.terms import Term, Unknown

_LITERAL = re.compile(
    r"(?:dense<)?(?:0x([0-9A-Fa-f]{1,16})|(-?\d{1,400}\.\d{0,400}(?:[eE][-+]?\d{1,4})?))>? :"
)
_LIBRARY = re.compile(r"__(?:nv|ocml|triton_hip)_([a-z]+?)(?:f|_f\d\d)?")
_OF_LIBRARY = {
    "floor": "math.floor",
    "ceil": "math.ceil",
    "trunc": "math.trunc",
    "round": "math.round",
    "rint": "math.roundeven",
    "nearbyint": "math.roundeven",
}

# From the arithmetic of the op, and a cell of each operand.
_Compute = Callable[..., Cell]


def number(of_type: Type, name: str, value: float, on_read: Callable[[], None]) -> Tensor:
    """An argument. Triton's launcher rounds it to nearest, but cuts off a bfloat16."""

    def compute(_: object) -> Term:
        on_read()
        assert of_type.form is not None
        if of_type.bits > 16:
            return Term(of_type.form.bits_nearest(value))
        floats = Floats(F64, Unknown(f"how {name} is rounded to {of_type.form.name}"), 0)
        bits = Term(F64.bits_nearest(value))
        return floats.rounded("convert", bits, rounding="either", new=of_type.form)

    return Tensor(of_type, compute)


def constant(op: Op, scope: Scope) -> list[Value]:
    of_type, found = op.type_at(0), _LITERAL.match(op.text)
    if (form := of_type.form) is None or found is None:
        return scope.opaque_results(op, "the constant")
    bits = int(found[1], 16) if found[1] else form.bits_nearest(float(found[2]))
    return [Tensor(of_type, lambda _: Term(bits))]


def _lanewise(
    compute: _Compute, count: int, op: Op, scope: Scope, new: Type | None = None
) -> list[Value]:
    """`new` is the result's type, if it is not that of the operands."""
    old, opaque = op.type_at(0), scope.opaque(op)
    form = old.form or (new.form if new and old.kind == "integer" else None)
    if form is None or not (new or old).is_followed:
        return [opaque]
    if (new or old).shape != old.shape:
        raise op.refusal("changes the shape")
    floats = Floats(form, opaque.why, scope.loop_depth)
    sources = scope.operands(op, *[old] * count)
    return [Tensor(new or old, lambda _, *cells: compute(floats, *cells), sources)]


def _reads_opaque(op: Op, scope: Scope) -> bool:
    """Most arithmetic is on what was loaded, and costs no more than this test."""
    return any(isinstance(value, Opaque) for value in scope.operand_values(op))


def _rounding(compute: _Compute, count: int, op: Op, scope: Scope) -> list[Value]:
    if _reads_opaque(op, scope):
        return scope.opaque_results(op)
    return _lanewise(
        lambda floats, *cells: compute(replace(floats, flushes=True), *cells), count, op, scope
    )


def _exact(operation: Operation, count: int, rounding: Rounding = "nearest") -> Handler:
    def compute(floats: Floats, *cells: Term) -> Term:
        # Some GPUs work on narrow floats as f32, and then a fused result is rounded twice.
        is_twice = operation == "fma" and floats.form.bits < 32
        return floats.rounded(operation, *cells, rounding="either" if is_twice else rounding)

    return partial(_rounding, compute, count)


def _estimate(operation: Operation, count: int) -> Handler:
    def compute(floats: Floats, *cells: Term) -> Term:
        if floats.form == F64 and operation in ("divide", "sqrt"):
            return floats.rounded(operation, *cells)
        return floats.estimated(operation, *cells) if floats.form == F32 else floats.unknown()

    return partial(_rounding, compute, count)


def _fusable(operation: Operation) -> Handler:
    return partial(_rounding, lambda floats, *cells: floats.fusable(operation, *cells), 2)


def _subtract(floats: Floats, left: Term, right: Term) -> Term:
    return floats.fusable("add", left, replace(floats, flushes=False).subtrahend(right))


def _extreme(*, is_larger: bool, keeps_nan: bool) -> Handler:
    return partial(_lanewise, partial(Floats.extreme, is_larger=is_larger, keeps_nan=keeps_nan), 2)


def _clamp(op: Op, scope: Scope) -> list[Value]:
    keeps_nan = "propagateNan = all" in op.text

    def compute(floats: Floats, *cells: Term) -> Term:
        form, (value, low, high) = floats.form, map(floats.ordinal, cells)
        if not keeps_nan:
            # Which end a NaN gives depends on the GPU.
            value = select(order.is_number(value, form), value, floats.any_ordinal())
        value = order.larger(value, low, form, keeps_nan=keeps_nan)
        value = order.smaller(value, high, form, keeps_nan=keeps_nan)
        is_defined = order.are_numbers(low, high, form) & machine.compared("le", low, high)
        return floats.cell(select(is_defined, value, floats.any_ordinal()))

    return _lanewise(compute, 3, op, scope)


def _compare(op: Op, scope: Scope) -> list[Value]:
    found = re.match(r"(?:([ou])(eq|ne|lt|le|gt|ge)|ord|(uno)),", op.text)
    if found is None:
        return scope.opaque_results(op)
    relation, if_nan = cast(machine.Relation | None, found[2]), found[1] == "u" or bool(found[3])

    def compute(floats: Floats, left: Term, right: Term) -> Cell:
        return floats.compared(relation, left, right, if_nan=if_nan)

    return _lanewise(compute, 2, op, scope, BOOL._replace(shape=op.type_at(0).shape))


def _convert(op: Op, scope: Scope) -> list[Value]:
    old, new = op.type_at(0), op.type_at(1)
    if old.form is None or new.form is None or _reads_opaque(op, scope):
        return scope.opaque_results(op)
    rounding: Rounding = "zero" if "rounding = rtz" in op.text else "nearest"
    if F32 not in (old.form, new.form):
        rounding = "either"

    def compute(floats: Floats, cell: Term) -> Term:
        floats = replace(floats, flushes=True)
        return floats.rounded("convert", cell, rounding=rounding, new=new.form)

    return _lanewise(compute, 1, op, scope, new)


def _from_integer(is_signed: bool, op: Op, scope: Scope) -> list[Value]:
    old, new = op.type_at(0), op.type_at(1)
    if old.kind != "integer" or new.form is None:
        return scope.opaque_results(op)

    def compute(floats: Floats, cell: Cell) -> Term:
        integer = machine.wrapped(as_number(cell), old.bits, is_signed)
        rounding: Rounding = "nearest" if new.bits > 16 else "either"
        return floats.from_integer(scope.walk.hashing.unmarked(integer), rounding)

    return _lanewise(compute, 1, op, scope, new)


def _to_integer(is_signed: bool, op: Op, scope: Scope) -> list[Value]:
    """NVIDIA's instruction saturates, but LLVM is free to assume that the float fits."""
    if (new := op.type_at(1)).kind != "integer" or new.is_bool:
        return scope.opaque_results(op)
    compute = partial(Floats.fitting_integer, bits=new.bits, is_signed=is_signed)
    return _lanewise(compute, 1, op, scope, new)


def library_handler(op: Op) -> Handler | None:
    """For a call of the maths library that does what an op does."""
    found = _LIBRARY.fullmatch(maths_symbol_of(op) or "")
    is_plain = found and found[1] in _OF_LIBRARY and op.types[:1] == op.types[1:]
    return HANDLERS[_OF_LIBRARY[found[1]]] if found and is_plain else None


HANDLERS: dict[str, Handler] = {
    "arith.addf": _fusable("add"),
    "arith.subf": partial(_rounding, _subtract, 2),
    "arith.mulf": _fusable("multiply"),
    "math.fma": _exact("fma", 3),
    "arith.divf": _estimate("divide", 2),
    "math.sqrt": _estimate("sqrt", 1),
    "math.rsqrt": _estimate("rsqrt", 1),
    "math.exp2": _estimate("exp2", 1),
    "tt.precise_divf": _exact("divide", 2),
    "tt.precise_sqrt": _exact("sqrt", 1),
    "math.floor": _exact("whole", 1, "down"),
    "math.ceil": _exact("whole", 1, "up"),
    "math.trunc": _exact("whole", 1, "zero"),
    "math.round": _exact("whole", 1, "nearest_away"),
    "math.roundeven": _exact("whole", 1),
    "arith.negf": partial(_lanewise, Floats.negated, 1),
    "math.absf": partial(_lanewise, Floats.size_of, 1),
    "arith.minnumf": _extreme(is_larger=False, keeps_nan=False),
    "arith.maxnumf": _extreme(is_larger=True, keeps_nan=False),
    "arith.minimumf": _extreme(is_larger=False, keeps_nan=True),
    "arith.maximumf": _extreme(is_larger=True, keeps_nan=True),
    "tt.clampf": _clamp,
    "arith.cmpf": _compare,
    "arith.extf": _convert,
    "arith.truncf": _convert,
    "tt.fp_to_fp": _convert,
    "arith.sitofp": partial(_from_integer, True),
    "arith.uitofp": partial(_from_integer, False),
    "arith.fptosi": partial(_to_integer, True),
    "arith.fptoui": partial(_to_integer, False),
}

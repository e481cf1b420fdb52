"""Instructions on floats.

OpenCL rounds to nearest, and may fuse a product with a sum. Vulkan may round either way. Both only
estimate a quotient. An instruction with its own rounding or precision, or with leave to reorder,
gives a float that is not known.
"""

from collections.abc import Callable
from functools import partial

from kmeta.frontends.common.floats import Floats
from kmeta.frontends.spirv.builder import Builder, Handler, Value
from kmeta.frontends.spirv.scalars import Lane, elementwise
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic import machine
from kmeta.symbolic.floats.formats import FORMATS, Operation, Rounding
from kmeta.symbolic.selection import Cell
from kmeta.symbolic.terms import Term

# RelaxedPrecision, SaturatedConversion, FPRoundingMode and FPFastMathMode.
_LOOSE = {0, 28, 39, 40}
_RELATIONS: dict[str, machine.Relation] = {
    "Equal": "eq",
    "NotEqual": "ne",
    "LessThan": "lt",
    "LessThanEqual": "le",
    "GreaterThan": "gt",
    "GreaterThanEqual": "ge",
}
_WHOLE: dict[str, Rounding] = {
    **dict.fromkeys(("Floor", "floor"), "down"),
    **dict.fromkeys(("Ceil", "ceil"), "up"),
    **dict.fromkeys(("Trunc", "trunc"), "zero"),
    **dict.fromkeys(("RoundEven", "rint"), "nearest"),
}


def _on_floats(
    function: Callable[..., Cell],
    count: int,
    *,
    gives_truth: bool = False,
    from_integer: bool = False,
) -> Handler:
    """`function` takes the lane, its arithmetic and the cells."""

    def run(lane: Lane, *cells: Term) -> Cell:
        form = FORMATS[f"f{lane.new_bits if from_integer else lane.bits}"]
        return function(lane, Floats(form, lane.thread.why(), lane.thread.walk.loop_depth), *cells)

    def handler(builder: Builder, of_type: Type, *ids: int) -> Value | None:
        floats = [of_type] if from_integer else [builder[value_id].type for value_id in ids]
        leaves = [leaf for item in floats for leaf in item.leaves]
        is_known = all(leaf.kind == "float" and f"f{leaf.bits}" in FORMATS for leaf in leaves)
        if not is_known or not leaves or not _LOOSE.isdisjoint(builder.decorations):
            return builder.unknown(of_type, "a float that is not followed")
        return elementwise(run, count, gives_truth=gives_truth)(builder, of_type, *ids)

    return handler


def _rounding(lane: Lane) -> Rounding:
    return "nearest" if lane.is_kernel else "either"


def _arithmetic(operation: Operation, lane: Lane, floats: Floats, *cells: Term) -> Term:
    if lane.is_kernel:
        return floats.fusable(operation, *cells)
    return floats.rounded(operation, *cells, rounding="either")


def _multiply_and_add(_: Lane, floats: Floats, left: Term, right: Term, added: Term) -> Term:
    """Fused or not."""
    product = floats.rounded("multiply", left, right, rounding="either")
    return floats.rounded("add", product, added, rounding="either")


def _convert(lane: Lane, floats: Floats, cell: Term) -> Term:
    if (new := FORMATS.get(f"f{lane.new_bits}")) is None:
        return floats.unknown(lane.new_bits)
    return floats.rounded("convert", cell, rounding=_rounding(lane), new=new)


def _from_integer(is_signed: bool, lane: Lane, floats: Floats, term: Term) -> Term:
    integer = lane.thread.walk.hashing.unmarked(lane.read(term, is_signed))
    return floats.from_integer(integer, _rounding(lane))


def _to_integer(is_signed: bool, lane: Lane, floats: Floats, cell: Term) -> Term:
    return floats.fitting_integer(cell, lane.new_bits, is_signed)


def _extreme(is_larger: bool, keeps_nan: bool, _: Lane, floats: Floats, *cells: Term) -> Term:
    return floats.extreme(*cells, is_larger=is_larger, keeps_nan=keeps_nan)


def _clamp(keeps_nan: bool, lane: Lane, floats: Floats, cell: Term, low: Term, high: Term) -> Term:
    raised = _extreme(True, keeps_nan, lane, floats, cell, low)
    return _extreme(False, keeps_nan, lane, floats, raised, high)


def _compare(relation: machine.Relation | None, if_nan: bool, count: int = 2) -> Handler:
    return _on_floats(
        lambda _, floats, *cells: floats.compared(relation, cells[0], cells[-1], if_nan=if_nan),
        count,
        gives_truth=True,
    )


def _whole(rounding: Rounding, _: Lane, floats: Floats, cell: Term) -> Term:
    return floats.rounded("whole", cell, rounding=rounding)


VALUES: dict[str, Handler] = {
    "FAdd": _on_floats(partial(_arithmetic, "add"), 2),
    "FSub": _on_floats(
        lambda lane, floats, left, right: _arithmetic(
            "add", lane, floats, left, floats.subtrahend(right)
        ),
        2,
    ),
    **dict.fromkeys(("FMul", "VectorTimesScalar"), _on_floats(partial(_arithmetic, "multiply"), 2)),
    "FDiv": _on_floats(lambda _, floats, *cells: floats.estimated("divide", *cells), 2),
    "FNegate": _on_floats(lambda _, floats, cell: floats.negated(cell), 1),
    "FConvert": _on_floats(_convert, 1),
    "ConvertSToF": _on_floats(partial(_from_integer, True), 1, from_integer=True),
    "ConvertUToF": _on_floats(partial(_from_integer, False), 1, from_integer=True),
    "ConvertFToS": _on_floats(partial(_to_integer, True), 1),
    "ConvertFToU": _on_floats(partial(_to_integer, False), 1),
    **{f"FOrd{name}": _compare(relation, if_nan=False) for name, relation in _RELATIONS.items()},
    **{f"FUnord{name}": _compare(relation, if_nan=True) for name, relation in _RELATIONS.items()},
    "Ordered": _compare(None, if_nan=False),
    "Unordered": _compare(None, if_nan=True),
    "IsNan": _compare(None, if_nan=True, count=1),
    # Of the extended sets. Where a NaN may give either operand, it is kept.
    **{name: _on_floats(partial(_whole, rounding), 1) for name, rounding in _WHOLE.items()},
    **dict.fromkeys(("FAbs", "fabs"), _on_floats(lambda _, floats, cell: floats.size_of(cell), 1)),
    **dict.fromkeys(("Fma", "fma", "mad"), _on_floats(_multiply_and_add, 3)),
    **dict.fromkeys(("NMin", "fmin"), _on_floats(partial(_extreme, False, False), 2)),
    **dict.fromkeys(("NMax", "fmax"), _on_floats(partial(_extreme, True, False), 2)),
    **dict.fromkeys(("FMin", "fmin_common"), _on_floats(partial(_extreme, False, True), 2)),
    **dict.fromkeys(("FMax", "fmax_common"), _on_floats(partial(_extreme, True, True), 2)),
    **dict.fromkeys(("NClamp", "fclamp"), _on_floats(partial(_clamp, False), 3)),
    "FClamp": _on_floats(partial(_clamp, True), 3),
}

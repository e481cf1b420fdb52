"""The functions that reasoning cannot see into, on spans."""

from collections.abc import Callable, Mapping
from functools import partial
from math import prod
from typing import Any, Protocol, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from kmeta.prover.running import spans
from kmeta.prover.running.spans import SAFE_MAGNITUDE, Array, Span
from kmeta.prover.running.stepping import Evaluator, Stepping
from kmeta.symbolic.applied import Applied, Elementwise
from kmeta.symbolic.terms import Variable
from kmeta.trace.contents import Table
from kmeta.trace.recurrences import CarriedValue, Fold, LastTrip, Recurrence

_UFUNCS = {
    "sum": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_MOST_FOLDED_ITEMS = 1 << 22

Kept = TypeVar("Kept")

# The byte offsets in rising order, or None if the elements are dense, and the values.
_tables: WeakKeyDictionary[Table, tuple[Array | None, Array]] = WeakKeyDictionary()


class Context(Evaluator, Protocol):
    # What several atoms share.
    worked_out: dict[object, object]

    def anew(self, bound: Mapping[Variable, Span]) -> "Context": ...


def result_of(atom: Applied, values: Context) -> Span:
    function, anything = atom.function, spans.between(atom.low, atom.high)
    if not function.can_be_run:
        return anything
    arguments = list(map(values, atom.arguments))
    match function:
        case Table():
            [offset] = arguments
            value = spans.exactly(_element(function, offset.low))
            return (
                value
                if offset.is_exact
                else spans.either(offset.low == offset.high, value, anything)
            )
        case Elementwise():
            spans.check_size(values.allowance.entries, *(argument.low for argument in arguments))
            return spans.clipped(Span(*function.bounds(*arguments)), atom.low, atom.high)
        case LastTrip():
            return _stepping(function.recurrence, arguments, values).last_trip()
        case CarriedValue():
            trip, *inputs = arguments
            return _stepping(function.recurrence, inputs, values).value_on(function.place, trip)
        case Fold():
            return _folded(function, arguments, values, anything)
    return anything


def _element(table: Table, offset: Array) -> Array:
    if table not in _tables:
        _tables[table] = _arranged(table)
    offsets, elements = _tables[table]
    if offset.dtype == object:
        offset = offset.clip(-SAFE_MAGNITUDE, SAFE_MAGNITUDE).astype(np.int64)
    if offsets is None:
        return elements.take(offset // table.layout.element_size, mode="clip")
    return elements.take(np.searchsorted(offsets, offset, side="right") - 1, mode="clip")


def _arranged(table: Table) -> tuple[Array | None, Array]:
    layout, (least, greatest) = table.layout, table.interval()
    elements = np.array(
        table.values, np.int64 if max(-least, greatest) < SAFE_MAGNITUDE else object
    )
    offsets = np.zeros(1, np.int64)
    for extent, stride in zip(layout.extents, layout.byte_strides, strict=True):
        offsets = (offsets[:, None] + np.arange(extent) * (stride if extent > 1 else 0)).reshape(-1)
    if np.array_equal(offsets, np.arange(len(offsets)) * layout.element_size):
        return None, elements
    order = offsets.argsort()
    return offsets[order], elements[order]


def _kept(values: Context, owner: object, inputs: list[Span], make: Callable[[], Kept]) -> Kept:
    """The inputs are kept too, so that no other array takes over their identity."""
    key = owner, *(id(end) for span in inputs for end in span)
    if key not in values.worked_out:
        values.worked_out[key] = make(), inputs
    return cast(tuple[Kept, Any], values.worked_out[key])[0]


def _stepping(recurrence: Recurrence, arguments: list[Span], values: Context) -> Stepping:
    inputs = arguments[: len(recurrence.inputs)]
    bound = dict(zip(recurrence.inputs, inputs, strict=True))
    return _kept(values, recurrence, inputs, lambda: Stepping(recurrence, values.anew(bound)))


def _folded(fold: Fold, arguments: list[Span], values: Context, anything: Span) -> Span:
    """All lanes and all starts of the axis are worked out together, and then looked up."""
    last, *rest = arguments
    lanes, inputs = rest[: len(fold.lanes)], rest[len(fold.lanes) :][: len(fold.inputs)]
    wanted = fold.index.high if fold.lanes else max(int(last.high.max()), 0)
    count = min(wanted, fold.index.high, _MOST_FOLDED_ITEMS - 1) + 1
    table = _kept(values, (fold, count), inputs, partial(_accumulated, fold, count, inputs, values))
    spans.check_size(
        values.allowance.entries, table.low[0], last.low, *(lane.low for lane in lanes)
    )
    places = spans.clipped(last, 0, count - 1).low
    step = count
    for variable, lane in reversed(list(zip(fold.lanes, lanes, strict=True))):
        places = places + spans.clipped(lane, 0, variable.high).low * step
        step *= variable.high + 1
    is_known = spans.where_exact(last, *lanes) & (last.high < count)
    value = spans.taken(table, places)
    return value if is_known.all() else spans.either(is_known, value, anything)


def _accumulated(fold: Fold, count: int, inputs: list[Span], values: Context) -> Span:
    """Its first axis runs through the lanes and, fastest, the index. The inputs' axes follow."""
    rank = max((span.low.ndim for span in inputs), default=1)
    extents = [*(lane.high + 1 for lane in fold.lanes), count]
    bound = dict(zip(fold.inputs, inputs, strict=True))
    for place, variable in enumerate([*fold.lanes, fold.index]):
        bound[variable] = spans.along(rank + len(extents) - 1 - place, 0, extents[place] - 1)
    inner = values.anew(bound)
    inner.worked_out = values.worked_out
    item = inner(fold.item)
    shape = np.broadcast_shapes((*extents, *[1] * rank), item.low.shape, item.high.shape)
    if prod(shape) > values.allowance.entries:
        raise spans.TooLargeError(shape)
    if fold.combination == "sum" and spans.magnitude(item) * count >= SAFE_MAGNITUDE:
        item = spans.widened(item)

    def accumulate(array: Array, ufunc: np.ufunc = _UFUNCS[fold.combination]) -> Array:
        totals = ufunc.accumulate(np.broadcast_to(array, shape), axis=len(extents) - 1)
        return totals.reshape(-1, *shape[len(extents) :])

    lows = accumulate(item.low)
    if item.is_exact:
        return spans.exactly(lows)
    if fold.combination in ("sum", "min", "max"):
        return Span(lows, accumulate(item.high))
    is_known = accumulate(item.low == item.high, np.logical_and)
    return spans.either(is_known, spans.exactly(lows), spans.between(*fold.interval()))

"""Ops that change only which lane is asked for."""

import re
from collections.abc import Callable
from functools import cache, wraps
from math import prod

from kmeta.frontends.ttir.integers import signed
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.types import Type
from kmeta.frontends.ttir.values import Lane, Tensor, Value
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.conditions import below, within
from kmeta.symbolic.selection import Cell, chosen
from kmeta.symbolic.terms import ONE, ZERO, Term, Variable

Rearrangement = Callable[[Op, Scope, Type, Type], list[Value]]


def _rearranging(function: Rearrangement) -> Handler:
    @wraps(function)
    def handler(op: Op, scope: Scope) -> list[Value]:
        old, new = op.type_at(0), op.type_at(-1)
        if not old.is_followed:
            return scope.opaque_results(op, "a float")
        _expect(op, old._replace(shape=new.shape) == new)
        return function(op, scope, old, new)

    return handler


def _expect(op: Op, types_fit: bool) -> None:
    if not types_fit:
        raise op.refusal("has types that do not fit each other")


def _moved(
    op: Op, scope: Scope, old: Type, new: Type, moved: Callable[[Lane], Lane]
) -> list[Value]:
    return [Tensor(new, lambda _, cell: cell, scope.operands(op, old), moved)]


def _make_range(op: Op, scope: Scope) -> list[Value]:
    start, of_type = op.number("start"), op.type_at(0)
    _expect(op, of_type == Type("integer", 32, (op.number("end") - start,)))
    return [Tensor(of_type, lambda lane: lane[0] + start)]


@_rearranging
def _splat(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    _expect(op, not old.shape)
    return _moved(op, scope, old, new, lambda _: ())


def _unsplat(op: Op, scope: Scope) -> list[Value]:
    if not (old := op.type_at(0)).is_followed:
        return scope.opaque_results(op, "a float")
    return _moved(op, scope, old, old._replace(shape=()), lambda _: (ZERO,) * len(old.shape))


@_rearranging
def _broadcast(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    _expect(op, len(old.shape) == len(new.shape))
    _expect(op, all(a in (1, b) for a, b in zip(old.shape, new.shape, strict=True)))

    def moved(lane: Lane) -> Lane:
        return tuple(ZERO if size == 1 else at for at, size in zip(lane, old.shape, strict=True))

    return _moved(op, scope, old, new, moved)


@_rearranging
def _expand_dims(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    axis = op.number("axis")
    _expect(op, 0 <= axis <= len(old.shape))
    _expect(op, new.shape == (*old.shape[:axis], 1, *old.shape[axis:]))
    return _moved(op, scope, old, new, lambda lane: lane[:axis] + lane[axis + 1 :])


@_rearranging
def _transpose(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    listed = op.part(r"order = array<i32: ([\d, ]{1,200})>", "an order")[1]
    order = list(map(int, re.findall(r"\d+", listed)))
    _expect(op, sorted(order) == list(range(len(old.shape))))
    _expect(op, new.shape == tuple(old.shape[axis] for axis in order))
    places = [order.index(axis) for axis in range(len(order))]
    return _moved(op, scope, old, new, lambda lane: tuple(lane[place] for place in places))


@_rearranging
def _reshape(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    _expect(op, prod(old.shape) == prod(new.shape))

    def moved(lane: Lane) -> Lane:
        flat = ZERO
        for index, extent in zip(lane, new.shape, strict=True):
            flat = flat * extent + index
        axes = enumerate(old.shape)
        return tuple(modulus(floor(flat, prod(old.shape[n + 1 :])), size) for n, size in axes)

    in_order = Tensor(new, lambda _, cell: cell, scope.operands(op, old), moved)
    if "allow_reorder" not in op.text:
        return [in_order]
    why = scope.opaque(op, "the order that the compiler gives the elements").why

    @cache
    def anywhere(_: Lane) -> Lane:
        return tuple(Variable(0, size - 1, why, scope.loop_depth).term for size in old.shape)

    shuffled = Tensor(new, in_order.compute, in_order.sources, anywhere)
    shuffled.in_order = in_order
    return [shuffled]


@_rearranging
def _join(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    _expect(op, new.shape == (*old.shape, 2))

    def compute(lane: Lane, first: Cell, second: Cell) -> Cell:
        return chosen(below(lane[-1], 1), first, second)

    return [Tensor(new, compute, scope.operands(op, old, old), lambda lane: lane[:-1])]


@_rearranging
def _split(op: Op, scope: Scope, old: Type, new: Type) -> list[Value]:
    _expect(op, old.shape == (*new.shape, 2))

    def half(last: Term) -> list[Value]:
        return _moved(op, scope, old, new, lambda lane: (*lane, last))

    return half(ZERO) + half(ONE)


def _gather(op: Op, scope: Scope) -> list[Value]:
    old, indices, axis = op.type_at(0), op.type_at(1), op.number("axis")
    _expect(op, 0 <= axis < len(old.shape) == len(indices.shape) and indices.kind == "integer")
    source, index = scope.operands(op, old, indices)
    if scope.steps is not None:
        place = signed(index.at(scope.walk.lane(indices.shape)), indices.bits)
        reason = "an index of tl.gather may lie outside the tensor, which is undefined"
        scope.doubt(op, reason, ~within(place, 0, old.shape[axis] - 1), is_write=False)
    if not old.is_followed:
        return scope.opaque_results(op, "a float")

    def compute(lane: Lane, place: Cell) -> Cell:
        inside = modulus(signed(place, indices.bits), old.shape[axis])
        return source.at((*lane[:axis], inside, *lane[axis + 1 :]))

    return [Tensor(old._replace(shape=indices.shape), compute, [index])]


HANDLERS: dict[str, Handler] = {
    "tt.make_range": _make_range,
    "tt.splat": _splat,
    "tt.unsplat": _unsplat,
    "tt.broadcast": _broadcast,
    "tt.expand_dims": _expand_dims,
    "tt.trans": _transpose,
    "tt.reshape": _reshape,
    "tt.join": _join,
    "tt.split": _split,
    "tt.gather": _gather,
}

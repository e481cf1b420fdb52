"""Ops and functions of the maths libraries that count bits, or take a product's upper half."""

from collections.abc import Callable
from functools import partial

from kmeta.frontends.ttir.integers import unsigned
from kmeta.frontends.ttir.opcodes import maths_symbol_of
from kmeta.frontends.ttir.scope import Handler, Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.values import Tensor, Value
from kmeta.symbolic.bit_functions import bit_length, count_of_ones, high_product, reversed_bits
from kmeta.symbolic.bits import bitwise
from kmeta.symbolic.conditions import equal
from kmeta.symbolic.selection import Cell, select
from kmeta.symbolic.terms import Term


def _handler(count: int, function: Callable[..., Term]) -> Handler:
    """`function` takes the operands' width, and then that many unsigned numbers."""
    return partial(_lanewise, count, function)


def _lanewise(count: int, function: Callable[..., Term], op: Op, scope: Scope) -> list[Value]:
    old, new = op.type_at(0), op.type_at(-1)
    if old.shape != new.shape or any(own.kind != "integer" or own.is_bool for own in (old, new)):
        return scope.opaque_results(op)

    def compute(_: object, *cells: Cell) -> Term:
        numbers = (scope.walk.hashing.unmarked(unsigned(cell, old.bits)) for cell in cells)
        return function(old.bits, *numbers)

    return [Tensor(new, compute, scope.operands(op, *[old] * count))]


def _first_set(_: int, number: Term) -> Term:
    """Counting from 1, or else 0."""
    return bit_length(bitwise("and", number, -number))


def _trailing_zeros(bits: int, number: Term) -> Term:
    return select(equal(number, 0), Term(bits), _first_set(bits, number) - 1)


_LEADING_ZEROS = _handler(1, lambda bits, number: Term(bits) - bit_length(number))
_TRAILING_ZEROS = _handler(1, _trailing_zeros)
_ONES = _handler(1, lambda bits, number: count_of_ones(bits)(number))
_HIGH_PRODUCT = _handler(2, lambda bits, left, right: high_product(bits)(left, right))

HANDLERS: dict[str, Handler] = {
    "math.ctlz": _LEADING_ZEROS,
    "math.cttz": _TRAILING_ZEROS,
    "math.ctpop": _ONES,
    "tt.mulhiui": _HIGH_PRODUCT,
}
_OF_LIBRARY = {
    symbol: handler
    for symbols, handler in {
        "__nv_clz __nv_clzll __ockl_clz_u32 __ockl_clz_u64": _LEADING_ZEROS,
        "__ockl_ctz_u32 __ockl_ctz_u64": _TRAILING_ZEROS,
        "__nv_popc __nv_popcll __ockl_popcount_u32 __ockl_popcount_u64": _ONES,
        "__nv_ffs __nv_ffsll": _handler(1, _first_set),
        "__nv_brev __nv_brevll": _handler(1, lambda bits, number: reversed_bits(bits)(number)),
        "__nv_umulhi __nv_umul64hi": _HIGH_PRODUCT,
    }.items()
    for symbol in symbols.split()
}


def library_handler(op: Op) -> Handler | None:
    return _OF_LIBRARY.get(maths_symbol_of(op) or "")

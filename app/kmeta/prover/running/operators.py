"""The atoms that are not linear, on spans. Each result holds all that its operands' values give."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import floordiv, mul

import numpy as np

from kmeta.prover.running import spans
from kmeta.prover.running.spans import SAFE_MAGNITUDE, Array, Span
from kmeta.symbolic.arithmetic import Floor, Modulus, Product, Quotient, Remainder
from kmeta.symbolic.bits import Bitwise
from kmeta.symbolic.machine import Overflow
from kmeta.symbolic.terms import Atom, Term


def result_of(atom: Atom, operands: Sequence[Span]) -> Span:
    """`operands` are those of its operands that are terms."""
    if isinstance(atom, Overflow) and lies_in(operands[0], atom.operands[2], atom.operands[1]):
        return operands[0]
    if _may_pass_int64(atom, operands):
        operands = list(map(spans.widened, operands))

    def apply(*arrays: Array) -> Array:
        given = iter(arrays)
        return atom.apply(*(next(given) if isinstance(own, Term) else own for own in atom.operands))

    lows = apply(*(operand.low for operand in operands))
    if all(operand.is_exact for operand in operands):
        return spans.narrowed(spans.exactly(lows))
    return spans.clipped(_ranged(atom, operands, lows, apply), atom.low, atom.high)


def lies_in(span: Span, lowest: int, period: int) -> bool:
    return lowest <= int(span.low.min()) and int(span.high.max()) < lowest + period


def _may_pass_int64(atom: Atom, operands: Sequence[Span]) -> bool:
    if any(isinstance(own, int) and abs(own) >= SAFE_MAGNITUDE for own in atom.operands):
        return True
    if isinstance(atom, Product) and max(-atom.low, atom.high) >= SAFE_MAGNITUDE:
        return spans.magnitude(operands[0]) * spans.magnitude(operands[1]) >= SAFE_MAGNITUDE
    return False


def _ranged(atom: Atom, operands: Sequence[Span], lows: Array, apply: Callable[..., Array]) -> Span:
    first, anything = operands[0], spans.between(atom.low, atom.high)
    if isinstance(atom, Floor):
        return Span(lows, apply(first.high))
    if isinstance(atom, Modulus | Overflow):
        highs = apply(first.high)
        return spans.either(highs - lows == first.high - first.low, Span(lows, highs), anything)
    if isinstance(atom, Product | Quotient):
        combine = mul if isinstance(atom, Product) else floordiv
        corners = [combine(left, right) for left in first for right in operands[1]]
        return Span(reduce(np.minimum, corners), reduce(np.maximum, corners))
    if isinstance(atom, Remainder):
        anything = Span(anything.low, operands[1].high - 1)
    elif isinstance(atom, Bitwise) and atom.operands[0] == "and":
        for operand in operands:
            masked = Span(spans.number(0), np.minimum(operand.high, anything.high))
            anything = spans.either(operand.low >= 0, masked, anything)
    return spans.either(spans.where_exact(*operands), spans.exactly(lows), anything)

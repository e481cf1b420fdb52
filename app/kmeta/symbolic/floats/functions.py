"""The operations on floats that reasoning cannot see into, as functions of ordinals.

Each imports NumPy only when it is first worked out, which most launches never need.
"""

from dataclasses import dataclass
from typing import Any

from kmeta.symbolic.applied import Elementwise
from kmeta.symbolic.floats.formats import Format, Operation, Rounding
from kmeta.symbolic.machine import limits
from kmeta.symbolic.terms import Term, Unknown

_Range = tuple[Any, Any]


class _OnFloats(Elementwise):
    """Two that are equal give one atom. So equal operands give one value."""

    why = Unknown("float arithmetic")

    def interval(self, *operands: Term) -> tuple[int, int]:
        ends = ((term.low, term.low if term.is_fixed else term.high) for term in operands)
        low, high = self.bounds(*ends)
        return int(low), int(high)


@dataclass(frozen=True)
class Rounded(_OnFloats):
    """From operands in the `old` format to a result in the `new`."""

    name: Operation
    old: Format
    new: Format
    rounding: Rounding = "nearest"
    may_flush: bool = False
    # For an instruction that only estimates, in units in the last place.
    error_ulps: int = 0
    why: Unknown = _OnFloats.why
    # Where two uses may give different results, each has an object of its own here.
    use: object = None

    def bounds(self, *operands: _Range) -> _Range:
        from kmeta.symbolic.floats import ranges

        floats = [ranges.as_ordinals(operand, self.old) for operand in operands]
        if self.may_flush:
            floats = [ranges.perhaps_flushed(operand, self.old) for operand in floats]
        if self.error_ulps:
            result = ranges.of_estimate(self.name, floats, self.new, self.error_ulps)
        else:
            result = ranges.of_operation(self.name, floats, self.old, self.new, self.rounding)
        if self.may_flush:
            result = ranges.perhaps_flushed(result, self.new)
        return ranges.shared_if_exact(result)


@dataclass(frozen=True)
class FromInteger(_OnFloats):
    name = "float"

    form: Format
    rounding: Rounding
    why: Unknown = _OnFloats.why

    def bounds(self, *operands: _Range) -> _Range:
        from kmeta.symbolic.floats import ranges

        return ranges.shared_if_exact(ranges.from_integers(operands[0], self.form, self.rounding))


@dataclass(frozen=True)
class ToInteger(_OnFloats):
    """It stops at the limits, and takes a NaN for +inf."""

    name = "integer"

    form: Format
    rounding: Rounding
    limits: tuple[int, int]

    def bounds(self, *operands: _Range) -> _Range:
        from kmeta.symbolic.floats import ranges

        floats = ranges.as_ordinals(operands[0], self.form)
        result = ranges.to_integers(floats, self.form, self.rounding, self.limits)
        return ranges.shared_if_exact(result)


@dataclass(frozen=True)
class Unrounded(_OnFloats):
    """What a float may have been before it was rounded."""

    name = "unrounded"

    form: Format
    why: Unknown = _OnFloats.why

    def bounds(self, *operands: _Range) -> _Range:
        from kmeta.symbolic.floats import ranges

        return ranges.widened(ranges.as_ordinals(operands[0], self.form), self.form, 1)


@dataclass(frozen=True)
class Bits(_OnFloats):
    """The bits of its first operand, as a signed integer.

    The second operand is what a sum may read instead, if the float is a product that can be fused.
    """

    name = "bits"

    form: Format
    why: Unknown = _OnFloats.why

    def interval(self, *operands: Term) -> tuple[int, int]:
        (ordinal, unrounded), form = operands, self.form
        # A constant would lose the second operand, so a product's interval is never one value.
        if ordinal != unrounded or ordinal.high >= form.nan or ordinal.low < 0 <= ordinal.high:
            return limits(form.bits, is_signed=True)
        if ordinal.low >= 0:
            return ordinal.low, ordinal.high
        return -1 - ordinal.high - form.sign_bit, -1 - ordinal.low - form.sign_bit

    def bounds(self, *operands: _Range) -> _Range:
        from kmeta.symbolic.floats import ranges

        floats = ranges.as_ordinals(operands[0], self.form)
        return ranges.shared_if_exact(ranges.of_bits(floats, self.form))

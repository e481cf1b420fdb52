"""Float arithmetic on cells, for every language.

A cell holds a float's bits, so moves, selects, joins and bitcasts need know nothing of floats.
Arithmetic works on ordinals. Its result is wrapped in `Bits`, which the next operation takes off.

A compiler may fuse a product with a sum, and then does not round between them. So the cell of such
a product also holds the range between the exact product's two neighbours. A sum that may be fused
reads that range, and its result then covers both ways. Everything else reads the rounded product.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from kmeta.frontends.common.carried import Placeholder
from kmeta.frontends.common.loading import unknown_condition, unknown_integer
from kmeta.symbolic import machine
from kmeta.symbolic.applied import Applied
from kmeta.symbolic.conditions import Condition, within
from kmeta.symbolic.floats import order
from kmeta.symbolic.floats.formats import Format, Operation, Rounding
from kmeta.symbolic.floats.functions import Bits, FromInteger, Rounded, ToInteger, Unrounded
from kmeta.symbolic.selection import Select, select
from kmeta.symbolic.terms import Term, Unknown, Variable

# The most that NVIDIA documents for its estimates in single precision, with one to spare.
_ESTIMATE_ULPS = 3


@dataclass(frozen=True)
class Floats:
    """The arithmetic of one instruction, whose operands have one format."""

    form: Format
    # Names the instruction, for a result that is not known or is only a range.
    why: Unknown
    loop_depth: int
    # Whether subnormals count as 0: perhaps where a result is rounded, and surely elsewhere.
    flushes: bool = False

    def unknown(self, bits: int = 0) -> Term:
        return unknown_integer(bits or self.form.bits, self.why, self.loop_depth)

    def any_ordinal(self) -> Term:
        return Variable(self.form.minus_infinity, self.form.nan, self.why, self.loop_depth).term

    def cell(self, ordinal: Term, unrounded: Term | None = None) -> Term:
        return Bits(self.form, self.why)(ordinal, unrounded or ordinal)

    def ordinal(self, cell: Term) -> Term:
        ordinal = self._read(cell, is_fused=False)
        return order.flushed(ordinal, self.form) if self.flushes else ordinal

    def rounded(
        self,
        operation: Operation,
        *cells: Term,
        rounding: Rounding = "nearest",
        new: Format | None = None,
    ) -> Term:
        new = new or self.form
        if (operands := self._known(cells)) is None:
            return self.unknown(new.bits)
        ordinal = self._function(operation, rounding, new)(*operands)
        return Bits(new, self.why)(ordinal, ordinal)

    def fusable(self, operation: Operation, *cells: Term) -> Term:
        """A sum or a product, rounded to nearest unless the compiler fuses the two."""
        if (operands := self._known(cells)) is None:
            return self.unknown()
        unrounded = [self._read(cell, is_fused=True) for cell in cells]
        if operation == "add":
            is_plain = unrounded == operands
            function = self._function("add", "nearest", self.form, is_exact=is_plain)
            return self.cell(function(*unrounded))
        return self.cell(
            self._function(operation, "nearest", self.form)(*operands),
            self._function(operation, "either", self.form)(*unrounded),
        )

    def estimated(self, operation: Operation, *cells: Term) -> Term:
        if (operands := self._known(cells)) is None:
            return self.unknown()
        function = self._function(operation, "either", self.form)
        return self.cell(replace(function, may_flush=True, error_ulps=_ESTIMATE_ULPS)(*operands))

    def negated(self, cell: Term) -> Term:
        return self._signed_anew(partial(order.negated, form=self.form), cell)

    def size_of(self, cell: Term) -> Term:
        return self._signed_anew(order.size_of, cell)

    def subtrahend(self, cell: Term) -> Term:
        """Negated, for a sum that has no use for how an unknown float came about."""
        return cell if _is_unread(cell, self.form) else self.negated(cell)

    def extreme(self, left: Term, right: Term, *, is_larger: bool, keeps_nan: bool) -> Term:
        choose = order.larger if is_larger else order.smaller
        if self._known([left]) is None and self._known([right]) is None:
            return self.unknown()
        sides = self.ordinal(left), self.ordinal(right)
        return self.cell(choose(*sides, self.form, keeps_nan=keeps_nan))

    def saturated(self, cell: Term) -> Term:
        return self.cell(order.saturated(self._read(cell, is_fused=False), self.form))

    def compared(
        self, relation: machine.Relation | None, left: Term, right: Term, *, if_nan: bool
    ) -> Condition:
        """With no relation, it holds just for numbers or, `if_nan`, just for the others."""
        if any(self._known([side]) is None for side in (left, right)) and not (
            left.is_fixed or right.is_fixed
        ):
            return unknown_condition(self.why, self.loop_depth)
        sides = [self._read(side, is_fused=False) for side in (left, right)]
        are_numbers = order.are_numbers(sides[0], sides[1], self.form)
        if relation is None:
            return ~are_numbers if if_nan else are_numbers
        # Against a normal number, a subnormal does what 0 does.
        if self.flushes and all(order.size_of(side).low < self.form.least_normal for side in sides):
            sides = [order.flushed(side, self.form) for side in sides]
        holds = order.compared(relation, *sides)
        return holds | ~are_numbers if if_nan else holds & are_numbers

    def from_integer(self, integer: Term, rounding: Rounding) -> Term:
        why = self.why if rounding == "either" else FromInteger.why
        return self.cell(FromInteger(self.form, rounding, why)(integer))

    def saturating_integer(
        self, cell: Term, rounding: Rounding, bits: int, is_signed: bool, for_nan: int
    ) -> Term:
        if self._known([cell]) is None:
            return self.unknown(bits)
        ordinal, limits = self.ordinal(cell), machine.limits(bits, is_signed)
        integer = ToInteger(self.form, rounding, limits)(ordinal)
        return select(order.is_number(ordinal, self.form), integer, Term(for_nan))

    def fitting_integer(self, cell: Term, bits: int, is_signed: bool) -> Term:
        """Rounded towards 0, and undefined for a float that does not fit."""
        if self._known([cell]) is None:
            return self.unknown(bits)
        form, ordinal = self.form, self.ordinal(cell)
        low, high = machine.limits(bits, is_signed)
        least = max(form.nearest(low), form.minus_infinity + 1) if low else form.nearest(-1) + 1
        fits = within(ordinal, least, form.nearest(high + 1) - 1)
        return select(fits, ToInteger(form, "zero", (low, high))(ordinal), self.unknown(bits))

    def _function(
        self, operation: Operation, rounding: Rounding, new: Format, *, is_exact: bool = True
    ) -> Rounded:
        function = Rounded(operation, self.form, new, rounding, self.flushes)
        is_exact &= rounding != "either"
        return function if is_exact else replace(function, why=self.why, use=object())

    def _signed_anew(self, change: Callable[[Term], Term], cell: Term) -> Term:
        """A fused instruction can change its product's sign."""
        ordinal = change(self.ordinal(cell))
        if self._known([cell]) is None:
            return self.cell(ordinal)
        unrounded = self._read(cell, is_fused=True)
        is_plain = unrounded == self._read(cell, is_fused=False)
        return self.cell(ordinal, None if is_plain else change(unrounded))

    def _known(self, cells: Sequence[Term]) -> list[Term] | None:
        """Their ordinals, unless nothing is known of one of them."""
        if any(_is_unread(cell, self.form) for cell in cells):
            return None
        ordinals = [self._read(cell, is_fused=False) for cell in cells]
        for ordinal in ordinals:
            is_any = ordinal.low <= self.form.minus_infinity and ordinal.high >= self.form.nan
            if is_any and any(map(_is_never_known, ordinal.variables)):
                return None
        return ordinals

    def _read(self, cell: Term, *, is_fused: bool) -> Term:
        @cache
        def read(bits: Term) -> Term:
            atom = bits.lone_atom
            if isinstance(atom, Select):
                condition, if_so, if_not = atom.operands
                return select(condition, read(if_so), read(if_not))
            if isinstance(atom, Applied) and self._is_own_bits(atom):
                return atom.arguments[is_fused]
            ordinal = order.ordinal_of_bits(bits, self.form)
            # A loop may have carried a product, and a compiler that unrolls it can fuse that.
            if is_fused and not _is_plain(bits):
                return Unrounded(self.form, self.why)(ordinal)
            return ordinal

        return read(cell)

    def _is_own_bits(self, atom: Applied) -> bool:
        return isinstance(atom.function, Bits) and atom.function.form == self.form


def _is_unread(cell: Term, form: Format) -> bool:
    """The commonest case of a float that is wholly unknown, and a quick one to tell."""
    atom = cell.lone_atom
    if cell.high - cell.low < (1 << form.bits) - 1:
        return False
    if isinstance(atom, Applied):
        return not atom.function.can_be_run
    return isinstance(atom, Variable) and _is_never_known(atom)


def _is_never_known(variable: Variable) -> bool:
    return variable.unknown is not None and not isinstance(variable, Placeholder)


def _is_plain(bits: Term) -> bool:
    return bits.is_transparent and all(variable.unknown is None for variable in bits.variables)

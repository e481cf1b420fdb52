"""What an array holds while a launch runs, and the value that a load from it gives."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import gcd

from kmeta.core.layout import Layout
from kmeta.core.limits import MAX_REASONED_VALUES, MAX_TABLE_VALUES
from kmeta.core.text import quoted
from kmeta.symbolic.applied import Function
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import Condition, below, equal, within
from kmeta.symbolic.machine import limits, shifted
from kmeta.symbolic.selection import select
from kmeta.symbolic.tables import Numbers, looked_up
from kmeta.symbolic.terms import ZERO, Term, Unknown, Variable

# By bits, for `struct`. Narrow words are mostly unsigned, and wide ones signed.
_WORD_FORMATS = {8: "B", 16: "H", 32: "i", 64: "q"}


class Table(Function):
    """The element at a byte offset. Only running looks at the values."""

    def __init__(self, contents: "Contents", values: Sequence[int]) -> None:
        self.name, self.layout, self.values = contents.name, contents.layout, values
        self.why = Unknown(f"the contents of {quoted(contents.name)}")
        self._ends = min(values), max(values)

    def interval(self, *operands: Term) -> tuple[int, int]:
        return self._ends


class Unread(Function):
    """What lies at a byte offset: not known, but the same whenever it is loaded."""

    can_be_run = False

    def __init__(self, name: str, why: Unknown, ends: tuple[int, int]) -> None:
        self.name, self.why, self._ends = name, why, ends

    def interval(self, *operands: Term) -> tuple[int, int]:
        return self._ends


class Contents:
    """`values` are in row-major order. `value_range` bounds them where they are not given.

    Both say what the array holds at the start. They are believed until the launch is seen to write
    the array, and a trace that has `been_trusted` them is then made again.
    """

    def __init__(
        self,
        name: str,
        layout: Layout,
        values: Sequence[int] | None = None,
        value_range: Sequence[int] | None = None,
        *,
        can_be_given: bool = False,
        remedy: str = "",
    ) -> None:
        self.name, self.layout, self.values, self._range = name, layout, values, value_range
        self._can_be_given, self._remedy = can_be_given, remedy
        self.may_change, self.has_been_trusted = False, False
        # Whether a step depends on what the launch itself has put there.
        self.has_been_reloaded = False
        self._unread: dict[int, Unread] = {}
        self.is_stated = bool(values)
        # Of an offset and a size. Set where a load from outside the array has been accepted.
        self.is_inside: Callable[[Term, Term], Condition] | None = None

    @property
    def is_relied_on(self) -> bool:
        return self.has_been_trusted and not self.may_change

    def loaded(self, offset: Term, bits: int, loop_depth: int) -> Term:
        """Right modulo 2**bits. A load from outside the array is a fault of its own."""
        value = self._loaded_inside(offset, bits, loop_depth)
        if self.is_inside is None or not (self.is_stated or self._range):
            return value
        why = Unknown(f"what is read from outside {quoted(self.name)}")
        stray = Variable(*limits(bits, is_signed=True), why, loop_depth).term
        return select(self.is_inside(offset, Term(bits // 8)), value, stray)

    def _loaded_inside(self, offset: Term, bits: int, loop_depth: int) -> Term:
        if self.may_change:
            self.has_been_reloaded = True
            why = Unknown(f"the contents of {quoted(self.name)}, which the launch itself may write")
            return Variable(*limits(bits, is_signed=True), why, loop_depth).term
        self.has_been_trusted = True
        element_bytes, size_bytes = self.layout.element_size, bits // 8
        if not self.values:
            return self._unknown(bits)(offset)
        if any(stride % element_bytes for stride in self.layout.byte_strides):
            # An element may start at any byte, so only a load that finds the start reads it.
            unknown = self._unknown(bits)(offset)
            if size_bytes != element_bytes or self.layout.elements > MAX_REASONED_VALUES:
                return unknown
            starts = self._by_offset[0]
            is_start = equal(looked_up(offset, starts, starts), offset)
            return select(is_start, self.element(offset), unknown)
        return self._bytes(offset, size_bytes)

    def _bytes(self, offset: Term, size_bytes: int) -> Term:
        element_bytes = self.layout.element_size
        first = self.layout.memory.base + self.layout.first_offset
        if size_bytes == element_bytes and not first % element_bytes:
            return self.element(offset)
        # A load is aligned to its size, or is a fault of its own. So each piece is in one element.
        piece_bytes = min(size_bytes, element_bytes, first & -first or size_bytes)
        total = ZERO
        for start in range(0, size_bytes, piece_bytes):
            within = modulus(offset + start, element_bytes)
            element = self.element(offset + start - within)
            piece = shifted(element, within * 8, element_bytes * 8, is_left=False, past_width=ZERO)
            total += modulus(piece, 256**piece_bytes) * 256**start
        return total

    def element(self, offset: Term) -> Term:
        """The one that starts there, of an array whose values are given."""
        if self.layout.elements > MAX_REASONED_VALUES:
            return self._table(offset)
        return looked_up(offset, *self._by_offset)

    @cached_property
    def _table(self) -> Table:
        return Table(self, self.values or ())

    @cached_property
    def _by_offset(self) -> tuple[Numbers, Numbers]:
        table = dict(sorted(zip(self.layout.row_major_offsets(), self.values or (), strict=True)))
        return tuple(table), tuple(table.values())

    def _unknown(self, bits: int) -> Unread:
        if bits not in self._unread:
            self._unread[bits] = self._unread_of(bits)
        return self._unread[bits]

    def _unread_of(self, bits: int) -> Unread:
        name, layout = quoted(self.name), self.layout
        # Where elements are misaligned, an aligned load may take a part of each of two.
        steps = (layout.memory.base + layout.first_offset, *layout.byte_strides)
        is_whole = layout.element_size * 8 == bits and not gcd(*steps) % layout.element_size
        source = f"the contents of {name}"
        if self._range is None or not is_whole:
            can_be_given = self._can_be_given and self.values is None
            wish = "values or a value_range" if is_whole else "values"
            why = Unknown(source, f"give {name} {wish}" if can_be_given else self._remedy)
            return Unread(self.name, why, limits(bits, is_signed=True))
        remedy = f"give the values of {name}"
        if self.layout.elements > MAX_TABLE_VALUES:
            remedy = (
                f"only the range of {name} is known, as it has more than {MAX_TABLE_VALUES:,} "
                "elements, so check a smaller launch to decide this"
            )
        least, greatest = self._range
        return Unread(self.name, Unknown(source, remedy, self.name), (least, greatest))


class KnownBytes(Contents):
    """A variable whose first bytes are known. It has no type, so each load has its own."""

    def __init__(
        self, name: str, layout: Layout, data: bytes, pointers: Mapping[int, Term]
    ) -> None:
        """`pointers` are by their offset, and stand in place of those bytes."""
        super().__init__(name, layout, remedy=f"give the bytes of {quoted(name)} in symbols")
        self._data, self._by_bits = data, dict[int, Contents]()
        self.is_stated, self._pointers = bool(data), pointers

    def _loaded_inside(self, offset: Term, bits: int, loop_depth: int) -> Term:
        unknown, size_bytes = super()._loaded_inside(offset, bits, loop_depth), bits // 8
        count = len(self._data) // size_bytes
        if self.may_change or not count or bits not in _WORD_FORMATS:
            return unknown
        if bits not in self._by_bits:
            words = struct.unpack_from(f"<{count}{_WORD_FORMATS[bits]}", self._data)
            layout = Layout(size_bytes, [0], [count], [size_bytes], "last")
            self._by_bits[bits] = Contents(self.name, layout, words)
        word = self._by_bits[bits].element(offset)
        for start, pointer in self._pointers.items():
            word = select(
                within(offset, start, start + 7), pointer if bits == 64 else unknown, word
            )
        if len(self._data) == self.layout.elements:
            return word
        return select(below(offset, count * size_bytes), word, unknown)

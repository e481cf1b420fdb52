"""CuTe's swizzle, which shuffles each row of a tile in its own way instead of padding it."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from kmeta.core.errors import malformed
from kmeta.core.integers import Whole
from kmeta.core.layout import Layout
from kmeta.core.model import Model

_Bits = Annotated[int, Whole(0, 63)]
# One pass over the banks. No wider shuffle can help.
_SPAN_BYTES = 128


class Swizzle(Model):
    """Turns the element offset o into o ^ ((o >> shift) & ((2^bits - 1) << base))."""

    bits: _Bits = Field(description="How many bits change.")
    base: _Bits = Field(description="How many of the lowest bits stay.")
    shift: _Bits = Field(description="How far above those are the bits that change them.")

    def model_post_init(self, _: object, /) -> None:
        if self.bits and not self.shift:
            raise malformed("with a shift of 0, several elements would share a place", "/shift")

    def moved(self, element_offset: int) -> int:
        return element_offset ^ (element_offset >> self.shift & ((1 << self.bits) - 1 << self.base))


def swizzles_within(layout: Layout, access_size: int) -> Iterator[Swizzle]:
    """Those that keep each load whole and each element in the view's memory, simplest first."""
    size, allocated = layout.element_size, layout.memory.allocation_size
    begin, end = (layout.begin_offset, layout.end_offset) if allocated is None else (0, allocated)
    lowest_base, offset_bits = (
        (-(-access_size // size) - 1).bit_length(),
        (end // size).bit_length(),
    )
    span_bits = (_SPAN_BYTES // size).bit_length() - 1
    for bits in range(1, span_bits - lowest_base + 1):
        for base in range(lowest_base, span_bits - bits + 1):
            # An element stays in its aligned block of this size.
            block_bytes = size << base + bits
            if not begin % block_bytes and not end % block_bytes:
                # CuTe wants the two groups of bits apart.
                for shift in range(bits, min(offset_bits - base, 64)):
                    yield Swizzle(bits=bits, base=base, shift=shift)

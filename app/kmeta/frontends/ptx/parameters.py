"""A kernel's parameter as a block of bytes, of which some are known."""

import struct

from kmeta.core.text import quoted
from kmeta.frontends.call import Passed
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.conditions import below, equal
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import ZERO, Term, Unknown

_FLOAT_FORMATS = {4: "<f", 8: "<d"}


class ParameterBytes:
    def __init__(self, argument: Passed, size_bytes: int) -> None:
        self.why = Unknown(
            f"bytes of {quoted(argument.name)} that are not given", "give each field of the struct"
        )
        parts = [(one, one.offset_bytes, one.size_bytes) for one in argument.fields or []]
        self._parts = [
            (offset, size, term)
            for part, offset, size in (
                parts if argument.fields is not None else [(argument, 0, size_bytes)]
            )
            if (term := _bits_of(part, size)) is not None
        ]

    def read(self, offset: Term, size_bytes: int, unknown: Term) -> Term:
        """Right modulo its size. An array in a struct may be read at an index that varies."""
        if offset.is_fixed:
            return self._at(offset.low, size_bytes) or unknown
        first = max(offset.low, 0) // size_bytes * size_bytes
        last = min(offset.high, max((start + size for start, size, _ in self._parts), default=0))
        return self._among(offset, range(first, last + 1, size_bytes), size_bytes, unknown)

    def _among(self, offset: Term, starts: range, size_bytes: int, unknown: Term) -> Term:
        if len(starts) > 1:
            half = len(starts) // 2
            lower, upper = (
                self._among(offset, one, size_bytes, unknown)
                for one in (starts[:half], starts[half:])
            )
            return select(below(offset, starts[half]), lower, upper)
        known = self._at(starts[0], size_bytes) if starts else None
        return unknown if known is None else select(equal(offset, starts[0]), known, unknown)

    def _at(self, offset: int, size_bytes: int) -> Term | None:
        total, missing = ZERO, size_bytes
        for start, size, term in self._parts:
            begin, end = max(start, offset), min(start + size, offset + size_bytes)
            if begin < end:
                piece = floor(term, 256 ** (begin - start))
                if end < offset + size_bytes:
                    piece = modulus(piece, 256 ** (end - begin))
                total, missing = total + piece * 256 ** (begin - offset), missing - (end - begin)
        return None if missing else total


def _bits_of(part: Passed, size_bytes: int) -> Term | None:
    if part.region is not None:
        return part.pointer
    if not isinstance(part.value, float):
        return Term(int(part.value or 0))
    try:
        return Term(int.from_bytes(struct.pack(_FLOAT_FORMATS[size_bytes], part.value), "little"))
    # Two bytes may be a half or a bfloat16.
    except (KeyError, OverflowError):
        return None

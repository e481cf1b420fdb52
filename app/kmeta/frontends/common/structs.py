"""A kernel's parameter, or a shader's block, as a block of bytes, of which some are known."""

import struct

from kmeta.core.text import quoted
from kmeta.frontends.call import Passed
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.conditions import below, equal
from kmeta.symbolic.selection import select
from kmeta.symbolic.terms import Term, Unknown

_FLOAT_FORMATS = {4: "<f", 8: "<d"}


class ParameterBytes:
    def __init__(self, argument: Passed, size_bytes: int) -> None:
        self.why = Unknown(
            f"bytes of {quoted(argument.name)} that are not given",
            "give the bytes or each field of the struct",
        )
        parts = [(field, field.offset_bytes, field.size_bytes) for field in argument.fields or []]
        if argument.fields is None:
            parts = [(argument, 0, size_bytes)]
        # By offset.
        self.tensor_maps = {offset: part for part, offset, _ in parts if part.tensor_map}
        self._parts = [
            (offset, size, term)
            for part, offset, size in parts
            if (term := _bits_of(part, size)) is not None
        ]
        # By offset: the struct's own bytes that no field covers.
        self._bytes = dict(enumerate(argument.data or b""))
        self._end_bytes = max([len(self._bytes), *(start + size for start, size, _ in self._parts)])
        for _, offset, size in parts if self._bytes else ():
            for covered in range(offset, offset + size):
                self._bytes.pop(covered, None)

    def read(self, offset: Term, size_bytes: int, unknown: Term) -> Term:
        """Right modulo its size. An array in a struct may be read at an index that varies."""
        if offset.is_fixed:
            return self._at(offset.low, size_bytes) or unknown
        first = max(offset.low, 0) // size_bytes * size_bytes
        last = min(offset.high, self._end_bytes)
        return self._among(offset, range(first, last + 1, size_bytes), size_bytes, unknown)

    def _among(self, offset: Term, starts: range, size_bytes: int, unknown: Term) -> Term:
        if len(starts) > 1:
            half = len(starts) // 2
            lower, upper = (
                self._among(offset, some, size_bytes, unknown)
                for some in (starts[:half], starts[half:])
            )
            return select(below(offset, starts[half]), lower, upper)
        known = self._at(starts[0], size_bytes) if starts else None
        return unknown if known is None else select(equal(offset, starts[0]), known, unknown)

    def _at(self, offset: int, size_bytes: int) -> Term | None:
        known = [place for place in range(size_bytes) if offset + place in self._bytes]
        total = Term(sum(self._bytes[offset + place] << 8 * place for place in known))
        missing = size_bytes - len(known)
        for start, size, term in self._parts:
            begin, end = max(start, offset), min(start + size, offset + size_bytes)
            if begin < end:
                piece = floor(term, 256 ** (begin - start))
                if end < offset + size_bytes:
                    piece = modulus(piece, 256 ** (end - begin))
                total, missing = total + piece * 256 ** (begin - offset), missing - (end - begin)
        return None if missing else total


def _bits_of(part: Passed, size_bytes: int) -> Term | None:
    if part.tensor_map is not None:
        return None
    if part.region is not None:
        return part.pointer
    if not isinstance(part.value, float):
        return Term(int(part.value or 0))
    try:
        return Term(int.from_bytes(struct.pack(_FLOAT_FORMATS[size_bytes], part.value), "little"))
    # Two bytes may be a half or a bfloat16.
    except (KeyError, OverflowError):
        return None

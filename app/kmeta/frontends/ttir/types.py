"""The types of Triton IR."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from kmeta.core.limits import MAX_AXES
from kmeta.symbolic.floats.formats import FORMATS, Format

_EXTENTS = rf"((?:[1-9]\d{{0,8}}x){{0,{MAX_AXES}}})"
_TENSOR = re.compile(rf"tensor<{_EXTENTS}(.+)>")
_POINTER = re.compile(r"!tt\.ptr<(\w+)(?:, ?[^<>]+)?>")
_DESCRIPTOR = re.compile(rf"!tt\.tensordesc<(?:tensor<)?{_EXTENTS}(\w+).*")
_SCALAR = re.compile(r"([su]?i|b?f)(1|4|6|8|16|32|64)(?:E\w+)?")


class Type(NamedTuple):
    """A scalar has no shape. That of a descriptor is its block's."""

    kind: Literal["integer", "float", "pointer", "descriptor", "other"]
    bits: int = 64
    shape: tuple[int, ...] = ()
    pointee_bytes: int = 0
    # 0 unless it points to integers.
    pointee_bits: int = 0
    # Of a float that is followed. Those of 8 bits and fewer are not.
    form: Format | None = None

    @property
    def is_bool(self) -> bool:
        return self.kind == "integer" and self.bits == 1

    @property
    def is_followed(self) -> bool:
        """Whether values of this type can bear on an address."""
        return self.kind in ("integer", "pointer") or self.form is not None


OTHER, BOOL, INT32, INT64 = Type("other"), *(Type("integer", bits) for bits in (1, 32, 64))


@lru_cache(maxsize=1024)
def read_type(text: str) -> Type:
    if found := _TENSOR.fullmatch(text):
        element = _element_type(found[2])
        return element._replace(shape=_shape(found[1]))
    if (found := _DESCRIPTOR.fullmatch(text)) and (size := _size_bytes(found[2])):
        return Type("descriptor", shape=_shape(found[1]), pointee_bytes=size)
    return _element_type(text)


def _element_type(text: str) -> Type:
    if found := _SCALAR.fullmatch(text):
        if found[1].endswith("i"):
            return Type("integer", int(found[2]))
        return Type("float", int(found[2]), form=FORMATS.get(text))
    if (found := _POINTER.fullmatch(text)) and (size := _size_bytes(found[1])):
        pointee = _element_type(found[1])
        bits = pointee.bits if pointee.kind == "integer" else 0
        return Type("pointer", pointee_bytes=size, pointee_bits=bits)
    return OTHER


def _size_bytes(text: str) -> int:
    found = _SCALAR.fullmatch(text)
    return 0 if found is None else max(int(found[2]) // 8, 1)


def _shape(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split("x")[:-1]))

"""Halide's `halide_type_t` and `halide_dimension_t`."""

from typing import Literal, Self

from pydantic import Field

from kmeta.core.integers import Int32, UInt8, UInt16, UInt32
from kmeta.core.model import AnyCase, Model

TypeCode = Literal["int", "uint", "float", "handle", "bfloat"]

_TYPE_BY_DTYPE: dict[str, tuple[TypeCode, int]] = {
    "bool": ("uint", 1),
    "bfloat16": ("bfloat", 16),
    **{f"int{bits}": ("int", bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": ("uint", bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": ("float", bits) for bits in (16, 32, 64)},
}


class HalideType(Model):
    """An element type. Its size is its bits rounded up to bytes, whatever the lanes."""

    code: AnyCase[TypeCode]
    bits: UInt8
    lanes: UInt16 = 1

    @classmethod
    def from_dtype(cls, dtype: str) -> Self | None:
        if dtype not in _TYPE_BY_DTYPE:
            return None
        code, bits = _TYPE_BY_DTYPE[dtype]
        return cls(code=code, bits=bits)

    @property
    def size_bytes(self) -> int:
        return (self.bits + 7) // 8

    @property
    def scalar_name(self) -> str:
        return "bool" if (self.code, self.bits) == ("uint", 1) else f"{self.code}{self.bits}"

    def __str__(self) -> str:
        return self.scalar_name + ("" if self.lanes == 1 else f" with {self.lanes} lanes")


class HalideDimension(Model):
    """One axis of a buffer."""

    min: Int32 = Field(default=0, description="The coordinate of the first element.")
    extent: Int32
    stride: Int32 = Field(description="In elements; may be negative or 0.")
    flags: UInt32 = 0

    @property
    def max(self) -> int:
        """The last coordinate, in exact arithmetic; `min - 1` for an empty axis."""
        return self.min + self.extent - 1

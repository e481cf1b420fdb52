"""The `array` document."""

from collections.abc import Mapping, Sequence, Set
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from kmeta.analysis.layouts.checks import strides_still_hold
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.integers import INT64_MAX, INT64_MIN, Int64, Positive, UInt64
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.core.memory import Memory
from kmeta.core.model import AnyCase, Maybe, PerAxis, Text
from kmeta.kinds.document import check_same_length
from kmeta.kinds.dtypes import BYTES_BY_DTYPE, alignment_of, dtype_spelling, full_dtype_name
from kmeta.kinds.strided import AllocationName, BaseAddress, Derived, Rearrangeable, left_behind


def _element_bytes(fields: dict[str, Any]) -> int:
    return int(BYTES_BY_DTYPE.get(fields["dtype"]) or fields["element_size"] or 0)


def _derived_byte_strides(fields: dict[str, Any]) -> list[int]:
    if fields["strides"] is None:
        return dense_byte_strides(_element_bytes(fields), fields["shape"])
    return [stride * _element_bytes(fields) for stride in fields["strides"]]


class Array(Rearrangeable):
    """A NumPy, DLPack or PyTorch array. The last axis is fastest."""

    MAGIC = "ARRY"
    FASTEST = "last"

    kind: AnyCase[Literal["array"]] = "array"
    shape: PerAxis[Int64]
    dtype: Maybe[
        Annotated[Text, BeforeValidator(dtype_spelling), AfterValidator(full_dtype_name)]
    ] = Field(default=None, description="A name such as float32, torch.bfloat16 or f32.")
    element_size: Maybe[Positive] = Field(
        default=None, description="Bytes, where there is no dtype."
    )
    strides: Maybe[PerAxis[Int64]] = Field(
        default=None, description="In elements, as PyTorch gives them. Kept as byte_strides."
    )
    byte_strides: PerAxis[Int64] = Field(
        default_factory=_derived_byte_strides, description="As NumPy gives them. Default: dense."
    )
    byte_offset: Int64 = Field(default=0, description="From the base to the first element.")
    allocation_size: Maybe[UInt64] = Field(default=None, description="Bytes from the base.")
    address: BaseAddress = None
    allocation: AllocationName = None

    def model_post_init(self, _: object, /) -> None:
        size = _element_bytes(self.__dict__)
        if not size:
            raise malformed("an array needs a dtype or an element_size", "/dtype")
        if self.element_size not in (None, size):
            detail = f"{self.dtype} has {size} bytes, not {self.element_size}; give only one"
            raise malformed(detail, "/element_size")
        check_same_length(self, "shape", "strides", "byte_strides")
        if self.strides is not None and self.byte_strides != _derived_byte_strides(self.__dict__):
            raise malformed("strides and byte_strides disagree; give only one", "/strides")
        for axis, stride in enumerate(self.byte_strides):
            if not INT64_MIN <= stride <= INT64_MAX:
                detail = f"the stride of axis {axis} comes to {stride} bytes, which is past int64"
                raise KmetaError("not_representable", detail, "/byte_strides")
        self._normalise(strides=None, element_size=None if self.dtype else size)

    @classmethod
    def from_object(cls, source: object) -> Self:
        """Describe a live array or tensor, and its allocation where the object reveals it.

        Takes a PyTorch-style tensor, or anything that has `__array_interface__`,
        `__cuda_array_interface__`, `__dlpack__` or the buffer protocol. No element is read.
        """
        from kmeta.kinds.array.live.reading import array_fields

        return cls.from_data(array_fields(source))

    def _outdated_by(self, update: Mapping[str, Any]) -> Set[str]:
        outdated = {"element_size"} if update.get("dtype") else set()
        if "strides" in update or "byte_strides" in update:
            return outdated | {"byte_strides"}
        if not update.keys() & {"shape", "dtype", "element_size"}:
            return outdated
        dense = self._without(outdated | {"byte_strides"}, update).lower()
        return outdated if strides_still_hold(self.lower(), dense) else outdated | {"byte_strides"}

    @property
    def element_dtype(self) -> str | None:
        return self.dtype

    @property
    def alignment_bytes(self) -> int:
        return alignment_of(self.dtype)

    @property
    def pointer_offset(self) -> int:
        return self.byte_offset

    def extent_path(self, axis: int) -> str:
        return f"/doc/shape/{axis}"

    def lower(self) -> Layout:
        return Layout(
            _element_bytes(self.__dict__),
            [0] * len(self.shape),
            self.shape,
            self.byte_strides,
            self.FASTEST,
            self.byte_offset,
            Memory(self.address, self.allocation, self.allocation_size),
        )

    def cropped(self, mins: Sequence[int], extents: Sequence[int]) -> Derived:
        moved = self._moved_by_window(mins, extents)
        return Derived(self._replaced(shape=extents, byte_offset=self.byte_offset + moved), moved)

    def with_axes(self, axes: Sequence[int]) -> Self:
        return self._replaced(
            shape=[self.shape[axis] for axis in axes],
            byte_strides=[self.byte_strides[axis] for axis in axes],
        )

    @classmethod
    def from_layout(cls, layout: Layout, dtype: str | None) -> Derived:
        is_known = dtype in BYTES_BY_DTYPE
        fields = {
            "shape": layout.extents,
            "dtype": dtype if is_known else None,
            "element_size": layout.element_size,
            "byte_strides": layout.strides_where(lambda stride: abs(stride) <= INT64_MAX),
            "byte_offset": layout.first_offset,
            "allocation_size": layout.memory.allocation_size,
            "address": layout.memory.address,
            "allocation": layout.memory.allocation,
        }
        lost = [] if is_known or dtype is None else [left_behind(f"the type {dtype}")]
        return Derived(cls._from_computed(fields), findings=lost)

"""The `acl_tensor` document: a `TensorInfo`."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Discriminator, Field

from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, UINT64_MAX, UInt32, UInt64, Whole
from kmeta.core.layout import Layout
from kmeta.core.memory import Memory
from kmeta.core.model import AnyCase, Maybe, Model, at_most
from kmeta.core.text import listed
from kmeta.core.validation import branch, tagged
from kmeta.kinds.acl.codes import finding
from kmeta.kinds.document import Target, check_same_length
from kmeta.kinds.dtypes import no_such_type, type_assumed
from kmeta.kinds.strided import (
    AllocationName,
    BaseAddress,
    Croppable,
    Derived,
    inexact,
    left_behind,
)

MAX_ACL_AXES = 6

DataType = Literal[
    "u8", "s8", "qs8", "qasymm8", "u16", "s16", "qs16", "f16",
    "u32", "s32", "qs32", "f32", "u64", "s64", "f64",
]  # fmt: skip

_DTYPE_BY_DATA_TYPE = {
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"s{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}
_CHANNEL_BYTES = {
    **dict.fromkeys(("u8", "s8", "qs8", "qasymm8"), 1),
    **dict.fromkeys(("u16", "s16", "qs16", "f16"), 2),
    **dict.fromkeys(("u32", "s32", "qs32", "f32"), 4),
    **dict.fromkeys(("u64", "s64", "f64"), 8),
}
_EXPLICIT_FIELDS = ("byte_strides", "offset_first_element", "total_size")


class AclPadding(Model):
    """Elements around each plane."""

    top: UInt32 = 0
    right: UInt32 = 0
    bottom: UInt32 = 0
    left: UInt32 = 0


class Geometry(NamedTuple):
    """What `TensorInfo` holds, with a stride for each of the six axes."""

    strides: list[int]
    offset_first_element: int
    total_size: int


def _refuse_sizet(name: object) -> object:
    if name == "sizet":
        raise malformed("the size of sizet depends on the host; write u32 or u64")
    return name


PaddingOrAuto = Annotated[
    Annotated[AclPadding, tagged("sides")] | Annotated[AnyCase[Literal["auto"]], tagged("word")],
    Discriminator(lambda value: branch("word" if isinstance(value, str) else "sides")),
]


class AclTensor(Croppable):
    """An Arm Compute Library tensor. The first axis is fastest."""

    MAGIC = "ACLT"
    FASTEST = "first"

    kind: AnyCase[Literal["acl_tensor"]] = "acl_tensor"
    shape: Annotated[list[UInt64], at_most(MAX_ACL_AXES, at_least=1)]
    data_type: AnyCase[Annotated[DataType, BeforeValidator(_refuse_sizet)]]
    num_channels: Annotated[int, Whole(1, UINT64_MAX)] = 1
    padding: Maybe[PaddingOrAuto] = None
    byte_strides: Maybe[Annotated[list[UInt64], at_most(MAX_ACL_AXES)]] = Field(
        default=None, description="With offset_first_element and total_size, instead of padding."
    )
    offset_first_element: Maybe[UInt64] = Field(default=None, description="Bytes.")
    total_size: Maybe[UInt64] = Field(default=None, description="Bytes.")
    address: BaseAddress = None
    allocation: AllocationName = None

    def model_post_init(self, _: object, /) -> None:
        if self.padding is not None and self.padding == AclPadding():
            self._normalise(padding=None)
        missing = [name for name in _EXPLICIT_FIELDS if getattr(self, name) is None]
        if 0 < len(missing) < len(_EXPLICIT_FIELDS):
            detail = f"{listed(_EXPLICIT_FIELDS)} go together; add {listed(missing)}"
            raise malformed(detail, f"/{missing[0]}")
        if not missing and self.padding is not None:
            raise malformed("give either padding or explicit strides, not both", "/padding")
        check_same_length(self, "shape", "byte_strides")

    @property
    def native_rank(self) -> int:
        """The library drops trailing extents of 1."""
        return max((axis + 1 for axis, extent in enumerate(self.shape) if extent != 1), default=1)

    @property
    def padding_sides(self) -> AclPadding:
        if self.padding == "auto":
            rows = 4 if self.native_rank > 1 else 0
            return AclPadding(top=rows, right=36, bottom=rows, left=4)
        return self.padding or AclPadding()

    @property
    def element_dtype(self) -> str:
        name = _DTYPE_BY_DATA_TYPE.get(self.data_type, self.data_type)
        return name if self.num_channels == 1 else f"{self.num_channels} channels of {name}"

    @property
    def alignment_bytes(self) -> int:
        return _CHANNEL_BYTES[self.data_type]

    def geometry(self) -> Geometry:
        if self.byte_strides is not None:
            strides = [*self.byte_strides, *[0] * MAX_ACL_AXES][:MAX_ACL_AXES]
            return Geometry(strides, self.offset_first_element or 0, self.total_size or 0)
        sides, rank = self.padding_sides, self.native_rank
        width, height, *outer = [*self.shape[:rank], *[1] * MAX_ACL_AXES][:MAX_ACL_AXES]
        strides = [self.alignment_bytes * self.num_channels]
        for extent in (sides.left + width + sides.right, sides.top + height + sides.bottom, *outer):
            strides.append(strides[-1] * extent)
        # Strides past the rank read as 0, except that padding gives one row a row stride.
        kept = max(rank, 1 if self.padding is None else 2)
        offset = sides.left * strides[0] + sides.top * strides[1]
        return Geometry([*strides[:kept], *[0] * (MAX_ACL_AXES - kept)], offset, strides[-1])

    def lower(self) -> Layout:
        strides, offset, total_size = self.geometry()
        return Layout(
            self.alignment_bytes * self.num_channels,
            [0] * len(self.shape),
            self.shape,
            strides[: len(self.shape)],
            self.FASTEST,
            offset,
            Memory(self.address, self.allocation, total_size),
        )

    def native(self) -> dict[str, Any]:
        strides, offset, total_size = self.geometry()
        return {
            "strides": strides[: len(self.shape)],
            "offset_first_element": offset,
            "total_size": total_size,
            "padding": self.padding_sides.model_dump(),
        }

    def own_findings(self, target: Target) -> Iterator[Finding]:
        if (elements := prod(self.shape)) > INT32_MAX:
            message = f"the library counts the {elements} elements in int32; split the tensor"
            yield finding("element_count_overflow", "/doc/shape", message)

    def cropped(self, mins: Sequence[int], extents: Sequence[int]) -> Derived:
        moved, layout = self._moved_by_window(mins, extents), self.layout()
        doc = self._replaced(
            shape=extents,
            padding=None,
            byte_strides=layout.byte_strides,
            offset_first_element=layout.first_offset + moved,
            total_size=layout.memory.allocation_size,
        )
        findings = [
            finding(
                "narrowed_sub_tensor",
                f"/extent/{axis}",
                f"the crop takes {extent} of {whole} on axis {axis}, so a kernel that runs into "
                "what it takes for padding hits the parent's elements; check it with acl_window",
            )
            for axis, (extent, whole) in enumerate(zip(extents[:2], self.shape[:2], strict=True))
            if extent != whole
        ]
        if len(self.shape) == 1 and (row_bytes := self.geometry().strides[1]):
            lost = f"the row stride of {row_bytes} bytes; add a y extent of 1 to the shape"
            findings.append(left_behind(lost))
        return Derived(doc, moved, findings)

    @classmethod
    def from_layout(cls, layout: Layout, dtype: str | None) -> Derived:
        if not 1 <= layout.rank <= MAX_ACL_AXES:
            remedy = "slice or merge some" if layout.rank else "give the scalar the shape [1]"
            raise inexact(f"a tensor has 1 to {MAX_ACL_AXES} axes, not {layout.rank}; {remedy}")
        strides = layout.strides_where(lambda stride: 0 <= stride <= UINT64_MAX)
        for axis, stride in enumerate(strides):
            if stride < 0:
                raise inexact(
                    f"axis {layout.written_axis(axis)} has the stride {stride}, and the library's "
                    "are unsigned; flip the axis back, or copy the view"
                )
        if layout.first_offset < 0:
            raise inexact("the first element lies before the base; lower the address to include it")
        data_type, channels = _data_type_for(dtype, layout.element_size)
        size = layout.memory.allocation_size
        doc = cls._from_computed(
            {
                "shape": layout.extents,
                "data_type": data_type,
                "num_channels": channels,
                "byte_strides": strides,
                "offset_first_element": layout.first_offset,
                "total_size": layout.end_offset if size is None else size,
                "address": layout.memory.address,
                "allocation": layout.memory.allocation,
            }
        )
        return Derived(doc, findings=[] if dtype else [type_assumed(doc.element_dtype)])


def _data_type_for(dtype: str | None, element_size: int) -> tuple[str, int]:
    if dtype is None:
        channel_bytes = next(size for size in (8, 4, 2, 1) if element_size % size == 0)
        return f"u{8 * channel_bytes}", element_size // channel_bytes
    for data_type, name in _DTYPE_BY_DATA_TYPE.items():
        if name == dtype:
            return data_type, 1
    raise no_such_type("the Arm Compute Library", dtype)

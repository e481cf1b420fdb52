"""Why `cuTensorMapEncodeTiled` would refuse a view, by rules measured on sm_90.

The driver gives no reason. Two rules, `box_bytes` and `address_range`, are in no document.
"""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from kmeta.analysis.layouts.alignment import widened
from kmeta.analysis.layouts.codes import finding
from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import UInt32
from kmeta.core.layout import Layout
from kmeta.core.model import Flag, Maybe, Model, PerAxis

MEASURED_ON = "sm_90"
TENSOR_MAP_BYTES = 128

_MOST_AXES = 5
_MOST_BOX_BYTES = 233_472
_FLOATS = ("float16", "bfloat16", "float32", "float64")
_PACKED = "float4_e2m1fn_x2"


def _one_of(*allowed: int) -> AfterValidator:
    def check(value: int) -> int:
        if value not in allowed:
            raise malformed(f"{value} should be one of {', '.join(map(str, allowed))}")
        return value

    return AfterValidator(check)


class TensorMap(Model):
    """What `cuTensorMapEncodeTiled` is told beyond the view, in the document's own axis order."""

    box: PerAxis[UInt32] = Field(description="Elements that one copy moves along each axis.")
    element_strides: Maybe[PerAxis[UInt32]] = Field(default=None, description="Default: all 1.")
    swizzle_bytes: Annotated[UInt32, _one_of(0, 32, 64, 128)] = 0
    interleave_bytes: Annotated[UInt32, _one_of(0, 16, 32)] = 0
    nan_fill: Flag = Field(default=False, description="Fill what is out of bounds with NaN.")

    def steps_for(self, layout: Layout) -> list[int]:
        """The element strides. Refuses a view of another rank."""
        layout.check_length(self.box, "/tensor_map/box")
        steps = [1] * layout.rank if self.element_strides is None else self.element_strides
        layout.check_length(steps, "/tensor_map/element_strides")
        return steps


class _Broken(NamedTuple):
    rule: str
    path: str
    message: str
    axis: int | None = None


def tensor_map_findings(
    layout: Layout, dtype: str | None, wish: TensorMap, chip: str | None
) -> Iterator[Finding]:
    steps = wish.steps_for(layout)
    for rule, path, message, axis in (
        *_view_rules(layout, wish),
        *_box_rules(layout, wish, steps),
        *_type_rules(layout, dtype, wish),
    ):
        yield finding(
            "tensor_map_refused",
            path,
            f"{message} ({MEASURED_ON}'s rule {rule})",
            {"rule": rule} if axis is None else {"rule": rule, "axis": axis},
            native_error="CUDA_ERROR_INVALID_VALUE",
        )
    if wish.nan_fill and dtype is None:
        message = "nan_fill needs a floating type, and only the element's size is known"
        yield finding("not_proved", "/tensor_map/nan_fill", message)
    if chip not in (None, MEASURED_ON):
        message = f"the rules for tensor maps are those of {MEASURED_ON}, and the device is {chip}"
        yield finding("not_proved", "/tensor_map", message)


def _first(
    values: Sequence[int], axes: Sequence[int], is_wrong: Callable[[int], object]
) -> tuple[int, int] | None:
    """The first axis whose value is wrong, with that value."""
    return next(((axis, values[axis]) for axis in axes if is_wrong(values[axis])), None)


def _view_rules(layout: Layout, wish: TensorMap) -> Iterator[_Broken]:
    if not 1 <= layout.rank <= _MOST_AXES:
        yield _Broken("rank", "/doc", f"there are {layout.rank} axes, and may be 1 to {_MOST_AXES}")
    if wish.interleave_bytes and layout.rank < 3:
        message = f"an interleave needs 3 axes or more, and there are {layout.rank}"
        yield _Broken("interleave_rank", "/tensor_map/interleave_bytes", message)
    multiple, address = max(16, wish.interleave_bytes), layout.address_of(layout.mins)
    if address % multiple:
        message = f"the first element lies {address % multiple} past a multiple of {multiple} bytes"
        yield _Broken("address_alignment", "/doc", message)
    if layout.memory.address is not None and not 0 <= address < 1 << 57:
        yield _Broken("address_range", "/doc", f"the address {address:#x} must be below 2^57")
    axes, strides = layout.axes_fastest_first(), layout.byte_strides
    if wrong := _first(layout.extents, axes, lambda one: not 1 <= one <= 1 << 32):
        axis, extent = wrong
        message = f"axis {axis} has {extent} elements, and may have 1 to 2^32"
        yield _Broken("dim_range", "/doc", message, axis)
    if wrong := _first(strides, axes[:1], lambda one: one != layout.element_size):
        axis, stride = wrong
        if layout.extents[axis] > 1:
            message = (
                f"the fastest axis, {axis}, has a stride of {stride} bytes and must be dense; "
                "transpose the view so that a dense axis is fastest, or copy it"
            )
            yield _Broken("inner_stride", "/doc", message, axis)
    if wrong := _first(strides, axes[1:], lambda one: one % multiple):
        axis, stride = wrong
        message = (
            f"axis {axis} has a stride of {stride} bytes, which must be a multiple of {multiple}; "
            f"make it {widened(stride, multiple)}"
        )
        yield _Broken("stride_alignment", "/doc", message, axis)
    if wrong := _first(strides, axes[1:], lambda one: not 0 <= one < 1 << 40):
        axis, stride = wrong
        message = f"axis {axis} has a stride of {stride} bytes, which must be from 0 to below 2^40"
        yield _Broken("stride_range", "/doc", message, axis)


def _box_rules(layout: Layout, wish: TensorMap, steps: Sequence[int]) -> Iterator[_Broken]:
    axes, size = layout.axes_fastest_first(), layout.element_size
    if wrong := _first(wish.box, axes, lambda one: not 1 <= one <= 256):
        axis, extent = wrong
        message = f"the box has {extent} elements on axis {axis}, and may have 1 to 256"
        yield _Broken("box_range", f"/tensor_map/box/{axis}", message, axis)
    if wrong := _first(steps, axes, lambda one: not 1 <= one <= 8):
        axis, step = wrong
        message = f"the element stride of axis {axis} is {step}, and may be 1 to 8"
        yield _Broken("element_stride_range", f"/tensor_map/element_strides/{axis}", message, axis)
    if axes:
        axis = axes[0]
        row_bytes, path = wish.box[axis] * size, f"/tensor_map/box/{axis}"
        row = f"a row of the box has {row_bytes} bytes"
        if row_bytes % 16:
            message = f"{row}, which must be a multiple of 16, such as {widened(row_bytes, 16)}"
            yield _Broken("inner_box_alignment", path, message, axis)
        if 0 < wish.swizzle_bytes < row_bytes and not wish.interleave_bytes:
            message = f"{row}, and the swizzle allows {wish.swizzle_bytes}; narrow the box"
            yield _Broken("swizzle_span", path, message, axis)
    moved = (extent // (step or 1) for extent, step in zip(wish.box, steps, strict=True))
    if (box_bytes := size * prod(moved)) > _MOST_BOX_BYTES:
        message = f"the box has {box_bytes} bytes, and may have {_MOST_BOX_BYTES}"
        yield _Broken("box_bytes", "/tensor_map/box", message)


def _type_rules(layout: Layout, dtype: str | None, wish: TensorMap) -> Iterator[_Broken]:
    if wish.nan_fill and dtype not in (None, *_FLOATS):
        message = f"nan_fill needs a floating type of 16 to 64 bits, and this is {dtype}"
        yield _Broken("nan_fill_type", "/tensor_map/nan_fill", message)
    if dtype == _PACKED or layout.element_size not in (1, 2, 4, 8):
        what = dtype or f"elements of {layout.element_size} bytes"
        message = f"a tensor map has no type for {what}; describe the bytes as unsigned integers"
        yield _Broken("dtype_unsupported", "/doc", message)

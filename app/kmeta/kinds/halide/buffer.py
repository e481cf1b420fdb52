"""The `buffer` document: Halide's `halide_buffer_t`."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, INT32_MIN, UINT64_MAX
from kmeta.core.layout import Layout
from kmeta.core.memory import Memory
from kmeta.kinds.document import Target
from kmeta.kinds.dtypes import alignment_of, no_such_type, type_assumed
from kmeta.kinds.halide.codes import finding
from kmeta.kinds.halide.descriptor import Descriptor
from kmeta.kinds.halide.parts import HalideType
from kmeta.kinds.halide.pipeline import Pipeline, entry_findings
from kmeta.kinds.halide.rules import descriptor_findings
from kmeta.kinds.strided import Derived, inexact, left_behind


class Buffer(Descriptor):
    """A Halide buffer. The first axis is fastest, and coordinates are absolute."""

    MAGIC = "HBUF"
    FASTEST = "first"
    SURPLUS_FIELDS = ("host_dirty", "device_dirty", "other_flags")

    @classmethod
    def from_object(cls, source: object) -> Self:
        """Describe a live `halide.Buffer`. No element is read."""
        from kmeta.kinds.halide.live import buffer_fields

        return cls.from_data(buffer_fields(source))

    def with_host_dirty(self, dirty: bool = True) -> Self:
        return self._replaced(host_dirty=dirty)

    def with_device_dirty(self, dirty: bool = True) -> Self:
        return self._replaced(device_dirty=dirty)

    @property
    def element_dtype(self) -> str:
        return self.type.scalar_name

    @property
    def alignment_bytes(self) -> int:
        return 8 if self.element_dtype == "handle64" else alignment_of(self.element_dtype)

    def lower(self) -> Layout:
        size = self.type.size_bytes
        mins, extents, byte_strides = [], [], []
        for dim in self.dims:
            mins.append(dim.min)
            extents.append(dim.extent)
            byte_strides.append(dim.stride * size)
        memory = Memory(self.host or None, self.allocation, is_interior=True)
        return Layout(size, mins, extents, byte_strides, self.FASTEST, 0, memory)

    def native(self) -> dict[str, Any]:
        layout = self.layout()
        return {
            "size_in_bytes": layout.end_offset - layout.begin_offset,
            "is_bounds_query": self.is_bounds_query,
            "max": [dim.max for dim in self.dims],
            "flags": self.flags,
        }

    def own_findings(self, target: Target) -> Iterator[Finding]:
        checks = target.entry_checks
        at_entry = list(entry_findings(self, checks)) if isinstance(checks, Pipeline) else []
        yield from at_entry
        yield from descriptor_findings(self, {one.path for one in at_entry})

    def cropped(self, mins: Sequence[int], extents: Sequence[int]) -> Derived:
        moved = self._moved_by_window(mins, extents)
        findings = self._device_dropped("only its backend can crop a device handle")
        allocation = self.allocation
        if moved and not self.host and allocation is not None:
            allocation = None
            findings.append(_offset_lost(moved))
        doc = self._replaced(
            allocation=allocation,
            dims=[
                {"min": low, "extent": extent, "stride": dim.stride, "flags": dim.flags}
                for dim, low, extent in zip(self.dims, mins, extents, strict=True)
            ],
            host=self.host and _checked_host(self.host + moved),
            device=0,
            device_interface=0,
        )
        return Derived(doc, moved, findings)

    def with_axes(self, axes: Sequence[int]) -> Self:
        return self._replaced(dims=[self.dims[axis] for axis in axes])

    def left_behind(self) -> list[Finding]:
        lost = [
            *self._device_dropped("no other kind holds a device handle"),
            *super().left_behind(),
        ]
        if any(mins := [dim.min for dim in self.dims]):
            lost.append(left_behind(f"the mins {mins}, so its coordinates start at 0"))
        if self.type.lanes > 1 or any(dim.flags for dim in self.dims):
            lost.append(left_behind("lanes, or the flags of a dimension"))
        return lost

    @classmethod
    def from_layout(cls, layout: Layout, dtype: str | None) -> Derived:
        size, findings = layout.element_size, []
        if dtype is not None:
            if (element := HalideType.from_dtype(dtype)) is None:
                raise no_such_type("Halide", dtype)
        elif size * 8 > 255:
            raise inexact(f"Halide has no {size}-byte element; make its parts an axis of their own")
        else:
            element = HalideType(code="uint", bits=size * 8)
            findings.append(type_assumed(str(element)))
        fields: dict[str, object] = {"type": element, "dims": _dimensions_of(layout)}
        if layout.memory.address is not None:
            fields["host"] = _checked_host(layout.memory.address + layout.first_offset)
        if layout.memory.address is None and layout.first_offset:
            findings.append(_offset_lost(layout.first_offset))
        else:
            fields["allocation"] = layout.memory.allocation
        if layout.memory.allocation_size is not None:
            findings.append(
                left_behind(f"the allocation's size, {layout.memory.allocation_size} bytes")
            )
        return Derived(cls._from_computed(fields), findings=findings)

    def _device_dropped(self, why: str) -> list[Finding]:
        if not self.device:
            return []
        if self.device_dirty or not self.host:
            detail = f"the data is only on the device, and {why}; copy it to the host first"
            raise KmetaError("not_representable", detail, "/doc/device")
        message = f"{why}, so the result has none and names the host's copy"
        return [finding("device_dropped", "/doc/device", message)]


def _offset_lost(offset_bytes: int) -> Finding:
    """The allocation's name must go too, or other views of it would seem to overlap this one."""
    place = f"its place, {offset_bytes} bytes from the base, as host is null"
    return left_behind(f"{place}; give an address, and host will include it")


def _checked_host(address: int) -> int:
    if not 0 < address <= UINT64_MAX:
        raise inexact(f"host would be {address}, which is no 64-bit address other than null")
    return address


def _dimensions_of(layout: Layout) -> list[dict[str, int]]:
    size = layout.element_size

    def fits(byte_stride: int) -> bool:
        return byte_stride % size == 0 and INT32_MIN <= byte_stride // size <= INT32_MAX

    dims = []
    for axis, byte_stride in enumerate(layout.strides_where(fits)):
        extent, name = layout.extents[axis], f"axis {layout.written_axis(axis)}"
        if byte_stride % size:
            raise inexact(
                f"{name} has a stride of {byte_stride} bytes, and Halide counts strides in whole "
                f"{size}-byte elements; pad it to {byte_stride + -byte_stride % size} bytes"
            )
        if extent > INT32_MAX or not fits(byte_stride):
            raise inexact(
                f"{name} has {extent} elements, {byte_stride // size} apart, and Halide holds "
                "both in int32; split the axis, or convert one slice of it at a time"
            )
        dims.append({"extent": extent, "stride": byte_stride // size})
    return dims

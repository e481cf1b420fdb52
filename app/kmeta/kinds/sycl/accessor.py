"""The `accessor` document: a SYCL buffer accessor."""

from collections.abc import Iterator, Mapping, Sequence, Set
from math import prod
from typing import Any, Literal

from pydantic import Field

from kmeta.core.findings import Finding
from kmeta.core.integers import UInt32, UInt64
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.core.memory import Memory
from kmeta.core.model import AnyCase, Flag
from kmeta.kinds.document import Target, check_same_length
from kmeta.kinds.strided import (
    AllocationName,
    BaseAddress,
    Croppable,
    Derived,
    inexact,
    left_behind,
)
from kmeta.kinds.sycl.codes import finding
from kmeta.kinds.sycl.common import (
    Mode,
    Properties,
    Range,
    mode_value,
    no_init_findings,
    range_getters,
)
from kmeta.kinds.sycl.regions import check_contiguous, dpcpp_objections, enclosing_buffer


class Accessor(Croppable):
    """A SYCL buffer accessor. The last axis is fastest, and points count from `offset`."""

    MAGIC = "SACC"
    FASTEST = "last"
    SURPLUS_FIELDS = ("mode", "is_placeholder", "used_by_graph", "properties")

    kind: AnyCase[Literal["accessor"]] = "accessor"
    element_size: UInt32 = Field(description="Bytes.")
    memory_range: Range = Field(description="The range of the buffer or sub-buffer.")
    access_range: Range = Field(
        default_factory=lambda fields: list(fields["memory_range"]), description="Default: all."
    )
    offset: Range = Field(
        default_factory=lambda fields: [0] * len(fields["memory_range"]),
        description="In elements. Default: zeros.",
    )
    mode: AnyCase[Mode] = "read_write"
    offset_in_bytes: UInt64 = Field(default=0, description="A sub-buffer's origin in its parent.")
    is_sub_buffer: Flag = False
    is_placeholder: Flag = False
    used_by_graph: Flag = False
    properties: Properties = []
    address: BaseAddress = None
    allocation: AllocationName = None

    def model_post_init(self, _: object, /) -> None:
        check_same_length(self, "memory_range", "access_range", "offset")

    def _outdated_by(self, update: Mapping[str, Any]) -> Set[str]:
        """A window that was chosen stays, so that `validate` can say that it no longer fits."""
        if "memory_range" not in update:
            return set()
        derived = {"access_range", "offset"}
        new = self._without(derived, {"memory_range": update["memory_range"]}).memory_range
        if len(new) != len(self.memory_range):
            return derived
        is_whole = self.access_range == self.memory_range and not any(self.offset)
        return derived if is_whole and any(map(int.__lt__, new, self.access_range)) else set()

    @property
    def is_read_only(self) -> bool:
        return self.mode == "read"

    def lower(self) -> Layout:
        strides = dense_byte_strides(self.element_size, self.memory_range)
        skipped = sum(index * stride for index, stride in zip(self.offset, strides, strict=True))
        return Layout(
            self.element_size,
            [0] * len(strides),
            self.access_range,
            strides,
            self.FASTEST,
            self.offset_in_bytes + skipped,
            Memory(
                self.address,
                self.allocation,
                self.offset_in_bytes + self.element_size * prod(self.memory_range),
            ),
        )

    def native(self) -> dict[str, Any]:
        getters = range_getters(
            self.element_size, self.access_range, self.memory_range, self.offset
        )
        return {**getters, "enum_values": {"mode": mode_value(self.mode, self.properties)}}

    def own_findings(self, target: Target) -> Iterator[Finding]:
        yield from self._range_findings()
        yield from no_init_findings(self.mode, self.properties)
        origin = self.offset_in_bytes
        alignment = target.device and target.device.base_alignment
        if alignment and origin % alignment:
            yield finding(
                "sub_buffer_misaligned",
                "/doc/offset_in_bytes",
                f"the sub-buffer starts at byte {origin}, and the device needs a multiple of "
                f"{alignment} (DPC++ raises errc::runtime at submit); use a ranged accessor",
                native_error="invalid",
            )
        if origin and not self.is_sub_buffer:
            message = f"only a sub-buffer starts {origin} bytes into its parent; set is_sub_buffer"
            yield finding("origin_without_sub_buffer", "/doc/offset_in_bytes", message)
        if "no_offset" in self.properties and any(self.offset):
            message = f"no_offset promises that there is no offset, and it is {self.offset}"
            yield finding("offset_with_no_offset", "/doc/properties", message)

    def cropped(self, mins: Sequence[int], extents: Sequence[int]) -> Derived:
        moved = self._moved_by_window(mins, extents)
        offset = [old + more for old, more in zip(self.offset, mins, strict=True)]
        return Derived(self._replaced(access_range=extents, offset=offset), moved)

    def sub_buffer(self, mins: Sequence[int], extents: Sequence[int]) -> Derived:
        """An accessor to the whole of a new sub-buffer."""
        if self.is_sub_buffer or self.offset_in_bytes:
            raise inexact("SYCL has no sub-buffer of a sub-buffer; take it from the parent buffer")
        if self.access_range != self.memory_range or any(self.offset):
            raise inexact("this accessor is ranged; take the sub-buffer from the whole buffer")
        if not self.memory_range:
            raise inexact("a 0-D accessor has no region to make a sub-buffer of")
        moved = self._moved_by_window(mins, extents)
        check_contiguous(self.memory_range, extents)
        doc = self._replaced(
            memory_range=extents, access_range=extents, offset_in_bytes=moved, is_sub_buffer=True
        )
        return Derived(doc, moved, dpcpp_objections(self.memory_range, mins, extents))

    @classmethod
    def from_layout(cls, layout: Layout, dtype: str | None) -> Derived:
        memory_range, offset, origin = enclosing_buffer(layout)
        doc = cls._from_computed(
            {
                "element_size": layout.element_size,
                "memory_range": memory_range,
                "access_range": layout.extents,
                "offset": offset,
                "offset_in_bytes": origin,
                "is_sub_buffer": origin > 0,
                "address": layout.memory.address,
                "allocation": layout.memory.allocation,
            }
        )
        findings = [] if dtype is None else [left_behind(f"the type {dtype}")]
        known, claimed = layout.memory.allocation_size, doc.lower().memory.allocation_size or 0
        if known is not None and claimed > known:
            message = (
                f"a SYCL buffer has whole rows, so it claims {claimed} bytes of a {known}-byte "
                "allocation; pad the last row before wrapping this memory"
            )
            findings.append(finding("allocation_grown", "/doc", message))
        elif known is not None and claimed < known:
            findings.append(left_behind(f"the last {known - claimed} bytes of the allocation"))
        return Derived(doc, findings=findings)

    def _range_findings(self) -> Iterator[Finding]:
        axes = zip(self.offset, self.access_range, self.memory_range, strict=True)
        for axis, (offset, extent, whole) in enumerate(axes):
            if offset + extent > whole:
                last = [extent - 1 if one == axis else 0 for one in range(len(self.offset))]
                yield finding(
                    "out_of_bounds",
                    f"/doc/access_range/{axis}",
                    f"on axis {axis}, offset {offset} plus range {extent} is {offset + extent}, "
                    f"past the buffer's {whole}; lower them by {offset + extent - whole}",
                    {"point": last} if all(self.access_range) else None,
                    native_error="invalid",
                )

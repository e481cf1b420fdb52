"""The `local_accessor` document: a work-group's own memory."""

from collections.abc import Iterator
from math import prod
from typing import Any, Literal

from pydantic import Field

from kmeta.core.findings import Finding
from kmeta.core.integers import UInt32
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.core.model import AnyCase
from kmeta.kinds.document import Target
from kmeta.kinds.strided import AllocationName, BaseAddress, Strided
from kmeta.kinds.sycl.common import Properties, Range, range_getters


class LocalAccessor(Strided):
    """A SYCL local accessor. The last axis is fastest."""

    MAGIC = "SLOC"
    FASTEST = "last"
    SURPLUS_FIELDS = ("properties",)

    kind: AnyCase[Literal["local_accessor"]] = "local_accessor"
    element_size: UInt32 = Field(description="Bytes.")
    range: Range
    properties: Properties = []
    address: BaseAddress = None
    allocation: AllocationName = None

    @property
    def size_bytes(self) -> int:
        return self.element_size * prod(self.range)

    def aligned(self, address: int) -> int:
        """The next multiple of the element's size, which a bit mask gets wrong for 12 bytes."""
        return address + -address % max(self.element_size, 1)

    def lower(self) -> Layout:
        return Layout(
            self.element_size,
            [0] * len(self.range),
            self.range,
            dense_byte_strides(self.element_size, self.range),
            self.FASTEST,
            address=self.address,
            allocation=self.allocation,
            allocation_size=self.size_bytes,
            is_local=True,
        )

    def native(self) -> dict[str, Any]:
        aligned_address = None if self.address is None else self.aligned(self.address)
        getters = range_getters(self.element_size, self.range, self.range)
        return {**getters, "aligned_address": aligned_address}

    def own_findings(self, target: Target) -> Iterator[Finding]:
        if target.device is not None:
            yield from target.device.over_budget(self.size_bytes, "/doc", native_error="runtime")

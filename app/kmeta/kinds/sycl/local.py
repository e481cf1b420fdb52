"""The `local_accessor` document: a work-group's own memory."""

from math import prod
from typing import Any, Literal

from pydantic import Field

from kmeta.core.integers import UInt32
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.core.memory import Memory
from kmeta.core.model import AnyCase
from kmeta.kinds.strided import AllocationName, BaseAddress, InLocalMemory
from kmeta.kinds.sycl.common import Properties, Range, range_getters


class LocalAccessor(InLocalMemory):
    """A SYCL local accessor. The last axis is fastest."""

    MAGIC = "SLOC"
    FASTEST = "last"
    SURPLUS_FIELDS = ("properties",)
    OVER_BUDGET_ERROR = "runtime"

    kind: AnyCase[Literal["local_accessor"]] = "local_accessor"
    element_size: UInt32 = Field(description="Bytes.")
    range: Range
    properties: Properties = []
    address: BaseAddress = None
    allocation: AllocationName = None

    @property
    def size_bytes(self) -> int:
        return self.element_size * prod(self.range)

    def lower(self) -> Layout:
        return Layout(
            self.element_size,
            [0] * len(self.range),
            self.range,
            dense_byte_strides(self.element_size, self.range),
            self.FASTEST,
            memory=Memory(self.address, self.allocation, self.size_bytes, "local"),
        )

    def native(self) -> dict[str, Any]:
        aligned_address = None if self.address is None else self.aligned(self.address)
        getters = range_getters(self.element_size, self.range, self.range)
        return {**getters, "aligned_address": aligned_address}

"""The fields of a buffer, which is all that its rules need."""

from typing import Literal

from pydantic import Field

from kmeta.core.errors import malformed
from kmeta.core.integers import Address, UInt64
from kmeta.core.model import AnyCase, Flag, PerAxis
from kmeta.kinds.halide.parts import HalideDimension, HalideType
from kmeta.kinds.strided import AllocationName, Rearrangeable

_HOST_DIRTY_BIT, _DEVICE_DIRTY_BIT = 1, 2


class Descriptor(Rearrangeable):
    kind: AnyCase[Literal["buffer"]] = "buffer"
    type: HalideType
    dims: PerAxis[HalideDimension]
    host: Address = Field(
        default=0, description="The address of the element at the mins; 0 if unknown."
    )
    device: Address = Field(default=0, description="The backend's handle.")
    device_interface: Address = 0
    host_dirty: Flag = False
    device_dirty: Flag = False
    other_flags: UInt64 = Field(
        default=0, description="Halide's flags, without the two dirty bits."
    )
    allocation: AllocationName = None

    def model_post_init(self, _: object, /) -> None:
        if self.other_flags & (_HOST_DIRTY_BIT | _DEVICE_DIRTY_BIT):
            detail = "bits 0 and 1 of the flags are written as host_dirty and device_dirty"
            raise malformed(detail, "/other_flags")

    @property
    def is_bounds_query(self) -> bool:
        return not self.host and not self.device

    @property
    def flags(self) -> int:
        host_bit = _HOST_DIRTY_BIT if self.host_dirty else 0
        device_bit = _DEVICE_DIRTY_BIT if self.device_dirty else 0
        return self.other_flags | host_bit | device_bit

    def extent_path(self, axis: int) -> str:
        return f"/doc/dims/{axis}/extent"

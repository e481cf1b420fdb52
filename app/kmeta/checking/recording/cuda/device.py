"""The answers to a program's questions about its GPU.

The figures that kmeta knows of each device take the place of an H100's, which were read from one.
Attributes have the same numbers in the runtime and in the driver.
"""

from kmeta.analysis.chips import NvidiaUnit
from kmeta.checking.cards import Card
from kmeta.checking.recording.cuda.statuses import CallError, Status
from kmeta.core.errors import malformed
from kmeta.kinds.devices import Device

_FIRST_SM_WITH_CLUSTERS = (9, 0)
_MOST_ATTRIBUTE = 255
# Any that is not listed is 0.
_OF_AN_H100 = {
    # Threads in a block, and the extents of a block and a grid.
    1: 1_024,
    2: 1_024,
    3: 1_024,
    4: 64,
    5: 2**31 - 1,
    6: 65_535,
    7: 65_535,
    # Shared and constant bytes, a warp's threads, the widest pitch, and registers.
    8: 49_152,
    9: 65_536,
    10: 32,
    11: 2**31 - 1,
    12: 65_536,
    82: 65_536,
    # Clocks in kHz, the bus's bits, the L2 cache and its windows, and copy engines.
    13: 1_980_000,
    36: 2_619_000,
    37: 5_120,
    38: 52_428_800,
    108: 32_768_000,
    109: 2**27,
    40: 3,
    # The alignments and the extents of textures.
    14: 512,
    30: 512,
    51: 32,
    21: 131_072,
    22: 131_072,
    23: 65_536,
    24: 16_384,
    25: 16_384,
    26: 16_384,
    69: 2**28,
    70: 131_072,
    71: 65_000,
    72: 2_097_120,
    # How much quicker floats are than doubles.
    87: 2,
    # Overlapping copies, mapped, managed and registered memory, concurrent kernels, ECC, one
    # address space, priorities, L1 caching, preemption, cooperative launches and pools.
    **dict.fromkeys((15, 19, 31, 32, 41, 78, 79, 80, 83, 89, 90, 91, 95, 99, 115), 1),
}
# The stack, printf's buffer, the heap, pending launches, the L2's granule and its lasting part.
_LIMITS = {0: 1_024, 1: 8_650_752, 2: 8_388_608, 4: 2_048, 5: 64, 6: 9_830_400}


class Gpu:
    def __init__(self, spelling: object) -> None:
        self.device = Device.from_data({"architecture": spelling})
        self.card = Card.named(str(spelling))
        if not isinstance(unit := self.card.chip.unit, NvidiaUnit):
            raise malformed("a CUDA program needs one of NVIDIA's GPUs as its device, such as h100")
        major, minor = self.card.capability
        self._attributes = _OF_AN_H100 | {
            16: self.card.multiprocessors,
            39: unit.warps * self.card.warp_threads,
            75: major,
            76: minor,
            81: unit.shared_bytes,
            97: self.card.chip.local_memory_size,
            106: unit.blocks,
            111: unit.reserved_bytes_per_block,
            120: int((major, minor) >= _FIRST_SM_WITH_CLUSTERS),
        }

    def attribute(self, number: int, device: int) -> int:
        if device:
            raise CallError(Status.INVALID_DEVICE)
        if not 0 < number <= _MOST_ATTRIBUTE:
            raise CallError(Status.INVALID_VALUE)
        return self._attributes.get(number, 0)

    def limit(self, number: int) -> int:
        if number not in _LIMITS:
            raise CallError(Status.UNSUPPORTED_LIMIT)
        return _LIMITS[number]

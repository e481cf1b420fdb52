"""A launch with its addresses left out: all that its verdict rests on, but for contents.

Each pointer becomes a `Target`, which says the size of its allocation, its offset, and which other
pointers of the launch share that allocation. Bytes that the kernel does not load, or that bear on
none of its steps, are zeroed. So the launches of a loop over time steps have one shape.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kmeta.checking.recording.contents import Contents
from kmeta.checking.recording.cuda.allocations import Allocation, Allocations
from kmeta.checking.recording.cuda.code import POINTER_BYTES, KernelCode
from kmeta.checking.recording.ledger import PointerState, Provenance
from kmeta.core.memory import BASE_ALIGNMENT_BYTES

# Where a Linux process has its heap, its stack and its mappings.
_HOST_ADDRESSES = range(1 << 40, 1 << 48)

# An array of a launch, by its number, or a variable of its module, by its name.
Holder = int | str


class Configuration(NamedTuple):
    grid: tuple[int, ...]
    block: tuple[int, ...]
    cluster: tuple[int, ...] | None
    dynamic_shared_bytes: int
    opt_in_bytes: int | None
    non_portable_cluster: bool


class Target(NamedTuple):
    # Arrays are numbered as the launch meets them.
    array: int
    state: PointerState
    size_bytes: int = 0
    offset_bytes: int = 0
    # Of the allocation's start.
    misalignment_bytes: int = 0
    variable: str | None = None


class Words(NamedTuple):
    """Bytes that hold pointers, which are zeroed in `data`."""

    data: bytes
    # Each with its offset.
    pointers: tuple[tuple[int, Target], ...]


class Shape(NamedTuple):
    code: KernelCode
    configuration: Configuration
    arguments: Words
    # The memory from which the kernel loads pointers.
    tables: tuple[tuple[Holder, Words], ...] = ()

    def targets(self) -> Iterator[Target]:
        for words in (self.arguments, *(words for _, words in self.tables)):
            yield from (target for _, target in words.pointers)


class Binding:
    """The allocations behind the targets of one launch. A host's pointer has none."""

    def __init__(
        self, allocations: Allocations, arrays: tuple[Allocation | None, ...] = ()
    ) -> None:
        self._allocations, self.arrays = allocations, list(arrays)
        self._numbers = {array: number for number, array in enumerate(arrays)}

    def arguments(self, code: KernelCode, data: bytes) -> Words:
        return self._words(masked(data, code.needed_mask), code.word_offsets, takes_host=False)

    def table(self, contents: Contents) -> Words:
        offsets = range(0, contents.size_bytes - POINTER_BYTES + 1, POINTER_BYTES)
        return self._words(contents.to_bytes(), list(offsets), takes_host=True)

    def _words(self, data: bytes, offsets: list[int], *, takes_host: bool) -> Words:
        rest, pointers = bytearray(data), []
        for offset in offsets:
            address = word_at(data, offset)
            # Registered memory has no margin, and a kernel may be given its end.
            if found := self._allocations.at(address) or self._allocations.at(address - 1):
                pointers.append((offset, self._target(found, address)))
            elif takes_host and address in _HOST_ADDRESSES:
                pointers.append((offset, host_target(len(self.arrays), address)))
                self.arrays.append(None)
            else:
                continue
            rest[offset : offset + POINTER_BYTES] = bytes(POINTER_BYTES)
        return Words(bytes(rest), tuple(pointers))

    def _target(self, found: Allocation, address: int) -> Target:
        if (number := self._numbers.setdefault(found, len(self.arrays))) == len(self.arrays):
            self.arrays.append(found)
        return Target(
            number,
            "live" if found.freed_at is None else "freed",
            found.size_bytes,
            address - found.address,
            found.address % BASE_ALIGNMENT_BYTES,
            found.variable,
        )

    def provenance(self, target: Target) -> Provenance:
        if target.state in ("host", "null") or (found := self.arrays[target.array]) is None:
            return Provenance(target.state)
        return Provenance(target.state, found.size_bytes, found.allocated_at, found.freed_at or ())


def host_target(array: int, address: int) -> Target:
    return Target(array, "host" if address else "null", 0, 0, address % BASE_ALIGNMENT_BYTES)


def masked(data: bytes, mask: int) -> bytes:
    return (int.from_bytes(data, "little") & mask).to_bytes(len(data), "little")


def word_at(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + POINTER_BYTES], "little")

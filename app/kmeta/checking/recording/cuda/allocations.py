"""The allocations of one process.

A device address has no memory behind it, so a host that follows it crashes as it would with a GPU.
Allocations lie far apart and no address is used twice. So a pointer names its allocation even if it
is a little outside it, or the allocation has been freed.
"""

from bisect import bisect_right, insort
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from kmeta.checking.recording.channel import Channel
from kmeta.checking.recording.contents import Contents
from kmeta.checking.recording.stacks import Stack
from kmeta.core.limits import MAX_KEPT_ALLOCATION_BYTES

# Above every host address, and unlike a pair of everyday integers.
_FIRST_DEVICE_ADDRESS = 0x00D3_7A00_0000_0000
_DEVICE_MARGIN_BYTES = 1 << 31
# native/cuda/calls.cpp maps as much round host memory.
_HOST_MARGIN_BYTES = 1 << 16


class Kind(IntEnum):
    """The first four are those of native/cuda/calls.hpp."""

    DEVICE = 0
    MANAGED = 1
    PINNED = 2
    REGISTERED = 3
    VARIABLE = 4


_MARGIN_BYTES = {
    Kind.DEVICE: _DEVICE_MARGIN_BYTES,
    Kind.VARIABLE: _DEVICE_MARGIN_BYTES,
    Kind.MANAGED: _HOST_MARGIN_BYTES,
    Kind.PINNED: _HOST_MARGIN_BYTES,
    Kind.REGISTERED: 0,
}


class Pending(Protocol):
    """Contents that are worked out only if they are asked for."""

    # How many skipped launches, one after the other, that takes.
    @property
    def depth(self) -> int: ...

    def resolved(self) -> Contents: ...

    def given_up(self) -> Contents:
        """With no work."""


@dataclass(eq=False, slots=True)
class Allocation:
    address: int
    size_bytes: int
    kind: Kind
    allocated_at: Stack
    # Of memory that the host can reach, this says only which bytes are made up.
    held: Contents | Pending
    freed_at: Stack | None = None
    # If it is a variable, its name in the code.
    variable: str | None = None
    # All that has been copied into it, which is limited for a large one.
    kept_bytes: int = 0

    @property
    def is_on_host(self) -> bool:
        return self.kind in (Kind.MANAGED, Kind.PINNED, Kind.REGISTERED)

    @property
    def contents(self) -> Contents:
        if not isinstance(self.held, Contents):
            self.held = self.held.resolved()
        return self.held

    def snapshot(self, channel: Channel) -> Contents | Pending:
        """What it holds now. The process must be waiting."""
        is_readable = self.is_on_host and self.freed_at is None
        if (
            is_readable
            and not self.contents.is_made_up
            and self.size_bytes <= MAX_KEPT_ALLOCATION_BYTES
        ):
            return Contents.of(channel.read(self.address, self.size_bytes))
        return self.held

    def known(self, channel: Channel) -> Contents | None:
        contents = resolved(self.snapshot(channel))
        return contents if contents.is_known else None


def resolved(held: Contents | Pending) -> Contents:
    return held if isinstance(held, Contents) else held.resolved()


class Allocations:
    def __init__(self) -> None:
        self.live: dict[Allocation, None] = {}
        self.device_bytes = self.count_on_host = 0
        # Changes whenever an address may come to mean something else.
        self.version = 0
        self._by_address: list[Allocation] = []
        self._next_address = _FIRST_DEVICE_ADDRESS

    def at(self, address: int) -> Allocation | None:
        place = bisect_right(self._by_address, address, key=_lowest_address) - 1
        if place < 0:
            return None
        found = self._by_address[place]
        is_near = address < found.address + found.size_bytes + _MARGIN_BYTES[found.kind]
        return found if is_near else None

    def add(self, kind: Kind, size_bytes: int, stack: Stack, address: int = 0) -> Allocation:
        """Memory that the host can reach comes with its address."""
        if not address:
            address = self._next_address
            self._next_address += (size_bytes // _DEVICE_MARGIN_BYTES + 3) * _DEVICE_MARGIN_BYTES
        made = Allocation(address, size_bytes, kind, stack, Contents.unwritten(size_bytes))
        insort(self._by_address, made, key=_lowest_address)
        self.revive(made)
        return made

    def revive(self, allocation: Allocation) -> None:
        """A graph makes its allocations anew at each launch, at the same addresses."""
        if allocation not in self.live:
            self.live[allocation], allocation.freed_at = None, None
            self._count(allocation, 1)

    def free(self, allocation: Allocation, stack: Stack) -> None:
        del self.live[allocation]
        allocation.freed_at, allocation.held = stack, Contents.unwritten(allocation.size_bytes)
        self._count(allocation, -1)
        if allocation.kind == Kind.REGISTERED:
            self._by_address.remove(allocation)

    def _count(self, allocation: Allocation, sign: int) -> None:
        self.version += 1
        if allocation.is_on_host:
            self.count_on_host += sign
        else:
            self.device_bytes += sign * allocation.size_bytes


def _lowest_address(allocation: Allocation) -> int:
    return allocation.address - _MARGIN_BYTES[allocation.kind]

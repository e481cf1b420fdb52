"""The buffers, images, samplers and shared memory that one process has made."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter

from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.ledger import PointerState, Provenance
from kmeta.checking.recording.stacks import Stack

_BY_ADDRESS = attrgetter("handle")
# The bits of a sampler in OpenCL C.
_ADDRESSING_STEP, _NEAREST = 2, 0x10


class Reading(IntEnum):
    """How the layer reads it."""

    BUFFER = 0
    SVM = 1
    USM = 2


@dataclass(eq=False)
class Memory:
    # For shared memory, its address.
    handle: int
    # For an image, of a texel.
    size_bytes: int
    allocated_at: Stack
    reading: Reading = Reading.BUFFER
    # What it is a part of, and from which byte.
    parent: "Memory | None" = None
    origin_bytes: int = 0
    # Only an image has them.
    extents: tuple[int, ...] = ()
    references: int = 1
    freed_at: Stack | None = None

    @property
    def root(self) -> "Memory":
        return self if self.parent is None else self.parent.root

    @property
    def start_bytes(self) -> int:
        return self.origin_bytes + (self.parent.start_bytes if self.parent else 0)

    @property
    def provenance(self) -> Provenance:
        state: PointerState = "live" if self.freed_at is None else "freed"
        return Provenance(state, self.size_bytes, self.allocated_at, self.freed_at or ())


class Memories:
    """What is freed stays until its handle or its addresses are used again."""

    def __init__(self) -> None:
        self.objects: dict[int, Memory] = {}
        self.samplers: dict[int, int] = {}
        self._shared: list[Memory] = []

    def at(self, address: int) -> Memory | None:
        """A kernel may be given the end of an allocation."""
        place = bisect_right(self._shared, address, key=_BY_ADDRESS)
        found = self._shared[place - 1] if place else None
        return found if found and address <= found.handle + found.size_bytes else None

    def buffer(
        self, call: Call, handle: int, parent: int, size_bytes: int, origin_bytes: int, host: int
    ) -> None:
        whole = self.objects.get(parent)
        if not parent and (whole := self.at(host)):
            # A buffer may be laid over shared memory.
            is_inside = host + size_bytes <= whole.handle + whole.size_bytes
            whole = whole if is_inside and whole.freed_at is None else None
            origin_bytes = host - whole.handle if whole else 0
        self.objects[handle] = Memory(
            handle, size_bytes, call.stack, parent=whole, origin_bytes=origin_bytes
        )

    def image(self, call: Call, handle: int, parent: int, texel_bytes: int, *sizes: int) -> None:
        whole, extents = self.objects.get(parent), tuple(filter(None, sizes))
        # A pipe has no extents, and is not modelled.
        if extents:
            made = Memory(handle, texel_bytes, call.stack, parent=whole, extents=extents)
            self.objects[handle] = made

    def sampler(self, _: Call, handle: int, normalised: int, addressing: int, linear: int) -> None:
        self.samplers[handle] = normalised | _ADDRESSING_STEP * addressing | _NEAREST << linear

    def retain(self, _: Call, handle: int) -> None:
        if found := self.objects.get(handle):
            found.references += 1
            # A queue or a part of it has kept it alive, and the program has asked that for it.
            found.freed_at = None

    def release(self, call: Call, handle: int) -> None:
        if (found := self.objects.get(handle)) and found.references:
            found.references -= 1
            found.freed_at = None if found.references else call.stack

    def allocate(self, call: Call, address: int, size_bytes: int, is_usm: int) -> None:
        first = bisect_left(self._shared, address, key=lambda old: old.handle + old.size_bytes - 1)
        del self._shared[first : bisect_left(self._shared, address + size_bytes, key=_BY_ADDRESS)]
        made = Memory(address, size_bytes, call.stack, Reading.USM if is_usm else Reading.SVM)
        insort(self._shared, made, key=_BY_ADDRESS)

    def free(self, call: Call, address: int) -> None:
        if (found := self.at(address)) and found.handle == address and found.freed_at is None:
            found.freed_at = call.stack

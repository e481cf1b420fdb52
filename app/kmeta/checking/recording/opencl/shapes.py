"""A launch with its handles, its addresses and its floats left out.

So the launches of a loop over time steps have one shape, and one proof covers them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kmeta.checking.recording.ledger import PointerState
from kmeta.checking.recording.opencl.code import KernelCode
from kmeta.checking.recording.opencl.memory import Memories, Memory, Reading
from kmeta.checking.recording.opencl.programs import HANDLE_BYTES, Argument
from kmeta.core.text import quoted
from kmeta.frontends.spirv.interface import Parameter

# That of long16, the widest type.
_LEAST_ALIGNMENT_BYTES = 128


class UnmodelledError(Exception):
    """Says why a launch has no proof."""


class Range(NamedTuple):
    grid: tuple[int, ...]
    block: tuple[int, ...]
    global_offset: tuple[int, ...] | None


class Target(NamedTuple):
    # Arrays, and the allocations that they lie in, are numbered as the launch meets them.
    array: int
    allocation: int
    state: PointerState
    size_bytes: int = 0
    # Of the array in its allocation, and of the pointer in the array.
    start_bytes: int = 0
    offset_bytes: int = 0
    extents: tuple[int, ...] = ()


class Local(NamedTuple):
    size_bytes: int


class Value(NamedTuple):
    """A number, a vector or a struct: its integers and its pointers, by offset and size."""

    fields: tuple[tuple[int, int, int | Target], ...]


class Shape(NamedTuple):
    code: KernelCode
    range: Range
    # A number is a sampler's bits, or an address that lies in no allocation.
    arguments: tuple[Target | Local | Value | int, ...]


def range_of(
    code: KernelCode,
    items: tuple[int, ...],
    offset: tuple[int, ...] | None,
    local: tuple[int, ...] | None,
) -> Range:
    if local is None and code.required_block:
        local = tuple(code.required_block[: len(items)])
    is_uniform = local and all(
        size and count % size == 0 for count, size in zip(items, local, strict=True)
    )
    if local is None or not is_uniform:
        if code.depends_on_groups and max(items) > 1:
            raise UnmodelledError(
                "the kernel depends on its work groups, whose size is left to the platform; give "
                "a local size"
                if local is None
                else "the kernel depends on its work groups, and the last of them is short"
            )
        # Any size gives the same accesses, and none orders two work items.
        local = (1,) * len(items)
    grid = tuple(count // size for count, size in zip(items, local, strict=True))
    return Range(grid, local, offset if offset and any(offset) else None)


class Binding:
    """The memory behind the targets of one launch. A null pointer has none."""

    def __init__(self, memories: Memories) -> None:
        self._memories = memories
        self.arrays: list[Memory | None] = []

    def passed(self, parameter: Parameter, argument: Argument) -> Target | Local | Value | int:
        word = int.from_bytes(argument.data, "little")
        if parameter.kind == "shared_pointer":
            return Local(argument.size_bytes)
        if parameter.kind == "value":
            return Value(tuple(self._fields(parameter, argument.data)))
        if parameter.kind == "sampler" and argument.sampler is not None:
            return argument.sampler
        if parameter.kind == "pointer" and (argument.is_address or not word):
            return self._pointer(word)
        if argument.memory is None:
            raise UnmodelledError(f"kmeta did not see {quoted(parameter.name)} being made")
        return self._target(argument.memory, 0)

    def _fields(self, parameter: Parameter, data: bytes) -> Iterator[tuple[int, int, int | Target]]:
        if len(data) != parameter.type.size_bytes:
            raise UnmodelledError(
                f"{quoted(parameter.name)} is given {len(data)} bytes, where the kernel takes "
                f"{parameter.type.size_bytes}"
            )
        for offset, size_bytes, kind in parameter.type.leaves:
            number = int.from_bytes(data[offset : offset + size_bytes], "little", signed=True)
            if kind == "pointer" and size_bytes == HANDLE_BYTES:
                yield offset, size_bytes, self._pointer(number)
            elif kind != "float":
                yield offset, size_bytes, number

    def _pointer(self, address: int) -> Target | int:
        if not address:
            self.arrays.append(None)
            return Target(len(self.arrays) - 1, len(self.arrays) - 1, "null")
        found = self._memories.at(address)
        return address if found is None else self._target(found, address - found.handle)

    def _target(self, memory: Memory, offset_bytes: int) -> Target:
        if memory not in self.arrays:
            self.arrays.append(memory)
        root = memory.root
        sharing = [other for other in self.arrays if other and other.root is root]
        if len(sharing) > 1 and any(other.extents for other in sharing):
            raise UnmodelledError("an image shares its memory with another argument")
        start_bytes = memory.start_bytes
        if root.reading != Reading.BUFFER:
            start_bytes += root.handle % _LEAST_ALIGNMENT_BYTES
        return Target(
            self.arrays.index(memory),
            self.arrays.index(sharing[0]),
            memory.provenance.state,
            memory.size_bytes,
            start_bytes,
            offset_bytes,
            memory.extents,
        )

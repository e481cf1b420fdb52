"""The memory that a view lies in, and the one rule for how two memories relate."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# OpenCL's words: CUDA calls local memory "shared", and private memory "local".
AddressSpace = Literal["global", "local", "private"]

# Of a base whose address is not known: what `cudaMalloc` promises.
BASE_ALIGNMENT_BYTES = 256


class Memory(NamedTuple):
    """What is known of a view's base, from which its byte offsets count."""

    address: int | None = None
    allocation: str | None = None
    allocation_size: int | None = None
    space: AddressSpace = "global"
    # Whether the address may lie anywhere in the allocation, rather than at its start.
    is_interior: bool = False

    @property
    def base(self) -> int:
        """The address, or 0 where offsets stand in for addresses."""
        return self.address or 0


@dataclass(frozen=True)
class Same:
    """One memory. Each base is an address or, where none is known, 0."""

    base: int
    other_base: int


@dataclass(frozen=True)
class Apart:
    """No byte can be in both."""


@dataclass(frozen=True)
class Unknown:
    reason: str
    # Whether the documents say that it is one allocation, though not where in it.
    shares_allocation: bool = False


def relate(
    memory: Memory, other: Memory, *, assume_one_base: bool = False
) -> Same | Apart | Unknown:
    """Addresses decide, and then names. `assume_one_base` is for views that have neither."""
    if memory.space != other.space:
        return Apart()
    placed = [one for one in (memory, other) if one.address is not None]
    if len(placed) == 2:
        return Same(memory.base, other.base)
    one_address = "only one of the two views has an address; give both one, or neither"
    if memory.allocation is None or other.allocation is None:
        if placed:
            return Unknown(one_address)
        return Same(0, 0) if assume_one_base else Unknown("neither view has an address")
    if memory.allocation != other.allocation:
        return Apart()
    if not placed:
        return Same(0, 0)
    if placed[0].is_interior:
        return Unknown(one_address, shares_allocation=True)
    return Same(placed[0].base, placed[0].base)

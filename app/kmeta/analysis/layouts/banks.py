"""What one request of a warp costs on an NVIDIA GPU, by rules measured on an H100 and an H200.

Global memory moves in sectors of 32 bytes. Shared memory has 32 banks, and the 4-byte word w lies
in bank w mod 32. Lanes are served in groups that together ask for at most 128 bytes. A bank gives
one word a pass (a wavefront), so a group takes as many passes as the most distinct words that it
needs from one bank.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

WARP_LANES = 32
BANKS = 32
WORD_BYTES = 4
SECTOR_BYTES = 32
LANES_SERVED_TOGETHER = {1: 32, 2: 32, 4: 32, 8: 16, 16: 8}

# Of each lane, naturally aligned. A lane that takes no part has none.
Addresses = Sequence[int | None]


class Cost(NamedTuple):
    taken: int
    ideal: int


def sectors(addresses: Addresses, size_bytes: int) -> Cost:
    """Ideally, the bytes would lie together."""
    distinct = {address for address in addresses if address is not None}
    taken = len({address // SECTOR_BYTES for address in distinct})
    return Cost(taken, min(taken, -(-len(distinct) * size_bytes // SECTOR_BYTES)))


def wavefronts(addresses: Addresses, size_bytes: int, *, is_store: bool = False) -> Cost:
    """Ideally, each group of lanes would take one."""
    lanes = LANES_SERVED_TOGETHER[size_bytes]
    if lanes < WARP_LANES and not is_store and any(_are_paired(addresses, bit) for bit in (1, 2)):
        lanes *= 2
    passes = []
    for first in range(0, WARP_LANES, lanes):
        # Aligned wide accesses collide on all of their words or on none, so the first decides.
        words = {at // WORD_BYTES for at in addresses[first : first + lanes] if at is not None}
        if words:
            passes.append(max(Counter(word % BANKS for word in words).values()))
    return Cost(sum(passes), len(passes))


def _are_paired(addresses: Addresses, bit: int) -> bool:
    return all(
        address is None or addresses[lane ^ bit] in (address, None)
        for lane, address in enumerate(addresses)
    )

"""The cost of all requests of one instruction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from kmeta.analysis.launches.traffic.requests import Pattern, Requests
from kmeta.analysis.layouts.banks import SECTOR_BYTES, Cost, sectors, wavefronts
from kmeta.core.budget import check_work
from kmeta.trace.steps import Access


@dataclass(frozen=True)
class Counted:
    access: Access
    requests: Requests

    @property
    def size_bytes(self) -> int:
        return self.access.size_bytes.constant

    @property
    def is_shared(self) -> bool:
        return self.access.region.space == "shared"

    def cost_of(self, pattern: Pattern) -> Cost:
        check_work()
        # Whole sectors change neither count, and without them most requests are alike.
        least = min(at for at in pattern if at is not None)
        start = least - (least + self.access.region.pointer.constant) % SECTOR_BYTES
        moved = moved_by(pattern, lambda at: at - start)
        return _cost(moved, self.size_bytes, self.is_shared, self.access.is_write)

    def total_with(self, change: Callable[[Pattern], Pattern]) -> Cost:
        taken = ideal = 0
        for pattern, times in self.requests.times_by_pattern.items():
            cost = self.cost_of(change(pattern))
            taken, ideal = taken + times * cost.taken, ideal + times * cost.ideal
        return Cost(taken, ideal)

    @cached_property
    def total(self) -> Cost:
        return self.total_with(lambda pattern: pattern)

    @cached_property
    def worst(self) -> Pattern:
        def waste(pattern: Pattern) -> tuple[int, int]:
            cost = self.cost_of(pattern)
            return cost.taken - cost.ideal, cost.taken

        return max(self.requests.times_by_pattern, key=waste)


def moved_by(pattern: Pattern, move: Callable[[int], int]) -> Pattern:
    return tuple(None if at is None else move(at) for at in pattern)


@lru_cache(maxsize=4096)
def _cost(addresses: Pattern, size_bytes: int, is_shared: bool, is_store: bool) -> Cost:
    if is_shared:
        return wavefronts(addresses, size_bytes, is_store=is_store)
    return sectors(addresses, size_bytes)

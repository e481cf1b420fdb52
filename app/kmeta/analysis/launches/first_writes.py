"""For each byte of one shared memory, the first moment at which it is surely written."""

from collections.abc import Mapping, Sequence
from math import gcd

import numpy as np

from kmeta.prover.answers import Point
from kmeta.prover.facts import Facts
from kmeta.prover.running.rows import Rows, rows_of
from kmeta.prover.running.spans import Array, Span, where_exact
from kmeta.symbolic.terms import Variable
from kmeta.trace.steps import WARP_THREADS, Access, Trace

Ranges = Mapping[Variable, tuple[int, int]]

# A moment's counts and a thread's number are packed into one integer, the weightiest first.
_COUNT_BITS, _THREAD_BITS = (24, 16, 10), 11
_WARP_SHIFT = _THREAD_BITS + _COUNT_BITS[2]
_PHASE_SHIFT = _WARP_SHIFT + _COUNT_BITS[1]
_NEVER = 1 << 62


class FirstWrites:
    def __init__(self, accesses: Sequence[Access], trace: Trace) -> None:
        """`accesses` are all that reach the memory."""
        sizes = (access.size_bytes.low if access.size_bytes.is_fixed else 1 for access in accesses)
        self._unit_bytes = gcd(*sizes, *(access.alignment_bytes for access in accesses))
        end_bytes = max(access.offset.high + access.size_bytes.high for access in accesses)
        size_bytes = min(accesses[0].region.layout.elements, max(end_bytes, 0))
        self._times = np.full(size_bytes // self._unit_bytes + 1, _NEVER)
        self._thread_number, self._tile_threads = trace.thread_number, trace.tile_threads or 1

    def add(self, write: Access, facts: Facts, within: Ranges, ranged: Sequence[Variable]) -> bool:
        """False if it happens too often to be tabulated."""
        if (rows := self._rows(write, facts, within, ranged)) is None:
            return False
        offset, size, thread, *counts = rows.columns
        is_sure = rows.is_sure & where_exact(offset, size)
        for count, bits in zip(counts, _COUNT_BITS, strict=True):
            is_sure &= count.high < 1 << bits
        times = (_packed([count.high for count in counts]) | thread.low)[is_sure]
        starts, ends = (end[is_sure] for end in self._units(offset, size))
        for step in range(int((ends - starts).max(initial=0))):
            is_inside = starts + step < ends
            np.minimum.at(self._times, starts[is_inside] + step, times[is_inside])
        return True

    def misses(
        self,
        read: Access,
        facts: Facts,
        within: Ranges,
        ranged: Sequence[Variable],
        *,
        may_race: bool,
    ) -> list[tuple[Point, int]] | None:
        """Some points, each with a byte that it may read too early. None if they are too many.

        If it `may_race`, another thread's write of the same moment is early enough.
        """
        if (rows := self._rows(read, facts, within, ranged)) is None:
            return None
        offset, size, thread, *counts = rows.columns
        moments, is_exact = _packed([count.low for count in counts]), where_exact(offset)
        starts, ends = self._units(offset, size)
        missed = np.full(len(rows), -1)
        for step in range(int(((ends - starts) * is_exact).max(initial=0))):
            times = self._times.take(starts + step, mode="clip")
            is_racing = (times >> _THREAD_BITS == moments >> _THREAD_BITS) & (
                times != moments | thread.low
            )
            is_early = (times < moments) | is_racing
            if not may_race:
                is_early = self._is_ordered(times, moments, thread.low)
            is_late = (starts + step < ends) & ~is_early
            missed = np.where(is_late & is_exact, starts + step, missed)
        if not is_exact.all():
            # Such a read may be of any byte in its range.
            soonest = moments[~is_exact].min()
            if not may_race:
                soonest = soonest >> _PHASE_SHIFT << _PHASE_SHIFT
            late = np.flatnonzero(np.append(self._times >= soonest, True))
            first_late = late[np.searchsorted(late, starts)]
            missed = np.where(~is_exact & (first_late < ends), first_late, missed)
        found = np.flatnonzero(missed >= 0)
        chosen = dict.fromkeys(found[[0, -1, len(found) // 2]] if found.size else ())
        return [(rows.point(row), int(missed[row]) * self._unit_bytes) for row in chosen]

    def _is_ordered(self, times: Array, moments: Array, threads: Array) -> Array:
        """Whether a barrier that both threads take part in lies between the write and the read."""
        writers = times & (1 << _THREAD_BITS) - 1
        is_ordered: Array = times >> _PHASE_SHIFT < moments >> _PHASE_SHIFT
        for shift, size in ((_WARP_SHIFT, WARP_THREADS), (_THREAD_BITS, self._tile_threads)):
            is_ordered |= (times >> shift < moments >> shift) & (writers // size == threads // size)
        return is_ordered

    def _rows(
        self, access: Access, facts: Facts, within: Ranges, ranged: Sequence[Variable]
    ) -> Rows | None:
        terms = facts.simplified(access.offset), access.size_bytes, self._thread_number
        return rows_of(facts, [*terms, *access.moment[: len(_COUNT_BITS)]], within, ranged)

    def _units(self, offset: Span, size: Span) -> tuple[Array, Array]:
        """What lies outside the memory is a fault of its own."""
        most_bytes = (len(self._times) - 1) * self._unit_bytes
        starts, ends = (
            end.clip(0, most_bytes).astype(np.int64)
            for end in (offset.low, offset.high + size.high)
        )
        return starts // self._unit_bytes, -(-ends // self._unit_bytes)


def _packed(counts: Sequence[Array]) -> Array:
    """A count that is too large for its bits is taken for an earlier one."""
    packed = np.zeros(len(counts[0]), np.int64)
    for count, bits in zip(counts, _COUNT_BITS, strict=True):
        packed = packed << bits | count.clip(0, (1 << bits) - 1).astype(np.int64)
    return packed << _THREAD_BITS

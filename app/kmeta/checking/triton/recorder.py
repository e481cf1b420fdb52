"""Keeping the distinct launches among those that are skipped."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kmeta.checking.contents import holds_integers, is_readable
from kmeta.checking.examiner import Examiner, LiveArray, live_arrays, readable_among
from kmeta.checking.triton.identities import Identities
from kmeta.checking.triton.launches import launch_of, sources_of, surviving
from kmeta.checking.triton.unwritten import Lineage, is_stale, mark_stale
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.model import Launch


class Recorder:
    def __init__(self, examiner: Examiner, earlier: Iterable[Any]) -> None:
        """`earlier` are objects that were there before any launch."""
        self.launches: list[Launch] = []
        self._examiner = examiner
        self._lineage = Lineage(earlier)
        self._seen: set[Hashable] = set()
        self._identities = Identities()
        self._has_skipped_integers = False
        self._open_calls = 0

    @contextmanager
    def alternatives(self) -> Iterator[None]:
        """Between the configs of one call, no code of the user's can pass junk on."""
        self._open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= 1
            if self._has_skipped_integers and not self._open_calls:
                self._lineage.begin_doubt()

    def record(self, kernel: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        given = surviving(kernel, values)
        launch, sources = launch_of(kernel, grid, given), sources_of(given)
        # A meta tensor has no address, and no junk that could be passed on.
        real = [array for array in live_arrays(launch, sources) if array.doc.address is not None]
        if real or self._examiner.hints:
            with self.alternatives():
                launch = self._informed(launch, sources, real)
        if (key := self._identities.of(launch)) not in self._seen:
            self._seen.add(key)
            self.launches.append(launch)

    def _informed(self, launch: Launch, sources: Sequence[Any], real: list[LiveArray]) -> Launch:
        usage, pointees = self._identities.usage(launch), list[LiveArray]()
        if usage.has_untraced:
            readable = self._readable(real)
            launch, pointees = self._examiner.with_pointers(launch, sources, usage, readable)
            usage, real = self._identities.usage(launch), real + pointees
        for array in real:
            if array.name in usage.written and is_readable(array.source, array.doc):
                mark_stale(array.source, array.doc.layout())
        self._has_skipped_integers |= any(
            # By the array's own type, which `triton.reinterpret` may have hidden.
            holds_integers(array.doc if array.doc.dtype else Array.from_object(array.source))
            for array in real
            if array.name in usage.written
        )
        return self._examiner.informed(launch, sources, usage, self._readable(real), pointees)

    def _readable(self, real: list[LiveArray]) -> set[str]:
        names = readable_among(real)
        integers = [array for array in real if array.name in names]
        self._lineage.meet(array.source for array in integers)
        return {
            array.name
            for array in integers
            if self._lineage.is_clean(array.source) and not is_stale(array.doc.layout())
        }

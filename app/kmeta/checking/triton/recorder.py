"""Keeping the distinct launches among those that are skipped."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from kmeta.checking.contents import holds_integers, is_on_host
from kmeta.checking.examiner import Examiner, live_arrays
from kmeta.checking.triton.launches import identity, launch_of, sources_of, surviving
from kmeta.checking.triton.unwritten import Lineage, is_stale, mark_stale
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.tracing import Usage, usage_of


class Recorder:
    def __init__(self, examiner: Examiner, earlier: Iterable[Any]) -> None:
        """`earlier` are objects that were there before any launch."""
        self.launches: list[Launch] = []
        self._examiner = examiner
        self._lineage = Lineage(earlier)
        self._seen: set[Hashable] = set()
        self._usages: dict[Hashable, Usage] = {}

    def record(self, kernel: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        given = surviving(kernel, values)
        launch, sources = launch_of(kernel, grid, given), sources_of(given)
        on_host = [one for one in live_arrays(launch, sources) if is_on_host(one.source, one.doc)]
        if on_host or self._examiner.hints:
            if (key := identity(launch)) not in self._usages:
                self._usages[key] = usage_of(launch)
            usage = self._usages[key]
            for one in on_host:
                if one.name in usage.written:
                    mark_stale(one.source, one.doc.layout())
            integers = [one for one in on_host if holds_integers(one.doc)]
            readable = {
                one.name
                for one in integers
                if self._lineage.is_clean(one.source) and not is_stale(one.doc.layout())
            }
            writes_integers = any(one.name in usage.written for one in integers)
            self._lineage.note_launch((one.source for one in integers), writes_integers)
            launch = self._examiner.informed(launch, sources, usage, readable)
        if (key := identity(launch)) not in self._seen:
            self._seen.add(key)
            self.launches.append(launch)

"""Keeping the distinct launches among those that are skipped."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from kmeta.checking.contents import can_be_written, holds_integers, is_readable, memory_of
from kmeta.checking.examiner import Examiner, LiveArray, live_arrays, readable_among
from kmeta.checking.triton.fitting import Fitting
from kmeta.checking.triton.identities import Identities
from kmeta.checking.triton.launches import launch_of, sources_of, surviving
from kmeta.checking.triton.unwritten import Lineage, is_stale, mark_fresh, mark_stale
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.outputs import outputs_of


class _Skipped(NamedTuple):
    launch: Launch
    written: list[LiveArray]


class Recorder:
    def __init__(
        self, examiner: Examiner, earlier: Iterable[Any], *, compile: bool = False
    ) -> None:
        """`earlier` are objects that were there before any launch.

        With `compile`, each launch has the figures of its binary for the examiner's device.
        """
        self.fitting = Fitting(examiner.request.device) if compile else None
        self.launches: list[Launch] = []
        self._examiner = examiner
        self._lineage = Lineage(earlier)
        self._seen: set[Hashable] = set()
        self._identities = Identities()
        self._open_calls = 0
        # Of the call that is open, one for each config.
        self._skipped: list[_Skipped] = []

    @property
    def notes(self) -> list[str]:
        """A line for each config that was dropped."""
        return [] if self.fitting is None else self.fitting.notes

    @contextmanager
    def alternatives(self) -> Iterator[None]:
        """All configs of one call meet the same contents, and the last one's outputs count."""
        self._open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= 1
            if not self._open_calls and self._skipped:
                skipped, self._skipped = self._skipped, []
                self._settle(skipped)

    def record(self, kernel: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        if self.fitting is not None:
            self.fitting.load(kernel)
        given = surviving(kernel, values)
        launch, sources = launch_of(kernel, grid, given), sources_of(given)
        # A meta tensor has no address, and no junk that could be passed on.
        real = [array for array in live_arrays(launch, sources) if array.doc.address is not None]
        if real or self._examiner.hints:
            with self.alternatives():
                launch = self._informed(launch, sources, real)
        if self.fitting is not None:
            launch = self.fitting.with_figures(launch, kernel)
        if (key := self._identities.of(launch)) not in self._seen:
            self._seen.add(key)
            self.launches.append(launch)

    def _informed(self, launch: Launch, sources: Sequence[Any], real: list[LiveArray]) -> Launch:
        usage, pointees = self._identities.usage(launch), list[LiveArray]()
        if usage.has_untraced:
            readable = self._readable(real)
            launch, pointees = self._examiner.with_pointers(launch, sources, usage, readable)
            usage, real = self._identities.usage(launch), real + pointees
        launch = self._examiner.informed(launch, sources, usage, self._readable(real), pointees)
        written = [array for array in real if array.name in usage.written]
        self._skipped.append(_Skipped(launch, written))
        return launch

    def _readable(self, real: list[LiveArray]) -> set[str]:
        names = readable_among(real)
        integers = [array for array in real if array.name in names]
        self._lineage.meet(array.source for array in integers)
        return {array.name for array in integers if self._holds_no_junk(array)}

    def _holds_no_junk(self, array: LiveArray) -> bool:
        return self._lineage.is_clean(array.source) and not is_stale(array.doc.layout())

    def _settle(self, skipped: list[_Skipped]) -> None:
        """Writes the outputs that can be computed. The others are junk from now on."""
        computed = self._write_outputs(*skipped[-1])
        left = [array for _, written in skipped for array in written if array.name not in computed]
        for array in left:
            if is_readable(array.source, array.doc):
                mark_stale(array.source, array.doc.layout())
        # By the array's own type, which `triton.reinterpret` may have hidden.
        docs = (array.doc if array.doc.dtype else Array.from_object(array.source) for array in left)
        if any(map(holds_integers, docs)):
            self._lineage.begin_doubt()

    def _write_outputs(self, launch: Launch, written: list[LiveArray]) -> set[str]:
        """Gives the names of the arrays that now hold what a real launch would have left."""
        arrays = {array.name: array for array in written if can_be_written(array.source, array.doc)}
        outputs = outputs_of(launch, arrays) if arrays else {}
        was_clean = {name: self._lineage.is_clean(arrays[name].source) for name in outputs}
        had_no_junk = {name: self._holds_no_junk(arrays[name]) for name in outputs}
        computed = set()
        for name, output in outputs.items():
            _, source, doc = arrays[name]
            layout = doc.layout()
            is_whole = len(output.stored_places) == layout.elements
            if is_whole or had_no_junk[name]:
                output.write_to(memory_of(doc))
                mark_fresh(source, layout)
                computed.add(name)
                fills_owner = layout.elements * layout.element_size == doc.allocation_size
                if was_clean[name] or (is_whole and fills_owner):
                    self._lineage.vouch_for(source)
        return computed

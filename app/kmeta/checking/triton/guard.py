"""Checking each distinct launch on a GPU, just before it runs.

Triton calls `CompiledKernel.launch_metadata` before every launch, with the final grid and the real
arguments. A launch that was proved costs one lookup from then on. Reading a tensor waits for the
GPU, so that is done only where the proof needs it.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import RLock
from typing import Any
from unittest.mock import patch

from kmeta.checking.contents import (
    count_long_values,
    holds_integers,
    is_recording_graph,
    with_ranges_for_long_values,
)
from kmeta.checking.examiner import Examiner, live_arrays, readable_among
from kmeta.checking.report import LaunchReport, conclude
from kmeta.checking.triton.autotuning import dropping_on_gpu
from kmeta.checking.triton.fitting import Fitting
from kmeta.checking.triton.identities import Identities, QuickSet, quick_identity
from kmeta.checking.triton.inductor import seeing_generated_launches
from kmeta.checking.triton.launches import Given, launch_of, sources_of, surviving
from kmeta.checking.triton.library import load_triton, naming_untested_release
from kmeta.core.limits import MAX_KEPT_VALUES
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult


class Guard:
    def __init__(
        self,
        examiner: Examiner,
        *,
        compile: bool = False,
        on_judged: Callable[[Hashable, Launch, ValidateResult], object] | None = None,
    ) -> None:
        """`on_judged` hears of each distinct launch, and of each repeat that has a finding."""
        self._on_judged = on_judged
        self._fitting = Fitting(examiner.request.device) if compile else None
        self.report = LaunchReport(notes=self._fitting.notes if self._fitting else [])
        self._examiner, self._lock = examiner, RLock()
        self._identities, self._clean = Identities(), QuickSet()
        self._results: dict[Hashable, ValidateResult] = {}
        self._reported: set[Hashable] = set()
        self._warned: set[Hashable] = set()
        self._room_for_values = MAX_KEPT_VALUES

    @contextmanager
    def watching(self) -> Iterator[None]:
        triton = load_triton()
        real = triton.compiler.CompiledKernel.launch_metadata

        def watched(kernel: Any, grid: Sequence[int], stream: Any, *values: Any) -> Any:
            __tracebackhide__ = True
            with self._lock:
                self._before_launch(kernel, grid, surviving(kernel, values))
            return real(kernel, grid, stream, *values)

        self._warned.clear()
        with (
            naming_untested_release(triton),
            seeing_generated_launches(triton),
            patch.object(triton.compiler.CompiledKernel, "launch_metadata", watched),
            dropping_on_gpu(self._fitting) if self._fitting else nullcontext(),
        ):
            yield

    def _before_launch(self, kernel: Any, grid: Sequence[int], given: Sequence[Given]) -> None:
        __tracebackhide__ = True
        quick_key = quick_identity(kernel, grid, given)
        if self._clean.has(quick_key, given):
            return
        bare = launch = launch_of(kernel, grid, given)
        if self._fitting is not None:
            bare = launch = self._fitting.with_figures(bare, kernel)
        sources = sources_of(given)
        if self._examiner.hints:
            launch = self._examiner.informed(bare, sources, self._identities.usage(bare), ())
        key, result = self._judged(launch)
        integers = {array.name for array in live_arrays(bare, sources) if holds_integers(array.doc)}
        needs_contents = bool(integers) and _is_open(result)
        if quick_key is not None and not (
            result.findings or needs_contents or self._examiner.hints
        ):
            self._clean.add(quick_key, given, self._identities.read_floats(bare))
        if needs_contents and not is_recording_graph():
            launch = self._with_contents(bare, sources, integers)
            key, result = self._judged(launch)
        if key not in self._reported:
            self._reported.add(key)
            self.report.launches.append(self._to_keep(launch))
            self.report.results.append(result)
        if self._on_judged is not None:
            self._on_judged(key, launch, result)
        if key not in self._warned:
            conclude(LaunchReport([launch], [result]), self._examiner.request.ignore, stacklevel=5)
            self._warned.add(key)

    def _with_contents(self, bare: Launch, sources: Sequence[Any], integers: set[str]) -> Launch:
        launch, pointees = self._examiner.with_pointers(
            bare, sources, self._identities.usage(bare), integers
        )
        readable = integers | readable_among(pointees)
        return self._examiner.informed(
            launch, sources, self._identities.usage(launch), readable, pointees
        )

    def _to_keep(self, launch: Launch) -> Launch:
        """A server makes new tables for every step, and would soon fill the memory with them."""
        if (count := count_long_values(launch)) > self._room_for_values:
            return with_ranges_for_long_values(launch)
        self._room_for_values -= count
        return launch

    def _judged(self, launch: Launch) -> tuple[Hashable, ValidateResult]:
        if (key := self._identities.of(launch)) not in self._results:
            self._results[key] = self._examiner.judge(launch)
        return key, self._results[key]


def _is_open(result: ValidateResult) -> bool:
    """A device's limits do not depend on what the arrays hold."""
    checks = (check for name, check in result.checks or () if name != "limits")
    return any(check.verdict == "not_proved" for check in checks) or any(
        finding.code == "not_proved" for finding in result.findings
    )

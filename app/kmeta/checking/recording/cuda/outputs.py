"""The integers that a skipped launch leaves, worked out when something first needs them.

A launch keeps snapshots of what it read, which may be another launch's outputs. Most are never
asked for, so a long chain is cut, and a run has a limit on the time for all of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from time import thread_time

import numpy as np

from kmeta.analysis.launches.outputs import Output
from kmeta.checking.recording.contents import Contents, MadeUp, Span
from kmeta.checking.recording.cuda.allocations import Pending, resolved
from kmeta.checking.recording.cuda.code import KernelCode
from kmeta.checking.recording.cuda.documents import Facts, array_numbers, launch_of
from kmeta.checking.recording.cuda.plans import Plan
from kmeta.checking.recording.cuda.shapes import Holder
from kmeta.core.budget import ProcessorBudget
from kmeta.core.errors import KmetaError
from kmeta.core.limits import RUN_OUTPUT_SECONDS
from kmeta.kinds.launch.outputs import outputs_of

MOST_DEPTH = 8
_MOST_FAILURES, _MOST_SPANS = 3, 4_096


@dataclass
class Effort:
    """What a whole run has spent on outputs."""

    seconds: float = 0
    failures: dict[KernelCode, int] = field(default_factory=dict)

    def allows(self, code: KernelCode) -> bool:
        return self.seconds < RUN_OUTPUT_SECONDS and self.failures.get(code, 0) < _MOST_FAILURES


@dataclass(eq=False)
class SkippedLaunch:
    plan: Plan
    arguments: bytes
    inputs: Mapping[Holder, Contents | Pending]
    effort: Effort

    @cached_property
    def outputs(self) -> dict[int, tuple[Output, int]]:
        """By array, each with the bytes of an element."""
        code = self.plan.shape.code
        inputs = {holder: resolved(held) for holder, held in self.inputs.items()}
        known = {holder: contents for holder, contents in inputs.items() if contents.is_known}
        self.inputs = {}
        if not self.effort.allows(code):
            return {}
        started = thread_time()
        launch = launch_of(self.plan.shape, Facts(self.plan.items, known), self.arguments)
        numbers, views = array_numbers(launch), launch.views()
        written = {holder for holder, made_up in self.plan.written if made_up == MadeUp.INTEGERS}
        try:
            with ProcessorBudget():
                found = outputs_of(launch, {name for name in numbers if numbers[name] in written})
        except KmetaError:
            found = {}
        self.effort.seconds += thread_time() - started
        self.effort.failures[code] = 0 if found else self.effort.failures.get(code, 0) + 1
        # An array that two pointers write has no output, so one that is left is the only one.
        return {
            numbers[name]: (output, views[name].element_size)
            for name, output in found.items()
            if len(output.stored_places) or len(output.atomic_places)
        }


class PendingOutput:
    def __init__(self, launch: SkippedLaunch, array: int, before: Contents | Pending) -> None:
        self._launch, self._array, self._before = launch, array, before
        self.depth = 1 + max(map(depth_of, [before, *launch.inputs.values()]))
        self._result: Contents | None = None

    def given_up(self) -> Contents:
        if self._result is not None:
            return self._result
        before = self._before if isinstance(self._before, Contents) else self._before.given_up()
        return before.spoilt(MadeUp.INTEGERS)

    def resolved(self) -> Contents:
        if self._result is None:
            found = self._launch.outputs.get(self._array)
            self._result = _after(resolved(self._before), *found) if found else self.given_up()
            self._before, self.depth = self._result, 0
        return self._result


def depth_of(held: Contents | Pending) -> int:
    return 0 if isinstance(held, Contents) else held.depth


def _after(before: Contents, output: Output, element_bytes: int) -> Contents:
    memory = np.frombuffer(bytearray(before.to_bytes()), f"i{element_bytes}")
    output.write_to(memory)
    is_known = np.ones(len(memory), bool)
    for span in before.spans:
        if span.data is None or span.made_up:
            is_known[span.start // element_bytes : -(-span.end // element_bytes)] = False
    is_known[output.stored_places] = True
    edges = (
        np.flatnonzero(np.diff(is_known, prepend=False, append=False)) * element_bytes
    ).tolist()
    # An atomic on an element that is not known leaves a result that is not known.
    rest = before if is_known[output.atomic_places].all() else before.spoilt(MadeUp.INTEGERS)
    if len(edges) > 2 * _MOST_SPANS:
        return before.spoilt(MadeUp.INTEGERS)
    data = memoryview(memory.tobytes())
    return rest.overwritten(
        Span(start, end, data[start:end])
        for start, end in zip(edges[::2], edges[1::2], strict=True)
    )

"""One launch, and which proof covers it.

A launch is first proved with no floats and no contents, which covers all launches of its shape.
Only where that leaves something open is it proved again with them. The layer then reads the
contents from the platform, for each launch anew, so none is ever stale.
"""

import struct
from collections import Counter
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

from kmeta.checking.recording.channel import Call, Channel
from kmeta.checking.recording.ledger import BYTES_PER_LAUNCH, Entry, Ledger, Provenance, Recorded
from kmeta.checking.recording.opencl.code import KernelCode
from kmeta.checking.recording.opencl.documents import Facts, launch_of, named_targets
from kmeta.checking.recording.opencl.memory import Memories, Memory
from kmeta.checking.recording.opencl.programs import Kernel, Programs
from kmeta.checking.recording.opencl.shapes import (
    Binding,
    Shape,
    UnmodelledError,
    Value,
    range_of,
)
from kmeta.checking.recording.stacks import Stack
from kmeta.core.budget import ProcessorBudget
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_KEPT_ALLOCATION_BYTES
from kmeta.core.symbols import bare_name
from kmeta.core.text import quoted
from kmeta.kinds.launch.tracing import Usage, usage_of

_WANTED = struct.Struct("=3Q")
_ERRORS = {
    5: "CL_OUT_OF_RESOURCES",
    48: "CL_INVALID_KERNEL",
    52: "CL_INVALID_KERNEL_ARGS",
    53: "CL_INVALID_WORK_DIMENSION",
    54: "CL_INVALID_WORK_GROUP_SIZE",
    55: "CL_INVALID_WORK_ITEM_SIZE",
    56: "CL_INVALID_GLOBAL_OFFSET",
    63: "CL_INVALID_GLOBAL_WORK_SIZE",
}


@dataclass(eq=False)
class _Plan:
    """All that is worked out once for the launches of one shape."""

    entry: Entry
    blind: Recorded
    facts: Facts
    # The numbers of the arrays whose contents may decide it, once that has been asked.
    wanted: list[int] | None = None
    informed: dict[bytes, Recorded] = field(default_factory=dict)
    is_settled: bool | None = None


class _Made(NamedTuple):
    shape: Shape
    arrays: list[Memory | None]
    values: dict[int, bytes]
    stack: Stack
    # The arrays that the layer is reading, each with its size.
    reading: dict[int, int]


@dataclass
class KnownLaunches:
    """What all the processes of a run share."""

    plans: dict[Shape, _Plan] = field(default_factory=dict)
    proof_counts: Counter[KernelCode] = field(default_factory=Counter)


class Launches:
    def __init__(
        self,
        channel: Channel,
        ledger: Ledger,
        programs: Programs,
        memories: Memories,
        known: KnownLaunches,
    ) -> None:
        self._channel, self._ledger, self._known = channel, ledger, known
        self._programs, self._memories = programs, memories
        # By the address that each thread gave for the answer.
        self._waiting: dict[int, _Made] = {}

    def launch(
        self,
        call: Call,
        handle: int,
        axes: int,
        has_offset: int,
        has_local: int,
        answer: int,
        room: int,
    ) -> int:
        """Writes at `answer` which memory the layer should read, and gives how many there are."""
        sizes = struct.unpack(f"={len(call.data) // 8}Q", call.data)
        if (kernel := self._programs.kernels.get(handle)) is None:
            self._ledger.count_unproved(None, "a kernel", "kmeta did not see it being made")
            return 0
        if isinstance(code := kernel.code, KmetaError):
            cause = "; ".join([code.detail, *getattr(code, "__notes__", ())[:1]])
            self._ledger.refusals[f"{quoted(kernel.name)} cannot be proved: {cause}"] = None
            self._ledger.count_unproved(kernel.name, kernel.name, code.detail)
            return 0
        # Since OpenCL 2.1, such a launch does nothing.
        if not all(items := sizes[:axes]):
            return 0
        offset = sizes[axes : 2 * axes] if has_offset else None
        try:
            made = self._made(
                call, kernel, code, items, offset, sizes[-axes:] if has_local else None
            )
            return self._prove(made, answer, room)
        except UnmodelledError as reason:
            self._ledger.count_unproved(code, code.name, str(reason))
        except KmetaError as refusal:
            self._ledger.count_unproved(code, code.name, refusal.detail)
        return 0

    def contents(self, call: Call, answer: int) -> None:
        made, contents, start = self._waiting.pop(answer), {}, 0
        for number, size_bytes in made.reading.items():
            if call.data[start]:
                contents[number] = call.data[start + 1 : start + 1 + size_bytes]
            start += 1 + size_bytes
        self._count_informed(made, contents)

    def refused(self, call: Call, handle: int, number: int) -> None:
        kernel, error = self._programs.kernels.get(handle), _ERRORS.get(number, f"error -{number}")
        self._ledger.fault(
            "launch_refused",
            f"the platform refuses this launch with {error}",
            call.stack,
            {"rule": "platform"},
            kernel=bare_name(kernel.name) if kernel else None,
        )

    def finish(self) -> None:
        """The process may have ended while the layer was reading."""
        while self._waiting:
            self._count_informed(self._waiting.popitem()[1], {})

    def _made(
        self,
        call: Call,
        kernel: Kernel,
        code: KernelCode,
        items: tuple[int, ...],
        offset: tuple[int, ...] | None,
        local: tuple[int, ...] | None,
    ) -> _Made:
        if sorted(kernel.arguments) != list(range(len(code.parameters))):
            raise UnmodelledError("the arguments that are set are not those that the kernel takes")
        binding, given = Binding(self._memories), kernel.arguments
        passed = tuple(binding.passed(item, given[at]) for at, item in enumerate(code.parameters))
        values = {at: given[at].data for at, item in enumerate(passed) if isinstance(item, Value)}
        shape = Shape(code, range_of(code, items, offset, local), passed)
        return _Made(shape, binding.arrays, values, call.stack, {})

    def _prove(self, made: _Made, answer: int, room: int) -> int:
        plan = self._plan(made)
        if plan.wanted is None:
            plan.wanted = _wanted(made.shape)
        if plan.is_settled is None:
            has_more = plan.wanted or _has_hidden_bytes(made)
            plan.is_settled = not has_more or plan.blind.proof.is_decided()
        if plan.is_settled:
            plan.entry.count(plan.blind, None)
            return 0
        requests = b""
        for number in plan.wanted[: room if self._has_room(made.shape.code) else 0]:
            memory = made.arrays[number]
            assert memory is not None
            made.reading[number] = memory.size_bytes
            requests += _WANTED.pack(memory.reading, memory.handle, memory.size_bytes)
        if requests:
            self._waiting[answer] = made
            self._channel.write(answer, requests)
        else:
            self._count_informed(made, {})
        return len(made.reading)

    def _plan(self, made: _Made) -> _Plan:
        if (plan := self._known.plans.get(shape := made.shape)) is None:
            if not self._has_room(shape.code):
                raise UnmodelledError(self._ledger.past_the_cap)
            facts = Facts({}, {}, None in made.arrays and _usage(shape).has_untraced)
            blind, (grid, block, _) = self._record(made, facts), shape.range
            self._known.proof_counts[shape.code] += 1
            entry = self._ledger.entries[shape] = Entry(shape.code.name, list(grid), list(block))
            plan = self._known.plans[shape] = _Plan(entry, blind, facts)
        return plan

    def _has_room(self, code: KernelCode) -> bool:
        return self._known.proof_counts[code] < self._ledger.most_launches

    def _count_informed(self, made: _Made, contents: dict[int, bytes]) -> None:
        plan, code = self._known.plans[made.shape], made.shape.code
        digests = {number: sha256(data).digest() for number, data in contents.items()}
        key = sha256(repr((made.values, digests)).encode()).digest()
        if key not in plan.informed and self._has_room(code):
            size_bytes = sum(map(len, contents.values()))
            self._known.proof_counts[code] += 1 + size_bytes // BYTES_PER_LAUNCH
            try:
                facts = plan.facts._replace(values=made.values, contents=contents)
                plan.informed[key] = self._record(made, facts)
            except KmetaError:
                # A document has no room for so much, and the first proof says what is open.
                plan.informed[key] = plan.blind
        elif key not in plan.informed:
            message = f"some launches have no proof of their own, as {self._ledger.past_the_cap}"
            self._ledger.fault("not_proved", message, (), kernel=code.name)
        plan.entry.count(plan.informed.get(key, plan.blind), None)

    def _record(self, made: _Made, facts: Facts) -> Recorded:
        provenances = {
            name: memory.provenance if (memory := made.arrays[target.array]) else Provenance("null")
            for name, (target, _) in named_targets(made.shape).items()
            if not target.extents
        }
        return self._ledger.record(launch_of(made.shape, facts), made.stack, provenances, None)


def _has_hidden_bytes(made: _Made) -> bool:
    """Floats, or what may be padding."""
    return any(
        sum(size for _, size, _ in passed.fields) < len(made.values[place])
        for place, passed in enumerate(made.shape.arguments)
        if isinstance(passed, Value)
    )


def _usage(shape: Shape) -> Usage:
    """A launch that is refused has none, and its proof says why."""
    try:
        with ProcessorBudget():
            return usage_of(launch_of(shape, Facts({}, {})))
    except KmetaError:
        return Usage(set(), set())


def _wanted(shape: Shape) -> list[int]:
    """The arrays of integers that the kernel reads, and does not write."""
    arrays = {
        name: target.array
        for name, (target, items) in named_targets(shape).items()
        if target.state == "live" and not (items.is_float or target.extents)
        if target.size_bytes <= MAX_KEPT_ALLOCATION_BYTES
    }
    if not arrays:
        return []
    usage = _usage(shape)
    return sorted({arrays[name] for name in usage.read - usage.written if name in arrays})

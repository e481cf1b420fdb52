"""Copies and sets: their bounds, and what they leave in memory.

The rules are those of an H100. A side that the direction gives to the device must be memory that
CUDA knows, and the other may be any. The host's plain memory has no bounds that kmeta can see.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.contents import Contents, MadeUp, Span
from kmeta.checking.recording.cuda.allocations import Allocation
from kmeta.checking.recording.cuda.memory import described
from kmeta.checking.recording.cuda.state import ProcessState
from kmeta.checking.recording.cuda.statuses import CallError, Status
from kmeta.checking.recording.stacks import Stack
from kmeta.checking.recording.verdicts import at
from kmeta.core.limits import MAX_KEPT_ALLOCATION_BYTES
from kmeta.core.text import counted

_TO_DEVICE, _FROM_DEVICE = 1, 2


class _Box(NamedTuple):
    """The bytes on one side of a copy."""

    width_bytes: int
    height: int
    depth: int
    address: int
    pitch_bytes: int
    slice_pitch_bytes: int

    @property
    def size_bytes(self) -> int:
        return self.width_bytes * self.height * self.depth

    @property
    def reach_bytes(self) -> int:
        last_row = (self.depth - 1) * self.slice_pitch_bytes + (self.height - 1) * self.pitch_bytes
        return last_row + self.width_bytes

    def rows(self) -> Iterator[int]:
        for plane in range(self.depth):
            start = self.address + plane * self.slice_pitch_bytes
            yield from (start + row * self.pitch_bytes for row in range(self.height))

    def as_one_row(self) -> "_Box":
        return _Box(self.size_bytes, 1, 1, self.address, 0, 0)


class _Side(NamedTuple):
    box: _Box
    # None for the host's plain memory.
    allocation: Allocation | None

    @property
    def is_on_host(self) -> bool:
        return self.allocation is None or self.allocation.is_on_host


def copy(state: ProcessState, call: Call, stream: int, direction: int, *numbers: int) -> None:
    to, source = _Box(*numbers[:6]), _Box(*numbers[:3], *numbers[6:])
    if all(box.reach_bytes == box.size_bytes for box in (to, source)):
        to, source = to.as_one_row(), source.as_one_row()

    def step() -> None:
        target = _side(state, call.stack, to, "copy writes", direction & _TO_DEVICE)
        origin = _side(state, call.stack, source, "copy reads", direction & _FROM_DEVICE)
        _copy(state, call.stack, target, origin)

    if to.size_bytes:
        state.graphs.submit(stream, step)


def fill(state: ProcessState, call: Call, stream: int, value: int, size: int, *box: int) -> None:
    to, pattern = _Box(*box), (value % 256**size).to_bytes(size, "little")
    to = to.as_one_row() if to.reach_bytes == to.size_bytes else to
    if len(set(pattern)) == 1:
        row = Span(0, to.width_bytes, pattern[0])
    elif to.width_bytes <= MAX_KEPT_ALLOCATION_BYTES:
        row = Span(0, to.width_bytes, memoryview(pattern * (to.width_bytes // size)))
    else:
        row = Span(0, to.width_bytes, None, MadeUp.INTEGERS)
    if to.size_bytes:
        state.graphs.submit(stream, partial(_fill, state, call.stack, to, row, "set writes", True))


def copy_from_array(state: ProcessState, call: Call, stream: int, *box: int) -> None:
    to = _Box(*box)
    row = Span(0, to.width_bytes, None, MadeUp.INTEGERS)
    if to.size_bytes:
        state.graphs.submit(
            stream, partial(_fill, state, call.stack, to, row, "copy writes", False)
        )


def _fill(
    state: ProcessState, stack: Stack, to: _Box, row: Span, deed: str, is_device: bool
) -> None:
    target = _side(state, stack, to, deed, is_device)
    _write(state, stack, target, (row.moved(address) for address in to.rows()))


def _side(state: ProcessState, stack: Stack, box: _Box, deed: str, is_device: int) -> _Side:
    """Notes the fault, and fails the call, unless the box is good."""
    found = state.allocations.at(box.address)
    offset = box.address - found.address if found else 0
    deed = f"this {deed} {counted(box.reach_bytes, 'byte')}"
    status, read_back, witness = Status.INVALID_VALUE, None, {"size_bytes": box.reach_bytes}
    if box.height > 1 and box.pitch_bytes < box.width_bytes:
        code, status, read_back = "copy_out_of_bounds", Status.INVALID_PITCH, state.read_back
        complaint = f"in rows of {box.width_bytes}, with a pitch of only {box.pitch_bytes}"
    elif found is None:
        if box.address and not is_device:
            return _Side(box, None)
        code, complaint = "host_pointer", "through a null pointer"
        if box.address:
            complaint = "of the host's memory, where it needs the device's; check its direction"
    elif found.freed_at is not None:
        code = "use_after_free"
        complaint = f"of {described(found)}, which have been freed{at(found.freed_at)}"
    elif offset < 0 or offset + box.reach_bytes > found.size_bytes:
        code, read_back = "copy_out_of_bounds", state.read_back
        complaint = f"at offset {offset} of {described(found)}"
        witness |= {"byte_offset": offset, "allocation_size": found.size_bytes}
    else:
        return _Side(box, found)
    state.ledger.fault(code, f"{deed} {complaint}", stack, witness, read_back=read_back)
    raise CallError(status)


def _copy(state: ProcessState, stack: Stack, target: _Side, origin: _Side) -> None:
    rows = list(zip(target.box.rows(), origin.box.rows(), strict=True))
    width_bytes, held = origin.box.width_bytes, origin.allocation
    if not origin.is_on_host:
        assert held is not None
        spans = _spans_in(held, rows, width_bytes)
        if target.is_on_host and origin.box.size_bytes <= MAX_KEPT_ALLOCATION_BYTES:
            # The program should not go on with the junk of its own buffer.
            spans = [span._replace(data=0) if span.data is None else span for span in spans]
    elif target.is_on_host:
        for address, source in rows:
            state.channel.move(address, width_bytes, source)
        # The bytes are there already.
        spans = _marks(origin, rows)
    elif _has_room(target):
        data = memoryview(state.channel.read(origin.box.address, origin.box.reach_bytes))
        spans = [
            mark._replace(data=data[start : start + mark.end - mark.start])
            for address, source in rows
            for mark in _marks(origin, [(address, source)])
            for start in [mark.start - address + source - origin.box.address]
        ]
    else:
        spans = [Span(address, address + width_bytes, None, MadeUp.INTEGERS) for address, _ in rows]
    _write(state, stack, target, spans)


def _spans_in(held: Allocation, rows: list[tuple[int, int]], width_bytes: int) -> list[Span]:
    """At the addresses that they are copied to. Each row is such an address, and its source's."""
    return [
        span.moved(address - start)
        for address, source in rows
        for start in [source - held.address]
        for span in held.contents.between(start, start + width_bytes)
    ]


def _marks(origin: _Side, rows: list[tuple[int, int]]) -> list[Span]:
    """Spans with no data, which say what is made up in memory that the host can reach."""
    if origin.allocation is not None:
        return _spans_in(origin.allocation, rows, origin.box.width_bytes)
    return [Span(address, address + origin.box.width_bytes, None) for address, _ in rows]


def _has_room(target: _Side) -> bool:
    assert target.allocation is not None
    target.allocation.kept_bytes += target.box.size_bytes
    taken_bytes = min(target.allocation.kept_bytes, target.allocation.size_bytes)
    return taken_bytes <= MAX_KEPT_ALLOCATION_BYTES


def _write(state: ProcessState, stack: Stack, target: _Side, spans: Iterable[Span]) -> None:
    """The spans are at their addresses."""
    spans, allocation = list(spans), target.allocation
    if target.is_on_host:
        for span in spans:
            state.note_read_back(span.made_up, stack)
            if isinstance(span.data, memoryview):
                state.channel.write(span.start, span.data)
            elif span.data is not None:
                state.channel.fill(span.start, span.end - span.start, span.data)
        spans = [Span(span.start, span.end, None) for span in spans]
    if allocation is not None:
        if target.box.size_bytes == allocation.size_bytes:
            # What it held need not be worked out.
            allocation.held = Contents.unwritten(allocation.size_bytes)
        within = (span.moved(-allocation.address) for span in spans)
        allocation.held = allocation.contents.overwritten(within)

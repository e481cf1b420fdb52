"""Whether the arrays of a launch fit in a device."""

from collections.abc import Hashable, Iterable

from kmeta.analysis.chips import memory_gibibytes
from kmeta.checking.sweeps.axes import check_whole_number
from kmeta.checking.sweeps.trials import PassedOver
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.model import Launch

_GIB = 1 << 30
_DEFAULT_GIBIBYTES = 80


def memory_bytes_of(given: object, device: Device | None, stated_bytes: int | None) -> int:
    """`given` is the device in the user's words, since a `Device` has forgotten its product."""
    if stated_bytes is not None:
        check_whole_number("memory_bytes", stated_bytes, least=1)
        return stated_bytes
    name = given if isinstance(given, str) else device and device.architecture
    return ((memory_gibibytes(name) if name else None) or _DEFAULT_GIBIBYTES) * _GIB


def too_large(needed_bytes: int, memory_bytes: int) -> PassedOver | None:
    if needed_bytes <= memory_bytes:
        return None
    reason = f"the arrays take {_amount(needed_bytes)} of {_amount(memory_bytes)}"
    return PassedOver("too_large", reason)


def needed_bytes_of(launches: Iterable[Launch]) -> int:
    """Of the largest launch alone, since the arrays of the others may be freed by then."""
    return max(map(_allocated_bytes, launches), default=0)


def _allocated_bytes(launch: Launch) -> int:
    by_allocation: dict[Hashable, int] = {}
    for _, path, part in launch.parts():
        layout = None if part.doc is None else part.doc.lower()
        if layout is not None and layout.makes_sense and layout.memory.space == "global":
            memory = layout.memory
            key = memory.allocation or memory.address or path
            size_bytes = memory.allocation_size or layout.end_offset - layout.begin_offset
            by_allocation[key] = max(size_bytes, by_allocation.get(key, 0))
    return sum(by_allocation.values())


def _amount(size_bytes: int) -> str:
    if size_bytes < _GIB:
        return f"{size_bytes:,} bytes"
    return f"{size_bytes / _GIB:,.1f} GiB".replace(".0 ", " ")

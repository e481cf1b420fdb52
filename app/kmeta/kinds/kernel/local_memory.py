"""What the arguments that are in local memory take of it together."""

from collections.abc import Iterator, Sequence

from kmeta.core.findings import Finding
from kmeta.kinds.devices import Device
from kmeta.kinds.kernel.parts import Argument
from kmeta.kinds.strided import InLocalMemory


def local_memory_bytes(arguments: Sequence[Argument], copies: int) -> int:
    """Those that the runtime places, in order and aligned, and then those that come in copies."""
    placed_bytes = copied_bytes = 0
    for argument in arguments:
        if not isinstance(doc := argument.doc, InLocalMemory):
            continue
        if doc.COMES_IN_COPIES:
            copied_bytes += doc.size_bytes * (argument.copies or copies)
        else:
            placed_bytes = doc.aligned(placed_bytes) + doc.size_bytes
    return placed_bytes + copied_bytes


def budget_findings(arguments: Sequence[Argument], device: Device) -> Iterator[Finding]:
    docs = [one.doc for one in arguments if isinstance(one.doc, InLocalMemory)]
    native_error = next((doc.OVER_BUDGET_ERROR for doc in docs if doc.OVER_BUDGET_ERROR), None)
    needed = local_memory_bytes(arguments, copies=1)
    yield from device.over_budget(needed, "/arguments", native_error=native_error)

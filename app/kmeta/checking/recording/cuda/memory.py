"""The calls that allocate and free, and those that ask about memory."""

from functools import partial

from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.cuda.allocations import Allocation, Kind
from kmeta.checking.recording.cuda.state import ProcessState
from kmeta.checking.recording.cuda.statuses import CallError, Status
from kmeta.checking.recording.verdicts import at
from kmeta.core.symbols import bare_name
from kmeta.core.text import counted, quoted

_FREED_BY = {
    Kind.DEVICE: "cudaFree",
    Kind.MANAGED: "cudaFree",
    Kind.PINNED: "cudaFreeHost",
    Kind.REGISTERED: "cudaHostUnregister",
}
# As cudaMemoryType numbers them.
_MEMORY_TYPES = {
    Kind.PINNED: 1,
    Kind.REGISTERED: 1,
    Kind.DEVICE: 2,
    Kind.VARIABLE: 2,
    Kind.MANAGED: 3,
}


def described(allocation: Allocation) -> str:
    size = counted(allocation.size_bytes, "byte")
    if allocation.variable is not None:
        return f"the {size} of {quoted(bare_name(allocation.variable))}"
    verb = "registered" if allocation.kind == Kind.REGISTERED else "allocated"
    return f"the {size} {verb}{at(allocation.allocated_at)}"


def allocate(
    state: ProcessState, call: Call, kind: int, size_bytes: int, address: int, stream: int
) -> int:
    allocations = state.allocations
    if not size_bytes:
        return 0
    if kind == Kind.DEVICE and size_bytes > free_bytes(state, call):
        raise CallError(Status.OUT_OF_MEMORY)
    if kind == Kind.REGISTERED and any(map(allocations.at, (address, address + size_bytes - 1))):
        raise CallError(Status.ALREADY_REGISTERED)
    made = allocations.add(Kind(kind), size_bytes, call.stack, address)
    state.graphs.submit(stream, partial(allocations.revive, made))
    return made.address


def free(state: ProcessState, call: Call, kind: int, address: int, stream: int) -> int:
    """Gives how many bytes of the host's own the stand-in can give back."""
    if not address:
        return 0
    found = state.allocations.at(address)

    def step() -> None:
        if found is None or (complaint := _complaint(found, Kind(kind), address)):
            complaint = complaint if found else "memory that CUDA did not allocate"
            state.ledger.fault("bad_free", f"this frees {complaint}", call.stack)
            is_unregistering = kind == Kind.REGISTERED
            raise CallError(Status.NOT_REGISTERED if is_unregistering else Status.INVALID_VALUE)
        state.allocations.free(found, call.stack)

    state.graphs.submit(stream, step)
    return found.size_bytes if found and found.kind in (Kind.MANAGED, Kind.PINNED) else 0


def _complaint(found: Allocation, kind: Kind, address: int) -> str | None:
    if found.freed_at is not None:
        return f"{described(found)}, which were already freed{at(found.freed_at)}"
    if found.variable is not None:
        return f"{described(found)}, which is a variable"
    if address != found.address:
        return f"a pointer at offset {address - found.address} of {described(found)}"
    if _FREED_BY[kind] != _FREED_BY[found.kind]:
        return f"{described(found)} with {_FREED_BY[kind]}; use {_FREED_BY[found.kind]}"
    return None


def free_all(state: ProcessState, call: Call) -> None:
    for allocation in list(state.allocations.live):
        if allocation.variable is None:
            state.allocations.free(allocation, call.stack)


def total_bytes(state: ProcessState, _: Call) -> int:
    return state.gpu.card.memory_bytes


def free_bytes(state: ProcessState, call: Call) -> int:
    return total_bytes(state, call) - state.allocations.device_bytes


def allocation_size(state: ProcessState, _: Call, address: int) -> int:
    if (found := state.allocations.at(address)) not in state.allocations.live or found is None:
        raise CallError(Status.INVALID_VALUE)
    return found.size_bytes


def memory_type(state: ProcessState, _: Call, address: int) -> int:
    found = state.allocations.at(address)
    if found is None or found.freed_at is not None:
        return 0
    return _MEMORY_TYPES[found.kind] if 0 <= address - found.address < found.size_bytes else 0

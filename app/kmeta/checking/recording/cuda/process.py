"""Answering the calls of one process, each by the name that the stand-in gives it."""

import os
import re
import struct
from collections.abc import Callable
from functools import partial

from kmeta.checking.recording.channel import Call, Channel
from kmeta.checking.recording.cuda import copies, libraries, memory
from kmeta.checking.recording.cuda.code import ModuleCode
from kmeta.checking.recording.cuda.device import Gpu
from kmeta.checking.recording.cuda.launches import KnownLaunches, Launches
from kmeta.checking.recording.cuda.modules import Modules
from kmeta.checking.recording.cuda.stand_ins import STATIC_CURE, other_release
from kmeta.checking.recording.cuda.state import ProcessState
from kmeta.checking.recording.cuda.statuses import CallError, Status
from kmeta.checking.recording.ledger import Ledger
from kmeta.checking.recording.stacks import callers_in
from kmeta.checking.recording.verdicts import at

# It takes the call and its numbers, and may give a value.
_Handler = Callable[..., int | None]

_NOTHING_RAN = (
    "No CUDA kernel ran. Results are made up, so the program's own checks of them mean nothing."
)


class CudaRun:
    """What the processes of a run share."""

    def __init__(self, ledger: Ledger, device: object) -> None:
        self._ledger, self._gpu = ledger, Gpu(device)
        self._code, self._launches = dict[bytes, ModuleCode](), KnownLaunches()

    def serve(self, channel: Channel) -> Callable[[Call], None]:
        self._ledger.notes[_NOTHING_RAN] = None
        state = ProcessState(channel, self._ledger, self._gpu)
        modules = Modules(state, self._code)
        handlers = _handlers(state, modules, Launches(state, modules, self._launches))
        return partial(_answer, state, handlers)


def _answer(state: ProcessState, handlers: dict[str, _Handler], call: Call) -> None:
    try:
        status, value = 0, handlers[call.name](call, *call.numbers)
    except CallError as error:
        status, value = error.status, 0
    if call.waits:
        must_wait = state.allocations.count_on_host > 0
        state.channel.reply(status, value or 0, launches_must_wait=must_wait)


def _handlers(state: ProcessState, modules: Modules, launches: Launches) -> dict[str, _Handler]:
    graphs = state.graphs
    on_state: list[_Handler] = [
        *(memory.allocate, memory.free, memory.total_bytes, memory.free_bytes),
        *(memory.allocation_size, memory.memory_type),
        *(copies.copy, copies.fill, copies.copy_from_array, libraries.library_call),
        *(lacks, static_runtime, device_attribute, device_limit, device_name),
        *(host_function, list_nodes),
    ]
    on_call: list[_Handler] = [
        *(modules.add_image, modules.load_module, modules.has_kernel, modules.load_kernel),
        *(modules.variable_address, modules.place_variable, modules.resident_blocks),
        *(modules.set_kernel_attribute, modules.kernel_attribute, modules.reset),
        *(launches.launch, launches.launch_unknown),
    ]
    on_numbers: list[_Handler] = [
        *(graphs.begin_capture, graphs.end_capture, graphs.captured_graph, graphs.record_event),
        *(graphs.wait_for_event, graphs.new_graph, graphs.copy_graph, graphs.update_graph),
        *(graphs.destroy_graph, graphs.launch_graph, graphs.add_node, graphs.add_edge),
        graphs.copy_of_node,
    ]
    return {
        **{handler.__name__: partial(handler, state) for handler in on_state},
        **{handler.__name__: handler for handler in on_call},
        **{handler.__name__: partial(_without_call, handler) for handler in on_numbers},
    }


def _without_call(handler: _Handler, _: Call, *numbers: int) -> int | None:
    return handler(*numbers)


def lacks(state: ProcessState, call: Call) -> None:
    state.ledger.refusals[
        f"the program calls {call.data.decode()}{at(call.stack)}, which kmeta's stand-in for CUDA "
        "lacks; leave that call out for this run, or prove the launches with kmeta check"
    ] = None
    raise CallError(Status.NOT_SUPPORTED)


def static_runtime(state: ProcessState, call: Call) -> None:
    path = next((frame.path for frame in callers_in(call.stack)), "the program")
    if (name := os.path.basename(path)).startswith("libcudart."):
        refusal = other_release(name)
    elif re.match(r"lib(cu|nv|npp|nccl)\w*\.so", name):
        refusal = (
            f"{path} has a runtime of its own, where kmeta cannot stand in for it; of NVIDIA's "
            "libraries, a program may use cuBLAS and cuRAND, if their headers are in the toolkit"
        )
    else:
        refusal = f"{path} has CUDA's runtime linked in; {STATIC_CURE}"
    state.ledger.refusals[refusal] = None
    raise CallError(Status.NOT_SUPPORTED)


def device_attribute(state: ProcessState, _: Call, number: int, device: int) -> int:
    return state.gpu.attribute(number, device)


def device_limit(state: ProcessState, _: Call, number: int) -> int:
    return state.gpu.limit(number)


def device_name(state: ProcessState, _: Call, address: int, size_bytes: int) -> None:
    if size_bytes:
        state.channel.write(address, state.gpu.card.name.encode()[: size_bytes - 1] + b"\0")


def host_function(state: ProcessState, _: Call, stream: int, function: int, data: int) -> None:
    state.graphs.submit(stream, partial(state.channel.call, function, data))


def list_nodes(state: ProcessState, _: Call, graph: int, address: int, capacity: int) -> int:
    nodes = state.graphs.nodes_of(graph)
    if address:
        nodes = nodes[:capacity]
        state.channel.write(address, struct.pack(f"={len(nodes)}Q", *nodes))
    return len(nodes)

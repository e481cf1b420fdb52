"""The modules and kernels that one process has loaded, and its questions about them."""

import hashlib
import struct
from dataclasses import dataclass, field

from kmeta.analysis.chips import MAX_BLOCK_THREADS, NVIDIA_DEFAULT_SHARED_BYTES, sm_number
from kmeta.analysis.occupancy import Demand, occupancy_on, warps_by_registers
from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.contents import Contents, MadeUp, Span
from kmeta.checking.recording.cuda.allocations import Allocation, Kind
from kmeta.checking.recording.cuda.code import KernelCode, ModuleCode
from kmeta.checking.recording.cuda.memory import free_all
from kmeta.checking.recording.cuda.state import ProcessState
from kmeta.checking.recording.cuda.statuses import CallError, Status
from kmeta.core.errors import KmetaError
from kmeta.core.symbols import bare_name
from kmeta.core.text import clipped, quoted

# As CUfunction_attribute numbers them.
_OPT_IN, _CLUSTER_EXTENTS, _NON_PORTABLE_CLUSTER = 8, (11, 12, 13), 14
# Where only PTX is there, the driver would choose.
_GUESSED_REGISTERS = 32


@dataclass(eq=False)
class Module:
    code: ModuleCode
    variables: dict[str, Allocation] = field(default_factory=dict)

    def variable(self, name: str, state: ProcessState) -> Allocation | None:
        if name not in self.variables and (found := self.code.variable(name)) is not None:
            made = self.variables[name] = state.allocations.add(Kind.VARIABLE, found[0], ())
            made.variable, made.held = name, _first_contents(*found)
            if state.has_written_anywhere:
                state.spoil(made, MadeUp.INTEGERS)
        return self.variables.get(name)

    def initialise_variables(self, state: ProcessState) -> None:
        for name, variable in self.variables.items():
            _, initial = self.code.variable(name) or (0, None)
            variable.held = _first_contents(variable.size_bytes, initial)
            if variable.is_on_host and initial is not None:
                state.channel.write(variable.address, variable.held.to_bytes())
                variable.held = Contents.unwritten(variable.size_bytes)


def _first_contents(size_bytes: int, initial: bytes | None) -> Contents:
    if initial is None:
        return Contents([Span(0, size_bytes, None, MadeUp.INTEGERS)])
    zeros = Contents([Span(0, size_bytes, 0)])
    return zeros.overwritten(Contents.of(initial).spans) if initial else zeros


@dataclass(eq=False)
class Kernel:
    name: str
    module: Module
    # Or else why there is none.
    code: KernelCode | KmetaError
    attributes: dict[int, int] = field(default_factory=dict)

    @property
    def opt_in_bytes(self) -> int | None:
        return self.attributes.get(_OPT_IN)

    @property
    def cluster(self) -> tuple[int, ...]:
        return tuple(self.attributes.get(number, 0) for number in _CLUSTER_EXTENTS)

    @property
    def allows_large_clusters(self) -> bool:
        return bool(self.attributes.get(_NON_PORTABLE_CLUSTER))

    def demand(self, threads: int, dynamic_shared_bytes: int) -> Demand:
        if isinstance(self.code, KmetaError):
            return Demand(threads, _GUESSED_REGISTERS, dynamic_shared_bytes)
        figures = self.code.figures
        shared_bytes = (figures.shared_bytes or 0) + dynamic_shared_bytes
        return Demand(threads, figures.registers or _GUESSED_REGISTERS, shared_bytes)


class Modules:
    def __init__(self, state: ProcessState, shared: dict[bytes, ModuleCode]) -> None:
        """`shared` has the code that any process has loaded, by its digest."""
        self._state, self._shared = state, shared
        self._images: dict[int, list[bytes]] = {}
        self._modules: dict[int, Module] = {}
        self.kernels: dict[int, Kernel] = {}

    def add_image(self, call: Call, handle: int) -> None:
        self._images.setdefault(handle, []).append(call.data)

    def load_module(self, _: Call, handle: int) -> None:
        images = self._images.pop(handle, [])
        digest = b"".join(hashlib.sha256(image).digest() for image in images)
        try:
            if digest not in self._shared:
                self._shared[digest] = ModuleCode(images, self._state.gpu)
        except KmetaError as refusal:
            self._state.ledger.refusals[f"a module cannot be read: {refusal.detail}"] = None
            raise CallError(Status.INVALID_IMAGE) from None
        self._modules[handle] = Module(self._shared[digest])

    def has_kernel(self, call: Call, handle: int) -> None:
        if _text(call) not in self._module(handle).code:
            raise CallError(Status.NOT_FOUND)

    def load_kernel(self, call: Call, module: int, handle: int, table: int, capacity: int) -> int:
        """Tells the stand-in where each argument goes."""
        name, loaded = _text(call), self._module(module)
        try:
            code = loaded.code.kernel(name)
        except KmetaError as refusal:
            self.kernels[handle] = Kernel(bare_name(name), loaded, refusal)
            return 0
        self.kernels[handle] = Kernel(code.name, loaded, code)
        places = [struct.pack("=II", item.offset, item.size_bytes) for item in code.parameters]
        self._state.channel.write(table, b"".join(places[:capacity]))
        return len(places[:capacity])

    def variable_address(self, call: Call, handle: int) -> int:
        try:
            found = self._module(handle).variable(_text(call), self._state)
        except KmetaError as refusal:
            self._state.ledger.refusals[f"a module cannot be read: {refusal.detail}"] = None
            raise CallError(Status.INVALID_IMAGE) from None
        if found is None:
            name = quoted(clipped(bare_name(_text(call)), 200))
            refusal_text = f"no PTX declares the variable {name}; build its file with PTX"
            self._state.ledger.refusals[refusal_text] = None
            raise CallError(Status.NOT_FOUND)
        return found.address

    def place_variable(self, call: Call, handle: int, address: int) -> None:
        """A managed variable lies in memory that the stand-in has allocated."""
        module, name = self._module(handle), _text(call)
        if (placed := self._state.allocations.at(address)) is not None:
            module.variables[name], placed.variable = placed, name
            _, initial = module.code.variable(name) or (0, None)
            if initial is None:
                self._state.spoil(placed, MadeUp.INTEGERS)
            else:
                self._state.channel.write(address, initial[: placed.size_bytes])

    def reset(self, call: Call) -> None:
        """The device frees its memory, and loads each module anew."""
        free_all(self._state, call)
        self._state.has_written_anywhere = False
        for module in self._modules.values():
            module.initialise_variables(self._state)
        for kernel in self.kernels.values():
            kernel.attributes.clear()

    def set_kernel_attribute(self, _: Call, handle: int, attribute: int, value: int) -> None:
        kernel = self.kernels[handle]
        most_bytes = self._state.gpu.card.chip.local_memory_size
        if attribute == _OPT_IN and kernel.demand(1, value).shared_bytes > most_bytes:
            raise CallError(Status.INVALID_VALUE)
        kernel.attributes[attribute] = value

    def kernel_attribute(self, _: Call, handle: int, attribute: int, __: int) -> int:
        kernel, card = self.kernels[handle], self._state.gpu.card
        demand, code = kernel.demand(1, 0), kernel.code
        figures = None if isinstance(code, KmetaError) else code.figures
        most_threads = min(
            warps_by_registers(demand.registers) * card.warp_threads, MAX_BLOCK_THREADS
        )
        ptx_target = None if isinstance(code, KmetaError) else code.ptx.declared()["target"]
        answers = {
            0: min(most_threads, (figures and figures.max_threads) or most_threads),
            1: demand.shared_bytes,
            3: (figures and figures.stack_bytes) or 0,
            4: demand.registers,
            5: sm_number(ptx_target or card.architecture) or 0,
            6: sm_number(card.architecture) or 0,
            _OPT_IN: max(NVIDIA_DEFAULT_SHARED_BYTES - demand.shared_bytes, 0),
        }
        return (answers | kernel.attributes).get(attribute, 0)

    def resident_blocks(self, _: Call, handle: int, threads: int, shared_bytes: int) -> int:
        if not threads:
            raise CallError(Status.INVALID_VALUE)
        demand = self.kernels[handle].demand(threads, shared_bytes)
        return occupancy_on(self._state.gpu.card.architecture, demand).resident

    def _module(self, handle: int) -> Module:
        if handle not in self._modules:
            raise CallError(Status.INVALID_IMAGE)
        return self._modules[handle]


def _text(call: Call) -> str:
    return call.data.decode(errors="replace")

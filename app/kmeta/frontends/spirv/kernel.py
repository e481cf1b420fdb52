"""One entry point of a SPIR-V module, with its constants specialised."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from kmeta.core.budget import OutOfWorkError, WorkLimit
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.core.text import quoted, suggestion
from kmeta.frontends.call import Call, Code, Mismatch, Passed, chosen_kernel
from kmeta.frontends.common.blocks import UnstructuredError
from kmeta.frontends.common.clock import cells_of
from kmeta.frontends.common.registers import Registers
from kmeta.frontends.spirv import words as op
from kmeta.frontends.spirv.arguments import kernel_mismatches, passed, shader_mismatches
from kmeta.frontends.spirv.binding import Binding
from kmeta.frontends.spirv.builder import Builder, constant
from kmeta.frontends.spirv.control import Lowering
from kmeta.frontends.spirv.declarations import BUILT_IN, SPECIALIZATION_ID, global_value
from kmeta.frontends.spirv.instructions import PURE
from kmeta.frontends.spirv.interface import Resource, members_of, parameters_of, resources_of
from kmeta.frontends.spirv.operations import SpirvFlow, SpirvWalk, Thread, run_function
from kmeta.frontends.spirv.types import Leaf, Storage
from kmeta.frontends.spirv.words import Instructions, Words, split_string
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import FALSE, TRUE
from kmeta.symbolic.terms import Term, TooDeepError
from kmeta.trace.order import Meeting
from kmeta.trace.steps import Moment, Step, Trace, unfollowed
from kmeta.wire.binaries import binary_format
from kmeta.wire.piece import Piece

_COMPUTE, _OPENCL = 5, 6
_LOCAL_SIZE, _LOCAL_SIZE_BY_IDS, _WORKGROUP_SIZE = 17, 38, 25
# What an instruction raises whose operands are too few, are not defined, or are of another type.
_GARBLED = (LookupError, ValueError, TypeError, StopIteration, RecursionError, ArithmeticError)


class _Lowered(NamedTuple):
    # Or else why the flow of control cannot be followed.
    flow: SpirvFlow | str
    used_resources: set[int]


@lru_cache(maxsize=2)
def _module(data: bytes) -> Instructions:
    """A file's kernels are mostly checked one after another."""
    if binary_format(data) != "spirv":
        raise malformed("word 0 of the binary: this is not SPIR-V", "/binary")
    module = Instructions()
    try:
        module.read(Piece(data))
    except KmetaError as refusal:
        if refusal.blob_offset is None:
            raise
        raise _refusal(refusal.blob_offset, refusal.detail) from None
    except IndexError:
        raise _refusal(module.offset, "this instruction has too few operands") from None
    return module


def _refusal(offset_bytes: int, detail: str) -> KmetaError:
    return malformed(f"word {offset_bytes // 4} of the binary: {detail}", "/binary")


def entries_in(data: bytes) -> dict[str, Words]:
    """Its kernels and compute shaders, by name."""
    entries = (entry for entry in _module(data).entries if entry[0] in (_COMPUTE, _OPENCL))
    return {split_string(entry[2:])[0]: entry for entry in entries}


class SpirvCode(Code):
    LANGUAGE = "spirv"

    def __init__(self, data: bytes, name: str | None, specialization: Mapping[str, Any]) -> None:
        self.module = module = _module(data)
        entries = entries_in(data)
        if not entries:
            raise malformed("the module has no kernel and no compute shader", "/binary")
        self.name = chosen_kernel(list(entries), name)
        model, self._function = entries[self.name][:2]
        self.is_kernel = model == _OPENCL
        self._constants: dict[int, bool | int | float] = {}
        self._lowered: dict[bool, _Lowered] = {}
        with self._reading():
            self._misfits = list(self._specialise(specialization))
            builder = self._builder(is_thorough=False)
            own = parameters_of(module, builder.types, self._function) if self.is_kernel else ()
            self.parameters = list(own)
            self.resources = [] if self.is_kernel else list(resources_of(module, builder.types))
            self._required_block = self._block(builder)
            self._shared_bytes = self._shared(builder)

    @contextmanager
    def _reading(self, lowering: Lowering | None = None) -> Iterator[None]:
        try:
            yield
        except KmetaError:
            raise
        except _GARBLED as error:
            cause = "its operands are too few, or of another type"
            if isinstance(error, KeyError):
                cause = f"it uses %{error.args[0]}, which is not defined before it"
            if lowering is None:
                raise _refusal(
                    self.module.offset, f"a declaration up to here is wrong: {cause}"
                ) from None
            raise _refusal(lowering.offset, cause) from None

    def _builder(self, is_thorough: bool) -> Builder:
        return Builder(
            self.module, self.is_kernel, is_thorough, partial(global_value, PURE), self._constants
        )

    def _specialise(self, given: Mapping[str, Any]) -> Iterator[Mismatch]:
        """A number that no constant has is left alone, as Vulkan does. A name must be there."""
        module, types = self.module, self._builder(is_thorough=False).types
        numbers = {
            value_id: module.decorations[value_id][SPECIALIZATION_ID][0]
            for value_id in module.values
            if SPECIALIZATION_ID in module.decorations[value_id]
        }
        by_name = {
            module.names[key]: number for key, number in numbers.items() if key in module.names
        }
        for key, value in given.items():
            number = int(key) if key.isdecimal() and len(key) <= 10 else by_name.get(key)
            if number is None:
                hint = suggestion(key, list(by_name)) if by_name else "it names none, so give an id"
                yield Mismatch("/specialization", f"no constant is called {quoted(key)}; {hint}")
                continue
            value = float(value) if isinstance(value, str) else value
            try:
                for value_id in (value_id for value_id, own in numbers.items() if own == number):
                    constant(types[module.values[value_id][1][0]].leaves[0], value)
                self._constants[number] = value
            except OverflowError:
                yield Mismatch("/specialization", f"the constant {quoted(key)} cannot hold {value}")

    def _block(self, builder: Builder) -> list[int] | None:
        modes = self.module.modes[self._function]
        block = list(
            modes.get(_LOCAL_SIZE) or map(builder.number, modes.get(_LOCAL_SIZE_BY_IDS, ()))
        )
        for value_id, (opcode, _) in self.module.values.items():
            is_size = self.module.decorations[value_id].get(BUILT_IN) == (_WORKGROUP_SIZE,)
            if is_size and opcode != op.VARIABLE:
                parts = builder[value_id].parts
                block = [part.constant % (1 << 32) for part in parts if isinstance(part, Term)]
        if block and (len(block) != 3 or not all(block)):
            raise malformed(f"the work group's size comes to {block}", "/specialization")
        return block or None

    def _shared(self, builder: Builder) -> int:
        reached, waiting = {self._function}, [self._function]
        while waiting:
            called = {call[0] for call in self.module.calls[waiting.pop()]} - reached
            reached |= called
            waiting += called
        mentioned = set().union(*(self.module.mentions[function] for function in reached))
        return sum(
            builder.types.pointee_of(builder.types[words[0]]).size_bytes
            for value_id, (opcode, words) in self.module.values.items()
            if opcode == op.VARIABLE and words[1] == Storage.WORKGROUP and value_id in mentioned
        )

    def declared(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "format": "spirv",
            "target": "spirv{}.{}".format(*self.module.version),
            "required_block": self._required_block,
            "shared_bytes": min(self._shared_bytes, (1 << 64) - 1),
        }

    def members_of(self, resource: Resource) -> dict[str, Leaf]:
        return members_of(self.module, resource.type)

    def argument_names(self, descriptor_ranks: Sequence[int]) -> Sequence[str | None]:
        names = [parameter.name for parameter in self.parameters]
        return names if len(names) == len(descriptor_ranks) else [None] * len(descriptor_ranks)

    def name_at(self, binding: tuple[int, int] | None) -> str | None:
        return next((item.name for item in self.resources if item.binding == binding), None)

    def in_order(self, arguments: Sequence[Passed]) -> Sequence[Passed]:
        by_name = {argument.name: argument for argument in arguments}
        names = [parameter.name or "" for parameter in self.parameters]
        return [by_name[name] for name in names] if sorted(names) == sorted(by_name) else arguments

    def mismatches(self, call: Call) -> Iterator[Mismatch]:
        yield from self._misfits
        used: set[int] = set()
        with WorkLimit(LAUNCH_SECONDS), suppress(OutOfWorkError, TooDeepError):
            used = self._lower(is_thorough=False).used_resources
        if self.is_kernel:
            yield from kernel_mismatches(self.parameters, call.arguments)
        else:
            yield from shader_mismatches(self.resources, used, call.arguments)
        if self._required_block not in (None, list(call.block or ())):
            message = (
                f"the code's work group is {self._required_block}, and not {list(call.block or ())}"
            )
            yield Mismatch("/block", message)
        if call.symbols:
            yield Mismatch("/symbols", "symbols are for PTX")

    def _lower(self, is_thorough: bool) -> _Lowered:
        if is_thorough not in self._lowered:
            builder = self._builder(is_thorough)
            lowering = Lowering(builder)
            with self._reading(lowering):
                arguments = [passed(builder, *item) for item in enumerate(self.parameters)]
                builder.block = builder.prologue.following = lowering.new_block()
                lowering.inline(self._function, arguments, None)
                # Leaving does not count as arriving at a barrier, so all must end in one phase.
                builder.step(lambda thread: thread.note(Meeting(*thread.place)))
                builder.block.following = end = lowering.new_block()
                builder.private.turn_into_registers(lowering.blocks)
            try:
                flow: SpirvFlow | str = SpirvFlow(builder.prologue, end, builder.bits, is_thorough)
            except UnstructuredError as error:
                flow = str(error)
            self._lowered[is_thorough] = _Lowered(flow, builder.used_resources)
        return self._lowered[is_thorough]

    def translate(self, call: Call, prover: Prover) -> Trace:
        if call.block is None:
            raise malformed(
                "a launch of this kernel needs a block: its work group's size", "/block"
            )
        if isinstance(flow := self._lower(call.is_thorough).flow, str):
            return self.untranslated(flow)
        binding, steps = Binding(call, self.is_kernel), list[Step]()
        path = TRUE if all(call.grid + call.block) else FALSE
        registers = Registers(dict(cells_of(Moment())))
        run_function(
            Thread(SpirvWalk(prover=prover, binding=binding), flow, steps, registers, path)
        )
        return Trace(
            steps,
            binding.blocks,
            binding.threads,
            binding.thread_number,
            has_warps=False,
            barrier_call="a barrier that fences this memory" if self.is_kernel else "barrier()",
            widening="work out the index in 64 bits, as in `(size_t)row * pitch`",
        )

    def untranslated(self, reason: str) -> Trace:
        return unfollowed([], reason)

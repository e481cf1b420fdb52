"""One compiled kernel. Every field is optional, and a figure that is not known is left out."""

from math import prod
from typing import Annotated, Literal

from pydantic import Field

from kmeta.core.integers import UInt32, UInt64, Whole
from kmeta.core.limits import MAX_LISTED_POINTS, MAX_SYMBOL_CHARS
from kmeta.core.model import AnyCase, Flag, Maybe, Model, Text, added, at_most

ArgumentKind = Literal[
    "value",
    "pointer",
    "shared_pointer",
    "image",
    "sampler",
    "sampled_image",
    "storage_buffer",
    "uniform_buffer",
    "push_constants",
]
Symbol = Annotated[str, Field(strict=True, max_length=MAX_SYMBOL_CHARS)]
_Count = Annotated[int, Whole(1, (1 << 32) - 1)]
_Sizes = Annotated[list[_Count], at_most(3, at_least=1)]


class CompiledArgument(Model):
    """One parameter of a compiled kernel."""

    offset: Maybe[UInt64] = Field(default=None, description="Bytes into the block of arguments.")
    size: Maybe[UInt64] = Field(default=None, description="Bytes.")
    kind: Maybe[AnyCase[ArgumentKind]] = None
    name: Maybe[Symbol] = None
    type: Maybe[Symbol] = None
    set: Maybe[UInt32] = None
    binding: Maybe[UInt32] = None
    count: Maybe[UInt64] = Field(default=None, description="For an array of descriptors.")


class CompiledKernel(Model):
    """The resources, bounds and parameters of one kernel for one target."""

    name: Maybe[Symbol] = None
    demangled: Maybe[Symbol] = Field(default=None, description="For a C++ name.")
    format: Maybe[AnyCase[Literal["cubin", "ptx", "amdgpu", "spirv"]]] = None
    target: Maybe[Text] = None
    arguments: Maybe[Annotated[list[CompiledArgument], at_most(MAX_LISTED_POINTS)]] = None
    argument_bytes: Maybe[UInt64] = None
    registers: Maybe[UInt32] = Field(default=None, description="For a thread.")
    scalar_registers: Maybe[UInt32] = Field(default=None, description="For a wave.")
    stack_bytes: Maybe[UInt64] = Field(default=None, description="For a thread.")
    spills: Maybe[UInt32] = Field(
        default=None,
        description="In a cubin, instructions that store or reload; for AMD, registers. Not bytes.",
    )
    scalar_spills: Maybe[UInt32] = None
    shared_bytes: Maybe[UInt64] = Field(default=None, description="Static, for a block.")
    dynamic_shared_bytes: Maybe[UInt64] = Field(default=None, description="Only Triton states it.")
    tensor_memory_columns: Maybe[UInt32] = Field(default=None, description="Only Triton states it.")
    barriers: Maybe[UInt32] = None
    wave_size: Maybe[Literal[32, 64]] = None
    max_threads: Maybe[_Count] = Field(default=None, description="In a block.")
    required_block: Maybe[_Sizes] = None
    cluster: Maybe[_Sizes] = None
    max_cluster_blocks: Maybe[_Count] = None
    cluster_required: Flag = added(False)
    grid_in_clusters: Flag = added(False, "A launch's grid counts clusters, not blocks.")
    unlinked: Flag = added(False, "The figures leave out the functions that it calls.")
    dynamic_stack: Flag = added(False, "`stack_bytes` is only a floor.")
    cu_mode: Flag = added(False, "A block keeps to one compute unit of a pair.")
    specializable: Flag = added(False, "Its sizes are defaults, which a pipeline may change.")

    @property
    def label(self) -> str:
        """Unlike a mangled name, this stays the same from one build to the next."""
        return self.demangled or self.name or ""

    @property
    def required_threads(self) -> int | None:
        return None if self.required_block is None else prod(self.required_block)


class UnreadCode(Model):
    """Device code that was found, and cannot be read."""

    format: Text
    target: Maybe[Text] = None

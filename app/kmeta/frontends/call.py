"""What a front end is given, and what it can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from kmeta.analysis.layouts.tensor_map import TensorMap
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.symbols import bare_name, demangled
from kmeta.core.text import clipped, quoted
from kmeta.prover.prover import Prover
from kmeta.symbolic.terms import Term
from kmeta.trace.regions import Region
from kmeta.trace.steps import Trace

Triple = tuple[int, int, int]

_MAX_NAMES_LISTED = 20


class HostDescriptor(NamedTuple):
    shape: Sequence[int]
    strides: Sequence[int]


class Symbol(NamedTuple):
    """What a variable of the code holds, from its start."""

    name: str
    path: str
    data: bytes
    # By their offset, in place of those bytes.
    pointers: Mapping[int, Term]


@dataclass(frozen=True)
class Passed:
    """An argument, or a field of one: a number, a pointer into a region, or a struct."""

    name: str
    path: str
    value: bool | int | float | None = None
    region: Region | None = None
    pointer_offset: int = 0
    descriptor: HostDescriptor | None = None
    fields: Sequence["Passed"] | None = None
    # A field's place in its struct.
    offset_bytes: int = 0
    size_bytes: int = 0
    # A struct's bytes, under its fields.
    data: bytes | None = None
    # If so, it is no pointer, but a map of the region.
    tensor_map: TensorMap | None = None
    # Vulkan's set and binding, and how many bytes from the pointer are bound.
    binding: tuple[int, int] | None = None
    bound_bytes: int | None = None

    @property
    def pointer(self) -> Term:
        assert self.region is not None
        return self.region.pointer + self.pointer_offset


@dataclass(frozen=True)
class Call:
    arguments: Sequence[Passed]
    grid: Triple
    block: Triple | None = None
    cluster: Triple = (1, 1, 1)
    dynamic_shared_bytes: int = 0
    # The arrays that only tables of addresses and variables reach.
    pointees: Sequence[Region] = ()
    symbols: Sequence[Symbol] = ()
    # For SPIR-V: how many axes the launch states, and what else a work item can ask of it.
    axis_count: int = 3
    global_offset: Triple = (0, 0, 0)
    subgroup_size: int | None = None
    # Whether to spend time on what only passes between threads: the values that are stored in
    # shared memory, and moments that fit no rule.
    is_thorough: bool = False
    # Whether to work out the integers that it stores anywhere, to learn its outputs.
    follows_stores: bool = False
    # The code's own variables as a front end meets them. They outlast one translation.
    variables: dict[object, Region] = field(default_factory=dict)

    def regions(self) -> Iterator[Region]:
        for argument in self.arguments:
            yield from (part.region for part in argument.fields or [argument] if part.region)
        yield from self.pointees
        yield from self.variables.values()


class Mismatch(NamedTuple):
    """A way in which the arguments do not suit the code."""

    path: str
    message: str
    argument: str | None = None


class Code(ABC):
    """One kernel, parsed."""

    LANGUAGE: ClassVar[Literal["ptx", "spirv", "triton"]]

    name: str
    # For a thread, where the code sets a limit.
    max_registers: int | None = None

    def declared(self) -> dict[str, Any]:
        """What the code states of itself, as the fields of a compiled kernel."""
        return {}

    def argument_names(self, descriptor_ranks: Sequence[int]) -> Sequence[str | None]:
        """The names that the code has for arguments, of which some may be descriptors."""
        return [None] * len(descriptor_ranks)

    def name_at(self, binding: tuple[int, int] | None) -> str | None:
        """For a shader: the name of what has that set and binding, or of the push constants."""
        return None

    def in_order(self, arguments: Sequence[Passed]) -> Sequence[Passed]:
        """Arguments whose names are exactly the code's are bound by name."""
        return arguments

    @abstractmethod
    def mismatches(self, call: Call) -> Iterator[Mismatch]: ...

    @abstractmethod
    def translate(self, call: Call, prover: Prover) -> Trace:
        """The call must have no mismatch."""

    @abstractmethod
    def untranslated(self, reason: str) -> Trace:
        """Each instruction that touches memory, with nothing known about it."""


def bad_code(line_number: int, detail: str) -> KmetaError:
    return malformed(f"line {line_number} of the code: {detail}", "/code")


def chosen_kernel(names: Sequence[str], wanted: str | None) -> str:
    """By its name, its name in the source, or a part of either, whichever first fits only one."""
    if wanted in names:
        return str(wanted)
    fitting = list(names)
    if wanted is not None:
        # Compilers and people space a template's arguments in different ways.
        part = "".join(wanted.split())
        in_source = {name: "".join((demangled(name) or "").split()) for name in names}
        fitting = [name for name in names if part in name or part in in_source[name]]
        fitting = [name for name in fitting if "".join(bare_name(name).split()) == part] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not names:
        raise malformed("the code has no kernel", "/code")
    shown = [
        clipped(demangled(name) or name, 200) for name in (fitting or names)[:_MAX_NAMES_LISTED]
    ]
    if len(fitting or names) > len(shown):
        shown.append("…")
    if wanted is None:
        cause = f"the code has {len(names)} kernels"
    else:
        cause = f"{quoted(wanted)} fits {len(fitting) or 'none'} of the kernels"
    raise malformed(f"{cause}; name one of: {', '.join(shown)}", "/name")

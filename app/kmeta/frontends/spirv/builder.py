"""What each id stands for while a function is lowered, and where its operations go.

A value is a list of operands, one for each scalar. So making, cutting and shuffling composites
takes no operation at all. An operation on constants is worked out at once.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kmeta.frontends.common.blocks import Block
from kmeta.frontends.common.registers import Registers
from kmeta.frontends.spirv.operations import Operand, Operation, Role, SpirvFlow, SpirvWalk, Thread
from kmeta.frontends.spirv.private_memory import PrivateMemory, PrivateVariable
from kmeta.frontends.spirv.types import Leaf, Type, Types
from kmeta.frontends.spirv.words import Instructions, Words
from kmeta.prover.prover import Prover
from kmeta.symbolic import machine
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.terms import Term
from kmeta.trace.steps import Site

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


class IndexCheck(NamedTuple):
    """A shader's index, which must be inside its array wherever the array lies."""

    operand: Operand
    bits: int
    # None where only the launch decides.
    length: int | None


class Value(NamedTuple):
    type: Type
    parts: tuple[Operand, ...]
    # The rest is for a pointer. What it points to, as that is laid out there.
    pointee: Type | None = None
    checks: tuple[IndexCheck, ...] = ()
    # Where it surely points, if that is plain.
    place: tuple[PrivateVariable, int] | None = None
    # What it pointed to before it was cast.
    uncast: Type | None = None
    # The variable of a shader's resource that it is, before any index.
    resource: int | None = None
    # Whether it points to a texel, whose access has been noted.
    is_texel: bool = False

    @property
    def scalar(self) -> Operand:
        [only] = self.parts
        if self.type.kind == "bool":
            raise ValueError("a truth value where a number belongs")
        return only


# They take the builder, the result's type if there is one, and the instruction's other words.
Handler = Callable[..., Value | None]


@dataclass
class Builder:
    module: Instructions
    is_kernel: bool
    is_thorough: bool
    # Gives what an id outside functions stands for.
    global_value: Callable[["Builder", int], Value]
    specialization: Mapping[int, bool | int | float]
    # The first block runs before all others, so what is global is made there.
    prologue: Block[Operation] = field(default_factory=Block)
    site: Site = Site(0)  # noqa: RUF009
    # Of the call that is being lowered.
    locals: dict[int, Value] = field(default_factory=dict)
    # Of the result of the instruction that is being lowered.
    decorations: Mapping[int, Words] = field(default_factory=dict)
    bits: dict[str, int] = field(default_factory=dict)
    # The registers that are computed from constants and arguments alone.
    uniform: set[str] = field(default_factory=set)
    used_resources: set[int] = field(default_factory=set)
    # The fences since the block's last access, each with the memory that it orders.
    fences: dict[Operation, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.block, self._globals = self.prologue, dict[int, Value]()
        self.types = Types(self.module, self.is_kernel, self.number)
        self.private = PrivateMemory(self.bits)
        flow = SpirvFlow(end := Block[Operation](), end, {}, is_thorough=False)
        walk = SpirvWalk(prover=Prover(), binding=None)
        self._for_constants = Thread(walk, flow, None, Registers({}))

    def __getitem__(self, value_id: int) -> Value:
        if (value := self.locals.get(value_id) or self._globals.get(value_id)) is None:
            here = self.block, self.decorations
            self.block, self.decorations = self.prologue, {}
            value = self._globals[value_id] = self.global_value(self, value_id)
            self.block, self.decorations = here
        return value

    def number(self, value_id: int) -> int:
        """Of a constant, with no sign."""
        if (number := self.fixed(self[value_id])) is None:
            raise ValueError("no constant")
        return number % (1 << 8 * self[value_id].type.size_bytes)

    def fixed(self, value: Value) -> int | None:
        """With a sign, if it is a constant."""
        scalar = value.scalar
        return scalar.constant if isinstance(scalar, Term) else None

    def register(self, bits: int) -> str:
        self.bits[name := str(len(self.bits))] = bits
        return name

    def emit(
        self, run: Callable[..., Any], sources: Sequence[Operand], bits: int, **more: Any
    ) -> str:
        """`run` may give None for a value that is not known."""
        result = self.register(bits)
        self.block.instructions.append(Operation(self.site, run, tuple(sources), result, **more))
        return result

    def compute(self, run: Callable[..., Any], sources: Sequence[Operand], bits: int) -> Operand:
        """For a result that its sources alone decide."""
        registers = [source for source in sources if isinstance(source, str)]
        cell = None if registers else run(self._for_constants, *sources)
        if isinstance(cell, Term) and not cell.parts:
            return Term(machine.as_signed(cell.constant, bits))
        if cell is TRUE or cell is FALSE:
            return cell
        result = self.emit(run, sources, bits)
        if self.uniform.issuperset(registers):
            self.uniform.add(result)
        return result

    def step(
        self, run: Callable[..., Any], sources: Sequence[Operand] = (), role: Role = "step"
    ) -> None:
        self.block.instructions.append(Operation(self.site, run, tuple(sources), role=role))

    def copy(self, register: str, source: Operand) -> None:
        copy = Operation(self.site, itself, (source,), register, is_offset=True, offset_bytes=0)
        self.block.instructions.append(copy)

    def made(self, of_type: Type, parts: Sequence[Operand]) -> Value:
        """Raises ValueError unless the parts suit the type."""
        for leaf, part in zip(of_type.leaves, parts, strict=True):
            is_truth = (
                self.bits[part] == 1 if isinstance(part, str) else isinstance(part, Condition)
            )
            if is_truth != (leaf.kind == "bool"):
                raise ValueError("a value of another type")
        pointee = self.types.pointee_of(of_type) if of_type.kind == "pointer" else None
        return Value(of_type, tuple(parts), pointee)

    def unknown(self, of_type: Type, source: str = "") -> Value:
        def unknown_of(leaf: Leaf) -> str:
            return self.emit(
                lambda thread: thread.unknown(leaf.bits, thread.why(None, source)), (), leaf.bits
            )

        return self.made(of_type, list(map(unknown_of, of_type.leaves)))

    def doubt_all(self, reason: str) -> None:
        """For code that may do anything."""
        self.step(lambda thread: thread.doubt(reason, is_any_code=True))


def itself(_: Thread, cell: Any) -> Any:
    return cell


def constant(leaf: Leaf, number: bool | int | float) -> Operand:
    """Raises OverflowError for a number that the type cannot hold."""
    if leaf.kind == "bool":
        return TRUE if number else FALSE
    if leaf.kind == "float" and leaf.size_bytes in _FLOAT_FORMATS:
        number = int.from_bytes(struct.pack(_FLOAT_FORMATS[leaf.size_bytes], number), "little")
    elif isinstance(number, float) or not -(1 << leaf.bits - 1) <= number < 1 << leaf.bits:
        raise OverflowError(number)
    return Term(machine.as_signed(int(number), leaf.bits))

"""A function of PTX as blocks, and what each of its instructions reads and sets."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from kmeta.frontends.common.blocks import Block, UnstructuredError
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.flow import Flow
from kmeta.frontends.ptx import float_opcodes
from kmeta.frontends.ptx.instructions import NAME, Instruction, call_parts
from kmeta.frontends.ptx.opcodes import effect_of
from kmeta.frontends.ptx.parser import Body
from kmeta.frontends.ptx.uniform import UniformValues

_ASSERTION_FAILS = "__assertfail"
_TIMED = ("bar", "barrier", "cp")
_TRAPS = ("trap", "brkpt")
# Their results are unknown, whatever their sources are.
_NEVER_FOLLOWED = {"vote", "match", "redux", "mma"}


class PtxFlow(Flow[Instruction]):
    def __init__(self, body: Body, is_thorough: bool, follows_stores: bool = False) -> None:
        self._follows_stores = follows_stores
        self.body, self.uniform_values, end = body, UniformValues(body), Block[Instruction]()
        returned = self._registers_of(slot.name for slot in body.signature.results)
        super().__init__(_first_block(body, end), end, returned, is_thorough)

    def bits_of(self, register: str) -> int:
        return self.body.bits_of(register) or 64

    def results_of(self, instruction: Instruction) -> Sequence[str]:
        if instruction.name != "call":
            return instruction.results
        return self._registers_of(call_parts(instruction)[0])

    def sources_of(self, instruction: Instruction) -> Sequence[str]:
        guard = [instruction.guard.lstrip("!")] if instruction.guard else []
        return guard if _is_jump(instruction) else guard + self._operands_read(instruction)

    def is_conditional(self, instruction: Instruction) -> bool:
        return instruction.guard is not None

    def is_step(self, instruction: Instruction) -> bool:
        return may_touch_memory(instruction) or instruction.name in _TIMED

    def may_take_time(self, instruction: Instruction) -> bool:
        return instruction.name == "call" or (
            instruction.name in _TIMED and not instruction.has_address
        )

    def is_noted(self, instruction: Instruction) -> bool:
        return instruction.name == "shfl"

    def may_not_return(self, instruction: Instruction) -> bool:
        return instruction.name == "call"

    def follows_value_of(self, write: Instruction) -> bool:
        """Whether it is a store or an atomic whose integers are wanted."""
        is_write = write.name in ("st", "atom", "red") and bool(write.types)
        is_private = bool(write.words & {"local", "param"})
        return self._follows_stores and is_write and write.type_at().is_integer and not is_private

    def _operands_read(self, instruction: Instruction) -> list[str]:
        """What is stored, and what goes into a float that is not followed, is not."""
        if instruction.name == "call":
            return self._registers_of(call_parts(instruction)[2])
        if instruction.has_address:
            is_sized = instruction.name in ("cp", "wmma") or "bulk" in instruction.words
            is_elsewhere = instruction.words & {"global", "local"}
            is_passed = self.is_thorough and instruction.name == "st" and not is_elsewhere
            if is_passed or self.follows_value_of(instruction):
                return instruction.sources
            operands = instruction.operands[bool(instruction.results) :]
            read = (text for text in operands if text[0] == "[" or (is_sized and text[0] != "{"))
            return [name for text in read for name in NAME.findall(text)]
        if float_opcodes.is_followed(instruction):
            return instruction.sources
        is_float = any(of_type.letter == "f" for of_type in instruction.types)
        return [] if is_float or instruction.name in _NEVER_FOLLOWED else instruction.sources

    def _registers_of(self, slots: Iterable[str]) -> list[str]:
        return [register for slot in slots for register in self.body.slots.get(slot, [slot])]


def may_touch_memory(instruction: Instruction) -> bool:
    effect = effect_of(instruction)
    return not (effect.is_harmless or effect is Effect.ORDERS or _is_jump(instruction))


def aborts(instruction: Instruction) -> bool:
    if instruction.name == "call":
        return call_parts(instruction)[1] == _ASSERTION_FAILS
    return instruction.name in _TRAPS


def _is_jump(instruction: Instruction) -> bool:
    return instruction.name in ("bra", "ret", "exit") or aborts(instruction)


def _first_block(body: Body, end: Block[Instruction]) -> Block[Instruction]:
    """Each return leads to `end`."""
    instructions, labels = body.instructions, body.labels
    starts = {0, len(instructions)}
    for place, instruction in enumerate(instructions):
        if instruction.name == "brx":
            raise UnstructuredError(instruction, "kmeta does not follow a jump through a table")
        if _is_jump(instruction):
            starts.add(place + 1)
        if instruction.name == "bra":
            starts.add(labels[instruction.operands[0]])
    ordered = sorted(starts)
    blocks = {start: Block[Instruction]() for start in ordered[:-1]} | {len(instructions): end}
    for start, stop in pairwise(ordered):
        block, last = blocks[start], instructions[stop - 1]
        block.instructions, block.following = instructions[start:stop], blocks[stop]
        if _is_jump(last):
            block.jump = block.instructions.pop()
            block.following = block.following if last.guard else None
            if last.name in ("bra", "ret"):
                block.taken = blocks[labels[last.operands[0]]] if last.name == "bra" else end
    return Block(following=blocks[0])

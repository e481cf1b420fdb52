"""A function, cut down to the instructions and registers that bear on its steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic

from kmeta.core.budget import check_work
from kmeta.frontends.common.blocks import Block, Instruction, structured
from kmeta.frontends.common.clock import CLOCK


class Flow(ABC, Generic[Instruction]):
    """`blocks` are in reverse post-order. `end` is where the function returns."""

    def __init__(
        self,
        first: Block[Instruction],
        end: Block[Instruction],
        returned: Iterable[str],
        is_thorough: bool,
    ) -> None:
        self.end, self.is_thorough = end, is_thorough
        self.blocks, loops = structured(first)
        # Each register that bears on a step, with the number of its bit.
        self.needed: dict[str, int] = {}
        returned = list(returned)
        self._slice(returned)
        self._find_live(returned)
        for loop in loops:
            instructions = [inner for block in loop.blocks for inner in block.instructions]
            loop.assigned = {name for inner in instructions for name in self.results_of(inner)}
            if any(map(self.may_take_time, instructions)):
                loop.assigned.update(CLOCK)
            loop.may_stop = any(map(self.may_not_return, instructions)) or any(
                block.jump and block.taken is None for block in loop.blocks
            )

    @abstractmethod
    def bits_of(self, register: str) -> int:
        """1 for a truth value."""

    @abstractmethod
    def results_of(self, instruction: Instruction) -> Sequence[str]: ...

    @abstractmethod
    def sources_of(self, instruction: Instruction) -> Sequence[str]:
        """The registers that are read to follow it."""

    @abstractmethod
    def is_conditional(self, instruction: Instruction) -> bool:
        """Whether it may leave its results as they are."""

    @abstractmethod
    def is_step(self, instruction: Instruction) -> bool:
        """Whether it matters even if nothing reads its results."""

    @abstractmethod
    def may_not_return(self, instruction: Instruction) -> bool: ...

    @abstractmethod
    def may_take_time(self, instruction: Instruction) -> bool:
        """Whether it can change the thread's moment."""

    def is_noted(self, instruction: Instruction) -> bool:
        """It matters where it runs, also if its values do not."""
        return False

    def is_live(self, register: str, block: Block[Instruction]) -> bool:
        if register in CLOCK:
            return True
        return register in self.needed and bool(block.live_bits >> self.needed[register] & 1)

    def _slice(self, returned: list[str]) -> None:
        makers: dict[str, list[Instruction]] = {}
        kept, waiting = set[Instruction](), list(returned)
        for block in self.blocks:
            waiting += self.sources_of(block.jump) if block.jump else []
            for instruction in block.instructions:
                for result in self.results_of(instruction):
                    makers.setdefault(result, []).append(instruction)
                if self.is_step(instruction):
                    kept.add(instruction)
                    waiting += self.sources_of(instruction)
                elif self.is_noted(instruction):
                    kept.add(instruction)
        while waiting:
            if (register := waiting.pop()) not in self.needed:
                self.needed[register] = len(self.needed)
                for instruction in makers.get(register, []):
                    kept.add(instruction)
                    waiting += self.sources_of(instruction)
        for block in self.blocks:
            block.opening = next(iter(block.instructions), None)
            block.instructions = [inner for inner in block.instructions if inner in kept]

    def _find_live(self, returned: list[str]) -> None:
        read_first: dict[Block[Instruction], set[str]] = {}
        overwritten: dict[Block[Instruction], set[str]] = {}
        for block in self.blocks:
            read_first[block] = read = set(self.sources_of(block.jump) if block.jump else [])
            overwritten[block] = set()
            for instruction in reversed(block.instructions):
                if not self.is_conditional(instruction):
                    read.difference_update(self.results_of(instruction))
                    overwritten[block].update(self.results_of(instruction))
                read.update(self.sources_of(instruction))
        read_first[self.end] = set(returned)
        waiting = dict.fromkeys(self.blocks)
        while waiting:
            check_work()
            block, _ = waiting.popitem()
            later = 0
            for successor in block.successors:
                later |= successor.live_bits
            live_bits = later & ~self._bits(overwritten[block]) | self._bits(read_first[block])
            if live_bits != block.live_bits:
                # Most blocks change nothing, and then share one number with the next.
                same = (after.live_bits for after in block.successors)
                block.live_bits = next((bits for bits in same if bits == live_bits), live_bits)
                waiting.update(dict.fromkeys(block.predecessors))

    def _bits(self, registers: set[str]) -> int:
        return sum(1 << self.needed[name] for name in registers if name in self.needed)

"""A function, cut down to the instructions and registers that bear on an address or a branch."""

from collections.abc import Iterable

from kmeta.core.budget import check_work
from kmeta.frontends.ptx import floats
from kmeta.frontends.ptx.blocks import Block, blocks_of
from kmeta.frontends.ptx.instructions import NAME, Instruction, call_parts, may_touch_memory
from kmeta.frontends.ptx.parser import Body

# Their results are unknown, whatever their sources are.
_NEVER_FOLLOWED = {"shfl", "vote", "match", "redux", "mma", "prmt", "lop3"}


class Flow:
    """`blocks` are in reverse post-order. `end` is where the function returns."""

    def __init__(self, body: Body) -> None:
        self.body, self.end = body, Block()
        self.blocks, loops = blocks_of(body, self.end)
        returned = {one for slot in body.signature.results for one in body.slots[slot.name]}
        self._slice(returned)
        self._find_live(returned)
        for loop in loops:
            instructions = (one for block in loop.blocks for one in block.instructions)
            loop.assigned = {result for one in instructions for result in self.results_of(one)}

    def results_of(self, instruction: Instruction) -> list[str]:
        if instruction.name != "call":
            return instruction.results
        return self._registers_of(call_parts(instruction)[0])

    def _sources_of(self, instruction: Instruction) -> list[str]:
        """Those that are read here: what is stored, and what goes into a float, is not."""
        if instruction.name == "call":
            return self._registers_of(call_parts(instruction)[2])
        if instruction.has_address:
            is_sized = instruction.name in ("cp", "wmma")
            operands = (
                one
                for one in instruction.operands[bool(instruction.results) :]
                if is_sized or one[0] == "["
            )
            return [name for one in operands if one[0] != "{" for name in NAME.findall(one)]
        if floats.is_followed(instruction):
            return instruction.sources
        is_float = any(of_type.letter == "f" for of_type in instruction.types)
        return [] if is_float or instruction.name in _NEVER_FOLLOWED else instruction.sources

    def _registers_of(self, slots: Iterable[str]) -> list[str]:
        return [register for slot in slots for register in self.body.slots.get(slot, [slot])]

    def _slice(self, returned: set[str]) -> None:
        """Drops each instruction that touches no memory, and feeds no address or branch."""
        makers: dict[str, list[Instruction]] = {}
        kept, waiting = set[Instruction](), list(returned)
        for block in self.blocks:
            waiting += _guard_of(block.jump)
            for one in block.instructions:
                for result in self.results_of(one):
                    makers.setdefault(result, []).append(one)
                if may_touch_memory(one):
                    kept.add(one)
                    waiting += self._sources_of(one) + _guard_of(one)
        self.needed = set[str]()
        while waiting:
            if (register := waiting.pop()) not in self.needed:
                self.needed.add(register)
                for one in makers.get(register, []):
                    kept.add(one)
                    waiting += self._sources_of(one) + _guard_of(one)
        for block in self.blocks:
            block.instructions = [one for one in block.instructions if one in kept]

    def _find_live(self, returned: set[str]) -> None:
        overwritten: dict[Block, set[str]] = {}
        for block in self.blocks:
            block.live, overwritten[block] = set(_guard_of(block.jump)), set()
            for one in reversed(block.instructions):
                if one.guard is None:
                    block.live.difference_update(self.results_of(one))
                    overwritten[block].update(self.results_of(one))
                block.live.update(self._sources_of(one), _guard_of(one))
        self.end.live |= returned
        waiting = list(self.blocks)
        while waiting:
            check_work()
            block = waiting.pop()
            later = set[str]().union(*(one.live for one in block.successors)) - overwritten[block]
            if not later <= block.live:
                block.live |= later
                waiting += block.predecessors


def _guard_of(instruction: Instruction | None) -> list[str]:
    return [instruction.guard.lstrip("!")] if instruction and instruction.guard else []

"""A function's blocks, its loops, and the registers that bear on an address or a branch."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from kmeta.core.budget import check_work
from kmeta.frontends.ptx.instructions import NAME, Instruction, items_in
from kmeta.frontends.ptx.parser import Body

# Such a call does not come back.
_ASSERTION_FAILS = "__assertfail"
# Their results are unknown, whatever their sources are.
_NEVER_FOLLOWED = {"shfl", "vote", "match", "redux", "mma", "prmt", "lop3"}


class UnstructuredError(Exception):
    """The flow of control is of a kind that is not followed."""

    def __init__(self, instruction: Instruction, cause: str) -> None:
        super().__init__(cause)
        self.instruction = instruction


@dataclass(eq=False)
class Block:
    instructions: list[Instruction] = field(default_factory=list)
    # Its last instruction, if that is a jump. Where it leads is None if the thread ends there.
    jump: Instruction | None = None
    taken: "Block | None" = None
    following: "Block | None" = None
    predecessors: list["Block"] = field(default_factory=list)
    rank: int = 0
    dominator: "Block | None" = None
    live: set[str] = field(default_factory=set)
    # The innermost one that holds it.
    loop: "Loop | None" = None

    @property
    def successors(self) -> list["Block"]:
        return [block for block in (self.taken, self.following) if block is not None]


@dataclass(eq=False)
class Loop:
    # In the order of their ranks, so the header is the first.
    blocks: list[Block]
    outer: "Loop | None"
    assigned: set[str] = field(default_factory=set)

    @property
    def exits(self) -> set[Block]:
        return {one for block in self.blocks for one in block.successors}.difference(self.blocks)

    @property
    def may_stop(self) -> bool:
        """Whether a thread can end inside it."""
        calls = (one.name == "call" for block in self.blocks for one in block.instructions)
        return any(calls) or any(block.jump and block.taken is None for block in self.blocks)


class Flow:
    """`blocks` are in reverse post-order. `end` is where the function returns."""

    def __init__(self, body: Body) -> None:
        self.body, self.end = body, Block()
        self.blocks = _ranked(self._first_block())
        _find_dominators(self.blocks)
        loops = self._find_loops()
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
        is_float = any(of_type.letter == "f" for of_type in instruction.types)
        return [] if is_float or instruction.name in _NEVER_FOLLOWED else instruction.sources

    def _registers_of(self, slots: Iterable[str]) -> list[str]:
        return [register for slot in slots for register in self.body.slots.get(slot, [slot])]

    def _first_block(self) -> Block:
        instructions, labels = self.body.instructions, self.body.labels
        starts = {0, len(instructions)}
        for place, one in enumerate(instructions):
            if one.name == "brx":
                raise UnstructuredError(one, "kmeta does not follow a jump through a table")
            if _is_jump(one):
                starts.update([place + 1, labels[one.operands[0]] if one.name == "bra" else 0])
        ordered = sorted(starts)
        blocks = {start: Block() for start in ordered[:-1]} | {len(instructions): self.end}
        for start, end in pairwise(ordered):
            block, last = blocks[start], instructions[end - 1]
            block.instructions, block.following = instructions[start:end], blocks[end]
            if _is_jump(last):
                block.jump = block.instructions.pop()
                block.following = block.following if last.guard else None
                if last.name in ("bra", "ret"):
                    block.taken = (
                        blocks[labels[last.operands[0]]] if last.name == "bra" else self.end
                    )
        # So that no loop starts at the very first block.
        return Block(following=blocks[0])

    def _find_loops(self) -> list[Loop]:
        loops = []
        for header in self.blocks:
            waiting = [one for one in header.predecessors if one.rank >= header.rank]
            inside, last = {header}, waiting[0] if waiting else None
            while waiting:
                if (block := waiting.pop()).rank < header.rank:
                    culprit = next(one.jump for one in self.blocks[header.rank - 1 :] if one.jump)
                    raise UnstructuredError(
                        culprit, "kmeta does not follow a loop with two ways in"
                    )
                if block not in inside:
                    inside.add(block)
                    waiting += block.predecessors
            if last is not None:
                check_work()
                loops.append(loop := Loop(sorted(inside, key=lambda one: one.rank), header.loop))
                for block in inside:
                    block.loop = loop
        return loops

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


def call_parts(call: Instruction) -> tuple[list[str], str, list[str]]:
    """The slots of its results, what it calls, and the slots of its arguments."""
    operands = list(call.expect(1, 2, 3, 4))
    results = items_in(operands.pop(0)) if operands[0].startswith("(") else []
    if not operands:
        raise call.refusal("names no function")
    return (
        results,
        operands[0],
        items_in(operands[1]) if operands[1:2] and operands[1][0] == "(" else [],
    )


def may_touch_memory(instruction: Instruction) -> bool:
    """Matrix instructions may reach shared memory through descriptors, with no address in sight."""
    name, words = instruction.name, instruction.words
    is_by_descriptor = name == "tcgen05" or (name == "wgmma" and "mma_async" in words)
    return instruction.has_address or name == "call" or is_by_descriptor


def _is_jump(instruction: Instruction) -> bool:
    if instruction.name == "call":
        return call_parts(instruction)[1] == _ASSERTION_FAILS
    return instruction.name in ("bra", "ret", "exit", "trap")


def _guard_of(instruction: Instruction | None) -> list[str]:
    return [instruction.guard.lstrip("!")] if instruction and instruction.guard else []


def _ranked(first: Block) -> list[Block]:
    finished, seen, stack = [], {first}, [(first, iter(first.successors))]
    while stack:
        block, successors = stack[-1]
        if (successor := next(successors, None)) is None:
            finished.append(stack.pop()[0])
            continue
        successor.predecessors.append(block)
        if successor not in seen:
            seen.add(successor)
            stack.append((successor, iter(successor.successors)))
    finished.reverse()
    for rank, block in enumerate(finished):
        block.rank = rank
    return finished


def _find_dominators(blocks: list[Block]) -> None:
    """One pass is enough where each loop has one way in."""
    for block in blocks[1:]:
        check_work()
        common, *others = (one for one in block.predecessors if one.rank < block.rank)
        for other in others:
            while other is not common:
                later, common = (other, common) if other.rank > common.rank else (common, other)
                assert later.dominator is not None
                other = later.dominator
        block.dominator = common

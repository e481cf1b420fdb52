"""A function's blocks, with their dominators and loops."""

from dataclasses import dataclass, field
from itertools import pairwise

from kmeta.core.budget import check_work
from kmeta.frontends.ptx.instructions import Instruction, call_parts
from kmeta.frontends.ptx.parser import Body

# Such a call does not come back.
_ASSERTION_FAILS = "__assertfail"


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


def blocks_of(body: Body, end: Block) -> tuple[list[Block], list[Loop]]:
    """In reverse post-order. Each return leads to `end`."""
    blocks = _ranked(_first_block(body, end))
    _find_dominators(blocks)
    return blocks, _find_loops(blocks)


def _first_block(body: Body, end: Block) -> Block:
    instructions, labels = body.instructions, body.labels
    starts = {0, len(instructions)}
    for place, one in enumerate(instructions):
        if one.name == "brx":
            raise UnstructuredError(one, "kmeta does not follow a jump through a table")
        if _is_jump(one):
            starts.update([place + 1, labels[one.operands[0]] if one.name == "bra" else 0])
    ordered = sorted(starts)
    blocks = {start: Block() for start in ordered[:-1]} | {len(instructions): end}
    for start, stop in pairwise(ordered):
        block, last = blocks[start], instructions[stop - 1]
        block.instructions, block.following = instructions[start:stop], blocks[stop]
        if _is_jump(last):
            block.jump = block.instructions.pop()
            block.following = block.following if last.guard else None
            if last.name in ("bra", "ret"):
                block.taken = blocks[labels[last.operands[0]]] if last.name == "bra" else end
    # So that no loop starts at the very first block.
    return Block(following=blocks[0])


def _find_loops(blocks: list[Block]) -> list[Loop]:
    loops = []
    for header in blocks:
        waiting = [one for one in header.predecessors if one.rank >= header.rank]
        if not waiting:
            continue
        inside = {header}
        while waiting:
            if (block := waiting.pop()).rank < header.rank:
                culprit = next(one.jump for one in blocks[header.rank - 1 :] if one.jump)
                raise UnstructuredError(culprit, "kmeta does not follow a loop with two ways in")
            if block not in inside:
                inside.add(block)
                waiting += block.predecessors
        check_work()
        loops.append(loop := Loop(sorted(inside, key=lambda one: one.rank), header.loop))
        for block in inside:
            block.loop = loop
    return loops


def _is_jump(instruction: Instruction) -> bool:
    if instruction.name == "call":
        return call_parts(instruction)[1] == _ASSERTION_FAILS
    return instruction.name in ("bra", "ret", "exit", "trap")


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

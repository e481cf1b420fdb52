"""A function's blocks, with their dominators and loops."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from kmeta.core.budget import check_work

Instruction = TypeVar("Instruction")


class UnstructuredError(Exception):
    """The flow of control is of a kind that is not followed."""

    def __init__(self, instruction: Any, cause: str) -> None:
        super().__init__(cause)
        self.instruction = instruction


@dataclass(eq=False)
class Block(Generic[Instruction]):
    instructions: list[Instruction] = field(default_factory=list)
    # Its last instruction, if that is a jump. Where it leads is None if the thread ends there.
    jump: Instruction | None = None
    taken: "Block[Instruction] | None" = None
    following: "Block[Instruction] | None" = None
    # Its first instruction but for a jump, whether or not that is kept.
    opening: Instruction | None = None
    predecessors: list["Block[Instruction]"] = field(default_factory=list)
    rank: int = 0
    dominator: "Block[Instruction] | None" = None
    # The registers that may be read from here on, with a bit for each.
    live_bits: int = 0
    # The innermost one that holds it.
    loop: "Loop | None" = None

    @property
    def successors(self) -> list["Block[Instruction]"]:
        return [block for block in (self.taken, self.following) if block is not None]


@dataclass(eq=False)
class Loop:
    # In the order of their ranks, so the header is the first.
    blocks: list[Block[Any]]
    assigned: set[str] = field(default_factory=set)
    # Whether a thread can end inside it.
    may_stop: bool = False

    @property
    def exits(self) -> set[Block[Any]]:
        reached = {successor for block in self.blocks for successor in block.successors}
        return reached.difference(self.blocks)


def structured(first: Block[Instruction]) -> tuple[list[Block[Instruction]], list[Loop]]:
    """The blocks that can be reached, in reverse post-order. No jump may lead to `first`."""
    blocks = _ranked(first)
    _find_dominators(blocks)
    return blocks, _find_loops(blocks)


def _find_loops(blocks: list[Block[Any]]) -> list[Loop]:
    loops = []
    for header in blocks:
        waiting = [block for block in header.predecessors if block.rank >= header.rank]
        if not waiting:
            continue
        inside = {header}
        while waiting:
            if (block := waiting.pop()).rank < header.rank:
                culprit = next(later.jump for later in blocks[header.rank - 1 :] if later.jump)
                raise UnstructuredError(culprit, "kmeta does not follow a loop with two ways in")
            if block not in inside:
                inside.add(block)
                waiting += block.predecessors
        check_work()
        loops.append(loop := Loop(sorted(inside, key=lambda block: block.rank)))
        for block in inside:
            block.loop = loop
    return loops


def _ranked(first: Block[Instruction]) -> list[Block[Instruction]]:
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


def _find_dominators(blocks: list[Block[Any]]) -> None:
    """One pass is enough where each loop has one way in."""
    for block in blocks[1:]:
        check_work()
        earlier = (way_in for way_in in block.predecessors if way_in.rank < block.rank)
        # From the latest, so that a thousand early returns climb the tree once.
        common, *others = sorted(earlier, key=lambda way_in: -way_in.rank)
        for other in others:
            while other is not common:
                later, common = (other, common) if other.rank > common.rank else (common, other)
                assert later.dominator is not None
                other = later.dominator
        block.dominator = common

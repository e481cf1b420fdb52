"""The steps of a launch. Each stands for one instruction, in all threads and on all trips."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.terms import ZERO, Term, variable_below
from kmeta.trace.regions import Region

WARP_THREADS = 32


class Place(NamedTuple):
    file: str
    line: int


class Site(NamedTuple):
    """An instruction. `number` puts sites in the code's order."""

    number: int
    file: str | None = None
    line: int | None = None
    # The calls that it lies in, the innermost first.
    callers: tuple[Place, ...] = ()
    # Whether the compiler made it of several lines' code. The line is then only a near one.
    is_merged: bool = False


class Stored(NamedTuple):
    """What a write puts in memory, worked out only if it is asked for."""

    # Right modulo 2**bits.
    value: Callable[[], Term]
    # Or how an atomic combines it with what is there, such as "add" or "umax".
    operation: str = "store"


class Items(NamedTuple):
    """What a load or a store moves, where the instruction says."""

    # Of each.
    size_bytes: int
    is_float: bool
    # Whether what it loads bears on another step.
    is_needed: bool = False


class Demand(NamedTuple):
    """What an instruction needs besides a good address, even where it then reaches nothing."""

    guard: Condition
    is_broken: Condition
    # What is wrong or, with an alignment, what is not aligned.
    complaint: str
    alignment_bytes: int | None = None
    # Of its finding, unless it is about alignment.
    code: str = "out_of_bounds"


class Moment(NamedTuple):
    """How far a thread has come. Threads that have met at a barrier agree on its count."""

    # The barriers that it has passed: of the block, of its warp, and of a tile of its warp.
    phase: Term = ZERO
    warp_phase: Term = ZERO
    tile_phase: Term = ZERO
    # Its groups of asynchronous copies: those that it has closed, those that may still be pending,
    # and those that had ended by its last barrier, which others can therefore count on.
    committed: Term = ZERO
    pending: Term = ZERO
    published: Term = ZERO
    published_in_warp: Term = ZERO
    # The block's barriers that did not order shared memory, and global memory. An access's own
    # phase leaves them out.
    unfenced_shared: Term = ZERO
    unfenced_global: Term = ZERO

    @property
    def finished(self) -> Term:
        return self.committed - self.pending


_START = Moment()


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    site: Site
    # When it happens.
    guard: Condition
    # Of the loops around it, the outermost first.
    trips: Sequence[Term] = ()
    # In Triton, where one instruction works on a whole tensor.
    lane: Sequence[Term] = ()
    moment: Moment = _START


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Access(Step):
    """A reach into one region."""

    is_write: bool
    region: Region
    # In bytes, from the region's first element.
    offset: Term
    size_bytes: Term
    alignment_bytes: int = 1
    demands: Sequence[Demand] = ()
    is_atomic: bool = False
    # Whether it is a write that reads first, as most atomics do.
    is_update: bool = False
    # Whether it is atomic only among the threads of one block.
    is_block_scoped: bool = False
    # Whether it may happen at any time until the thread waits for its group.
    is_async: bool = False
    # It completes at some later time, which an mbarrier or a bulk group reports.
    is_unordered: bool = False
    # Whether it reaches this region in another block of the cluster. It is unordered too.
    is_remote: bool = False
    # Whether a warp makes it together, with no telling which lane takes which bytes.
    is_by_warp: bool = False
    # False where the address must be good, and is not used.
    moves_data: bool = True
    # Gives a key for what it stores, if that is the same in all threads.
    uniform_value: Callable[[], Hashable | None] = lambda: None
    # Where arithmetic has overflowed by mistake, and the offset that was meant.
    wraps: Condition = FALSE
    meant_offset: Term = ZERO
    # The likely cure if it leaves its view.
    remedy: str = ""
    stored: Stored | None = None
    items: Items | None = None
    # In PTX, the first word of the instruction.
    opcode: str = ""

    @property
    def reads(self) -> bool:
        return self.is_update or not self.is_write


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Doubt(Step):
    """Something that is not modelled, or not defined. A proof needs it never to happen."""

    reason: str
    # If so, it may write any memory.
    is_write: bool = True
    # The array that it is about, if that much is known.
    region: Region | None = None
    # Whether it stands for code of any kind, which may have asserts and barriers too.
    is_any_code: bool = False


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Abort(Step):
    """A failed assert or a trap, which ends the whole launch."""

    # As in "thread 3 …".
    deed: str


Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True)
class Trace:
    """What a front end makes of a launch.

    `steps` are in the order in which one thread meets them on one trip of each loop. Each variable
    in them says whether a thread, a block or the grid shares it.
    """

    steps: Sequence[Step]
    # Along each axis. For Triton, the blocks are programs and there are no threads.
    blocks: Sequence[Term] = ()
    threads: Sequence[Term] = ()
    # A thread's place in its block, which says its warp, and the size of the tiles with barriers.
    thread_number: Term = ZERO
    tile_threads: int | None = None
    # Whether blocks form clusters, and so can wait for each other as a block's warps do.
    has_clusters: bool = False
    # Without them, no two threads of a block are nearer to each other than any others.
    has_warps: bool = True
    # The block's barrier, in the words of the source language.
    barrier_call: str = "__syncthreads()"
    # The cure for arithmetic that wraps, in the words of the source language.
    widening: str = ""
    # The float arguments that no step depends on, by name.
    unread_floats: frozenset[str] = frozenset()

    def steps_of(self, kind: type[Kind]) -> Iterator[Kind]:
        return (step for step in self.steps if isinstance(step, kind))

    def coordinates(self, step: Step) -> dict[str, Sequence[Term]]:
        """What tells one time that a step happens from the others, as a witness names it."""
        if self.threads:
            return {"block": self.blocks, "thread": self.threads, "trips": step.trips}
        return {"program": self.blocks, "lane": step.lane, "trips": step.trips}


def block_numbers(grid: Sequence[int], noun: str) -> list[Term]:
    axes = zip("xyz", grid, strict=True)
    return [variable_below(extent, name=f"{noun}_{axis}", sharing="block") for axis, extent in axes]


def unfollowed(instructions: Sequence[tuple[Site, bool]], reason: str) -> Trace:
    """Of the instructions that touch memory, only the site is known, and whether each may write."""
    doubts = [
        Doubt(site, TRUE, reason=reason, is_write=is_write, is_any_code=True)
        for site, is_write in instructions or [(Site(0), True)]
    ]
    return Trace(doubts)

"""The steps of a launch. Each stands for one instruction, in all threads and on all trips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.terms import ZERO, Term, variable_below
from kmeta.trace.regions import Region


class Site(NamedTuple):
    """An instruction. `number` puts sites in the code's order."""

    number: int
    file: str | None = None
    line: int | None = None


class Demand(NamedTuple):
    """What an instruction needs besides a good address, even where it then reaches nothing."""

    guard: Condition
    is_broken: Condition
    # What is wrong or, with an alignment, what is not aligned.
    complaint: str
    alignment_bytes: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    site: Site
    # When it happens.
    guard: Condition
    # Of the loops around it, the outermost first.
    trips: Sequence[Term] = ()
    # In Triton, where one instruction works on a whole tensor.
    lane: Sequence[Term] = ()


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
    # Where arithmetic has overflowed by mistake, and the offset that was meant.
    wraps: Condition = FALSE
    meant_offset: Term = ZERO
    # The likely cure if it leaves its view.
    remedy: str = ""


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
    takes_locks: bool = False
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

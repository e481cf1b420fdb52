"""The access, which all kernel code lowers to, and the memory that it reaches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kmeta.core.layout import Layout
from kmeta.core.memory import BASE_ALIGNMENT_BYTES
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.selection import Origin, Select
from kmeta.symbolic.terms import ZERO, Term, Unknown

# Far from 0 and from the end, so that tests for null and comparisons of pointers fold.
_ADDRESS_RANGES = {64: (1 << 48, 1 << 56), 32: (1 << 20, 1 << 24)}


class Contents(NamedTuple):
    """What an integer array holds: a value for each element in row-major order, or only bounds."""

    least: int
    greatest: int
    values: Sequence[int] | None = None


class Region(Origin):
    """The memory of one array, as the variable that its pointers count from."""

    __slots__ = ("alignment_bytes", "contents", "is_overwritten", "layout", "name", "path")

    def __init__(
        self,
        name: str,
        layout: Layout,
        *,
        path: str = "/code",
        contents: Contents | None = None,
        alignment_bytes: int = BASE_ALIGNMENT_BYTES,
        address_bits: int = 64,
    ) -> None:
        """`path` is where the launch declares it."""
        low, high = (end // alignment_bytes for end in _ADDRESS_RANGES[address_bits])
        super().__init__(low, high, Unknown(f"where {name!r} lies in memory"))
        self.name, self.layout, self.path = name, layout, path
        self.contents, self.alignment_bytes = contents, alignment_bytes
        self.is_overwritten = False

    def forget_contents(self) -> None:
        """For an array that the launch writes, so that it may hold anything when it is read."""
        self.contents, self.is_overwritten = None, True

    @property
    def pointer(self) -> Term:
        """To the first element. Only its distance from an aligned address is known."""
        first = self.layout.memory.base + self.layout.first_offset
        return self.term * self.alignment_bytes + first % self.alignment_bytes


class Site(NamedTuple):
    """An instruction. `number` puts sites in the code's order."""

    number: int
    file: str | None = None
    line: int | None = None


class Multiple(NamedTuple):
    """A value that an instruction needs to be a multiple of some bytes."""

    subject: str
    value: Term
    factor_bytes: int


@dataclass(frozen=True, slots=True)
class Access:
    """One instruction's reach into one region, for all threads and trips at once."""

    site: Site
    is_write: bool
    guard: Condition
    # None where the instruction or its pointer is not understood, and `doubt` says why.
    region: Region | None = None
    doubt: str = ""
    # In bytes, from the region's first element.
    offset: Term = ZERO
    size_bytes: Term = ZERO
    alignment_bytes: int = 1
    # What must be aligned besides its own address.
    multiples: Sequence[Multiple] = ()
    is_atomic: bool = False
    # Where arithmetic has overflowed by mistake, and the offset that was meant.
    wraps: Condition = FALSE
    meant_offset: Term = ZERO
    # What a witness shows, such as "program" or "thread".
    coordinates: Mapping[str, Sequence[Term]] = field(default_factory=dict)
    # The likely cure if it leaves its view.
    remedy: str = ""


@dataclass(frozen=True)
class Translation:
    """What a front end makes of a launch."""

    accesses: Sequence[Access]
    # The ids of the programs, where the front end follows all that each of them writes.
    programs: Sequence[Term] | None = None
    takes_locks: bool = False
    # The cure for arithmetic that wraps, in the words of the source language.
    widening: str = ""


def regions_of(address: Term) -> Iterator[tuple[Condition, Region | None, Term]]:
    """Each region that a pointer may point into, with when it does and the offset there."""
    for atom, weight in address.parts:
        if isinstance(atom, Select) and _chooses_pointer(atom):
            condition, *arms = atom.operands
            for when, arm in zip((condition, ~condition), arms, strict=True):
                for inner, region, offset in regions_of(address.without(atom).plus(arm, weight)):
                    if (both := when & inner) is not FALSE:
                        yield both, region, offset
            return
    regions = [part for part in address.parts if isinstance(part[0], Region)]
    match regions:
        case [(Region() as region, weight)] if weight == region.alignment_bytes:
            yield TRUE, region, address - region.pointer
        case _:
            yield TRUE, None, address


def _chooses_pointer(select: Select) -> bool:
    if not any(isinstance(variable, Region) for variable in select.variables):
        return False
    atoms = (atom for arm in select.operands[1:] for atom, _ in arm.parts)
    return any(
        isinstance(atom, Region) or (isinstance(atom, Select) and _chooses_pointer(atom))
        for atom in atoms
    )

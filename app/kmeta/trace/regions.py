"""The memory that accesses reach, and the pointers into it."""

from collections.abc import Iterator
from typing import NamedTuple

from kmeta.core.layout import Layout
from kmeta.core.memory import BASE_ALIGNMENT_BYTES, Apart, Same, relate
from kmeta.symbolic.conditions import FALSE, TRUE, Condition
from kmeta.symbolic.selection import Origin, Select
from kmeta.symbolic.terms import Term, Unknown
from kmeta.trace.contents import Contents

# Each holds every address that a GPU uses. No array lies in the null page, and the widest
# processors have 57 address bits. An offset in shared or private memory may well be 0.
_POINTERS, _OFFSETS = (1 << 12, 1 << 57), (0, 1 << 30)
_WINDOW_ALIGNMENT_BYTES = 1 << 12

DYNAMIC_SHARED_PATH = "/dynamic_shared_bytes"


class Region(Origin):
    """The memory of one array, as the variable that its pointers count from."""

    __slots__ = (
        "alignment_bytes",
        "contents",
        "is_drivers",
        "is_read_only",
        "layout",
        "padded_bytes",
        "path",
        "space",
    )

    def __init__(
        self,
        name: str,
        layout: Layout,
        *,
        path: str = "/code",
        contents: Contents | None = None,
        alignment_bytes: int = BASE_ALIGNMENT_BYTES,
        space: str = "global",
        is_read_only: bool = False,
    ) -> None:
        """`path` is where the launch declares it. `space` is the language's own word."""
        low, high = (
            end // alignment_bytes for end in (_POINTERS if space == "global" else _OFFSETS)
        )
        why = Unknown(f"where {name!r} lies in memory")
        # Allocators give a null pointer for no bytes.
        may_be_null = layout.is_empty and not layout.memory.address
        super().__init__(0 if may_be_null else low, high, why, name=name, sharing="grid")
        self.layout, self.path, self.alignment_bytes = layout, path, alignment_bytes
        self.space, self.is_read_only = space, is_read_only
        # Whether the driver owns it, and so may have filled it.
        self.is_drivers = False
        # Where its padding may be read too, the size of its whole allocation.
        self.padded_bytes: int | None = None
        self.contents = contents or Contents(name, layout)

    @property
    def pointer(self) -> Term:
        """To the first element. Only its distance from an aligned address is known."""
        first = self.layout.memory.base + self.layout.first_offset
        return self.term * self.alignment_bytes + first % self.alignment_bytes


class Window(Origin):
    """Where an address space appears among generic addresses."""

    __slots__ = ("space",)

    def __init__(self, space: str) -> None:
        low, high = (end // _WINDOW_ALIGNMENT_BYTES for end in _POINTERS)
        why = Unknown(f"where {space} memory lies among generic addresses")
        super().__init__(low, high, why, name=f"{space}_window", sharing="grid")
        self.space = space

    @property
    def start(self) -> Term:
        return self.term * _WINDOW_ALIGNMENT_BYTES


class Pointee(NamedTuple):
    """Where a pointer leads, when some condition holds."""

    when: Condition
    # None where that is not one region. The offset is then the whole address.
    region: Region | None
    # In bytes, from the region's first element.
    offset: Term
    is_through_window: bool = False


def pointees(address: Term) -> Iterator[Pointee]:
    for atom, weight in address.parts:
        if isinstance(atom, Select) and _chooses_pointer(atom):
            condition, *arms = atom.operands
            for when, arm in zip((condition, ~condition), arms, strict=True):
                for inner in pointees(address.without(atom).plus(arm, weight)):
                    if (both := when & inner.when) is not FALSE:
                        yield inner._replace(when=both)
            return
    yield _pointee(address)


def _pointee(address: Term) -> Pointee:
    regions = [atom for atom, _ in address.parts if isinstance(atom, Region)]
    windows = [atom for atom, _ in address.parts if isinstance(atom, Window)]
    if len(regions) == 1:
        [region] = regions
        offset = address - region.pointer
        for window in windows:
            offset -= window.start * (window.space == region.space)
        if not origins_in(offset).parts:
            return Pointee(TRUE, region, offset, bool(windows))
    return Pointee(TRUE, None, address)


def origins_in(address: Term) -> Term:
    """The part that says which memory it lies in."""
    return Term(0, tuple(part for part in address.parts if isinstance(part[0], Origin)))


def is_pointer(term: Term) -> bool:
    return any(
        isinstance(atom, Origin) or (isinstance(atom, Select) and _chooses_pointer(atom))
        for atom, _ in term.parts
    )


def _chooses_pointer(select: Select) -> bool:
    has_origin = any(isinstance(variable, Origin) for variable in select.variables)
    return has_origin and any(map(is_pointer, select.operands[1:]))


def may_share(layout: Layout, other: Layout) -> bool:
    """Views with neither an address nor an allocation's name are taken to be apart."""
    relation = relate(layout.memory, other.memory)
    if not isinstance(relation, Same):
        return not isinstance(relation, Apart) and relation.shares_allocation
    begin = max(relation.base + layout.begin_offset, relation.other_base + other.begin_offset)
    return begin < min(relation.base + layout.end_offset, relation.other_base + other.end_offset)


def distance_bytes(region: Region, other: Region) -> int | None:
    """From one's first element to the other's. None unless they are known to share bytes."""
    # All arrays of dynamic shared memory start at one place.
    if region is other or (region.path == other.path == DYNAMIC_SHARED_PATH):
        return 0
    relation = relate(region.layout.memory, other.layout.memory)
    if not isinstance(relation, Same) or not may_share(region.layout, other.layout):
        return None
    first = relation.base + region.layout.first_offset
    return relation.other_base + other.layout.first_offset - first

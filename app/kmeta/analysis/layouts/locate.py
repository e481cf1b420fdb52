"""What lies at an address: an element, padding, or nothing of these views."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from pydantic import Field

from kmeta.analysis.layouts.codes import finding
from kmeta.analysis.layouts.elements import Elements
from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.layout import Layout
from kmeta.core.memory import AddressSpace, Same, relate
from kmeta.core.model import Result
from kmeta.core.text import clipped, listed, quoted

Region = Literal["element", "padding", "before", "after"]

_SPACE_NAMES = {"global": "global", "local": "shared", "private": "thread-local"}


PAGE_BYTES = 4_096


class Allocation(NamedTuple):
    base: int
    size_bytes: int


class AddressQuery(NamedTuple):
    address: int
    size_bytes: int
    # The rest is what a report has said of it.
    space: AddressSpace | None = None
    precision: Literal["start", "first_bad_byte", "page"] = "start"
    allocation: Allocation | None = None
    # Where the address lacks it.
    alignment_bytes: int | None = None
    is_freed: bool = False


class Location(Result):
    """Where one access begins."""

    address: int
    access_size: int
    argument: str | None = Field(description="For a kernel: the holder, else the nearest.")
    region: Region
    point: list[int] | None
    byte: int | None = Field(description="Which byte of the element, from 0.")
    nearest_point: list[int] | None
    distance: int | None = Field(description="Bytes between the address and the memory.")
    overrun_bytes: int = Field(description="Bytes of the access that lie in no element.")
    overrun_exact: bool = Field(
        default=True,
        description="False where the report does not say where the access began. "
        "`overrun_bytes` is then the least that it can be.",
    )


class _View:
    def __init__(self, name: str | None, layout: Layout) -> None:
        self.name, self.layout = name, layout
        self.base = layout.memory.base
        self.elements = None if layout.is_empty else Elements(layout)
        span = layout.begin_offset, layout.end_offset
        if layout.memory.allocation_size is None:
            self.stretches = [span]
        elif layout.is_empty:
            self.stretches = [(0, layout.memory.allocation_size)]
        else:
            self.stretches = [(0, layout.memory.allocation_size), span]

    def outside(self, address: int) -> tuple[int, Region]:
        """The bytes between the address and the span or allocation, or -1 if it is inside."""
        offset = address - self.base
        sides: list[tuple[int, Region]] = [
            (begin - offset - 1, "before") if offset < begin else (offset - end, "after")
            for begin, end in self.stretches
        ]
        distance, side = min(sides)
        return (distance, side) if distance >= 0 else (-1, "padding")

    def gap_to_element(self, address: int) -> float:
        if self.elements is None:
            return float("inf")
        offset = address - self.base
        if self.elements.holding(offset) is not None:
            return 0
        start = self.layout.offset_of(self.elements.nearest(offset))
        return max(start - offset, offset - start - self.layout.element_size + 1)

    def locate(self, access: AddressQuery) -> Location:
        offset = access.address - self.base
        distance, region = self.outside(access.address)
        point = nearest_point = None
        if self.elements is not None:
            point = self.elements.holding(offset)
            nearest_point = self.elements.nearest(offset) if point is None else None
        return Location(
            address=access.address,
            access_size=access.size_bytes,
            argument=self.name,
            region=region if point is None else "element",
            point=point,
            byte=None if point is None else offset - self.layout.offset_of(point),
            nearest_point=nearest_point,
            distance=distance if distance >= 0 else None,
            overrun_bytes=self._least_overrun(access),
            overrun_exact=access.precision == "start",
        )

    def _overrun(self, address: int, size_bytes: int) -> int:
        offset = address - self.base
        held = 0 if self.elements is None else self.elements.bytes_held(offset, offset + size_bytes)
        return size_bytes - held

    def _least_overrun(self, access: AddressQuery) -> int:
        address, size = access.address, access.size_bytes
        if access.precision == "start":
            return self._overrun(address, size)
        if access.precision == "page":
            return size if self._overrun(address, PAGE_BYTES) == PAGE_BYTES else 0
        offset = address - self.base
        if offset < self.layout.begin_offset:
            return self._overrun(address, size)
        if offset < self.layout.end_offset:
            return self._overrun(address, 1)
        # The bytes before the first bad one were good, so they lie in the report's allocation.
        earliest = address - size + 1
        if access.allocation is not None and access.allocation.base <= address:
            earliest = max(earliest, access.allocation.base)
        return self._overrun(earliest, size)


def locate(
    layouts: Mapping[str | None, Layout], accesses: Sequence[AddressQuery], *, takes_offsets: bool
) -> tuple[list[Location], list[Finding]]:
    """Each access among the views of its address space. A view with no name stands alone."""
    if not takes_offsets and None in layouts and layouts[None].memory.address is None:
        return _at_reported_bases(layouts[None], accesses)
    views = [_View(name, layout) for name, layout in _placed(layouts, takes_offsets).items()]
    spaces = {access.space for access in accesses}
    views_by_space = {
        space: [
            one for one in views if one.name is None or space in (None, one.layout.memory.space)
        ]
        for space in spaces
    }
    locations = [
        _closest(searched, access.address).locate(access)
        for access in accesses
        if (searched := views_by_space[access.space])
    ]
    findings = [*_space_findings(layouts, accesses)]
    # A plain address is taken to be global, unless a local view has been given one too.
    wanted = {space or "global" for space in spaces}
    searched_names = {view.name for view in views}
    if left_out := [
        name
        for name, layout in layouts.items()
        if name not in searched_names and layout.memory.space in wanted
    ]:
        names = clipped(listed(map(quoted, left_out)), 400)
        message = f"an address may also lie in {names}, whose own address is unknown"
        findings.append(finding("address_unknown", "/doc/arguments", message))
    return locations, findings


def _at_reported_bases(
    layout: Layout, accesses: Sequence[AddressQuery]
) -> tuple[list[Location], list[Finding]]:
    """A lone view with no address is taken to be any reported allocation that has its size."""
    size = layout.memory.allocation_size or layout.end_offset
    reported = {one.allocation for one in accesses if one.allocation is not None}
    views = {
        one: _View(None, replace(layout, memory=layout.memory._replace(address=one.base)))
        for one in reported
        if one.size_bytes == size
    }
    if not views:
        detail = "the document has no address (or host), and a report's are absolute"
        if reported:
            sizes = clipped(listed(map(str, sorted({one.size_bytes for one in reported}))), 200)
            detail += f"; the allocations that it names have {sizes} bytes, and the view has {size}"
        raise KmetaError("invalid_document", f"{detail}; add the base address", "/doc")
    only_view = next(iter(views.values())) if len(views) == 1 else None
    placed = [
        (views.get(one.allocation) if one.allocation else None) or only_view for one in accesses
    ]
    locations = [view.locate(one) for view, one in zip(placed, accesses, strict=True) if view]
    findings = [*_space_findings({None: layout}, accesses)]
    if len(views) > 1:
        message = (
            f"{len(views)} allocations in the report have the view's size, so each fault is placed "
            "in its own, and one near none of them is left out; add the base address"
        )
        findings.append(finding("address_unknown", "/doc", message))
    return locations, findings


def _placed(layouts: Mapping[str | None, Layout], takes_offsets: bool) -> dict[str | None, Layout]:
    """The views whose base is known, if only through another view of their allocation."""
    anchors = [one.memory for one in layouts.values() if one.memory.address is not None]
    placed = {}
    for name, layout in layouts.items():
        relations = (relate(layout.memory, anchor) for anchor in anchors)
        bases = [one.base for one in relations if isinstance(one, Same)]
        if bases:
            placed[name] = replace(layout, memory=layout.memory._replace(address=bases[0]))
    if placed:
        return placed
    first, *others = (layout.memory for layout in layouts.values())
    if takes_offsets and all(isinstance(relate(first, other), Same) for other in others):
        return dict(layouts)
    cause = "offsets could belong to any argument" if takes_offsets else "a report's are absolute"
    detail = f"the document has no address (or host), and {cause}; add the base address"
    raise KmetaError("invalid_document", detail, "/doc")


def _space_findings(
    layouts: Mapping[str | None, Layout], accesses: Sequence[AddressQuery]
) -> Iterator[Finding]:
    known = {None, *(layout.memory.space for layout in layouts.values())}
    stray = next((access for access in accesses if access.space not in known), None)
    if stray is not None and stray.space is not None:
        outcome = "so its place in this view means nothing"
        if None not in layouts:
            outcome = "which no argument is in, so it has no location"
        message = (
            f"{stray.address:#x} is in {_SPACE_NAMES[stray.space]} memory, {outcome}; "
            "locate it in the document of that memory"
        )
        yield finding("other_address_space", "/text", message, {"address": stray.address})


def _closest(views: list[_View], address: int) -> _View:
    checkpoint()
    if len(views) == 1:
        return views[0]
    places = [view.outside(address) for view in views]
    # On a tie, "after" sorts first: overruns are commoner than underruns.
    best = min(places)
    tied = [view for view, place in zip(views, places, strict=True) if place == best]
    return tied[0] if len(tied) == 1 else min(tied, key=lambda one: one.gap_to_element(address))

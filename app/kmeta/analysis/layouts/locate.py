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


class AddressQuery(NamedTuple):
    address: int
    size_bytes: int
    # What a sanitizer's report has said of it.
    is_misaligned: bool = False
    space: AddressSpace | None = None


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
        held_bytes = 0
        if self.elements is not None:
            point = self.elements.holding(offset)
            nearest_point = self.elements.nearest(offset) if point is None else None
            held_bytes = self.elements.bytes_held(offset, offset + access.size_bytes)
        return Location(
            address=access.address,
            access_size=access.size_bytes,
            argument=self.name,
            region=region if point is None else "element",
            point=point,
            byte=None if point is None else offset - self.layout.offset_of(point),
            nearest_point=nearest_point,
            distance=distance if distance >= 0 else None,
            overrun_bytes=access.size_bytes - held_bytes,
        )


def locate(
    layouts: Mapping[str | None, Layout], accesses: Sequence[AddressQuery], *, takes_offsets: bool
) -> tuple[list[Location], list[Finding]]:
    """Each access among the views of its address space. A view with no name stands alone."""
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

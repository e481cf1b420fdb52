"""What lies at an address: an element, padding, or nothing of these views."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from kmeta.analysis.layouts.elements import Elements
from kmeta.core.budget import checkpoint
from kmeta.core.layout import Layout
from kmeta.core.model import Result

Region = Literal["element", "padding", "before", "after"]


class AddressQuery(NamedTuple):
    address: int
    size_bytes: int
    # What a sanitizer's report has said of it.
    is_misaligned: bool = False
    is_on_chip: bool = False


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
        self.base = layout.address or 0
        self.elements = None if layout.is_empty else Elements(layout)
        span = layout.begin_offset, layout.end_offset
        if layout.allocation_size is None:
            self.stretches = [span]
        elif layout.is_empty:
            self.stretches = [(0, layout.allocation_size)]
        else:
            self.stretches = [(0, layout.allocation_size), span]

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
    layouts: Mapping[str | None, Layout], accesses: Iterable[AddressQuery]
) -> list[Location]:
    views = [_View(name, layout) for name, layout in layouts.items()]
    return [_closest(views, access.address).locate(access) for access in accesses]


def _closest(views: list[_View], address: int) -> _View:
    checkpoint()
    if len(views) == 1:
        return views[0]
    places = [view.outside(address) for view in views]
    # On a tie, "after" sorts first: overruns are commoner than underruns.
    best = min(places)
    tied = [view for view, place in zip(views, places, strict=True) if place == best]
    return tied[0] if len(tied) == 1 else min(tied, key=lambda one: one.gap_to_element(address))

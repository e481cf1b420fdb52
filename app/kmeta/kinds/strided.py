"""The abilities of the kinds that lower to a layout."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field

from kmeta.analysis.layouts import checks
from kmeta.analysis.layouts.alignment import row_alignment
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import Address
from kmeta.core.layout import FastestEnd, Layout
from kmeta.core.model import Maybe, Text
from kmeta.core.text import listed
from kmeta.kinds.codes import finding
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.document import Document, InMemory, Target

if TYPE_CHECKING:
    from kmeta.analysis.layouts.offsets import Lattice

BaseAddress = Annotated[Maybe[Address], Field(description="Where byte offsets count from.")]
AllocationName = Annotated[
    Maybe[Text], Field(description="Names the memory, to compare views that have no address.")
]


class Strided(InMemory):
    """A document that lowers to a layout."""

    FASTEST: ClassVar[FastestEnd]
    # Fields that say nothing about where the bytes are, so no other kind takes them over.
    SURPLUS_FIELDS: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def lower(self) -> Layout:
        """The layout as written, whether or not it makes sense."""

    def layout(self) -> Layout:
        """Where the elements lie. Refuses a document whose layout makes no sense."""
        layout = self.lower()
        if not layout.makes_sense:
            raise next(self.senseless_parts(layout)).to_error()
        return layout

    @property
    def element_dtype(self) -> str | None:
        """The element's type under its array name, or under its own where arrays have none."""
        return None

    @property
    def alignment_bytes(self) -> int:
        """What the element's type needs; 1 where only its size is known."""
        return 1

    @property
    def is_read_only(self) -> bool:
        return False

    @property
    def pointer_offset(self) -> int:
        """Bytes from the base to the pointer that a kernel gets, from which it counts indices."""
        return 0

    def native(self) -> dict[str, Any]:
        return {}

    def description(self) -> DescribeResult:
        layout = self.layout()
        return DescribeResult(
            element_size=layout.element_size,
            elements=layout.elements,
            mins=list(layout.mins),
            extents=list(layout.extents),
            byte_strides=list(layout.byte_strides),
            begin_offset=layout.begin_offset,
            end_offset=layout.end_offset,
            gapless=layout.is_gapless,
            native=self.native(),
        )

    def findings(self, target: Target) -> Iterator[Finding]:
        return self.findings_in_use(target, may_be_written=True, is_reached_whole=True)

    def findings_in_use(
        self, target: Target, *, may_be_written: bool, is_reached_whole: bool
    ) -> Iterator[Finding]:
        """What is wrong with the view, given what is known of how code uses it."""
        own = list(self.own_findings(target))
        yield from own
        layout, own_faults = self.lower(), {(one.code, one.path) for one in own}
        senseless = list(self.senseless_parts(layout))
        yield from (one for one in senseless if (one.code, one.path) not in own_faults)
        if senseless or layout.is_empty:
            return
        yield from checks.outside_memory(layout)
        if may_be_written:
            yield from checks.self_overlap(layout)
        if is_reached_whole:
            yield from checks.index_overflow(layout, self.pointer_offset)
        yield from checks.misaligned(layout, self.alignment_bytes)
        if target.row_alignment_bytes is not None:
            yield from row_alignment(layout, target.row_alignment_bytes)

    def own_findings(self, target: Target) -> Iterator[Finding]:
        """The rules of this kind alone."""
        yield from ()

    def senseless_parts(self, layout: Layout) -> Iterator[Finding]:
        if not layout.element_size:
            message = "the element has 0 bytes, as in a descriptor that was never filled in"
            yield finding("zero_element_size", "/doc", message)
        for axis, extent in enumerate(layout.extents):
            if extent < 0:
                message = f"axis {axis} has the extent {extent}; an extent is 0 or more"
                yield finding("negative_extent", self.extent_path(axis), message)

    def extent_path(self, axis: int) -> str:
        return "/doc"

    def lattice_at(self, at: Mapping[str, int]) -> "Lattice":
        raise malformed(f"'at' places a tile, and this document is a {self.kind}", "/at")

    def left_behind(self) -> list[Finding]:
        """What a conversion to another kind cannot take along."""
        fields = type(self).model_fields
        lost = [name for name in self.SURPLUS_FIELDS if getattr(self, name) != fields[name].default]
        return [left_behind(listed(lost))] if lost else []

    def views(self) -> Mapping[str | None, Layout]:
        return {None: self.layout()}

    def picture(self, highlight: Layout | None) -> str:
        from kmeta.analysis.drawing.view import draw_view

        return draw_view(self.kind, self.layout(), highlight)


class InLocalMemory(Strided):
    """A kind that takes a part of a work-group's local memory."""

    COMES_IN_COPIES: ClassVar[bool] = False
    # What upstream raises where the device has too little.
    OVER_BUDGET_ERROR: ClassVar[str | None] = None

    @property
    @abstractmethod
    def size_bytes(self) -> int: ...

    def aligned(self, address: int) -> int:
        """The next multiple of the element's size, which a bit mask gets wrong for 12 bytes."""
        return address + -address % max(self.lower().element_size, 1)

    def own_findings(self, target: Target) -> Iterator[Finding]:
        if target.device is not None:
            error = self.OVER_BUDGET_ERROR
            yield from target.device.over_budget(self.size_bytes, "/doc", native_error=error)


@dataclass(slots=True)
class Derived:
    """A document made from another."""

    doc: Document
    moved_bytes: int = 0
    findings: Sequence[Finding] = ()


class Croppable(Strided):
    """A kind that can hold any box of its own elements, and take over another kind's view."""

    @abstractmethod
    def cropped(self, mins: Sequence[int], extents: Sequence[int]) -> Derived: ...

    @classmethod
    @abstractmethod
    def from_layout(cls, layout: Layout, dtype: str | None) -> Derived:
        """A document for the very same bytes. `layout` is in this kind's axis order."""

    def _moved_by_window(self, mins: Sequence[int], extents: Sequence[int]) -> int:
        layout = self.layout()
        layout.check_window(mins, extents)
        return layout.offset_of(mins) - layout.first_offset


class Rearrangeable(Croppable):
    """A kind whose strides are free, so that axes can be dropped and reordered."""

    @abstractmethod
    def with_axes(self, axes: Sequence[int]) -> Self:
        """New axis i is old axis `axes[i]`. An axis that is left out stays at its first index."""

    def transposed(self, axes: Sequence[int]) -> Self:
        layout = self.layout()
        layout.check_length(axes, "/axes")
        if sorted(axes) != list(range(layout.rank)):
            wish = f"each of 0 to {layout.rank - 1} once"
            raise malformed(f"axes should hold {wish}; found {list(axes)}", "/axes")
        return self.with_axes(axes)

    def sliced(self, axis: int, index: int) -> Derived:
        layout = self.layout()
        if not 0 <= axis < layout.rank:
            has = f"axes 0 to {layout.rank - 1}" if layout.rank else "no axes"
            raise malformed(f"there is no axis {axis}; the document has {has}", "/axis")
        layout.check_index(axis, index, "/index")
        mins, extents = list(layout.mins), list(layout.extents)
        mins[axis], extents[axis] = index, 1
        derived = self.cropped(mins, extents)
        assert isinstance(derived.doc, Rearrangeable)
        derived.doc = derived.doc.with_axes([one for one in range(layout.rank) if one != axis])
        return derived


def left_behind(what: str) -> Finding:
    return finding("left_behind", "/doc", f"the new document has no place for {what}")


def inexact(detail: str) -> KmetaError:
    return KmetaError("not_representable", detail, "/doc")

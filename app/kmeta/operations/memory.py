"""Questions about where views lie in memory."""

from typing import Annotated

from pydantic import Field

from kmeta.analysis.layouts import locate as locating
from kmeta.analysis.layouts import overlap as overlapping
from kmeta.analysis.layouts.locate import AddressQuery, Location
from kmeta.analysis.layouts.overlap import OverlapResult
from kmeta.analysis.layouts.swizzle import Swizzle
from kmeta.analysis.layouts.warp import WarpResult, warp_cost
from kmeta.core.errors import document_at, malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import AddressOrOffset, Positive, UInt64
from kmeta.core.limits import MAX_BODY_BYTES
from kmeta.core.model import Maybe, PerAxis, Result
from kmeta.kinds.document import InMemory
from kmeta.kinds.registry import AnyDocument, require
from kmeta.kinds.strided import Strided
from kmeta.operations.shared import DocumentRequest, Listed, Point


class LocateRequest(DocumentRequest):
    addresses: Maybe[Listed[AddressOrOffset]] = Field(
        default=None,
        description="Absolute, or offsets from the base where the document has no address.",
    )
    access_size: Positive = Field(default=1, description="Bytes, where the text gives no size.")
    text: Maybe[Annotated[str, Field(strict=True, max_length=MAX_BODY_BYTES)]] = Field(
        default=None,
        description="A report of a sanitizer, Valgrind or ROCm, instead of addresses.",
    )

    def model_post_init(self, _: object, /) -> None:
        if (self.addresses is None) == (self.text is None):
            raise malformed("give either addresses, or a sanitizer's report as text", "/addresses")


class LocateResult(Result):
    """What lies at each address."""

    locations: list[Location]
    findings: list[Finding] = Field(description="Why a location may mislead.")


def locate(request: LocateRequest) -> LocateResult:
    """From addresses, or a sanitizer's report, to the element, the padding or the distance."""
    from kmeta.analysis.layouts.sanitizer import accesses_in, report_findings

    views = require(request.doc, InMemory, "locate").views()
    if request.text is None:
        accesses = [
            AddressQuery(address, request.access_size) for address in request.addresses or []
        ]
    else:
        accesses = accesses_in(request.text, request.access_size)
    locations, findings = locating.locate(views, accesses, takes_offsets=request.text is None)
    return LocateResult(locations=locations, findings=[*report_findings(accesses), *findings])


class OverlapRequest(DocumentRequest):
    other: Maybe[AnyDocument] = Field(
        default=None, description="Without it: does the view overlap itself?"
    )


def overlap(request: OverlapRequest) -> OverlapResult:
    """Whether two views share a byte, or one overlaps itself, with a witness."""
    view, other = require(request.doc, Strided, "overlap").layout(), None
    if request.other is not None:
        with document_at("/other"):
            other = require(request.other, Strided, "overlap").layout()
    return overlapping.overlap(view, other, needs_solver=True)


class WarpRequest(DocumentRequest):
    points: Listed[Point] = Field(description="One for each of the 32 lanes.")
    access_size: Maybe[Positive] = Field(
        default=None, description="Bytes that each lane loads. Default: one element."
    )
    swizzle: Maybe[Swizzle] = Field(default=None, description="How the view is stored.")


def warp(request: WarpRequest) -> WarpResult:
    """Bank conflicts and sectors of one NVIDIA warp's load of 1 to 16 bytes, and their cure."""
    layout = require(request.doc, Strided, "warp").layout()
    return warp_cost(layout, request.points, request.access_size, request.swizzle)


class DrawRequest(DocumentRequest):
    min: Maybe[Point] = Field(default=None, description="With extent: a box to highlight.")
    extent: Maybe[PerAxis[UInt64]] = None

    def model_post_init(self, _: object, /) -> None:
        if (self.min is None) != (self.extent is None):
            raise malformed(
                "min and extent go together", "/extent" if self.extent is None else "/min"
            )


class DrawResult(Result):
    """A picture."""

    svg: str


def draw(request: DrawRequest) -> DrawResult:
    """A view inside its allocation, or a kernel's arguments along the address space, as SVG."""
    doc, highlight = require(request.doc, InMemory, "draw"), None
    if request.min is not None and request.extent is not None:
        layout = require(doc, Strided, "a highlight").layout()
        layout.check_window(request.min, request.extent)
        highlight = layout.window(request.min, request.extent)
    return DrawResult(svg=doc.picture(highlight))

"""Describing a document, and deriving one document from another."""

from typing import Literal

from pydantic import Field

from kmeta.core.findings import Finding
from kmeta.core.integers import Coordinate, Int32, UInt64
from kmeta.core.model import AnyCase, Flag, PerAxis
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.registry import converted, require
from kmeta.kinds.strided import Croppable, Derived, Rearrangeable, Strided
from kmeta.kinds.sycl.accessor import Accessor
from kmeta.operations.shared import DocumentRequest, DocumentResult, Point


def describe(request: DocumentRequest) -> DescribeResult:
    """The layout of a document, and upstream's own getters."""
    return request.doc.description()


class CropRequest(DocumentRequest):
    min: Point = Field(description="Absolute for a buffer, from 0 for the other kinds.")
    extent: PerAxis[UInt64]
    sub_buffer: Flag = Field(default=False, description="For an accessor: make a SYCL sub-buffer.")


class CropResult(DocumentResult):
    """A part of a view, as a document of the same kind."""

    moved_bytes: int = Field(description="How far the first element moved.")
    findings: list[Finding]


def _crop_result(part: Derived) -> CropResult:
    fields = {"doc": part.doc, "moved_bytes": part.moved_bytes, "findings": list(part.findings)}
    return CropResult.from_data(fields)


def crop(request: CropRequest) -> CropResult:
    """The document for a box inside a view."""
    if request.sub_buffer:
        accessor = require(request.doc, Accessor, "sub_buffer")
        return _crop_result(accessor.sub_buffer(request.min, request.extent))
    return _crop_result(
        require(request.doc, Croppable, "crop").cropped(request.min, request.extent)
    )


class SliceRequest(DocumentRequest):
    axis: Int32
    index: Coordinate


def slice(request: SliceRequest) -> CropResult:
    """The document for one index of one axis, without that axis."""
    doc = require(request.doc, Rearrangeable, "slice")
    return _crop_result(doc.sliced(request.axis, request.index))


class TransposeRequest(DocumentRequest):
    axes: PerAxis[Int32] = Field(description="New axis i is old axis axes[i], as in NumPy.")


def transpose(request: TransposeRequest) -> DocumentResult:
    """The same elements with the axes reordered."""
    doc = require(request.doc, Rearrangeable, "transpose")
    return DocumentResult.from_data({"doc": doc.transposed(request.axes)})


class ConvertRequest(DocumentRequest):
    to: AnyCase[Literal["array", "buffer", "accessor", "acl_tensor"]]


class ConvertResult(DocumentResult):
    """A document for the very same bytes, and what it left behind."""

    findings: list[Finding]


def convert(request: ConvertRequest) -> ConvertResult:
    """The same bytes as another kind, with the axes reversed where the fastest end differs."""
    derived = converted(require(request.doc, Strided, "convert"), request.to)
    return ConvertResult.from_data({"doc": derived.doc, "findings": derived.findings})

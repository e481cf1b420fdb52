"""Byte offsets of points, given as lists or packed."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    WithJsonSchema,
)

from kmeta.analysis.layouts.offsets import OffsetRule
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.integers import INT64_MAX, Coordinate
from kmeta.core.limits import MAX_OBJECT_KEYS, MAX_PACKED_POINT_BYTES
from kmeta.core.model import Flag, Maybe, Result, Text
from kmeta.core.text import counted, mebibytes
from kmeta.core.validation import branch, tagged
from kmeta.kinds.registry import require
from kmeta.kinds.strided import Strided
from kmeta.operations.shared import DocumentRequest, Listed, Point


def _is_packed(value: object) -> bool:
    return isinstance(value, bytes) or hasattr(value, "__array_interface__")


def _refuse_index_tuple(points: object) -> object:
    if isinstance(points, tuple) and points and _is_packed(points[0]):
        raise malformed("a tuple of arrays, as from nonzero, has one for each axis; use argwhere")
    return points


def _int64_array(value: Any) -> Any:
    import numpy as np

    if isinstance(value, bytes):
        if len(value) % 8:
            raise malformed(f"packed values have 8 bytes each, and these are {len(value)} bytes")
        return np.frombuffer(value, "<i8")
    array = np.asarray(value)
    if array.dtype.kind not in ("iu" if array.size else "iuf"):
        raise malformed(f"points are integers, and this array holds {array.dtype}")
    if array.dtype.kind == "u" and array.size and array.max() > INT64_MAX:
        raise malformed(f"{array.max()} does not fit a packed int64; give the points as lists")
    return array


def _as_list_in_json(value: Any, info: SerializationInfo) -> Any:
    return value.tolist() if info.mode == "json" and _is_packed(value) else value


if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Points = list[list[int]] | NDArray[np.int64]
    Offsets = list[int] | NDArray[np.int64]
else:
    _BINARY = {"type": "string", "format": "binary", "description": "MessagePack only."}
    _Packed = Annotated[
        Any,
        PlainValidator(_int64_array),
        WithJsonSchema(_BINARY),
        tagged("packed"),
    ]
    Points = Annotated[
        Annotated[Listed[Point], tagged("lists")] | _Packed,
        Discriminator(lambda value: branch("packed" if _is_packed(value) else "lists")),
        BeforeValidator(_refuse_index_tuple),
        PlainSerializer(_as_list_in_json),
    ]
    Offsets = Annotated[
        Any,
        PlainValidator(lambda value: _int64_array(value) if _is_packed(value) else value),
        PlainSerializer(_as_list_in_json),
        WithJsonSchema({"anyOf": [{"type": "array", "items": {"type": "integer"}}, _BINARY]}),
    ]


class OffsetsRequest(DocumentRequest):
    points: Points = Field(
        description="Lists; or, over MessagePack, one bin of little-endian int64, point by point."
    )
    unchecked: Flag = Field(default=False, description="Answer for points outside the view too.")
    at: Maybe[Annotated[dict[Text, Coordinate], Field(max_length=MAX_OBJECT_KEYS)]] = Field(
        default=None, description="For a tile: its variables' values, which make the points global."
    )

    def model_post_init(self, _: object, /) -> None:
        # Packing loses the shape, so it is checked before a client sends the request.
        if isinstance(self.points, list) or not isinstance(self.doc, Strided):
            return
        points, rank = self.points, self.doc.lower().rank
        if points.size * 8 > MAX_PACKED_POINT_BYTES:
            detail = f"the points are past the limit of {mebibytes(MAX_PACKED_POINT_BYTES)} packed"
            raise KmetaError("too_large", detail, "/points")
        if not rank:
            raise malformed("points with no axes cannot be packed; give them as lists", "/points")
        if points.shape[1:] not in ((), (rank,)) or points.size % rank or not points.ndim:
            wanted = f"whole points of {counted(rank, 'value')}"
            raise malformed(f"an array of shape {points.shape} does not hold {wanted}", "/points")
        self._normalise(points=points.astype("int64", copy=False).reshape(-1, rank))


class OffsetsResult(Result):
    """Bytes from the document's base to each point."""

    byte_offsets: Offsets = Field(description="Packed, where the points were.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OffsetsResult) and [*self.byte_offsets] == [*other.byte_offsets]


def offsets(request: OffsetsRequest) -> OffsetsResult:
    """The byte offset of each point."""
    doc = require(request.doc, Strided, "offsets")
    lattice = None if request.at is None else doc.lattice_at(request.at)
    rule = OffsetRule(doc.layout(), request.unchecked, lattice)
    if isinstance(request.points, list):
        return OffsetsResult(byte_offsets=rule.listed_offsets(request.points))
    return OffsetsResult(byte_offsets=rule.packed_offsets(request.points))

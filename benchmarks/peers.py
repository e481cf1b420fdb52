"""The services that kmeta is measured against. They do the same arithmetic, with no guards."""

from typing import Any

import msgspec
from fastapi import FastAPI, HTTPException
from litestar import Litestar, get, post
from pydantic import BaseModel


class Type(BaseModel):
    code: str
    bits: int
    lanes: int = 1


class Dim(BaseModel):
    min: int = 0
    extent: int
    stride: int
    flags: int = 0


class Buffer(BaseModel):
    kind: str
    type: Type
    dims: list[Dim]
    host: int = 0
    device: int = 0
    device_interface: int = 0
    host_dirty: bool = False
    device_dirty: bool = False
    other_flags: int = 0


class Crop(BaseModel):
    doc: Buffer
    min: list[int]
    extent: list[int]


class Cropped(BaseModel):
    doc: Buffer
    moved_bytes: int
    findings: list[str] = []


class Points(BaseModel):
    doc: Buffer
    points: list[list[int]]


class Offsets(BaseModel):
    byte_offsets: list[int]


def crop_in_place(request: Any) -> int:
    doc, moved = request.doc, 0
    for dim, low, extent in zip(doc.dims, request.min, request.extent, strict=True):
        if low < dim.min or low + extent > dim.min + dim.extent:
            raise HTTPException(422, "out of bounds")
        moved += (low - dim.min) * dim.stride * ((doc.type.bits + 7) // 8)
        dim.min, dim.extent = low, extent
    doc.host += moved
    return moved


textbook = FastAPI()


@textbook.get("/health")
def health() -> str:
    return "ok"


@textbook.post("/v1/crop")
def crop(request: Crop) -> Cropped:
    moved = crop_in_place(request)
    return Cropped(doc=request.doc, moved_bytes=moved)


@textbook.post("/v1/offsets")
def offsets(request: Points) -> Offsets:
    size = (request.doc.type.bits + 7) // 8
    axes = [(dim.min, dim.extent, dim.stride * size) for dim in request.doc.dims]
    found = []
    for point in request.points:
        offset = 0
        for index, (low, extent, stride) in zip(point, axes, strict=True):
            if not 0 <= index - low < extent:
                raise HTTPException(422, "out of bounds")
            offset += (index - low) * stride
        found.append(offset)
    return Offsets(byte_offsets=found)


def as_struct(model: type[BaseModel], **inner: Any) -> Any:
    """The same fields as a msgspec struct."""
    fields = [
        (name, inner.get(name, field.annotation), *([] if field.is_required() else [field.default]))
        for name, field in model.model_fields.items()
    ]
    return msgspec.defstruct(model.__name__, fields, kw_only=True)


_DimStruct = as_struct(Dim)
_CropStruct = as_struct(Crop, doc=as_struct(Buffer, type=as_struct(Type), dims=list[_DimStruct]))


@post("/v1/crop", status_code=200)
async def crop_with_msgspec(data: _CropStruct) -> dict[str, Any]:
    return {"moved_bytes": crop_in_place(data), "doc": data.doc, "findings": []}


@get("/health")
async def litestar_health() -> str:
    return "ok"


litestar = Litestar([crop_with_msgspec, litestar_health])


async def echo(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] == "http":
        body = (await receive()).get("body", b"")
        headers = [(b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

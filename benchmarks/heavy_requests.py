"""The largest and hardest requests. Each is made from the share of its limit to use."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import msgpack

import kmeta
from kmeta.core import limits
from tests.support.cases import TESTS, case_document
from tests.support.helpers import array, buffer, kernel


class Heavy(NamedTuple):
    operation: str
    body: bytes
    media_type: str = "application/json"


def json_request(operation: str, **fields: Any) -> Heavy:
    return Heavy(operation, json.dumps(fields, separators=(",", ":")).encode())


def _image_set(share: float, width_slot: int = 0) -> dict[str, Any]:
    count = int((limits.MAX_BLOB_BYTES - 20) // 72 * share)
    images = [
        {"register": n, "arg_index": n, "index": n, "width_slot": width_slot} for n in range(count)
    ]
    return kmeta.ImageSet(images=images).model_dump()


def _program(share: float) -> dict[str, Any]:
    doc = json.loads((TESTS / "cases/blobs/program_1_3_reloc_skl.json").read_text())
    doc["kernels"][0]["args"] = [
        {**doc["kernels"][0]["args"][0], "type_name": "", "access_qualifier": "", "name": ""}
    ] * int((limits.MAX_BLOB_RECORDS - 100) * share)
    return doc


def _blob(operation: str, doc: dict[str, Any]) -> Heavy:
    return Heavy(operation, kmeta.encode(doc), "application/octet-stream")


def _packed(share: float) -> Heavy:
    request = {
        "doc": array([4], byte_offset=2**40),
        "points": bytes(int(limits.MAX_PACKED_POINT_BYTES * share) // 8 * 8),
    }
    return Heavy("offsets", msgpack.packb(request), "application/msgpack")


def _points(share: float, point: Any) -> list[Any]:
    return [point] * int(limits.MAX_LISTED_POINTS * share)


def _expressions(share: float) -> dict[str, Any]:
    text = "+".join(["i"] * 2048)
    reads = [[text[: 2 * int(2047 * share) + 1]]] * 3
    arguments = [{"name": str(n), "doc": array([9]), "reads": reads} for n in range(256)]
    return kernel({"i": (9,)}, *arguments)


def _aliased(share: float) -> dict[str, Any]:
    arguments = [
        {
            "name": str(n),
            "doc": array([999], strides=[256], address=4096 + 4 * n),
            "writes": [["i"]],
        }
        for n in range(int(limits.MAX_ARGUMENTS * share**0.5))
    ]
    return kernel({"i": (9,)}, *arguments)


def _stencil(share: float) -> dict[str, Any]:
    reads = [[f"i+{n // 32}", f"j+{n % 32}"] for n in range(int(1000 * share))]
    return kernel(
        {"i": (4096, 8), "j": (4096, 8)}, {"name": "A", "element_size": 4, "reads": reads}
    )


def _junk(item: bytes, count: float) -> Heavy:
    return Heavy("encode", b'{"doc":[' + item * int(count) + b"0]}")


_SAMPLED = case_document("sycl/sample-3d-repeat-normalized-linear")
_CROP = {"op": "crop", "doc": buffer(*[(9, 1)] * 32), "min": [1] * 32, "extent": [2] * 32}

HEAVY_REQUESTS: dict[str, Callable[[float], Heavy]] = {
    "`decode`, 16 MiB image set": lambda share: _blob("decode", _image_set(share)),
    "`inspect`, the same": lambda share: _blob("inspect", _image_set(share)),
    "`encode`, the same": lambda share: json_request("encode", doc=_image_set(share)),
    "`decode`, 500,000 records": lambda share: _blob("decode", _program(share)),
    "`diff`, 64 MiB": lambda share: json_request(
        "diff", doc=_image_set(0.8 * share), other=_image_set(0.8 * share, 4)
    ),
    "`encode`, 64 MiB of short strings": lambda share: _junk(b'"abcdefgh",', 5_999_000 * share),
    "`encode`, 3M empty objects": lambda share: _junk(b"{},", 2_999_000 * share),
    "`offsets`, 64 MiB packed, JSON reply": _packed,
    "`offsets`, 100,000 points of 16 axes": lambda share: json_request(
        "offsets", doc=array([2] * 16), points=_points(share, [1] * 16)
    ),
    "`sample`, 100,000 points of 8 texels": lambda share: json_request(
        "sample", doc=_SAMPLED, points=_points(share, [0.3] * 3)
    ),
    "`locate`, 100,000 addresses": lambda share: json_request(
        "locate", doc=array([99] * 3, strides=[20_000, 200, 2]), addresses=_points(share, 404)
    ),
    "`batch`, 1,000 crops of 32 axes": lambda share: json_request(
        "batch", requests=[_CROP] * int(1000 * share)
    ),
    "`validate`, 3 MiB of expressions": lambda share: json_request(
        "validate", doc=_expressions(share)
    ),
    "`validate`, all pairs of 256 arguments": lambda share: json_request(
        "validate", doc=_aliased(share)
    ),
    "`tile`, a stencil of 1,000 references": lambda share: json_request(
        "tile", doc=_stencil(share)
    ),
    "`fit`, 4,096 combinations": lambda share: json_request(
        "fit",
        doc=case_document("ppcg/heat-3d"),
        choices={"i": [*range(2, 2 + int(256 * share))], "j": [*range(2, 18)]},
        device="sm_90",
    ),
}

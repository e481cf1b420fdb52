"""The table that the routes, the batch call, the client and the published schemas come from."""

from kmeta.core.limits import MAX_BLOB_BYTES, MAX_DOCUMENT_BODY_BYTES, MAX_PACKED_POINT_BYTES
from kmeta.operations import (
    memory,
    modules,
    offsets,
    runtimes,
    speed,
    storage,
    tiles,
    validation,
    views,
)
from kmeta.operations.batching import BatchRequest, BatchResult, run_batch
from kmeta.operations.examples import (
    ARRAY,
    BUFFER,
    CROP,
    DISPATCH,
    IMAGE,
    LATER_MODULE,
    MATMUL,
    MODULE,
    PTX,
    STRIDED,
    TENSOR,
)
from kmeta.operations.operation import Operation


def batch(request: BatchRequest) -> BatchResult:
    """Up to 1,000 requests in one call, under one time limit."""
    return run_batch(request, BATCHABLE)


OPERATIONS = {
    operation.name: operation
    for operation in (
        Operation(views.describe, {"doc": ARRAY}, takes_launch=True),
        Operation(
            validation.validate,
            {"doc": BUFFER, "pipeline": {"required": {"min": [-1, -1], "extent": [642, 482]}}},
            takes_launch=True,
        ),
        Operation(views.crop, CROP),
        Operation(views.slice, {"doc": ARRAY, "axis": 0, "index": 7}),
        Operation(views.transpose, {"doc": ARRAY, "axes": [1, 0]}),
        Operation(
            offsets.offsets,
            {"doc": ARRAY, "points": [[0, 0], [7, 12]]},
            max_packed_bytes=MAX_PACKED_POINT_BYTES,
        ),
        Operation(
            memory.locate, {"doc": ARRAY, "addresses": ["0x103832", "0x103fd0"]}, takes_launch=True
        ),
        Operation(memory.overlap, {"doc": ARRAY, "other": {**ARRAY, "byte_offset": 1996}}),
        Operation(views.convert, {"doc": ARRAY, "to": "buffer"}),
        Operation(memory.draw, CROP, takes_launch=True),
        Operation(modules.scan, PTX, max_body_bytes=MAX_DOCUMENT_BODY_BYTES),
        Operation(
            modules.occupancy, {"doc": MODULE, "block": 256}, max_body_bytes=MAX_DOCUMENT_BODY_BYTES
        ),
        Operation(
            modules.compare,
            {"doc": LATER_MODULE, "baseline": MODULE},
            max_body_bytes=2 * MAX_DOCUMENT_BODY_BYTES,
        ),
        Operation(tiles.tile, {"doc": MATMUL, "device": "sm_86", "copies": 2}),
        Operation(
            tiles.fit,
            {"doc": MATMUL, "choices": {"m": [64, 128, 256], "n": [128, 256]}, "device": "cuda"},
        ),
        Operation(speed.traffic, {"doc": STRIDED}, takes_launch=True),
        Operation(
            memory.warp,
            {
                "doc": {"kind": "local_accessor", "element_size": 4, "range": [32, 32]},
                "points": [[lane, 0] for lane in range(32)],
            },
        ),
        Operation(runtimes.sample, {"doc": IMAGE, "points": [[0.0625, 0.5]]}),
        Operation(runtimes.acl_window, {"doc": TENSOR, "steps": [4]}),
        Operation(runtimes.acl_params, DISPATCH),
        Operation(
            runtimes.acl_workitem,
            {**DISPATCH, "addressing": "word", "ids": [[0, 0, 0], [3, 13, 0]]},
        ),
        Operation(
            runtimes.edit_images,
            {
                "doc": {"kind": "image_set", "images": []},
                "edits": [
                    {"append": {"register": 7, "arg_index": 0, "index": 2}},
                    {"set_slot": {"index": 2, "slot": "width", "offset": 24}},
                ],
            },
        ),
        Operation(storage.encode, {"doc": BUFFER}, max_body_bytes=MAX_DOCUMENT_BODY_BYTES),
        Operation(storage.decode, {"doc": BUFFER}, max_body_bytes=MAX_BLOB_BYTES),
        Operation(storage.inspect, {"doc": BUFFER}, max_body_bytes=MAX_BLOB_BYTES),
        Operation(
            storage.diff,
            {"doc": ARRAY, "other": {**ARRAY, "byte_strides": [2000, 4]}},
            max_body_bytes=MAX_DOCUMENT_BODY_BYTES,
        ),
        Operation(
            batch,
            {"requests": [{"op": "describe", "doc": ARRAY}, {"op": "crop", **CROP}]},
            takes_launch=True,
        ),
    )
}

BATCHABLE = {
    name: operation
    for name, operation in OPERATIONS.items()
    if not (operation.takes_blob or operation.gives_blob or operation.function is batch)
}

"""A runnable request for each operation, for the OpenAPI document."""

from typing import Any

_BUFFER = {
    "kind": "buffer",
    "type": {"code": "uint", "bits": 8},
    "dims": [{"extent": 640, "stride": 1}, {"extent": 480, "stride": 640}],
    "host": "0x1000",
}
_ARRAY = {
    "kind": "array",
    "shape": [480, 500],
    "dtype": "float32",
    "byte_strides": [2048, 4],
    "address": "0x100000",
}
_TENSOR = {"kind": "acl_tensor", "shape": [14, 14], "data_type": "f32", "padding": {"right": 2}}
_DISPATCH = {"doc": _TENSOR, "view": "image", "window": [{"end": 16, "step": 4}, {"end": 14}]}
_MATMUL = {
    "kind": "kernel",
    "loops": [{"name": name, "extent": 4096, "tile": 64} for name in "mnk"],
    "arguments": [
        {"name": "A", "element_size": 2, "reads": [["m", "k"]]},
        {"name": "B", "element_size": 2, "reads": [["k", "n"]]},
    ],
}
_IMAGE = {
    "kind": "image_accessor",
    "range": [4, 4],
    "format": "r8g8b8a8_unorm",
    "sampler": {"addressing": "repeat", "coordinates": "normalized", "filtering": "linear"},
}
_CROP = {"doc": _BUFFER, "min": [8, 8], "extent": [64, 64]}

# For an operation that takes a blob, this is the document to encode.
EXAMPLES: dict[str, dict[str, Any]] = {
    "describe": {"doc": _ARRAY},
    "validate": {"doc": _BUFFER, "pipeline": {"required": {"min": [-1, -1], "extent": [642, 482]}}},
    "crop": _CROP,
    "slice": {"doc": _ARRAY, "axis": 0, "index": 7},
    "transpose": {"doc": _ARRAY, "axes": [1, 0]},
    "offsets": {"doc": _ARRAY, "points": [[0, 0], [7, 12]]},
    "locate": {"doc": _ARRAY, "addresses": ["0x103832", "0x103fd0"]},
    "overlap": {"doc": _ARRAY, "other": {**_ARRAY, "byte_offset": 1996}},
    "convert": {"doc": _ARRAY, "to": "buffer"},
    "draw": _CROP,
    "tile": {"doc": _MATMUL, "device": "sm_86", "copies": 2},
    "fit": {"doc": _MATMUL, "choices": {"m": [64, 128, 256], "n": [128, 256]}, "device": "cuda"},
    "warp": {
        "doc": {"kind": "local_accessor", "element_size": 4, "range": [32, 32]},
        "points": [[lane, 0] for lane in range(32)],
    },
    "sample": {"doc": _IMAGE, "points": [[0.0625, 0.5]]},
    "acl_window": {"doc": _TENSOR, "steps": [4]},
    "acl_params": _DISPATCH,
    "acl_workitem": {**_DISPATCH, "addressing": "word", "ids": [[0, 0, 0], [3, 13, 0]]},
    "edit_images": {
        "doc": {"kind": "image_set", "images": []},
        "edits": [
            {"append": {"register": 7, "arg_index": 0, "index": 2}},
            {"set_slot": {"index": 2, "slot": "width", "offset": 24}},
        ],
    },
    "encode": {"doc": _BUFFER},
    "decode": {"doc": _BUFFER},
    "inspect": {"doc": _BUFFER},
    "diff": {"doc": _ARRAY, "other": {**_ARRAY, "byte_strides": [2000, 4]}},
    "batch": {"requests": [{"op": "describe", "doc": _ARRAY}, {"op": "crop", **_CROP}]},
}

"""The documents that the table's examples share."""

BUFFER = {
    "kind": "buffer",
    "type": {"code": "uint", "bits": 8},
    "dims": [{"extent": 640, "stride": 1}, {"extent": 480, "stride": 640}],
    "host": "0x1000",
}
ARRAY = {
    "kind": "array",
    "shape": [480, 500],
    "dtype": "float32",
    "byte_strides": [2048, 4],
    "address": "0x100000",
}
TENSOR = {"kind": "acl_tensor", "shape": [14, 14], "data_type": "f32", "padding": {"right": 2}}
DISPATCH = {"doc": TENSOR, "view": "image", "window": [{"end": 16, "step": 4}, {"end": 14}]}
MATMUL = {
    "kind": "kernel",
    "loops": [{"name": name, "extent": 4096, "tile": 64} for name in "mnk"],
    "arguments": [
        {"name": "A", "element_size": 2, "reads": [["m", "k"]]},
        {"name": "B", "element_size": 2, "reads": [["k", "n"]]},
    ],
}
IMAGE = {
    "kind": "image_accessor",
    "range": [4, 4],
    "format": "r8g8b8a8_unorm",
    "sampler": {"addressing": "repeat", "coordinates": "normalized", "filtering": "linear"},
}
CROP = {"doc": BUFFER, "min": [8, 8], "extent": [64, 64]}
_COMPILED = {"name": "blur", "format": "cubin", "target": "sm_90", "registers": 72, "spills": 0}
MODULE = {"kind": "module", "kernels": [_COMPILED]}
LATER_MODULE = {"kind": "module", "kernels": [{**_COMPILED, "registers": 96, "spills": 4}]}
PTX = b".version 8.0\n.target sm_90\n.entry fill(.param .u64 out, .param .u32 n) { ret; }\n"
STRIDED = {
    "kind": "launch",
    "code": ".version 8.0\n.target sm_90\n.address_size 64\n.entry clear(.param .u64 out) {\n"
    ".reg .b32 t; .reg .b64 p; ld.param.u64 p, [out]; mov.u32 t, %tid.x;\n"
    "mad.wide.u32 p, t, 8, p; st.global.u32 [p], 0; ret; }",
    "grid": [1],
    "block": [32],
    "arguments": [{"name": "out", "doc": {"kind": "array", "shape": [64], "dtype": "int32"}}],
}

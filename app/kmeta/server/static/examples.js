const image = (address) => ({ kind: "array", shape: [37, 100], dtype: "f32", byte_strides: [512, 4], address });

export const EXAMPLES = {
  "Array with padded rows": {
    kind: "array",
    shape: [480, 500],
    dtype: "f32",
    byte_strides: [2048, 4],
    allocation_size: 983040,
    address: "0x7f3000000000",
  },
  "Array that passes its allocation": { kind: "array", shape: [5, 6], dtype: "f32", strides: [8, 1], allocation_size: 136 },
  "Sliding windows": { kind: "array", shape: [4, 8], dtype: "f32", strides: [6, 1] },
  "Halide buffer, flipped": {
    kind: "buffer",
    type: { code: "uint", bits: 8 },
    dims: [{ extent: 640, stride: 1 }, { extent: 480, stride: -704 }],
    host: "0x7f3000052540",
  },
  "SYCL ranged accessor": { kind: "accessor", element_size: 4, memory_range: [8, 16], access_range: [4, 4], offset: [2, 3] },
  "SYCL local accessor": { kind: "local_accessor", element_size: 4, range: [32, 33] },
  "SYCL image": { kind: "image_accessor", range: [5, 3], pitch: [32], format: "r8g8b8a8_unorm" },
  "ACL tensor with a border": {
    kind: "acl_tensor",
    shape: [8, 3, 2],
    data_type: "f32",
    padding: { top: 1, right: 2, bottom: 1, left: 2 },
  },
  "PPCG tile": {
    kind: "tile",
    element_size: 4,
    variables: ["i_tile"],
    bounds: [{ size: 34, lb: "32*i_tile - 1" }, { size: 32 }],
    row_padding: 1,
  },
  "Beignet image set": { kind: "image_set", images: [{ register: 41, arg_index: 0, index: 2, width_slot: 24 }] },
  "Kernel that reads one row too far": {
    kind: "kernel",
    name: "blur",
    loops: [{ name: "y", extent: 37, tile: 16 }, { name: "x", extent: 100, tile: 32 }],
    arguments: [
      { name: "in", doc: image("0x7fa04e800000"), reads: [["y", "x"], ["y+1", "x"]] },
      { name: "out", doc: image("0x7fa04e804a00"), writes: [["y", "x"]], staged: false },
    ],
  },
};

const image = (address) => ({ kind: "array", shape: [37, 100], dtype: "f32", byte_strides: [512, 4], address });
const vector = (length) => ({ kind: "array", shape: [length], dtype: "f32" });

// Triton's IR for a copy whose load has a mask, and whose store has none.
const COPY_IR = `module {
  tt.func public @copy(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
    %block = arith.constant 256 : i32
    %program = tt.get_program_id x : i32
    %start = arith.muli %program, %block : i32
    %starts = tt.splat %start : i32 -> tensor<256xi32>
    %lanes = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32>
    %i = arith.addi %starts, %lanes : tensor<256xi32>
    %ns = tt.splat %n : i32 -> tensor<256xi32>
    %mask = arith.cmpi slt, %i, %ns : tensor<256xi32>
    %xs = tt.splat %x : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>>
    %from = tt.addptr %xs, %i : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
    %values = tt.load %from, %mask : tensor<256x!tt.ptr<f32>> loc("copy.py":7:14)
    %outs = tt.splat %out : !tt.ptr<f32> -> tensor<256x!tt.ptr<f32>>
    %to = tt.addptr %outs, %i : tensor<256x!tt.ptr<f32>>, tensor<256xi32>
    tt.store %to, %values : tensor<256x!tt.ptr<f32>> loc("copy.py":8:5)
    tt.return
  }
}`;

const cubin = (name, figures) => ({ name, format: "cubin", target: "sm_90", spills: 0, stack_bytes: 0, shared_bytes: 0, ...figures });

export const EXAMPLES = {
  "Triton launch with a missing mask": {
    kind: "launch",
    grid: [4],
    arguments: [{ name: "x", doc: vector(1000) }, { name: "out", doc: vector(1000) }, { name: "n", value: 1000 }],
    source_lines: [
      { file: "copy.py", line: 7, text: "values = tl.load(x + i, mask=i < n)" },
      { file: "copy.py", line: 8, text: "tl.store(out + i, values)" },
    ],
    code: COPY_IR,
  },
  "Compiled kernels": {
    kind: "module",
    kernels: [
      cubin("attention", { registers: 255, spills: 24, stack_bytes: 96, shared_bytes: 49152 }),
      cubin("matmul", { registers: 128, shared_bytes: 32768 }),
      cubin("scale", { registers: 16 }),
    ],
  },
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

"""Live arrays of PyTorch, JAX, CuPy, Pillow and ml_dtypes. None needs a GPU."""

import os
import warnings

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
import triton.language as tl
from PIL import Image
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import kmeta
from kmeta import Array
from tests.launches import triton_kernels as kernels
from tests.support.helpers import codes, kernel, refused

# Version 3 asks the driver for the current stream.
os.environ["CUPY_CUDA_ARRAY_INTERFACE_EXPORT_VERSION"] = "2"


def test_meta_tensors_are_told_apart_by_their_storage():
    temporaries = [Array.from_object(torch.empty(16, device="meta")) for _ in range(9)]
    assert len({one.allocation for one in temporaries}) == 9
    whole = torch.empty(16, device="meta")
    assert kmeta.overlap(whole, torch.empty(16, device="meta")).overlaps == "no"
    assert kmeta.overlap(whole[:8], whole[8:]).overlaps == "no"
    halves = {"name": "a", "doc": whole[:8], "writes": [["i"]]}, {"name": "b", "doc": whole[4:]}
    assert codes(kmeta.validate(kernel({"i": (8,)}, *halves))) == ["aliased_arguments"]


def test_a_symbolic_fake_tensor_gains_no_guard():
    shapes = ShapeEnv()
    fake = FakeTensorMode(shape_env=shapes).from_tensor(
        torch.zeros(6, 10)[1:, 2:], static_shapes=False
    )
    doc = Array.from_object(fake)
    assert (doc.shape, doc.byte_strides, doc.byte_offset, doc.address) == (
        [5, 8],
        [40, 4],
        48,
        None,
    )
    assert shapes.guards == []


def test_dynamo_compiles_once_for_all_sizes_while_kmeta_looks():
    seen = []

    def backend(graph, _):
        values = (node.meta["example_value"] for node in graph.graph.find_nodes(op="placeholder"))
        seen.extend(Array.from_object(one) for one in values if isinstance(one, torch.Tensor))
        return graph.forward

    double = torch.compile(lambda x: 2 * x, backend=backend, dynamic=True)
    for rows in (4, 5, 6):
        double(torch.zeros(rows, 3))
    assert [(doc.shape, doc.address) for doc in seen] == [([4, 3], None)]


def test_pytorchs_types():
    with warnings.catch_warnings(action="ignore"):
        packed = torch.quantize_per_tensor(torch.zeros(4, 8), 1.0, 0, torch.quint4x2)
    with refused("unsupported", saying="sub-byte"):
        kmeta.validate(packed)
    assert (
        Array.from_object(torch.empty(2, dtype=torch.float4_e2m1fn_x2)).dtype == "float4_e2m1fn_x2"
    )
    for name in ("float", "long", "int", "short", "half", "double", "cfloat", "cdouble", "chalf"):
        doc = Array(shape=torch.Size([1]), dtype=f"torch.{name}")
        assert f"torch.{doc.dtype}" == str(getattr(torch, name))
    assert Array(shape=[1], dtype=tl.float8e4nv).dtype == "float8_e4m3fn"


def test_each_image_is_its_own_allocation():
    images = [Image.new("RGB", (64, 48)) for _ in range(4)]
    docs = list(map(Array.from_object, images))
    assert {doc.address for doc in docs} == {None}
    assert len({doc.allocation for doc in docs}) == 4
    assert kmeta.overlap(images[0], images[1]).overlaps == "no"
    assert kmeta.overlap(images[0], images[0]).overlaps == "yes"


def test_cupy_is_believed_only_about_memory_that_it_owns():
    import cupy

    borrowed = cupy.cuda.UnownedMemory(0x7F0000000000, 512, None, 0)
    whole = cupy.ndarray((64, 64), "f4", cupy.cuda.MemoryPointer(borrowed, 0))
    doc = Array.from_object(whole[2:3, 4:])
    assert (doc.allocation_size, doc.byte_strides) == (None, [256, 4])
    assert doc.address + doc.byte_offset == 0x7F0000000000 + 528
    assert kmeta.validate(whole).valid
    memory = cupy.cuda.memory.PythonFunctionAllocatorMemory(
        1024, lambda *_: 0x7E0000000000, lambda *_: None, 0
    )
    owned = cupy.ndarray((8, 8), "f4", cupy.cuda.MemoryPointer(memory, 0))
    assert Array.from_object(owned[1:]).allocation_size == 1024
    assert kmeta.triton.check(kernels.copy[(4,)], owned, whole, 64, 16).proved


@pytest.mark.parametrize(
    "name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "float32", "bool", "int8"]
)
def test_ml_dtypes_and_jax(name):
    dtype = getattr(ml_dtypes, name, name)
    assert Array.from_object(np.zeros((2, 3), dtype)).dtype == name
    held = jnp.zeros((4, 8), dtype)
    doc = Array.from_object(held)
    assert (doc.dtype, doc.shape, doc.address) == (name, [4, 8], held.unsafe_buffer_pointer())

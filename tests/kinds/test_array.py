import mmap
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta import Array
from tests.support.helpers import array, codes, only, refused
from tests.support.strategies import numpy_views, windows


def assert_same_view(doc, view):
    assert doc.shape == list(view.shape)
    assert doc.address + doc.byte_offset == view.ctypes.data
    moving = [axis for axis, extent in enumerate(view.shape) if extent > 1]
    assert [doc.byte_strides[axis] for axis in moving] == [view.strides[axis] for axis in moving]


@given(numpy_views)
def test_span_allocation_and_offsets_against_numpy(view):
    doc = Array.from_object(view)
    assert (doc.address, doc.allocation_size) == (view.base.ctypes.data, view.base.nbytes)
    described = kmeta.describe(doc)
    span = doc.address + described.begin_offset, doc.address + described.end_offset
    assert span == np.lib.array_utils.byte_bounds(view)
    points = list(np.ndindex(view.shape))
    offsets = np.array(kmeta.offsets(doc, points).byte_offsets)
    assert np.array_equal(view.base.ravel()[offsets // view.itemsize], view.ravel())
    assert not kmeta.validate(doc).findings


@given(numpy_views, st.data())
def test_crop_slice_and_transpose_against_numpy(view, data):
    doc = Array.from_object(view)
    mins, extents = data.draw(windows([0] * view.ndim, view.shape))
    part = view[tuple(slice(low, low + n) for low, n in zip(mins, extents, strict=True))]
    cropped = kmeta.crop(doc, min=mins, extent=extents)
    assert_same_view(cropped.doc, part)
    assert cropped.moved_bytes == part.ctypes.data - view.ctypes.data
    axes = data.draw(st.permutations(range(view.ndim)))
    assert_same_view(kmeta.transpose(doc, axes).doc, view.transpose(axes))
    axis = axes[0]
    plane = view[(slice(None),) * axis + (mins[axis], ...)]
    assert_same_view(kmeta.slice(doc, axis, mins[axis]).doc, plane)


def test_the_allocation_is_found_behind_other_owners():
    with mmap.mmap(-1, 4096) as memory:
        assert Array.from_object(np.frombuffer(memory, "f4", 10, 64)[2:]).byte_offset == 72
    assert (
        Array.from_object(np.frombuffer(memoryview(bytearray(50))[8:], "u1")).allocation_size == 50
    )
    too_long = np.lib.stride_tricks.as_strided(np.zeros(10, "f4"), (4, 4), (12, 4))
    assert only(kmeta.validate(Array.from_object(too_long)), "out_of_bounds").witness["point"] == [
        3,
        3,
    ]


def test_interfaces_that_hide_the_allocation():
    interface = {"shape": (3, 4), "typestr": "<f2", "data": (0x7F00, False), "strides": None}
    expected = Array(shape=[3, 4], dtype="float16", address=0x7F00)
    assert Array.from_object(SimpleNamespace(__cuda_array_interface__=interface)) == expected
    assert Array.from_object(SimpleNamespace(__array_interface__=interface)) == expected
    pointer = SimpleNamespace(mem=SimpleNamespace(ptr=0x7E00, size=512))
    pooled = Array.from_object(SimpleNamespace(__cuda_array_interface__=interface, data=pointer))
    assert (pooled.address, pooled.byte_offset, pooled.allocation_size) == (0x7E00, 256, 512)
    in_bytes = {**interface, "data": bytes(40), "offset": 16}
    held = Array.from_object(SimpleNamespace(__array_interface__=in_bytes))
    assert (held.byte_offset, held.allocation_size) == (16, 40)


def test_a_pytorch_style_tensor():
    tensor = SimpleNamespace(
        shape=(2, 3),
        dtype="torch.bfloat16",
        stride=lambda: (1, 8),
        storage_offset=lambda: 5,
        data_ptr=lambda: 4106,
    )
    bare = Array(shape=[2, 3], dtype="bf16", byte_strides=[2, 16], byte_offset=10, address=4096)
    assert Array.from_object(tensor) == bare
    tensor.untyped_storage = lambda: SimpleNamespace(data_ptr=lambda: 4096, nbytes=lambda: 64)
    assert Array.from_object(tensor) == bare.model_copy(update={"allocation_size": 64})


@pytest.mark.parametrize(("dtype", "size"), [(">f4", 4), ("U3", 12), ("i4,f8", 12), ("O", 8)])
def test_types_with_no_name_keep_their_size(dtype, size):
    doc = Array.from_object(np.zeros(2, dtype))
    assert (doc.dtype, doc.element_size) == (None, size)


def test_other_objects_are_refused():
    with refused("unsupported", saying="list"):
        Array.from_object([1, 2])
    with refused("malformed_request", saying="typestr"):
        Array.from_object(SimpleNamespace(__array_interface__={"shape": (1,)}))


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("F16", "float16"),
        ("np.int8", "int8"),
        ("torch.float8_e4m3fn", "float8_e4m3fn"),
        ("bf16", "bfloat16"),
        ("fp16", "float16"),
        ("tl.float8e5", "float8_e5m2"),
        ("fp8e4nv", "float8_e4m3fn"),
        ("tl.int1", "bool"),
        ("torch.int", "int32"),
        ("torch.cfloat", "complex64"),
        ("<i8", "int64"),
        ("|b1", "bool"),
        ("jnp.bfloat16", "bfloat16"),
    ],
)
def test_dtype_spellings(spelling, name):
    assert Array(shape=[1], dtype=spelling).dtype == name


@pytest.mark.parametrize("spelling", ["i8", "u8", "f8", "float", "f4", "np.long"])
def test_ambiguous_dtypes(spelling):
    with refused("malformed_request", "/dtype", "ambiguous"):
        Array(shape=[1], dtype=spelling)


def test_two_spellings_of_one_fact_must_agree():
    both = Array(shape=[2], dtype="f32", element_size=4, strides=[3], byte_strides=[12])
    assert both == Array(shape=[2], dtype="float32", byte_strides=[12])
    with refused("malformed_request", "/element_size"):
        Array(shape=[2], dtype="f32", element_size=8)
    with refused("malformed_request", "/strides"):
        Array(shape=[2], dtype="f32", strides=[3], byte_strides=[3])
    with refused("malformed_request", "/strides"):
        Array(shape=[2], dtype="f32", strides=[3, 1])


def test_nothing_wraps():
    with refused("not_representable"):
        Array(shape=[2**40] * 3, dtype="f32")
    with refused("not_representable", saying="byte_offset"):
        kmeta.crop(array([4], byte_strides=[2**62]), [3], [1])
    assert codes(kmeta.validate(array([2**31], "uint8"))) == []
    assert codes(kmeta.validate(array([2**31 + 1], "uint8"))) == ["index_overflow"]


def test_alignment_follows_the_type():
    assert only(kmeta.validate(array([2, 2], byte_strides=[10, 4])), "misaligned").witness[
        "point"
    ] == [1, 0]
    assert not kmeta.validate(array([2], "complex64", address=4)).findings


def test_windows_and_axes_are_checked():
    doc = array([4, 5])
    with refused("malformed_request", "/min"):
        kmeta.crop(doc, [0], [1, 1])
    with refused("malformed_request", "/extent/0"):
        kmeta.crop(doc, [0, 0], [-1, 1])
    with refused("out_of_bounds", "/index"):
        kmeta.slice(doc, 0, -1)
    with refused("malformed_request", "/axis"):
        kmeta.slice(doc, 2, 0)
    with refused("malformed_request", "/axes"):
        kmeta.transpose(doc, [1, 1])
    with refused("unsupported", saying="only to accessor"):
        kmeta.crop(doc, [0, 0], [1, 1], sub_buffer=True)

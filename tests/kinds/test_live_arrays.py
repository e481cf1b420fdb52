"""Live arrays that need only NumPy and Halide. tests/libraries has the other libraries."""

import array as standard_array
import ctypes
import json

import halide
import numpy as np
import pytest
from hypothesis import given

import kmeta
from kmeta import Accessor, Array, ImageAccessor
from tests.support.helpers import array, cli, codes, kernel, refused
from tests.support.strategies import numpy_views


class OnlyDlpack:
    def __init__(self, source):
        self.__dlpack__ = source.__dlpack__


class OnlyOldDlpack:
    def __init__(self, source):
        self.__dlpack__ = lambda: source.__dlpack__()


@given(numpy_views)
def test_dlpack_and_the_buffer_protocol_reach_numpys_elements(view):
    points = list(np.ndindex(view.shape))
    truth = [view.ctypes.data + int(np.dot(point, view.strides)) for point in points]
    for source in (OnlyDlpack(view), OnlyOldDlpack(view), memoryview(view)):
        doc = Array.from_object(source)
        assert doc.dtype == view.dtype.name
        assert [doc.address + one for one in kmeta.offsets(doc, points).byte_offsets] == truth


def test_buffers_of_the_standard_library():
    numbers = standard_array.array("h", range(5))
    expected = Array(shape=[5], dtype="int16", address=numbers.buffer_info()[0], allocation_size=10)
    assert Array.from_object(numbers) == expected
    assert kmeta.describe((ctypes.c_float * 3 * 2)()).byte_strides == [12, 4]
    assert Array.from_object(b"abc").shape == [3]
    with refused("malformed_request", saying="read_document"):
        kmeta.describe(expected.to_bytes())


def test_a_single_row_keeps_its_pitch_and_a_scalar_has_no_address():
    assert Array.from_object(np.zeros((4, 8), "f4")[:1, :5]).byte_strides == [32, 4]
    one, two = (Array.from_object(np.float32(n)) for n in (1, 2))
    assert (one.shape, one.dtype, one.address) == ([], "float32", None)
    assert kmeta.overlap(one, two).overlaps == "no"


@pytest.mark.parametrize("read", [kmeta.Buffer.from_object, Array.from_object, kmeta.describe])
def test_an_undefined_halide_buffer_is_refused(read):
    with refused("unsupported", saying="undefined"):
        read(halide.Buffer())


def test_a_live_array_stands_wherever_a_document_may(client):
    image = np.zeros((4, 6), "f4")
    loops = kernel({"i": (5,)}, {"name": "A", "doc": image, "reads": [["i", "0"]]})
    launch = {"kind": "launch", "grid": [1], "arguments": [image, np.int32(3), {"doc": image.T}]}
    requests = [
        {"op": "overlap", "doc": image[:2], "other": image[1:]},
        {"op": "validate", "doc": loops},
        {"op": "describe", "doc": launch},
        {"op": "offsets", "doc": image, "points": [[1, 1]]},
    ]
    assert client.batch(requests) == kmeta.batch(requests)
    assert not any(one.error for one in kmeta.batch(requests).results)
    for calls in (kmeta, client):
        assert calls.overlap(image[:, ::2], image[:, 1::2]).overlaps == "no"
        assert codes(calls.validate(loops)) == ["out_of_bounds"]
    assert kmeta.crop(halide.Buffer(halide.UInt(8), [8, 4]), [1, 1], [2, 2]).doc.kind == "buffer"


@pytest.mark.parametrize(
    ("fields", "update", "byte_strides"),
    [
        ({}, {"shape": [4, 8]}, [32, 4]),
        ({}, {"shape": [4, 2]}, [16, 4]),
        ({}, {"shape": [9, 4]}, [16, 4]),
        ({}, {"shape": [16]}, [4]),
        ({}, {"dtype": "f64"}, [32, 8]),
        ({}, {"dtype": "f16"}, [16, 4]),
        ({}, {"strides": [1, 4]}, [4, 16]),
        ({}, {"shape": [4, 8], "byte_strides": [16, 4]}, [16, 4]),
        ({"strides": [16, 1]}, {"shape": [4, 8]}, [64, 4]),
        ({"strides": [0, 1]}, {"shape": [9, 8]}, [0, 4]),
        ({"strides": [1, 1]}, {"shape": [5, 4]}, [4, 4]),
        ({"shape": [4, 0]}, {"shape": [4, 3]}, [12, 4]),
        ({"dtype": None, "element_size": 4}, {"dtype": "f64"}, [32, 8]),
    ],
)
def test_a_copy_is_dense_again_where_the_old_strides_no_longer_hold(fields, update, byte_strides):
    doc = Array(**{"shape": [4, 4], "dtype": "f32", **fields})
    assert doc.model_copy(update=update).byte_strides == byte_strides


def test_so_are_an_accessors_ranges_and_an_images_pitch():
    whole = Accessor(element_size=4, memory_range=[4, 4])
    for new, expected in ([2, 8], [2, 8]), ([16], [16]), ([4, 8], [4, 4]):
        assert whole.model_copy(update={"memory_range": new}).access_range == expected
    window = kmeta.crop(whole, [2, 2], [2, 2]).doc.model_copy(update={"memory_range": [3, 4]})
    assert "out_of_bounds" in codes(kmeta.validate(window))
    image = ImageAccessor(range=[4, 4], format="r8g8b8a8_unorm")
    updates = {"range": [8, 4]}, {"range": [2, 4]}, {"format": "r32g32b32a32_sfloat"}
    assert [image.model_copy(update=one).pitch for one in updates] == [[32], [16], [64]]


@pytest.mark.parametrize("spelling", ["int4", "torch.quint4x2", "float4_e2m1fn", "fp4"])
def test_sub_byte_types_get_no_wrong_suggestion(spelling):
    with refused("malformed_request", "/dtype", "sub-byte"):
        Array(shape=[1], dtype=spelling)


def test_a_pasted_shape_and_a_schema_key_are_taken():
    assert (
        '"extents":[4,8]'
        in cli("describe", "--shape", "torch.Size([4, 8])", "--dtype=<f4", "--json").stdout
    )
    text = json.dumps({"$schema": "schemas/array.json", **array([4])})
    assert kmeta.read_document(text) == Array.from_json(text) == Array(shape=[4], dtype="f32")
    assert cli("validate", "-", input=text).exit_code == 0


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, []), ({"range": [4]}, ["bad_image_format"]), ({"mode": "write"}, ["bad_image_mode"])],
)
def test_intels_srgb_images(fields, expected):
    srgb = {"range": [4, 4], "channel_order": "ext_oneapi_srgba", "channel_type": "unorm_int8"}
    assert codes(kmeta.validate(ImageAccessor(**srgb | fields))) == expected

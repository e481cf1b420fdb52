import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.enumeration import array_offsets
from tests.support.helpers import array, buffer, codes, refused
from tests.support.strategies import numpy_views, strided_arrays, windows

TARGETS = ["array", "buffer", "accessor", "acl_tensor"]


def addresses(doc):
    """Each element's address by its point, slowest axis first and from 0."""
    described = kmeta.describe(doc)
    base = doc.host if doc.kind == "buffer" else doc.address
    points = list(itertools.product(*map(range, described.extents)))
    offsets = kmeta.offsets(doc, points).byte_offsets
    order = -1 if doc.kind in ("buffer", "acl_tensor") else 1
    return {point[::order]: base + offset for point, offset in zip(points, offsets, strict=True)}


@st.composite
def dense_windows(draw):
    shape = draw(st.lists(st.integers(1, 5), min_size=1, max_size=3))
    whole = array(shape, address=4096, byte_offset=draw(st.sampled_from([0, 0, 4, 256])))
    return kmeta.crop(whole, *draw(windows([0] * len(shape), shape))).doc.model_dump()


@given(
    strided_arrays(min_extent=0, address=4096)
    | dense_windows()
    | numpy_views.map(lambda view: kmeta.Array.from_object(view).model_dump()),
    st.lists(st.sampled_from(TARGETS), min_size=1, max_size=3),
)
def test_a_converted_document_addresses_the_same_bytes(source, route):
    expected = {point: source["address"] + at for point, at in array_offsets(source).items()}
    size, doc = kmeta.describe(source).element_size, source
    for target in route:
        try:
            doc = kmeta.convert(doc, target).doc
        except kmeta.KmetaError as refusal:
            assert (refusal.code, target != "array") == ("not_representable", True)  # noqa: PT017
        else:
            assert (doc.kind, kmeta.describe(doc).element_size) == (target, size)
            assert addresses(doc) == expected
            assert doc.kind != "accessor" or kmeta.validate(doc).native_error is None


@given(dense_windows(), st.sampled_from(TARGETS), st.integers(-99, 99))
def test_a_box_of_a_dense_array_always_converts_whatever_its_unused_strides(doc, target, junk):
    pairs = zip(doc["shape"], doc["byte_strides"], strict=True)
    doc["byte_strides"] = [junk if extent == 1 else stride for extent, stride in pairs]
    assert kmeta.convert(doc, target).doc.kind == target


def test_an_accessor_survives_the_way_through_an_array():
    accessor = kmeta.Accessor(
        element_size=4, memory_range=[8, 16], access_range=[4, 4], offset=[2, 3]
    )
    as_array = kmeta.convert(accessor, "array").doc
    assert (as_array.byte_offset, as_array.allocation_size) == (140, 512)
    assert kmeta.convert(as_array, "accessor").doc == accessor


@pytest.mark.parametrize(
    ("doc", "target", "words"),
    [
        (array([4, 5], byte_strides=[22, 4]), "buffer", "axis 0 has a stride of 22 bytes"),
        (array([2, 5], strides=[2**31, 1]), "buffer", "axis 0 has 2 elements"),
        (array([3, 4], strides=[4, -1]), "acl_tensor", "axis 1 has the stride -4"),
        (buffer((4, 3), (3, 1)), "accessor", "axis 0 is the fastest"),
        (array([2, 2, 2, 2]), "accessor", "not 4"),
        (array([2], "complex64"), "buffer", "no type for complex64"),
        (array([2], "bf16"), "acl_tensor", "no type for bfloat16"),
        (buffer((4, 1), device=7), "array", "only on the device"),
    ],
)
def test_a_refusal_names_the_axis_and_a_remedy(doc, target, words):
    with refused("not_representable", saying=words) as caught:
        kmeta.convert(doc, target)
    assert "; " in caught.value.detail


def test_what_is_lost_or_assumed_is_said():
    shifted = kmeta.convert(buffer((4, 1, 7), bits=12, host=16, device=1, host_dirty=True), "array")
    assert codes(shifted) == ["device_dropped", "left_behind", "left_behind", "left_behind"]
    assert codes(kmeta.convert(array([2], None, element_size=12), "acl_tensor")) == ["type_assumed"]
    short = array([2, 3], strides=[4, 1], allocation_size=28)
    assert "allocation_grown" in codes(kmeta.convert(short, "accessor"))
    unplaced = kmeta.convert(array([2], byte_offset=8, allocation="pool"), "buffer")
    assert (unplaced.doc.host, unplaced.doc.allocation, codes(unplaced)) == (
        0,
        None,
        ["left_behind"],
    )


def test_an_axis_of_one_between_two_others_leaves_the_pitch_to_the_faster():
    converted = kmeta.convert(array([2, 1, 2], byte_strides=[12, 99, 4]), "accessor").doc
    assert converted.memory_range == [2, 1, 3]

import ctypes

import halide as hl
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta import Buffer
from tests.support.helpers import buffer, codes, kernel, only, refused
from tests.support.strategies import numpy_views, windows


@st.composite
def halide_buffers(draw):
    image = hl.Buffer(draw(numpy_views))
    image.set_min([draw(st.integers(-50, 50)) for _ in range(image.dimensions())])
    return image


@given(halide_buffers(), st.data())
def test_views_against_halide(image, data):
    doc = Buffer.from_object(image)
    described = kmeta.describe(doc)
    assert described.elements == image.number_of_elements()
    assert described.native["size_in_bytes"] == image.size_in_bytes()
    assert described.native["max"] == [image.dim(n).max() for n in range(image.dimensions())]

    mins, extents = data.draw(windows(described.mins, described.extents))
    cropped = image.cropped(list(zip(mins, extents, strict=True)))
    assert kmeta.crop(doc, mins, extents).doc == Buffer.from_object(cropped)

    [offset] = kmeta.offsets(doc, [mins]).byte_offsets
    held = ctypes.string_at(doc.host + offset, described.element_size)
    assert np.frombuffer(held, doc.element_dtype)[0] == image[mins]

    axes = data.draw(st.permutations(range(image.dimensions())))
    # Halide's order says where each old axis goes, which is the inverse of NumPy's.
    transposed = image.transposed(np.argsort(axes).tolist())
    assert kmeta.transpose(doc, axes).doc == Buffer.from_object(transposed)
    sliced = image.sliced(axes[0], mins[axes[0]])
    assert kmeta.slice(doc, axes[0], mins[axes[0]]).doc == Buffer.from_object(sliced)


@given(numpy_views)
def test_conversion_from_an_array_is_halides(view):
    converted = kmeta.convert(kmeta.Array.from_object(view), "buffer").doc.with_host_dirty()
    theirs = Buffer.from_object(hl.Buffer(view))
    assert (converted.host, converted.type) == (theirs.host, theirs.type)
    for ours, dim in zip(converted.dims, theirs.dims, strict=True):
        assert ours == dim or ours.extent == dim.extent == 1


@pytest.fixture(scope="module")
def blur():
    source, x, y = hl.ImageParam(hl.UInt(8), 2, "source"), hl.Var(), hl.Var()
    result = hl.Func()
    result[x, y] = source[x, y] + source[x + 1, y + 1]
    return result.compile_to_callable([source])


HALIDE_WORDS = {
    "bad_type": "has type",
    "bad_dimensions": "dimensions",
    "access_out_of_bounds": "is accessed at",
    "constraint_violated": "Constraint violated",
}


@given(
    st.sampled_from(["uint8", "uint8", "uint8", "int16"]),
    st.sampled_from([(4, 4), (3, 3), (2, 5), (5, 2), (4, 4, 4)]),
    st.sampled_from([1, 1, 2]),
    st.integers(-1, 1),
)
def test_entry_checks_against_a_compiled_pipeline(blur, dtype, shape, step, low):
    image = hl.Buffer(np.zeros((*shape[:-1], shape[-1] * step), dtype)[..., ::step])
    image.set_min([low] * len(shape))
    pipeline = {"type": {"code": "uint", "bits": 8}, "required": {"min": [0, 0], "extent": [3, 3]}}
    ours = kmeta.validate(Buffer.from_object(image), pipeline=pipeline).native_error
    if ours is None:
        blur(image, hl.Buffer(hl.UInt(8), [2, 2]))
    else:
        with pytest.raises(Exception, match=HALIDE_WORDS[ours.removeprefix("halide_error_code_")]):
            blur(image, hl.Buffer(hl.UInt(8), [2, 2]))


def test_the_old_helpers():
    doc = Buffer(**buffer((4, 2, 2**31 - 2), host=16, device=7, device_interface=8, other_flags=12))
    assert (doc.dims[0].max, doc.is_bounds_query) == (2**31 + 1, False)
    assert codes(kmeta.validate(doc)) == ["coordinate_overflow"]
    both = doc.with_host_dirty().with_device_dirty()
    assert (both.flags, both.with_host_dirty(False).flags, doc.flags) == (15, 14, 12)
    assert codes(kmeta.validate(both))[-1] == "inconsistent_device_state"
    copy = doc.model_copy(deep=True)
    assert copy == doc
    assert copy.dims is not doc.dims
    with refused("malformed_request", "/type/bits"):
        Buffer(**buffer(bits=264))
    with refused("malformed_request", "/other_flags"):
        Buffer(**buffer(other_flags=1))


def test_crop_has_none_of_the_old_bugs():
    volume = buffer((2048, 1), (2048, 2048), (2048, 2048**2))
    far = kmeta.crop(volume, [0, 0, 1024], [1, 1, 1])
    assert (far.moved_bytes, far.doc.host, far.doc.is_bounds_query) == (2**32, 0, True)
    on_both = kmeta.slice(buffer((4, 1), host=16, device=7, device_interface=8), 0, 1)
    assert (on_both.doc.device, on_both.doc.device_interface) == (0, 0)
    assert codes(on_both) == ["device_dropped"]
    with refused("not_representable", "/doc/device"):
        kmeta.crop(buffer((4, 1), device=7), [0], [1])
    assert kmeta.transpose(buffer((4, 1), device=7), [0]).doc.device == 7


@pytest.mark.parametrize(
    ("doc", "low"),
    [
        (buffer((9, 1), host=2**64 - 2), 5),
        (buffer((9, -1), host=4), 4),
        (buffer((9, 1, 2**31 - 2), host=4), 2**31 + 2),
    ],
)
def test_a_crop_that_halide_cannot_hold_is_refused(doc, low):
    with refused("not_representable"):
        kmeta.crop(doc, [low], [1])


@pytest.mark.parametrize(
    ("doc", "pipeline", "name"),
    [
        (buffer((2**16, 1), (2**15, 0), host=4), {}, "buffer_extents_too_large"),
        (buffer((4, 1), device=7, device_interface=8), {}, "host_is_null"),
        (buffer((4, 1), host=4, device=7), {"gpu_target": True}, "no_device_interface"),
        (buffer((4, 1), host=5, bits=32), {"host_alignment": 4}, None),
        (buffer(*[(2**30, 0)] * 3, host=4), {"large_buffers": True, "unit_stride0": False}, None),
        (
            buffer((-1, 1), (1, 1), host=4),
            {"required": {"min": [0, 5], "extent": [0, 1]}},
            "access_out_of_bounds",
        ),
    ],
)
def test_entry_checks_that_need_made_up_addresses(doc, pipeline, name):
    assert kmeta.validate(doc, pipeline=pipeline).native_error == (
        name and f"halide_error_code_{name}"
    )


def test_a_senseless_buffer_is_stored_and_judged_but_not_used():
    doc = buffer((-5, 1), host=4)
    assert kmeta.decode(kmeta.encode(doc)).doc.dims[0].extent == -5
    assert only(kmeta.validate(doc), "negative_extent").native_error is None
    assert only(kmeta.validate(doc, pipeline={}), "negative_extent").native_error
    with refused("invalid_document", "/doc/dims/0/extent"):
        kmeta.describe(doc)
    assert codes(kmeta.validate(buffer(bits=0))) == ["zero_element_size"]


def test_a_crop_with_no_host_cannot_keep_its_place_in_an_allocation():
    whole = buffer((8, 1), allocation="pool")
    head, tail = kmeta.crop(whole, [0], [4]), kmeta.crop(whole, [4], [4])
    assert (head.doc.allocation, codes(head)) == ("pool", [])
    assert (tail.doc.allocation, codes(tail)) == (None, ["left_behind"])


@pytest.mark.parametrize(("host", "error"), [(8192, "halide_error_code_bad_type"), (0, None)])
def test_each_entry_check_covers_all_buffers_before_the_next(host, error):
    docs = buffer((4, 2), host=4096), buffer((4, 1), bits=16, host=host)
    both = kernel({}, *({"name": str(n), "doc": doc} for n, doc in enumerate(docs)))
    result = kmeta.validate(both, pipeline={"type": {"code": "uint", "bits": 8}})
    assert (result.native_error, result.valid) == (error, False)

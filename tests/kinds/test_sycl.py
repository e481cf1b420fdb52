import itertools
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.kinds.sycl.formats import ChannelOrder, ChannelType
from tests.support.helpers import codes, refused


def accessor(memory_range, **fields):
    return {"kind": "accessor", "element_size": 4, "memory_range": memory_range, **fields}


def image(extents=(4, 4), order="rgba", channel="fp32", sampler=None, **fields):
    if sampler:
        fields["sampler"] = dict(
            zip(("addressing", "coordinates", "filtering"), sampler, strict=True)
        )
    pair = {"channel_order": order, "channel_type": channel}
    return {"kind": "image_accessor", "range": extents, **pair, **fields}


def test_every_region_of_two_buffers_against_numpy_and_dpcpp():
    contiguous = objections = 0
    for shape in ([4, 5], [3, 4, 5]):
        numbers = np.arange(np.prod(shape)).reshape(shape)
        for box in itertools.product(*(itertools.combinations(range(n + 1), 2) for n in shape)):
            held = numbers[tuple(slice(*ends) for ends in box)].ravel()
            window = [low for low, _ in box], [high - low for low, high in box]
            if held[-1] - held[0] + 1 != held.size:
                with refused("not_representable"):
                    kmeta.crop(accessor(shape), *window, sub_buffer=True)
                continue
            result = kmeta.crop(accessor(shape), *window, sub_buffer=True)
            assert result.doc.offset_in_bytes == result.moved_bytes == 4 * held[0]
            contiguous += 1
            objections += codes(result) == ["dpcpp_refuses"]
    # As counted with DPC++ 2025.3.2.
    assert (contiguous, objections) == (267, 73)


def test_crops_of_a_ranged_accessor_count_from_its_offset():
    ranged = accessor([8, 16], access_range=[4, 4], offset=[2, 3])
    assert kmeta.crop(ranged, [1, 1], [2, 2]).doc.offset == [3, 4]
    with refused("not_representable", saying="ranged"):
        kmeta.crop(ranged, [0, 0], [1, 1], sub_buffer=True)
    assert kmeta.crop(accessor([2**40]), [2**39], [1], sub_buffer=True).doc.offset_in_bytes == 2**41
    with refused("not_representable", saying="offset_in_bytes"):
        kmeta.crop(accessor([2**63]), [2**62], [1], sub_buffer=True)


def test_native_getters():
    doc = accessor([8, 16], access_range=[4, 4], offset=[2, 3], mode="WRITE", properties=["NoInit"])
    assert kmeta.describe(doc).native == {
        "byte_size": 64,
        "offset_3d": [2, 3, 0],
        "access_range_3d": [4, 4, 1],
        "memory_range_3d": [8, 16, 1],
        "enum_values": {"mode": 1027},
    }
    sampled = image(order="bgra", channel="unorm_int8", sampler=("repeat", "normalized", "linear"))
    assert [*kmeta.describe(sampled).native["enum_values"].values()] == [
        1024,
        10,
        2,
        0x1133,
        1,
        0x1141,
    ]
    local = {"kind": "local_accessor", "element_size": 12, "range": [2]}
    rounded = [
        kmeta.describe({**local, "address": at}).native["aligned_address"] for at in (24, 25)
    ]
    assert rounded == [24, 36]


@pytest.mark.parametrize(
    ("doc", "device", "code", "errc"),
    [
        (
            accessor([8], offset_in_bytes=64, is_sub_buffer=True),
            "OpenCL",
            "sub_buffer_misaligned",
            "invalid",
        ),
        (accessor([8], offset_in_bytes=64), None, "origin_without_sub_buffer", None),
        (
            accessor([8], access_range=[1], offset=[1], properties=["no_offset"]),
            None,
            "offset_with_no_offset",
            None,
        ),
        (accessor([0], element_size=0), None, "zero_element_size", None),
        (image(mode="read_write"), "cuda", "bad_image_mode", None),
        (image(mode="atomic"), None, "bad_image_mode", None),
        (image(properties=["no_init"]), None, "no_init_on_read", "invalid"),
        (image([1, 1], pitch=[0]), None, "bad_pitch", "runtime"),
    ],
)
def test_rules(doc, device, code, errc):
    result = kmeta.validate(doc, device=device)
    assert (codes(result)[0], result.native_error) == (code, errc)
    if device:
        assert not kmeta.validate(doc).findings


def test_legal_formats_have_texels_of_a_power_of_two():
    legal = [
        doc
        for pair in itertools.product(get_args(ChannelOrder), get_args(ChannelType))
        if kmeta.validate(doc := image([2], *pair)).valid
    ]
    # Nine orders take all 12 plain types, two take 6, three take 4, and two take the packed.
    assert len(legal) == 8 * 12 + 2 * 6 + 3 * 4 + 2 * 3
    assert {kmeta.describe(doc).element_size for doc in legal} == {1, 2, 4, 8, 16}


def test_format_names_are_another_spelling():
    named = kmeta.ImageAccessor(range=[4, 4], format="R16B16G16A16_SFLOAT")
    assert named.to_bytes() == kmeta.encode(image(channel="fp16"))
    with refused("malformed_request", "/doc/format", "give only one"):
        kmeta.describe(image(format="r8g8b8a8_unorm"))
    with refused("malformed_request", "/format", "r32b32g32a32_sint"):
        kmeta.ImageAccessor(range=[4], format="r32g32b32a32_sint")


@given(
    st.sampled_from(["clamp_to_edge", "clamp", "repeat", "mirrored_repeat"]),
    st.integers(1, 9),
    st.floats(-2, 2, width=32),
)
def test_linear_sampling_against_numpy_interpolation(addressing, extent, coordinate):
    row = np.arange(1.0, extent + 1) ** 2
    mode = {"clamp_to_edge": "edge", "clamp": "constant", "repeat": "wrap"}.get(addressing)
    padded = np.pad(row, 3 * extent, mode or "symmetric")
    centres = np.arange(-3 * extent, 4 * extent) + 0.5
    doc = image([extent], sampler=(addressing, "normalized", "linear"))
    [read] = kmeta.sample(doc, [[coordinate]]).samples
    value = sum(row[one.texel[0]] * one.weight for one in read.texels)
    assert value == pytest.approx(np.interp(coordinate * extent, centres, padded), abs=1e-3)
    assert read.border + sum(one.weight for one in read.texels) == pytest.approx(1)


def test_sampling_is_float32():
    doc = image([4], sampler=("repeat", "normalized", "nearest"))
    assert kmeta.sample(doc, [[-1e-9]]).samples[0].texels[0].texel == [0]


def test_undefined_samples_are_refused():
    unchecked = image([4], sampler=("none", "unnormalized", "linear"))
    assert kmeta.sample(unchecked, [[3.5]]).samples[0].texels[0].weight == 1
    with refused("out_of_bounds", "/points/0/0"):
        kmeta.sample(unchecked, [[3.75]])
    for bad in (float("nan"), 1e39, True):
        with refused("malformed_request", "/points/0/0"):
            kmeta.sample(unchecked, [[bad]])
    with refused("invalid_document", "/doc/sampler"):
        kmeta.sample(image(), [[0, 0]])
    with refused("invalid_document", "/doc/sampler/coordinates"):
        kmeta.sample(image(sampler=("repeat", "unnormalized", "nearest")), [[0, 0]])

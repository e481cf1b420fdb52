import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.cases import case_document
from tests.support.helpers import array, buffer, cli, codes, kernel, only, refused


@given(st.data(), st.lists(st.integers(1, 3), max_size=3), st.sampled_from([1, 4, 6, 16]))
def test_the_first_row_that_is_not_aligned_is_found_and_its_remedy_works(data, shape, alignment):
    strides = [data.draw(st.sampled_from([-48, -20, 0, 2, 12, 32, 48, 96])) for _ in shape]
    offset = data.draw(st.sampled_from([0, 0, 2, 48]))

    def finding():
        doc = array(shape, "f16", byte_strides=strides, byte_offset=offset, address=4800)
        found = kmeta.validate(doc, alignment=alignment).findings
        return next((one.witness for one in found if one.code == "alignment_violated"), None)

    starts = itertools.product(*map(range, [*shape[:-1], 1][: len(shape)]))
    bad = [
        list(point)
        for point in starts
        if (4800 + offset + sum(map(int.__mul__, point, strides))) % alignment
    ]
    assert (finding() or {}).get("point") == next(iter(bad), None)
    for _ in range(len(shape) + 1):
        if (witness := finding()) and "axis" in witness:
            strides[witness["axis"]] = witness["aligned_byte_stride"]
        elif witness:
            offset = witness["aligned_byte_offset"]
    assert finding() is None


def test_rows_run_along_the_documents_own_fastest_axis():
    image = buffer((22, 1, 5), (8, 22, 7), bits=16)
    assert only(kmeta.validate(image, alignment=16), "alignment_violated").witness["point"] == [
        5,
        8,
    ]
    assert kmeta.validate(buffer((22, 1), (8, 24), bits=16), tensor_map={"box": [8, 3]}).valid


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, ["not_proved"]),
        ({"address": 1024}, []),
        ({"address": 256}, ["alignment_violated"]),
        ({"byte_offset": 128}, ["alignment_violated"]),
        ({"byte_offset": 256}, ["not_proved"]),
    ],
)
def test_past_256_bytes_it_takes_an_address(fields, expected):
    assert codes(kmeta.validate(array([4, 128], **fields), alignment=512)) == expected


def test_each_argument_of_a_kernel_or_launch_is_held_to_it():
    doc = kernel({"i": (2,)}, {"name": "A", "doc": array([2, 3]), "reads": [["i", "0"]]})
    assert (
        only(kmeta.validate(doc, alignment=16), "alignment_violated").path == "/doc/arguments/0/doc"
    )
    launch = {"kind": "launch", "grid": [1], "arguments": [{"doc": array([2, 3])}]}
    assert codes(kmeta.validate(launch, alignment=16)) == ["alignment_violated"]
    with refused("unsupported", "/alignment"):
        kmeta.validate({"kind": "module", "kernels": []}, alignment=16)
    with refused("unsupported", "/tensor_map"):
        kmeta.validate(case_document("cuda/scale"), tensor_map={"box": [4]})


def test_a_tensor_map_gets_every_rule_that_it_breaks():
    doc = array([4, 9], "int32", strides=[-9, 1], byte_offset=108)
    result = kmeta.validate(
        doc, tensor_map={"box": [300, 9], "swizzle_bytes": 32, "nan_fill": True}
    )
    assert {one.witness["rule"] for one in result.findings} == {
        *("address_alignment", "stride_alignment", "stride_range", "box_range"),
        *("inner_box_alignment", "swizzle_span", "nan_fill_type"),
    }
    assert all("sm_90" in one.message for one in result.findings)
    assert result.native_error == "CUDA_ERROR_INVALID_VALUE"


def test_what_was_not_measured_is_not_passed():
    wish = {"box": [16]}
    assert codes(kmeta.validate(array([64]), tensor_map=wish, device="b200")) == ["not_proved"]
    sized = array([64], None, element_size=4)
    assert codes(kmeta.validate(sized, tensor_map=wish | {"nan_fill": True})) == ["not_proved"]
    assert not kmeta.validate(array([64], "complex128"), tensor_map=wish).valid
    with refused("malformed_request", "/tensor_map/box"):
        kmeta.validate(array([8, 8]), tensor_map=wish)
    with refused("malformed_request", "/tensor_map/swizzle_bytes", "0, 32, 64, 128"):
        kmeta.validate(array([64]), tensor_map=wish | {"swizzle_bytes": 16})


def test_the_command_line_takes_a_bare_box():
    run = cli("validate", "--shape", "8,22", "--dtype", "bf16", "--tensor-map", "4,16")
    assert (run.exit_code, "make it 48" in " ".join(run.stdout.split())) == (1, True)

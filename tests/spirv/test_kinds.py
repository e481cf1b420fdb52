"""kmeta's own kinds as the arguments of SPIR-V, and such launches as documents."""

import base64
import json

import pytest

import kmeta
from tests.support.cases import ROOT
from tests.support.helpers import array, buffer, codes, refused
from tests.support.spirv import SAMPLES

GOLDEN = ROOT / "tests/golden/v1/launch_spirv.bin"
PADDED = {
    "kind": "acl_tensor",
    "shape": [10, 6],
    "data_type": "f32",
    "padding": {"top": 1, "right": 4, "bottom": 1, "left": 2},
}
# Bytes from the start of its allocation to its first element.
FIRST = 64 + 8


def launch(file, *arguments, **fields):
    binary = (SAMPLES / f"spv/{file}.spv").read_bytes()
    return kmeta.Launch(binary=binary, arguments=list(arguments), **fields)


def faults(doc):
    result = kmeta.validate(doc)
    assert result.proved or result.findings
    return {(finding.code, finding.witness["argument"]) for finding in result.findings}


def words(*values):
    return [{"offset": offset, "size": 4, "value": value} for offset, value in values]


def copy_of_planes(src, dst, *, src_first=0, dst_first=0, size=(10, 6)):
    planes = (0, 4), (4, 64), (8, src_first), (16, 4), (20, 64), (24, dst_first)
    params = {"binding": 0, "fields": words(*planes, *zip((32, 36), size, strict=False))}
    return launch("pitched", params, src | {"binding": 1}, dst | {"binding": 2}, grid=[2, 2])


def test_the_padding_of_a_tensor_may_be_read_but_not_written():
    tensor, roomy = {"doc": PADDED}, {"doc": array([8, 16])}
    assert faults(copy_of_planes(tensor, tensor)) == set()
    assert faults(copy_of_planes(tensor, roomy, size=(14, 7))) == set()
    assert faults(copy_of_planes(tensor, roomy, size=(15, 7))) == {("out_of_bounds", "src")}
    assert faults(copy_of_planes(roomy, tensor, size=(11, 6))) == {("out_of_bounds", "dst")}


def test_the_pointer_is_at_the_first_element_unless_it_is_moved():
    at_first, at_start = {"doc": PADDED}, {"doc": PADDED, "pointer_offset": -FIRST}
    assert faults(copy_of_planes(at_start, at_start, src_first=FIRST, dst_first=FIRST)) == set()
    assert faults(copy_of_planes(at_first, at_first, dst_first=FIRST)) == {("out_of_bounds", "dst")}
    assert faults(copy_of_planes(at_first, at_start)) == {("out_of_bounds", "dst")}


@pytest.mark.parametrize(
    "doc",
    [
        {"kind": "accessor", "element_size": 4, "memory_range": [50]},
        {
            "kind": "accessor",
            "element_size": 4,
            "memory_range": [90],
            "access_range": [50],
            "offset": [7],
        },
        buffer((10, 1, 3), (5, 10, -2), code="float", bits=32),
    ],
)
def test_a_view_holds_just_its_elements(doc):
    for n, expected in (50, set()), (51, {("out_of_bounds", "y")}):
        scale = launch("kernels.O2", array([64]), doc, 2.0, n, name="scale", grid=1, block=64)
        assert faults(scale) == expected


def test_a_local_accessor_is_local_memory():
    def group_sum(scratch):
        arguments = array([100]), array([2]), scratch, 100
        return launch("kernels.O2", *arguments, name="group_sum", grid=2, block=64)

    local = {"kind": "local_accessor", "element_size": 4}
    assert faults(group_sum(local | {"range": [8, 8]})) == set()
    assert faults(group_sum(local | {"range": [63]})) == {("out_of_bounds", "scratch")}
    assert codes(kmeta.validate(group_sum(array([64])))) == ["arguments_differ"]


def test_leaving_an_image_is_an_error_only_in_opencl():
    def images(*extents):
        image = {"kind": "image_accessor", "range": extents, "format": "r8g8b8a8_unorm"}
        written = image | {"mode": "write"}
        return (
            launch("images.O2", image, written, name="no_guard", grid=[2, 2], block=[8, 8]),
            launch("paint_all_for_any", {"doc": written, "binding": 0}, grid=[2, 2]),
        )

    assert list(map(faults, images(16, 16))) == [set(), set()]
    kernel, shader = images(15, 16)
    assert faults(kernel) == {("out_of_bounds", "out")}
    assert faults(shader) == {("outside_image", "picture")}
    assert kmeta.validate(shader).valid


def test_a_short_block_is_an_error():
    roomy = {"doc": array([8, 16])}
    assert ("out_of_bounds", "Params") in faults(copy_of_planes(roomy, roomy, size=(10,)))
    x, y = ({"doc": array([128]), "binding": number} for number in (0, 1))
    assert faults(launch("scale", x, y, {"bytes": "00" * 8}, grid=2)) == set()
    assert faults(launch("scale", x, y, {"bytes": "00" * 7}, grid=2)) == {("out_of_bounds", "push")}


def test_a_launch_survives_a_blob_json_and_the_service(client):
    doc = kmeta.read_document(GOLDEN.read_bytes())
    text = doc.model_dump_json()
    assert base64.b64decode(json.loads(text)["binary"]) == doc.binary
    assert kmeta.read_document(text.encode()) == kmeta.read_document(doc.to_bytes()) == doc
    assert faults(doc) == {("out_of_bounds", "y")}
    assert client.validate(doc) == kmeta.validate(doc)


def test_a_binary_in_json_must_be_base64():
    with refused("malformed_request", "/binary", "base64"):
        kmeta.Launch.from_data({"binary": "not base64!", "grid": [1]})

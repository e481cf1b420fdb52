import itertools
import json
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta import GbeProgram, ImageSet, ImageSetEditor
from kmeta.kinds.beignet.codecs import OUTDATED_PROGRAM_CODECS
from kmeta.wire.records import write_whole
from tests.support.cases import BEIGNET_BLOBS
from tests.support.helpers import codes, refused

BLOBS = {path.stem: path.read_bytes() for path in BEIGNET_BLOBS}
DOCS = {path.stem: path.with_suffix(".json").read_text() for path in BEIGNET_BLOBS}


def program(name="program_1_3_images_hsw"):
    return json.loads(DOCS[name])


@st.composite
def mutated_blobs(draw):
    blob = bytearray(draw(st.sampled_from(list(BLOBS.values()))))
    for _ in range(draw(st.integers(1, 3))):
        at, removed = draw(st.integers(0, len(blob))), draw(st.integers(0, 4))
        keeps_length = st.binary(min_size=removed, max_size=removed)
        blob[at : at + removed] = draw(st.one_of(keeps_length, keeps_length, st.binary(max_size=4)))
    return bytes(blob)


def round_trips_or_is_refused(blob):
    try:
        doc = kmeta.decode(blob).doc
    except kmeta.KmetaError as refusal:
        return refusal.code == "malformed_blob" and 0 <= refusal.blob_offset <= len(blob)
    return type(doc).from_json(doc.to_json()).to_bytes() == blob


@settings(max_examples=settings().max_examples * 4)
@given(mutated_blobs())
def test_a_mutated_sample_is_refused_or_encodes_to_itself(blob):
    assert round_trips_or_is_refused(blob)


@pytest.mark.parametrize("name", ["program_1_3_host64_filled", "program_0_9_3_host64_filled"])
def test_so_is_a_program_with_any_one_byte_changed(name):
    blob = BLOBS[name]
    for at, change in itertools.product(range(len(blob)), (1, 0x80)):
        assert round_trips_or_is_refused(blob[:at] + bytes([blob[at] ^ change]) + blob[at + 1 :])


def test_a_name_that_is_not_utf8_survives():
    blob = BLOBS["program_1_3_images_hsw"].replace(b"copy_inside", b"copy\xffinside")
    doc = kmeta.decode(blob).doc
    assert json.loads(doc.to_json())["kernels"][0]["name"] == {"hex": b"copy\xffinside".hex()}
    assert kmeta.encode(json.loads(doc.to_json())) == blob
    assert kmeta.describe(doc).native["kernels"][0]["name"] == "copy\\xffinside"


def test_a_count_is_checked_before_anything_is_allocated():
    blob = BLOBS["image_reg32_size32_one"]
    with refused("malformed_blob", "/images/count", "found") as caught:
        kmeta.decode(blob[:4] + struct.pack("<I", 0xFFFFFFFF) + blob[8:])
    assert caught.value.blob_offset == 4


@pytest.mark.parametrize(
    ("blob", "words"),
    [
        (b"BC\xc0\xde\x21\x0c", "LLVM bitcode"),
        (b"\x01BC\xc0\xde\x21\x0c", "LLVM bitcode"),
        (BLOBS["program_0_9_3_host64_filled"][8:], "before 0.9"),
        (bytes(5) + BLOBS["program_0_9_3_host64_filled"][8:], "0.9 or 0.9.1"),
        (b"CISA....", "CISA"),
        (b'{"kind": "array"}', "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named(blob, words):
    with refused("malformed_blob", saying=words):
        kmeta.decode(blob)


def test_a_program_of_0_9_2_is_named():
    fields = program("program_0_9_3_host64_filled")
    for kernel in fields["kernels"]:
        kernel["args"] = [{**argument, "buffer_size": 0} for argument in kernel["args"]]
        kernel["image_set"] = None
    with refused("malformed_blob", saying="0.9.2"):
        kmeta.decode(write_whole(OUTDATED_PROGRAM_CODECS["0.9.2-size64"], fields))


def test_where_two_layouts_fit_the_newer_is_named():
    fields = program("program_0_9_3_host64_filled")
    fields["kernels"] = [kernel for kernel in fields["kernels"] if not kernel["image_set"]]
    assert kmeta.decode(kmeta.encode(fields)).doc.variant == "1.0.3-size64"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("program_1_3_images_hsw", []),
        ("program_1_2_two_kernels_bdw", []),
        ("program_0_9_3_host32_filled", []),
        ("program_1_3_reloc_skl", ["relocation_outside_constants"]),
        ("program_1_3_odd_blank_device_kbl", ["blank_device"]),
        ("image_odd_maps_disagree", ["maps_disagree"]),
        ("image_odd_no_index_map", ["maps_disagree"]),
    ],
)
def test_the_defects_of_the_samples(name, expected):
    assert codes(kmeta.validate(kmeta.decode(BLOBS[name]).doc)) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"index": 3}, ["repeated_index"]),
        ({"register": 42}, ["repeated_register"]),
        ({"register": 43}, ["unsorted_images"]),
        ({"index": 254}, ["index_outside_table"]),
        ({"arg_index": 2}, ["not_an_image_argument"]),
        ({"depth_slot": 188}, ["slot_without_patch"]),
        ({"depth_slot": 189}, ["slot_outside_curbe", "slot_without_patch"]),
    ],
)
def test_a_defect_in_one_image(change, expected):
    doc = program()
    doc["kernels"][0]["image_set"]["images"][0] |= change
    result = kmeta.validate(doc)
    assert codes(result) == expected
    assert result.findings[0].path.startswith("/doc/kernels/0/image_set/images/")


def test_defects_elsewhere_in_a_program():
    doc = program()
    doc["header"]["device"] = "KBL"
    doc["constant_set"]["constants"][1]["size"] = 5
    doc["kernels"][0]["args"][0]["type"] = 1
    doc["kernels"] *= 2
    expected = {
        "unknown_device",
        "constant_outside_data",
        "not_an_image_argument",
        "repeated_kernel",
    }
    assert set(codes(kmeta.validate(doc))) == expected


def test_a_document_must_fit_its_variant():
    with refused("malformed_request", "/reloc_table"):
        GbeProgram(**{**program(), "variant": "1.2"})
    with refused("malformed_request", "/kernels/0/args/0/address_space"):
        GbeProgram(**{**program("program_1_0_3_host64_filled"), "variant": "1.1.2-size64"})
    with refused("malformed_request", "/kernels/1/image_set/variant"):
        GbeProgram(**{**program("program_1_0_3_host64_filled"), "variant": "0.9.3-size64"})
    with refused("malformed_request", "/images/0/register"):
        ImageSet(variant="reg16-size32", images=[{"register": 65536, "arg_index": 0, "index": 2}])


def test_describe_names_kernels_arguments_and_images():
    [kernel] = kmeta.describe(program()).native["kernels"]
    assert [argument["name"] for argument in kernel["arguments"]] == ["src", "dst"]
    assert (kernel["images"][1]["name"], kernel["images"][1]["slots"]) == (
        "dst",
        {"width": 24, "height": 28},
    )


def test_building_and_querying_a_set():
    editor = ImageSetEditor()
    editor.append(42, 1, 3)
    editor.append(41, 0, 2)
    editor.set_slot(3, "width", 24)
    editor.set_slot(3, "height", 28)
    registers = itertools.count(100)
    asked = [(3, "width"), (9, "depth"), (3, "width")]
    assert [editor.info_register(*key, registers.__next__) for key in asked] == [100, 101, 100]
    built = editor.build()
    assert built.to_bytes() in BLOBS["program_1_3_images_hsw"]
    assert (built.size, built.is_empty, built.index_of(42)) == (2, False, 3)
    assert [built.info_offset(*key) for key in [(3, "height"), (2, "width"), (9, "width")]] == [
        28,
        -1,
        -1,
    ]
    assert [image.register for image in built.images_by_register()] == [41, 42]
    row = built.status().splitlines()[3]
    assert row.split() == ["42", "1", "3", "24", "28", "-1", "-1", "-1", "-1"]
    native = kmeta.describe(built).native
    assert (native["index_by_register"], native["slot_by_key"]["259"]) == ({"41": 2, "42": 3}, 28)
    editor.clear_slots()
    assert (editor.build().info_offset(3, "width"), built.info_offset(3, "width")) == (-1, 24)


def test_lookups_by_index_use_the_index_map_and_a_copy_keeps_it():
    split = ImageSet.from_bytes(BLOBS["image_odd_maps_disagree"])
    assert (split.info_offset(2, "width"), split.images[0].width_slot) == (8, -1)
    assert split.model_copy(deep=True).to_bytes() == BLOBS["image_odd_maps_disagree"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"append": {"register": 8, "arg_index": 1, "index": 2}}, "invalid_document"),
        ({"append": {"register": 8, "arg_index": 1, "index": 300}}, "malformed_request"),
        ({"append": {"register": 70_000, "arg_index": 1, "index": 3}}, "not_representable"),
        ({"set_slot": {"index": 9, "slot": "width", "offset": 0}}, "invalid_document"),
        ({"set_slot": {"index": 2, "slot": "dim_order", "offset": 0}}, "malformed_request"),
        ({"clear_slots": False}, "malformed_request"),
    ],
)
def test_where_beignet_asserts_or_cuts_kmeta_refuses(edit, code):
    one = ImageSet(variant="reg16-size64", images=[{"register": 7, "arg_index": 0, "index": 2}])
    with refused(code):
        kmeta.edit_images(one, [edit])
    with refused("invalid_document"):
        one.index_of(8)


def test_an_image_needs_its_register():
    with refused("malformed_request", "/images/0/register", "required"):
        ImageSet(images=[{"arg_index": 0, "index": 2}])

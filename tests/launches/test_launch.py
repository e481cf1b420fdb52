"""The `launch` kind with Triton IR, which needs no Triton."""

import copy
import json

import numpy as np
import pytest

import kmeta
from tests.support.cases import SAMPLES, case_document
from tests.support.helpers import array, cli, codes, only, refused

ADD = case_document("triton/add")
ADD_FILE = SAMPLES / "triton" / "add_missing_mask.ttir"
ADD_ARGUMENTS = ["x=f32[1000]", "y=f32[1000]", "out=f32[1000]", "n=1000"]


def changed(launch=ADD, place=None, **fields):
    doc = copy.deepcopy(launch)
    if place is None:
        return doc | fields
    doc["arguments"][place] = fields
    return doc


def with_line(text, before="    tt.return"):
    return changed(code=ADD["code"].replace(before, f"{text}\n{before}"))


def test_live_arrays_and_numbers_stand_for_arguments_and_take_the_codes_names():
    x = np.zeros(1008, "f4")
    x = x[-x.ctypes.data % 16 // 4 :][:1000]
    launch = kmeta.Launch(code=ADD["code"], grid=4, arguments=[x, x, array([996]), np.int32(1000)])
    assert [one.name for one in kmeta.describe(launch).arguments] == ["x", "y", "out", "n"]
    witness = only(kmeta.validate(launch), "out_of_bounds").witness
    assert 4 * (256 * witness["program"][0] + witness["lane"][0]) == witness["byte_offset"] >= 3984
    assert (witness["region"], witness["nearest_point"]) == ("after", [995])
    assert kmeta.locate(launch, [x.ctypes.data + 8]).locations[0].point == [2]
    assert "launch" in kmeta.draw(launch).svg


@pytest.mark.parametrize("value", [0.1, -0.0, 1.0, 1e300, "inf", "-inf", "nan", True, 1, 2**64 - 1])
def test_numbers_keep_their_type_in_blobs_and_json(value):
    launch = kmeta.Launch(grid=[1], arguments=[{"value": value}])
    for back in (kmeta.decode(launch.to_bytes()).doc, kmeta.read_document(launch.to_json())):
        assert repr(back.arguments[0].value) == repr(value)


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({}, ""),
        ({"value": 1, "doc": array([4])}, ""),
        ({"value": "12"}, "/value"),
        ({"value": 2**64}, "/value"),
        ({"value": 1, "fully_written": True}, "/fully_written"),
        ({"doc": array([2]), "values": [1, 2]}, "/values"),
        ({"doc": array([2], "int32"), "values": [1]}, "/values"),
        ({"doc": array([2], "uint8"), "values": [1, -1]}, "/values/1"),
        ({"doc": array([2], "int32", strides=[0]), "values": [1, 2]}, "/values/1"),
        ({"doc": array([2], "int32"), "value_range": [2, 1]}, "/value_range"),
        (
            {
                "fields": [
                    {"offset": 0, "size": 8, "value": 1},
                    {"offset": 4, "size": 4, "value": 1},
                ]
            },
            "/fields/1",
        ),
    ],
)
def test_an_argument_that_makes_no_sense_is_refused(fields, path):
    with refused("malformed_request", f"/doc/arguments/0{path}"):
        kmeta.validate({"kind": "launch", "grid": [1], "arguments": [fields]})


@pytest.mark.parametrize(
    ("doc", "words"),
    [
        (changed(arguments=ADD["arguments"][:3]), "has 4 parameters (x, y, out, n)"),
        (changed(arguments=None), "has 0 arguments"),
        (changed(place=0, value=7), "is a number, where the IR takes an array"),
        (changed(place=3, doc=array([1])), "is an array, where the IR takes a number"),
        (changed(place=3, value=2**31), "does not fit the IR's i32"),
        (changed(place=3, value=1.5), "takes an integer"),
        (changed(place=0, doc=array([1000], "f16")), "elements of 2 bytes"),
        (
            changed(place=0, doc=array([1000], byte_offset=4)),
            "starts 4 bytes past a multiple of 16",
        ),
        (
            changed(code=ADD["code"].replace("%n: i32", "%n: i32 {tt.divisibility = 16 : i32}")),
            "not a multiple",
        ),
    ],
)
def test_arguments_that_do_not_suit_the_code_prove_nothing(doc, words):
    result = kmeta.validate(doc)
    assert words in only(result, "arguments_differ").message
    assert (result.proved, {one.verdict for one in result.accesses}) == (False, {"not_proved"})


def test_an_empty_grid_is_skipped_and_a_pointer_may_be_moved():
    assert kmeta.validate(changed(changed(place=3, value=5000), grid=[0])).proved
    moved = changed(place=0, doc=array([1004]), pointer_offset=16)
    assert kmeta.validate(moved).proved
    assert not kmeta.validate(changed(place=0, doc=array([1003]), pointer_offset=16)).valid


def test_a_launch_with_no_code_claims_no_proof():
    result = kmeta.validate({"kind": "launch", "grid": [1]})
    assert (result.valid, result.proved, result.accesses) == (True, None, None)


@pytest.mark.parametrize("same_memory", [True, False])
def test_contents_do_not_hold_where_the_launch_writes_them(same_memory):
    doc = case_document("triton/gather")
    index, out = (
        next(one for one in doc["arguments"] if one["name"] == name) for name in ("index", "out")
    )
    doc = changed(
        doc,
        doc["arguments"].index(index),
        doc=index["doc"] | {"allocation": "a"},
        value_range=[0, 1],
    )
    place = [one.get("name") for one in doc["arguments"]].index("out")
    doc = changed(doc, place, doc=out["doc"] | {"allocation": "a" if same_memory else "b"})
    assert kmeta.validate(doc).proved != same_memory


@pytest.mark.parametrize(
    "op",
    [
        "    tt.prefetch %x : !tt.ptr<f32>",
        "    tt.novel %x",
        "    %new = math.novel %n : i32",
        "    scf.parallel %n {\n    }",
        "    tt.call @elsewhere(%n) : (i32) -> ()",
    ],
)
def test_an_unknown_op_that_may_touch_memory_is_not_proved(op):
    result = kmeta.validate(with_line(op))
    assert (result.valid, result.proved, codes(result)) == (True, False, ["not_proved"])
    assert kmeta.validate(with_line("    %new = math.cttz %n : i32")).proved


@pytest.mark.parametrize(
    ("doc", "words"),
    [
        (changed(code="hello"), "neither Triton IR nor PTX"),
        (with_line("    what is this"), "expected an op"),
        (with_line("    tt.store %nowhere, %n : !tt.ptr<i32>"), "'%nowhere', which is not defined"),
        (with_line("    tt.store %n, %n : !tt.ptr<i32>"), "another type"),
        (with_line('    tt.print "open'), "a string is not closed"),
        (with_line("    scf.if %n {\n" * 40), "nested more than 32 deep"),
    ],
)
def test_garbled_ir_is_refused_with_its_line(doc, words):
    with refused("malformed_request", "/doc/code", words) as caught:
        kmeta.validate(doc)
    assert caught.value.detail.startswith("line ")


def test_ir_that_is_cut_short_is_refused_wherever_it_ends():
    text = case_document("triton/matmul")["code"]
    for length in range(0, text.rindex("#loc") - 200, 97):
        with refused("malformed_request"):
            kmeta.validate(changed(case_document("triton/matmul"), code=text[:length]))


def test_the_accesses_left_when_time_runs_out_are_not_proved(monkeypatch):
    monkeypatch.setattr("kmeta.kinds.launch.checks.LAUNCH_SECONDS", 0)
    result = kmeta.validate(ADD)
    assert (result.valid, result.proved) == (True, False)
    assert ["time ran out" in one.reason for one in result.accesses] == [True] * 3


def test_a_path_from_the_ir_stays_text(tmp_path):
    (tmp_path / "a.ttir").write_text(
        ADD_FILE.read_text().replace("kernels.py", r"\1B[2J\22<b>\C3\A9.py")
    )
    run = cli("check", tmp_path / "a.ttir", "--grid", 4, *ADD_ARGUMENTS)
    assert run.stdout.startswith('\\x1b[2J"<b>é.py:')


def test_the_command_shows_the_source_and_saves_the_launch(tmp_path):
    saved = tmp_path / "launch.json"
    run = cli("check", ADD_FILE, "--grid", 4, *reversed(ADD_ARGUMENTS), "-o", saved)
    assert run.exit_code == cli("validate", saved).exit_code == 1
    assert " | tl.store(" in run.stdout
    assert (
        only(kmeta.validate(json.loads(saved.read_text())), "out_of_bounds").witness["argument"]
        == "out"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-8"])
def test_ir_as_people_save_it_gives_the_same_result(tmp_path, encoding):
    (tmp_path / "ADD.TTIR").write_text(ADD_FILE.read_text(), encoding, newline="\r\n")
    runs = [
        cli("check", path, "--grid", 4, *ADD_ARGUMENTS, "--json")
        for path in (ADD_FILE, tmp_path / "ADD.TTIR")
    ]
    assert runs[0].stdout == runs[1].stdout != ""


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("out=f32[1024],fully_written", 0, "3 of 3 accesses proved"),
        ("out=F32[1025], fully-written", 1, "element [1024]"),
        ("out=f32[512,2],strides=[4,1]", 1, "in the gap"),
        ("out=f32[1024],offset=1", 1, "4 bytes past"),
        ("out=f32[1024],stride=[1]", 2, "unknown option 'stride'"),
        ("out=f32[1024", 2, "no array such as"),
        ("out=f33[1024]", 2, "unknown dtype"),
    ],
)
def test_arrays_on_the_command_line(text, status, words):
    run = cli("check", ADD_FILE, "--grid", 4, *ADD_ARGUMENTS[:2], text, "n=1000")
    assert (run.exit_code, words in run.output) == (status, True), run.output

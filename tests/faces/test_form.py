"""The routes behind the inspector's form for a launch."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.cases import SAMPLES
from tests.support.helpers import cli

TRITON = SAMPLES / "triton/add.ttir"
PTX = SAMPLES / "cuda/kernels.ptx"
LIBRARY = SAMPLES / "binaries/libtwo.so"
OPENCL = SAMPLES / "spirv/spv/kernels.O2.spv"
SHADER = SAMPLES / "spirv/spv/pitched.spv"
DESCRIPTOR = SAMPLES / "traps/descriptor_load_above_the_top.ttir"
BLUR = "blur(float const*, float*, int)"
SCALE = ["f32[1000]", "f32[1000],offset=2", "2.0", "1000"]
PLANES = [
    f"{plane}.{member}"
    for plane in ("from", "to")
    for member in ("stride_x=4", "stride_y=32", "first=0")
]


def kernels(service, content):
    return service.http.post("/v1/form/kernels", content=content)


def code_of(service, content, label):
    listing = kernels(service, content).json()
    (kernel,) = (one for one in listing["kernels"] if one["label"] == label)
    if kernel["code"] is None:
        return {"name": kernel["name"], "binary": base64.b64encode(content).decode()}
    return {"name": kernel["name"], "code": listing["codes"][kernel["code"]]}


def ask(service, route, **request):
    return service.http.post(f"/v1/form/{route}", content=json.dumps(request))


def add(service, **fields):
    words = {"grid": "4", "arguments": ["f32[1000]"] * 3 + ["1000"]}
    return ask(service, "launch", code=TRITON.read_text(), **words | fields)


@pytest.mark.parametrize(
    ("path", "label", "options", "types"),
    [
        (TRITON, "add", "grid", dict.fromkeys(["x", "y", "out"], "pointer") | {"n": "i32"}),
        (
            DESCRIPTOR,
            "load_box",
            "grid",
            {"d": "tensor", "out": "pointer", "row": "i32", "column": "i32"},
        ),
        (
            LIBRARY,
            BLUR,
            "grid block dynamic_shared_bytes",
            {"arg0": "pointer,", "arg1": "pointer,", "arg2": "4-byte"},
        ),
        (
            OPENCL,
            "scale",
            "grid block constants",
            {"x": "pointer", "y": "pointer", "a": "f32", "n": "i32"},
        ),
        (SAMPLES / "spirv/spv/paint.spv", "main", "grid constants", {"picture": "image"}),
    ],
)
def test_a_kernel_says_what_its_launch_needs(service, path, label, options, types):
    wanted = ask(service, "parameters", **code_of(service, path.read_bytes(), label)).json()
    assert wanted["options"] == options.split()
    found = [(one["name"], one["type"].split()[0]) for one in wanted["parameters"]]
    assert found == list(types.items())


@pytest.mark.parametrize(
    ("path", "label"), [(TRITON, "add"), (DESCRIPTOR, "load_box"), (PTX, "scale"), (SHADER, "main")]
)
def test_the_examples_suit_their_parameters(service, client, path, label):
    code = code_of(service, path.read_bytes(), label)
    wanted = ask(service, "parameters", **code).json()
    words = [f"{one['name']}={one['example']}" for one in wanted["parameters"]]
    block = "32" if "block" in wanted["options"] else None
    doc = ask(service, "launch", **code, grid="1", block=block, arguments=words).json()["doc"]
    verdict = client.validate(doc)
    assert verdict.accesses
    assert "arguments_differ" not in {finding.code for finding in verdict.findings}


@pytest.mark.parametrize(
    ("path", "label", "options", "words"),
    [
        (TRITON, "add", {}, ["f32[1000]", "f32[1000]", "f32[999]", "0x3e8"]),
        (PTX, "scale", {"block": "256", "dynamic_shared_bytes": "64"}, SCALE),
        (LIBRARY, BLUR, {"block": "256"}, ["in=f32[256]", "out=f32[256]", "n=256"]),
        (OPENCL, "scale", {"block": "256"}, SCALE),
        (SHADER, "main", {}, ["src=f32[64]", "dst=f32[64]", "size.x=8", "size.y=8", *PLANES]),
    ],
)
def test_the_launch_is_the_command_lines(service, tmp_path, path, label, options, words):
    code, saved = code_of(service, path.read_bytes(), label), tmp_path / "launch.json"
    flags = [f"--{name.replace('_', '-')}={text}" for name, text in options.items()]
    cli("check", path, "--kernel", code["name"], "--grid=4", *flags, *words, "-o", saved)
    reply = ask(service, "launch", **code, grid="4", **options, arguments=words)
    ours, theirs = reply.json()["doc"], json.loads(saved.read_text())
    for field in ("name", "grid", "block", "dynamic_shared_bytes", "arguments", "binary"):
        assert ours.get(field) == theirs.get(field)
    assert kmeta.validate(ours).checks == kmeta.validate(theirs).checks


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("path", "label", "fields"),
    [
        (TRITON, "add", {"arguments": ["f32[1000]", "f32[1000]", "f32[999]", "1000"]}),
        (PTX, "scale_no_guard", {"arguments": SCALE, "block": "256"}),
    ],
)
def test_text_reads_the_same_however_it_was_saved(service, client, encoding, path, label, fields):
    def verdict(content):
        reply = ask(service, "launch", **code_of(service, content, label), grid="4", **fields)
        return client.validate(reply.json()["doc"])

    clean = verdict(path.read_bytes())
    assert "out_of_bounds" in {finding.code for finding in clean.findings}
    assert verdict(path.read_text().replace("\n", "\r\n").encode(encoding)) == clean


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\0\1\2\xff",
        b"MZ a Windows program",
        b'{"kind": "launch", "grid": [1]}',
        b"module = load()\n",
        b'#include "missing.h"\n__global__ void fill(float* x) { x[0] = 1; }',
        b"#version 450\nvoid main() {}",
        (SAMPLES / "binaries/libhip_two.so").read_bytes(),
    ],
    ids=lambda content: repr(content[:12]),
)
def test_source_and_other_files_have_no_kernels(service, content):
    assert kernels(service, content).json() == {"kernels": [], "codes": []}


@pytest.mark.parametrize("path", [TRITON, PTX, LIBRARY, OPENCL])
def test_a_cut_file_is_refused(service, path):
    assert kernels(service, path.read_bytes()[:1502]).status_code == 422


@pytest.mark.parametrize(
    ("content", "field", "word"),
    [
        ([1, 2], "arguments", "i32[2],values={}"),
        ({"kind": "array", "dtype": "f32", "shape": [4]}, "arguments", "x={}"),
        ({"value": 3}, "constants", "TILE={}"),
    ],
)
def test_only_the_command_line_reads_files(service, tmp_path, content, field, word):
    (path := tmp_path / "there.json").write_text(json.dumps(content))
    reply = add(service, **{field: [word.format(path)]})
    assert reply.status_code == 422
    assert "the service opens none" in reply.json()["detail"]
    flag = ["--constant"] if field == "constants" else []
    saved = tmp_path / "launch.json"
    words = ["--kernel=scale", "--grid=1", "--block=1", *flag, word.format(path), "-o", saved]
    cli("check", OPENCL, *words)
    assert saved.exists()


@pytest.mark.parametrize(
    ("fields", "path", "cause"),
    [
        ({"grid": "4x4"}, "/grid", "not a whole number"),
        ({"grid": "1,2,3,4"}, "/doc/grid", "3"),
        ({"arguments": ["f32[4]", "f32[4"]}, "/arguments/1", "no array such as"),
        ({"arguments": ["f32[4],bound_bytes=4"]}, "/arguments", "a shader's buffers"),
        ({"constants": ["TILE"]}, "/constants", "TILE=16"),
        ({"binary": "AAAA"}, "/code", "either code or binary"),
    ],
)
def test_a_mistake_is_named_with_its_place(service, fields, path, cause):
    reply = add(service, **fields)
    assert (reply.status_code, reply.json()["path"]) == (422, path)
    assert cause in reply.json()["detail"]


def test_the_routes_have_the_limits_of_operations(service):
    assert add(service, arguments=["1"] * 257).status_code in (413, 422)
    assert kernels(service, bytes(64 * 2**20 + 1)).status_code == 413
    assert service.http.get("/v1/form/launch").status_code == 405


PIECES = st.sampled_from(
    [
        *("src=", "size=", "size.x=", "0.1=", "push=", "Params=", "f32", "local", "image", "["),
        *("]", "[4]", "[-1]", "[]", ",", ",offset=", ",values=", ",box=", ",bound_bytes=", "1"),
        *("9" * 30, "1e999", "nan", "bytes:", "ff", "a.json", "{", "}", "\ud800", "\0", " "),
        *('{"value": []}', '{"name": 1}', '{"binding": 0}', '{"fields": []}', '{"kind": 1}'),
    ]
)
WORDS = st.lists(st.lists(PIECES, min_size=1, max_size=4).map("".join), min_size=1, max_size=2)


@given(WORDS, st.sampled_from(["arguments", "constants"]))
def test_no_words_are_a_fault_of_the_service(service, words, field):
    binary = base64.b64encode(SHADER.read_bytes()).decode()
    reply = ask(service, "launch", binary=binary, grid="1", **{field: words})
    assert reply.status_code in (200, 422)

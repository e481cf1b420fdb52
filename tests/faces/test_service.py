import json
import struct
import subprocess
import sys
from pathlib import Path

import jsonschema
import msgpack
import pytest

import kmeta
from kmeta.core.limits import MIB
from kmeta.operations.table import OPERATIONS
from kmeta.server.answering import answer
from kmeta.server.bodies import RawRequest
from kmeta.server.schemas import schema_files
from tests.support.cases import BEIGNET_BLOBS, CASES, GOLDEN_BLOBS, ROOT
from tests.support.helpers import array, buffer

MSGPACK = {"Content-Type": "application/msgpack"}
DESCRIBE = json.dumps({"doc": array([4])})


def problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert len(reply.content) <= 8192
    assert reply.json()["status"] == status
    return reply.json()


def test_the_schemas_are_not_stale():
    on_disk = {path.name: path.read_text() for path in (ROOT / "schemas").iterdir()}
    assert on_disk == schema_files(), "run `make schemas`"


def test_the_schemas_take_real_documents_and_not_others():
    schemas = {
        name.removesuffix(".json"): json.loads(text) for name, text in schema_files().items()
    }
    stored = [
        json.loads(path.with_suffix(".json").read_text()) for path in GOLDEN_BLOBS + BEIGNET_BLOBS
    ]
    for doc in [*stored, *(case["request"]["doc"] for case in CASES[::9])]:
        validator = jsonschema.Draft202012Validator(schemas[doc["kind"]])
        validator.validate(doc)
        assert not validator.is_valid({**doc, "colour": 1})


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_has_an_example_that_runs(service, name):
    content = service.http.get("/openapi.json").json()["paths"][f"/v1/{name}"]["post"][
        "requestBody"
    ]["content"]
    media_type, example = next(
        (key, one["example"]) for key, one in content.items() if "example" in one
    )
    body = example if isinstance(example, str) else json.dumps(example)
    reply = service.post(name, body.encode(), headers={"Content-Type": media_type})
    assert reply.status_code == 200, reply.text
    assert b'"error":{' not in reply.content


def test_schemathesis_finds_no_fault(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance"
    options = [
        "--checks",
        checks,
        "--phases",
        "examples,fuzzing",
        "--seed",
        "1",
        "--max-examples",
        "12",
    ]
    options += ["--suppress-health-check", "all", "--generation-database", "none", "--no-color"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]
    assert f"Tested: {len(OPERATIONS) + 3}" in run.stdout


@pytest.mark.parametrize("content_type", ["", "application/x-www-form-urlencoded", "text/plain"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_anything_not_called_messagepack_is_json(service, content_type, encoding):
    reply = service.post(
        "describe", DESCRIBE.encode(encoding), headers={"Content-Type": content_type}
    )
    assert reply.json()["elements"] == 4


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("*/*", "application/json"),
        ("text/html, Application/X-MsgPack;q=0.5", "application/msgpack"),
        ("application/msgpack; q=0.0, application/json", "application/json"),
    ],
)
def test_the_reply_is_json_unless_messagepack_is_named(service, accept, expected):
    request = msgpack.packb(json.loads(DESCRIBE))
    reply = service.post("describe", request, headers={**MSGPACK, "Accept": accept})
    assert reply.headers["content-type"] == expected


def test_packed_points_come_back_packed(service):
    request = msgpack.packb({"doc": array([4, 5]), "points": struct.pack("<4q", 0, 1, 3, 4)})
    reply = service.post("offsets", request, headers={**MSGPACK, "Accept": "application/msgpack"})
    assert msgpack.unpackb(reply.content) == {"byte_offsets": struct.pack("<2q", 4, 76)}
    assert service.post("offsets", request, headers=MSGPACK).json() == {"byte_offsets": [4, 76]}


def test_a_number_past_64_bits_is_exact_in_json_and_fails_alone_in_messagepack(service):
    huge, accept = buffer(*[(2**30, 0)] * 3), {"Accept": "application/msgpack"}
    assert service.post("describe", {"doc": huge}).json()["elements"] == 2**90
    refusal = problem(service.post("describe", {"doc": huge}, headers=accept), 422)
    assert refusal["code"] == "not_representable"
    requests = [{"op": "describe", "doc": doc} for doc in (huge, array([4]))]
    items = msgpack.unpackb(service.post("batch", {"requests": requests}, headers=accept).content)
    assert [list(item) for item in items["results"]] == [["error"], ["result"]]


BAD_BODIES = {
    "empty": b"",
    "null": b"null",
    "nan": DESCRIBE.replace("4", "NaN").encode(),
    "infinite": DESCRIBE.replace("4", "1e999").encode(),
    "surrogate": DESCRIBE.replace("f32", "\\ud800").encode(),
    "surrogate key": b'{"\\ud800": 1}',
    "surrogate kind": b'{"doc": {"kind": "\\ud800"}}',
    "surrogate op": b'{"requests": {"op": "\\ud800"}}',
    "deep": b'{"doc":' + b"[" * 900 + b"]" * 900 + b"}",
    "deeper": b"[" * 100_000,
    "digits": DESCRIBE.replace("4", "9" * 4000).encode(),
    "binary": bytes(range(256)),
    "many errors": json.dumps({"doc": {**buffer(), "dims": [{}] * 200_000}}).encode(),
    "many keys": json.dumps(dict.fromkeys(map(str, range(100_000)))).encode(),
    "long key": json.dumps({"\x01\U0001f600" * 50_000: 1}).encode(),
    "false lengths": b"\xdc\xff\xff" * 3000,
    "extension": b"\x81\xa3doc\xd6\xff\x00\x00\x00\x00",
    "other keys": b"\x82\x01\x02\xc4\x01a\x03",
    "bytes key": b"\x81\xc4\x01a\x03",
}


@pytest.mark.parametrize("name", BAD_BODIES)
def test_bad_input_gets_a_short_problem(service, name):
    for operation in ("describe", "offsets", "decode", "batch"):
        for headers in ({}, MSGPACK):
            reply = service.post(operation, BAD_BODIES[name], headers=headers)
            assert problem(reply, 413 if reply.status_code == 413 else 422)["detail"]


def test_wrong_routes_get_problems_too(service):
    assert "/v1/crop" in problem(service.http.post("/v1/crops"), 404)["detail"]
    assert problem(service.http.get("/" + "%0A" * 9000), 404)["code"] == "not_found"
    wrong_method = service.http.get("/v1/crop")
    assert (problem(wrong_method, 405)["code"], wrong_method.headers["allow"]) == (
        "method_not_allowed",
        "POST",
    )


@pytest.mark.parametrize("is_chunked", [False, True], ids=["sized", "chunked"])
@pytest.mark.parametrize(
    ("operation", "mebibytes"), [("describe", 4), ("offsets", 4), ("decode", 16), ("encode", 64)]
)
def test_body_limits_hold_to_the_byte(service, operation, mebibytes, is_chunked):
    def send(size):
        body = DESCRIBE.encode().ljust(size)
        pieces = (body[start : start + MIB] for start in range(0, size, MIB))
        return service.http.post(f"/v1/{operation}", content=pieces if is_chunked else body)

    assert send(mebibytes * MIB).status_code in (200, 422)
    assert f"{mebibytes} MiB" in problem(send(mebibytes * MIB + 1), 413)["detail"]


@pytest.mark.parametrize("pack", [json.dumps, msgpack.packb], ids=["json", "msgpack"])
def test_only_a_launch_may_pass_the_usual_limit(service, pack):
    def send(operation, **request):
        headers = MSGPACK if pack is msgpack.packb else {}
        return service.http.post(f"/v1/{operation}", content=pack(request), headers=headers)

    table = {"doc": array([MIB], "int32"), "values": list(range(MIB))}
    launch = {"kind": "launch", "grid": [1], "arguments": [table]}
    item = {"op": "describe", "doc": launch}
    assert send("validate", doc=launch).status_code == 200
    assert send("batch", requests=[item]).status_code == 200
    other = {"doc": array([4], allocation="launch" * MIB)}
    assert "4 MiB" in problem(send("describe", **other), 413)["detail"]
    assert "4 MiB" in problem(send("batch", requests=[item, other]), 413)["detail"]


def test_a_declared_size_is_refused_before_the_body_is_sent(service):
    with service.connect() as connection:
        connection.sendall(
            b"POST /v1/crop HTTP/1.1\r\nHost: a\r\nContent-Length: 99999999999\r\n\r\n"
        )
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


def test_only_packed_points_may_pass_the_usual_limit(service):
    def send(**fields):
        return service.post(
            "offsets", msgpack.packb({"doc": array([4]), **fields}), headers=MSGPACK
        )

    assert "4 MiB" in problem(send(points=[[0]], junk=bytes(5 * MIB)), 413)["detail"]
    assert "64 MiB" in problem(send(points=bytes(64 * MIB + 8)), 413)["detail"]


def test_a_bug_is_logged_without_the_request(monkeypatch):
    monkeypatch.setattr(
        OPERATIONS["describe"], "function", lambda request: {}[request.doc.allocation]
    )
    body = json.dumps({"doc": array([4], allocation="sec" + "ret")}).encode()
    reply = answer(RawRequest("describe", body, b"", False), 1)
    assert (reply.status, reply.defect.endswith("KeyError")) == (500, True)
    assert "secret" not in reply.defect + reply.body.decode()


def test_devices(service, client):
    assert client.devices() == kmeta.devices()
    opencl = {"name": "opencl", "local_memory_size": 32768, "base_alignment": 128}
    assert opencl in service.http.get("/v1/devices").json()["devices"]


@pytest.mark.parametrize(
    ("route", "body", "headers", "words"),
    [
        ("validate?device=opencl", DESCRIBE.encode(), {}, "query string"),
        ("describe", json.dumps(array([4])).encode(), {}, '{"doc": …}'),
        ("describe", kmeta.encode(array([4])), {}, "decode a blob first"),
        ("describe", DESCRIBE.encode(), {"Content-Encoding": "gzip"}, "compressed"),
    ],
    ids=["query", "bare document", "blob", "gzip"],
)
def test_a_slip_over_http_is_named(service, route, body, headers, words):
    assert words in problem(service.post(route, body, headers=headers), 422)["detail"]

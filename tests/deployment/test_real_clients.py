"""Clients that the project did not write, and the corners of HTTP that they use."""

import json
import os
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta.operations.table import OPERATIONS
from tests.support.cases import ROOT, TESTS
from tests.support.helpers import array, cli, refused
from tests.support.service import free_port

TOOLS = ROOT / ".tools/bin"
BODY = json.dumps({"doc": array([4])}).encode()
HEAD = b"POST /v1/describe HTTP/1.1\r\nHost: a\r\n"
OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\n"
SIZED = b"Content-Length: %d\r\n\r\n" % len(BODY)
LAST = HEAD + b"Connection: close\r\n" + SIZED + BODY


def exchange(service, *pieces):
    with service.connect() as connection:
        for piece in pieces:
            connection.sendall(piece)
            service.http.get("/health")
        return connection.makefile("rb").read()


@pytest.mark.skipif(
    not (TOOLS / "openapi-python-client").exists(), reason="`make test` installs the generator"
)
def test_a_generated_client_calls_every_operation(service, tmp_path):
    command = ["openapi-python-client", "generate", "--url", f"{service.url}/openapi.json"]
    environment = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
    options = ["--meta", "none", "--output-path", tmp_path / "generated"]
    subprocess.run([*command, *options], env=environment, check=True, capture_output=True)
    examples, expected = {}, {}
    for name, operation in OPERATIONS.items():
        request = operation.example
        if operation.takes_blob and not isinstance(request, bytes):
            request = kmeta.encode(request["doc"])
        examples[name] = request.hex() if operation.takes_blob else request
        reply = service.post(name, request)
        expected[name] = reply.content.hex() if operation.gives_blob else reply.json()
    script = [TOOLS / "python", TESTS / "support/call_generated_client.py", tmp_path, service.url]
    answers = subprocess.check_output(script, input=json.dumps(examples), text=True)
    assert json.loads(answers) == expected


def test_packed_offsets_are_described_as_binary(service):
    schemas = service.http.get("/openapi.json").json()["components"]["schemas"]
    forms = schemas["OffsetsResult"]["properties"]["byte_offsets"]["anyOf"]
    assert [form.get("format") for form in forms] == [None, "binary"]


@pytest.mark.parametrize(
    "pieces",
    [
        [HEAD + OFFER + SIZED + BODY + LAST],
        [HEAD + OFFER + SIZED, BODY, LAST],
        [
            HEAD + OFFER + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % len(BODY),
            BODY + b"\r\n0\r\n\r\n",
            LAST,
        ],
        [HEAD + b"Upgrade: h2c\r\n" + SIZED + BODY, LAST],
    ],
)
def test_an_offer_to_upgrade_is_ignored(service, pieces):
    assert exchange(service, *pieces).count(b'"elements":4') == 2


@st.composite
def framed_request(draw, elements):
    body = json.dumps({"doc": array([elements])}).encode()
    head = HEAD + draw(st.sampled_from([b"", OFFER]))
    if draw(st.booleans()):
        return head + b"Content-Length: %d\r\n\r\n" % len(body) + body
    cut = draw(st.integers(1, len(body) - 1))
    chunks = b"".join(b"%x;a=b\r\n%s\r\n" % (len(part), part) for part in (body[:cut], body[cut:]))
    trailer = draw(st.sampled_from([b"", b"Digest: none\r\n"]))
    return head + b"Transfer-Encoding: Chunked\r\n\r\n" + chunks + b"0\r\n" + trailer + b"\r\n"


@settings(max_examples=60)
@given(st.tuples(*map(framed_request, (1, 2, 3))), st.data())
def test_pipelined_requests_are_answered_in_order_however_they_are_cut(service, requests, data):
    stream = b"".join(requests) + LAST
    cuts = sorted(data.draw(st.sets(st.integers(1, len(stream) - 1), max_size=6)))
    pieces = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert re.findall(rb'"elements":(\d+)', exchange(service, *pieces)) == [b"1", b"2", b"3", b"4"]


@pytest.mark.skipif(shutil.which("curl") is None, reason="curl is not installed")
def test_curl_may_ask_for_http2(service):
    command = ["curl", "-s", "--http2", f"{service.url}/v1/describe", "-d", BODY]
    assert json.loads(subprocess.check_output(command))["elements"] == 4


@pytest.mark.parametrize(("size", "status"), [(60_000, b"200"), (66_000, b"431")])
def test_the_limit_on_headers_holds_within_one_read(service, size, status):
    request = LAST.replace(b"Host: a", b"Host: a\r\nX: " + b"x" * size)
    assert exchange(service, request).split()[1] == status


@pytest.mark.parametrize(
    ("accept", "format_name"),
    [
        ("application/json, application/msgpack;q=0.1", "json"),
        ("application/json;q=0.5, application/msgpack", "msgpack"),
        ("*/*, application/msgpack; Q=0.9", "json"),
        ("application/json;q=0.2, */*, application/x-msgpack;q=0.3", "msgpack"),
        ("application/json, application/msgpack", "msgpack"),
        ("application/msgpack;q=0", "json"),
        ("text/html", "json"),
    ],
)
def test_accept_is_ranked_by_its_weights(service, accept, format_name):
    headers = {"Accept": accept}
    for reply in (
        service.post("describe", BODY, headers=headers),
        service.http.get("/v1/devices", headers=headers),
    ):
        assert reply.headers["content-type"] == f"application/{format_name}"
        assert reply.headers["vary"] == "Accept"


@pytest.mark.parametrize(
    "path", ["/", "/docs", "/openapi.json", "/health", "/metrics", "/v1/devices", "/static/api.js"]
)
def test_head_works_wherever_get_does(service, path):
    got, head = service.http.get(path), service.http.head(path)
    assert (head.status_code, head.content) == (200, b"")
    assert head.headers["content-type"] == got.headers["content-type"]


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)


@pytest.mark.usefixtures("no_proxies")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALL_PROXY", "socks5://me:secret@127.0.0.1:{port}"),
        ("all_proxy", "socks://127.0.0.1:{port}"),
        ("HTTP_PROXY", "http://me:secret@127.0.0.1:{port}"),
        ("SSL_CERT_FILE", "/no/such/{port}.pem"),
    ],
)
def test_a_setting_that_breaks_the_client_is_named(service, monkeypatch, name, value):
    port = free_port()
    monkeypatch.setenv(name, value.format(port=port))
    with refused("unavailable", saying=str(port)) as caught:
        kmeta.Client(service.url, retries=0).devices()
    assert "secret" not in caught.value.detail
    assert cli("devices", "--server", service.url).exit_code == 2

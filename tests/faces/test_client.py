import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import kmeta
from tests.support.helpers import array, kernel, refused
from tests.support.service import free_port

DOC = array([4])
RESULT = (200, kmeta.transpose(DOC, [0]).model_dump())


@pytest.fixture
def scripted(monkeypatch):
    """A client whose server gives the scripted replies, and the pauses that the client took."""
    replies, pauses, released = [], [], threading.Event()
    monkeypatch.setattr("kmeta.client.time.sleep", pauses.append)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            reply = replies.pop(0)
            if reply == "silence":
                released.wait()
            elif reply != "hang up":
                self.send_response(reply[0])
                self.send_header("Retry-After", "2" if reply[0] == 503 else "soon")
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        with kmeta.Client(f"127.0.0.1:{server.server_port}", timeout_seconds=1) as client:
            yield client, replies, pauses
        released.set()
        server.shutdown()


def test_broken_connections_and_gateway_errors_are_tried_again(scripted):
    client, replies, pauses = scripted
    replies += ["hang up", (502, ""), (503, ""), (504, ""), RESULT]
    assert client.transpose(DOC, [0]).doc.shape == [4]
    assert [pause >= 2 for pause in pauses] == [False, False, True, False]


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ([(502, "")] * 5, "unavailable"),
        (["silence"], "unavailable"),
        ([(500, "")], "unavailable"),
        ([(200, "<html>")], "unavailable"),
        ([(413, "<html>")], "too_large"),
        (
            [
                (
                    422,
                    {
                        "type": "",
                        "title": "",
                        "status": 422,
                        "code": "new",
                        "detail": "",
                        "more": 1,
                    },
                )
            ],
            "new",
        ),
    ],
)
def test_anything_else_ends_in_one_refusal(scripted, script, code):
    client, replies, _ = scripted
    replies += [*script, RESULT]
    with refused(code):
        client.transpose(DOC, [0])
    assert replies == [RESULT]


def test_result_fields_of_a_later_release_are_ignored(scripted):
    client, replies, _ = scripted
    replies.append((200, {**RESULT[1], "later": 2}))
    assert client.transpose(DOC, [0]) == kmeta.transpose(DOC, [0])


@pytest.mark.parametrize(
    ("doc", "unknown"),
    [
        ({**DOC, "later": 1}, "field 'later'"),
        ({"kind": "later"}, "kind 'later'"),
        ({**DOC, "dtype": "float3"}, "value 'float3'"),
        (
            kernel({}, {"name": "A", "doc": DOC, "reads": [{"index": ["0"], "unless": "0 < 1"}]}),
            "field 'unless'",
        ),
    ],
)
def test_a_document_of_a_later_release_asks_for_an_upgrade(scripted, doc, unknown):
    client, replies, _ = scripted
    replies.append((200, {"doc": doc}))
    with refused("unsupported", saying="upgrade kmeta") as caught:
        client.decode(b"")
    assert unknown in caught.value.detail
    replies.append((200, {"results": [{"result": {"doc": doc}}, {"result": RESULT[1]}]}))
    first, second = client.batch([{"op": "transpose", "doc": DOC, "axes": [0]}] * 2).results
    assert (first.error.detail, second.error) == (caught.value.detail, None)


def test_a_refusal_keeps_the_password_of_a_url_to_itself():
    with (
        kmeta.Client(f"http://me:hush@127.0.0.1:{free_port()}", retries=0) as client,
        refused("unavailable") as caught,
    ):
        client.describe(DOC)
    assert "hush" not in str(caught.value)


def test_blobs_go_through_the_service(client):
    blob = client.encode(DOC)
    assert (client.decode(blob), client.inspect(blob[:-1])) == (
        kmeta.decode(blob),
        kmeta.inspect(blob[:-1]),
    )
    with refused("malformed_blob") as caught:
        client.decode(blob[:-1])
    assert caught.value.blob_offset == len(blob) - 4
    with refused("malformed_request", saying="bytes"):
        client.decode("text")

"""The shipped nginx configuration and manifests."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import kmeta
from tests.support.cases import ROOT
from tests.support.helpers import array
from tests.support.service import Service, free_port, is_healthy, wait_until

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CALLERS, CALLS_EACH = 6, 300


@contextmanager
def nginx_before(replicas, folder):
    port = free_port()
    servers = "".join(f"server 127.0.0.1:{one.port} max_fails=0;" for one in replicas)
    text = (ROOT / "docker/nginx.conf").read_text().replace("/tmp/", f"{folder}/")
    for old, new in (
        ("server kmeta:8000 max_fails=0;", servers),
        ("8080", f"127.0.0.1:{port}"),
    ):
        assert old in text
        text = text.replace(old, new)
    (folder / "nginx.conf").write_text(text)
    options = ["-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off; master_process off;"]
    with subprocess.Popen([NGINX, *options], stderr=subprocess.DEVNULL) as nginx:
        try:
            wait_until(lambda: is_healthy(f"http://127.0.0.1:{port}"), "nginx")
            yield f"http://127.0.0.1:{port}"
        finally:
            nginx.terminate()


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed")
def test_killing_a_replica_under_load_loses_no_call(tmp_path):
    moves = []

    def call_often(url):
        # With no retries of its own, the client shows what nginx alone achieves.
        with kmeta.Client(url, retries=0) as client:
            for low in range(CALLS_EACH):
                moves.append(client.crop(array([CALLS_EACH]), [low], [1]).moved_bytes - 4 * low)

    with (
        Service(tmp_path) as doomed,
        Service(tmp_path) as survivor,
        nginx_before([doomed, survivor], tmp_path) as url,
        ThreadPoolExecutor(CALLERS) as threads,
    ):
        callers = [threads.submit(call_often, url) for _ in range(CALLERS)]
        wait_until(lambda: 'operation="crop"' in doomed.http.get("/metrics").text, "load")
        doomed.process.kill()
        answered_before = len(moves)
        for caller in callers:
            caller.result()
    assert answered_before < CALLERS * CALLS_EACH
    assert moves == [0] * CALLERS * CALLS_EACH


@pytest.mark.parametrize(
    ("name", "validator", "key"),
    [
        (
            "compose.yaml",
            ["check-jsonschema", "--builtin-schema", "vendor.compose-spec"],
            "read_only",
        ),
        ("kubernetes.yaml", ["kubernetes-validate", "--strict"], "readinessProbe"),
    ],
)
def test_a_validator_takes_the_manifest_and_would_notice_a_typo(tmp_path, name, validator, key):
    def status(path):
        command = [Path(sys.executable).with_name(validator[0]), *validator[1:], path]
        return subprocess.run(command, capture_output=True).returncode

    (tmp_path / name).write_text((ROOT / "docker" / name).read_text().replace(key, key + "x"))
    assert (status(ROOT / "docker" / name), status(tmp_path / name)) == (0, 1)


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed")
def test_nginx_holds_600_clients_and_passes_a_503_on(tmp_path):
    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            turned_away.append(self.path)
            self.send_error(503)

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    turned_away = []
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Busy) as busy,
        Service(tmp_path) as idle,
        ExitStack() as stack,
    ):
        threading.Thread(target=busy.serve_forever, args=[0.01]).start()
        stack.callback(busy.shutdown)
        url = stack.enter_context(
            nginx_before([SimpleNamespace(port=busy.server_port), idle], tmp_path)
        )
        with kmeta.Client(url, retries=0) as client:
            assert [client.describe(array([n])).elements for n in range(6)] == [*range(6)]
        assert turned_away
        address = "127.0.0.1", int(url.rpartition(":")[2])
        waiting = [stack.enter_context(socket.create_connection(address, 30)) for _ in range(600)]
        for connection in waiting:
            connection.sendall(b"GET /health HTTP/1.1\r\n")
        for connection in waiting:
            connection.sendall(b"Host: a\r\n\r\n")
            assert connection.recv(12) == b"HTTP/1.1 200"

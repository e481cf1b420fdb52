"""What keeps a service up: the token, the queue, the solver's limits, and dropping stalls."""

import contextlib
import json
import select
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import kmeta
from kmeta.core.limits import MIB
from kmeta.server.protocol import MIN_BYTES_PER_SECOND
from tests.support.cases import TESTS, case_document, hard_relations
from tests.support.helpers import array, cli, kernel, refused
from tests.support.service import Service, is_healthy, wait_until

DESCRIBE = {"doc": array([4])}
NEEDS_ISL = {"doc": case_document("ppcg/upsample-3")}
HEAD = b"POST /v1/describe HTTP/1.1\r\nHost: a\r\n"


def hard(name="huge-power"):
    return {"doc": kernel({}, {"name": "A", "element_size": 4, "relation": hard_relations()[name]})}


def solver_of(service):
    for process in service.processes():
        with contextlib.suppress(psutil.Error):
            if "kmeta.prover.isl.questions" in process.cmdline():
                return process
    return None


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    flags = ["--helpers", "1", "--queue-size", "1", "--access-log"]
    with Service(tmp_path_factory.mktemp("tight"), *flags, KMETA_STALL_SECONDS="1") as running:
        yield running
    assert "Traceback" not in running.log()


@pytest.mark.parametrize("name", hard_relations())
def test_a_hard_relation_is_refused_and_the_next_request_works(service, name):
    with ThreadPoolExecutor() as threads:
        pending = threads.submit(service.post, "tile", hard(name))
        assert is_healthy(service.url)
        refusal = pending.result().json()
    assert refusal["code"] == ("too_large" if len(hard_relations()[name]) > 4096 else "too_hard")
    assert refusal["path"] == "/doc/arguments/0/relation"
    assert service.post("tile", NEEDS_ISL).json()["bytes"] == 48


def test_a_full_queue_answers_503_while_light_requests_go_on(tight):
    with ThreadPoolExecutor() as threads:
        pending = [threads.submit(tight.post, "tile", hard()) for _ in range(3)]
        [turned_away] = wait_until(
            lambda: [one.result() for one in pending if one.done()], "a reply"
        )
        assert (turned_away.status_code, turned_away.headers["retry-after"]) == (503, "1")
        assert tight.post("describe", DESCRIBE).status_code == 200
        assert is_healthy(tight.url)
        assert not all(one.done() for one in pending)
        assert sorted(one.result().status_code for one in pending) == [422, 422, 503]


def test_uploads_share_one_bound_on_memory(service):
    head = b"POST /v1/encode HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % (64 * MIB)
    with contextlib.ExitStack() as open_uploads:
        uploads = [open_uploads.enter_context(service.connect()) for _ in range(5)]
        for upload in uploads:
            upload.sendall(head + bytes(60 * MIB))
        [answered, *_], _, _ = select.select(uploads, [], [], 30)
        assert answered.recv(99).startswith(b"HTTP/1.1 503")
        assert service.post("describe", DESCRIBE).status_code == 200
    wait_until(lambda: service.post("encode", bytes(32 * MIB)).status_code == 422, "room again")


def test_a_helper_that_dies_fails_one_request_and_leaves_no_solver_behind(tmp_path):
    with Service(tmp_path) as service, ThreadPoolExecutor() as threads:
        pending = threads.submit(service.post, "tile", hard())
        solver = wait_until(lambda: solver_of(service), "the solver")
        solver.parent().kill()
        assert pending.result().json()["code"] == "unavailable"
        assert "something killed its process" in service.log()
        assert service.post("tile", NEEDS_ISL).status_code == 200
        wait_until(lambda: is_gone(solver), "the orphan's end")


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        HEAD,
        HEAD + b"Content-Length: 9\r\n\r\n{",
        HEAD + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
    ],
    ids=["silent", "half a head", "half a body", "half the chunks"],
)
def test_a_stalled_client_is_dropped(tight, sent):
    with tight.connect() as connection:
        connection.sendall(sent)
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 408")


def test_a_trickle_does_not_keep_a_connection(tight):
    with tight.connect() as connection:
        connection.sendall(HEAD + b"Content-Length: 9999\r\n\r\n")
        connection.settimeout(0.1)
        reply = b""
        for _ in range(300):
            with contextlib.suppress(TimeoutError):
                reply = connection.recv(99)
                break
            connection.sendall(b" ")
        assert reply.startswith(b"HTTP/1.1 408")


def test_the_rest_of_a_refused_body_is_not_read_for_ever(tight):
    with tight.connect() as connection:
        connection.sendall(HEAD + b"Content-Length: %d\r\n\r\n" % 2**40)
        assert connection.recv(12) == b"HTTP/1.1 413"

        def is_dropped():
            try:
                connection.sendall(bytes(4 * MIN_BYTES_PER_SECOND))
            except ConnectionError:
                return True
            return False

        wait_until(is_dropped, "the drop", seconds=20)


def test_half_a_second_head_is_a_stall_and_not_an_idle_connection(tmp_path):
    """uvicorn closes an idle connection after 5 s, without a word."""
    with Service(tmp_path, "--stall-seconds", "6") as service, service.connect() as connection:
        connection.sendall(b"HEAD /health HTTP/1.1\r\nHost: a\r\n\r\n")
        assert connection.recv(999).startswith(b"HTTP/1.1 200")
        connection.sendall(HEAD)
        assert connection.recv(99).startswith(b"HTTP/1.1 408")


def test_a_client_that_stops_reading_is_dropped(tight):
    doc = json.loads((TESTS / "cases/blobs/program_1_3_reloc_skl.json").read_text())
    doc["kernels"][0]["code_hex"] = "00" * 15 * MIB
    blob = kmeta.encode(doc)
    with tight.connect() as connection:
        connection.sendall(
            b"POST /v1/decode HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(blob) + blob
        )
        assert connection.recv(12) == b"HTTP/1.1 200"
        server, port = tight.processes()[0], connection.getsockname()[1]
        wait_until(
            lambda: all(one.raddr[1:] != (port,) for one in server.net_connections()), "the drop"
        )


def test_endless_headers_are_cut_off(tight):
    with tight.connect() as connection:
        connection.sendall(HEAD + b"X: " + b"a" * 70_000)
        assert connection.recv(99).startswith(b"HTTP/1.1 431")


def test_endless_trailers_are_cut_off(tight):
    with tight.connect() as connection:
        connection.sendall(HEAD + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n0\r\n")
        assert is_healthy(tight.url)
        connection.sendall(b"X: " + b"a" * 70_000)
        assert connection.recv(99).startswith(b"HTTP/1.1 431")


@pytest.mark.parametrize(
    "sent",
    [
        b"hello\r\n\r\n",
        HEAD + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        HEAD + b"Transfer-Encoding: gzip\r\n\r\n{}",
        HEAD + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_what_is_not_http_gets_400(tight, sent):
    with tight.connect() as connection:
        connection.sendall(sent)
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 400")


def test_logs_hold_no_bodies(tight):
    for doc in (array([4], allocation="hush"), array([4], "hush")):
        tight.post("describe", {"doc": doc})
    tight.post(
        "tile",
        {"doc": kernel({}, {"name": "A", "element_size": 4, "relation": "{ [] -> [hush*hush] }"})},
    )
    tight.http.get("/forged%0Aline")
    assert '"POST /v1/tile HTTP/1.1" 422' in tight.log()
    assert "hush" not in tight.log()
    assert "\nline" not in tight.log()


def test_sigterm_finishes_running_requests_and_exits_cleanly(tmp_path):
    with (
        Service(tmp_path, "--stall-seconds", "600") as service,
        ThreadPoolExecutor() as threads,
        service.connect() as stalled,
    ):
        stalled.sendall(HEAD + b"Content-Length: 9\r\n\r\n{")
        pending = threads.submit(service.post, "tile", hard())
        wait_until(lambda: solver_of(service), "the solver")
        processes = service.processes()
        service.process.send_signal(signal.SIGTERM)
        assert pending.result().json()["code"] == "too_hard"
        assert stalled.recv(99).startswith(b"HTTP/1.1 408")
        assert service.process.wait(30) == 0
        wait_until(lambda: all(map(is_gone, processes)), "the helpers' end")
    assert "Traceback" not in service.log()


def test_the_token_guards_v1_only(tmp_path, monkeypatch):
    with Service(tmp_path, KMETA_TOKEN="sesame") as service:
        for header in ("", "Bearer sesam", "Bearer sesamee", "Basic sesame", b"Bearer \xff"):
            reply = service.post("describe", DESCRIBE, headers={"Authorization": header})
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
        statuses = [
            service.http.get(path).status_code
            for path in ("/v1/devices", "/%761/devices", "/v1", "/", "/metrics")
        ]
        assert statuses == [401, 401, 401, 200, 200]
        with refused("unauthorized"):
            kmeta.Client(service.url).devices()
        assert kmeta.Client(service.url, token="sesame").describe(array([4])).elements == 4
        monkeypatch.setenv("KMETA_TOKEN", "sesame")
        assert cli("devices", "--server", service.url).exit_code == 0
    assert "sesame" not in service.log()


def test_metrics_add_up_over_workers_and_have_bounded_labels(tmp_path):
    with Service(tmp_path, "--workers", "2") as service:
        wait_until(lambda: service.log().count("startup complete") == 2, "both workers")
        workers = [one for one in service.processes() if "--multiprocessing-fork" in one.cmdline()]
        # With one worker paused, the other must be the one to answer.
        for paused in workers:
            paused.suspend()
            for number in range(5):
                httpx.post(f"{service.url}/v1/describe", json=DESCRIBE)
                httpx.post(f"{service.url}/v1/made-up-{number}")
            paused.resume()
        service.post("crop", {})
        families = text_string_to_metric_families(service.http.get("/metrics").text)
    counts = {
        (one.labels["operation"], one.labels["status"]): one.value
        for family in families
        for one in family.samples
        if one.name == "kmeta_requests_total"
    }
    assert counts == {("describe", "200"): 10, ("crop", "422"): 1}
    assert service.process.returncode == 0


def test_a_bad_setting_is_named():
    run = cli("serve", env={"KMETA_WORKERS": "many"})
    assert (run.exit_code, "KMETA_WORKERS" in run.stderr) == (2, True)

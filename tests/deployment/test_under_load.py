"""Clients that leave, helpers that die, and a parent that is killed."""

import asyncio
import json
import socket

import pytest

from kmeta.server.bodies import RawRequest
from kmeta.server.pool import HelperPool
from tests.support.cases import case_document
from tests.support.helpers import array, cli
from tests.support.service import Service, wait_until

SLOW = json.dumps(
    {
        "doc": case_document("ppcg/upsample-3"),
        "choices": {case_document("ppcg/upsample-3")["loops"][0]["name"]: [*range(1, 4097)]},
        "device": "sm_90",
    }
).encode()
HEAVY = b" " * 20_000 + json.dumps({"doc": array([4])}).encode()


def test_requests_whose_client_has_left_are_dropped(tmp_path):
    with Service(tmp_path, "--helpers", "1", "--queue-size", "3") as service:
        assert service.post("describe", HEAVY).status_code == 200
        [_, helper] = service.processes()
        connections = [service.connect() for _ in range(4)]
        for connection in connections:
            head = b"POST /v1/fit HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(SLOW)
            connection.sendall(head + SLOW)
        wait_until(helper.children, "the first to start")
        assert service.post("describe", HEAVY).status_code == 503
        for connection in connections:
            connection.close()
        wait_until(lambda: service.post("describe", HEAVY).status_code == 200, "a free helper")
        # It was stopped in the first request, and its successor has run none of the others.
        assert not helper.is_running()
        [_, successor] = service.processes()
        assert not successor.children()
    assert "Traceback" not in service.log()
    assert "failed" not in service.log()


def test_a_request_that_spent_its_time_waiting_is_told_to_try_again():
    async def statuses(pool):
        slow = RawRequest("fit", SLOW, b"", False)
        waiting = [pool.answer(slow, seconds) for seconds in (1.5, 0.5, 2.5)]
        return [reply.status for reply in await asyncio.gather(*waiting)]

    pool = HelperPool(helpers=1, queue_size=2)
    try:
        assert asyncio.run(statuses(pool)) == [422, 503, 503]
    finally:
        pool.stop()


def test_workers_give_up_the_port_when_their_parent_is_killed(tmp_path):
    def is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", service.port)) != 0

    with Service(tmp_path, "--workers", "2", TMPDIR=str(tmp_path)) as service:
        service.process.kill()
        wait_until(is_free, "the port")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_missing_folder_for_metrics_stops_the_start(monkeypatch, tmp_path, workers):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path / "nowhere"))
    run = cli("serve", "--port", "0", "--workers", workers)
    assert (run.exit_code, "PROMETHEUS_MULTIPROC_DIR" in run.stderr) == (2, True)

"""kmeta's service beside its peers, on loopback."""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgpack
import numpy as np

from benchmarks.measuring import MEGABYTE, Row, interleaved, peak_bytes, resident_bytes, served
from tests.support.helpers import buffer
from tests.support.service import Service

VOLUME = buffer((640, 1), (480, 640), (3, 307_200), host=4096)
CROP = {"doc": VOLUME, "min": [10, 20, 1], "extent": [100, 100, 2]}
POINTS = np.random.default_rng(0).integers(0, (640, 480, 3), (1_000_000, 3))
_MSGPACK = {"Content-Type": "application/msgpack", "Accept": "application/msgpack"}
_JSON = {"Content-Type": "application/json"}


def peer(folder: Path, name: str) -> Service:
    flags = ["--loop", "uvloop", "--http", "httptools", "--no-access-log"]
    return Service(
        folder, *flags, command=[sys.executable, "-m", "uvicorn", f"benchmarks.peers:{name}"]
    )


def wrk(service: Service, folder: Path, seconds: int = 2) -> Callable[[], int]:
    script = folder / "crop.lua"
    script.write_text(
        f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [==[{json.dumps(CROP)}]==]\n"
    )

    def load() -> int:
        command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, f"{service.url}/v1/crop"]
        report = subprocess.check_output(command, text=True)
        assert "Non-2xx" not in report, report
        return int(re.findall(r"(\d+) requests in", report)[0])

    return load


def repeated(
    service: Service,
    operation: str,
    body: bytes,
    headers: dict[str, str],
    times: int,
    units: int = 1,
) -> Callable[[], int]:
    def load() -> int:
        for _ in range(times):
            service.post(operation, body, headers=headers).raise_for_status()
        return times * units

    return load


def crop_rows(folder: Path) -> Iterator[Row]:
    with (
        Service(folder) as kmeta,
        peer(folder, "textbook") as textbook,
        peer(folder, "litestar") as litestar,
        peer(folder, "echo") as echo,
    ):
        batch = json.dumps({"requests": [{"op": "crop", **CROP}] * 1000}).encode()
        answer = kmeta.post("crop", CROP).json()
        assert textbook.post("crop", CROP).json() == litestar.post("crop", CROP).json() == answer
        assert kmeta.post("batch", batch).json()["results"] == [{"result": answer}] * 1000
        services = {"kmeta": kmeta, "textbook": textbook, "litestar": litestar, "echo": echo}
        times = interleaved(
            **{name: served(one, wrk(one, folder)) for name, one in services.items()},
            batch=served(kmeta, repeated(kmeta, "batch", batch, _JSON, times=20, units=1000)),
        )
    yield Row("One crop a call", "textbook FastAPI", times["kmeta"], times["textbook"], 2)
    yield Row("One crop a call", "Litestar + msgspec", times["kmeta"], times["litestar"])
    yield Row("One crop a call", "bare ASGI echo", times["kmeta"], times["echo"])
    yield Row(
        "One crop of 1,000 a batch",
        "textbook, single calls",
        times["batch"],
        times["textbook"],
        8,
    )


def offset_rows(folder: Path) -> Iterator[Row | str]:
    packed = msgpack.packb({"doc": VOLUME, "points": POINTS.tobytes()})
    listed = json.dumps({"doc": VOLUME, "points": POINTS.tolist()}).encode()
    with Service(folder) as kmeta, peer(folder, "textbook") as textbook:
        theirs = textbook.post("offsets", listed, headers=_JSON).json()["byte_offsets"]
        idle = resident_bytes(kmeta)
        ours = msgpack.unpackb(kmeta.post("offsets", packed, headers=_MSGPACK).content)
        assert np.frombuffer(ours["byte_offsets"], "<i8").tolist() == theirs
        times = interleaved(
            kmeta=served(kmeta, repeated(kmeta, "offsets", packed, _MSGPACK, times=10)),
            textbook=served(textbook, repeated(textbook, "offsets", listed, _JSON, times=1)),
        )
        peaks = peak_bytes(kmeta)
    yield Row(
        "1M packed points over HTTP",
        "textbook, JSON lists",
        times["kmeta"],
        times["textbook"],
        25,
    )
    for what, sizes, limit in (("Idle", idle, 120), ("Peak over the 1M-point calls", peaks, 300)):
        parts = " + ".join(f"{size / MEGABYTE:.0f}" for size in sizes)
        verdict = "met" if sum(sizes) < limit * MEGABYTE else "MISSED"
        yield f"{what}, worker and helper: {parts} MB; together under {limit} MB: {verdict}"

"""How the service behaves at its limits. The exit status is 1 if a bound is broken."""

import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.growth import growth_rows
from benchmarks.heavy_requests import HEAVY_REQUESTS, Heavy, json_request
from benchmarks.measuring import (
    LINEAR_GROWTH,
    MEGABYTE,
    duration,
    machine,
    peak_bytes,
    resident_bytes,
)
from benchmarks.over_http import wrk
from kmeta.core.limits import CHILD_MEMORY_BYTES
from tests.support.cases import hard_relations
from tests.support.helpers import array, kernel
from tests.support.service import Service

HEALTH_SECONDS = 0.5
REFUSAL_SECONDS = 3
SOAK_CALLS = 200_000

Verdict = tuple[str, bool]


class Outcome(NamedTuple):
    status: int
    seconds: float
    slowest_health_seconds: float
    peak_bytes: int
    added_bytes: int


def run_heavy(folder: Path, request: Heavy) -> Outcome:
    """On a fresh service, so that the high-water marks are this request's."""
    with Service(folder) as service, ThreadPoolExecutor() as threads:
        service.post("describe", {"doc": array([1], allocation=" " * 4000), "": " " * 20_000})
        before = sum(peak_bytes(service))
        started, slowest = time.monotonic(), 0.0
        url, headers = f"{service.url}/v1/{request.operation}", {"Content-Type": request.media_type}
        with httpx.Client(timeout=60) as http:
            pending = threads.submit(http.post, url, content=request.body, headers=headers)
            while not pending.done():
                slowest = max(slowest, service.http.get("/health").elapsed.total_seconds())
                time.sleep(0.02)
        seconds, peaks = time.monotonic() - started, peak_bytes(service)
        return Outcome(
            pending.result().status_code, seconds, slowest, max(peaks), sum(peaks) - before
        )


def heavy_rows(folder: Path) -> Iterator[Verdict]:
    yield (
        "| Request | Status | Time | Largest process | Slowest `/health` | Growth from a tenth |",
        True,
    )
    yield "|---" * 6 + "|", True
    for name, make in HEAVY_REQUESTS.items():
        tenth, full = run_heavy(folder, make(0.1)), run_heavy(folder, make(1))
        # Below a few megabytes, the allocator's own steps would decide the ratio.
        growth = (
            full.seconds / tenth.seconds,
            full.added_bytes / max(tenth.added_bytes, 4 * MEGABYTE),
        )
        yield (
            f"| {name} | {full.status} | {full.seconds:.1f} s | "
            f"{full.peak_bytes / MEGABYTE:.0f} MB | "
            f"{duration(full.slowest_health_seconds)} | {growth[0]:.1f}x, {growth[1]:.1f}x |",
            full.status == tenth.status < 500
            and full.peak_bytes < CHILD_MEMORY_BYTES
            and full.slowest_health_seconds < HEALTH_SECONDS
            and max(growth) < LINEAR_GROWTH,
        )


def hard_relation_rows(folder: Path) -> Iterator[Verdict]:
    outcomes = [
        run_heavy(
            folder,
            json_request(
                "tile", doc=kernel({}, {"name": "A", "element_size": 4, "relation": text})
            ),
        )
        for text in hard_relations().values()
    ]
    slowest = max(one.seconds for one in outcomes)
    health = max(one.slowest_health_seconds for one in outcomes)
    yield (
        f"\n{len(outcomes)} hard relations: the slowest refusal took {slowest:.2f} s, "
        f"and the slowest `/health` {duration(health)}.",
        all(one.status in (413, 422) for one in outcomes)
        and slowest < REFUSAL_SECONDS
        and health < HEALTH_SECONDS,
    )


def soak_rows(folder: Path) -> Iterator[Verdict]:
    with Service(folder) as service:
        load = wrk(service, folder)
        load()
        before, calls = sum(resident_bytes(service)), 0
        for _ in range(300):
            if (calls := calls + load()) >= SOAK_CALLS:
                break
        after = sum(resident_bytes(service))
    sizes = f"{before / MEGABYTE:.1f} MB before and {after / MEGABYTE:.1f} MB after"
    yield f"\nMemory over {calls:,} crops: {sizes}.", calls >= SOAK_CALLS and after < before * 1.05


def main(folder: Path) -> bool:
    print(machine(), end="\n\n")
    all_hold = True
    for rows in (heavy_rows(folder), growth_rows(), hard_relation_rows(folder), soak_rows(folder)):
        for line, holds in rows:
            print(line + " BROKEN" * (not holds), flush=True)
            all_hold &= holds
    return all_hold


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))

"""Interleaved rounds, and what a service's processes spend."""

import contextlib
import platform
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.service import Service

ROUNDS = 7
MEGABYTE = 1_000_000
# Ten times the input may cost ten times as much, and half as much again for noise and caches.
LINEAR_GROWTH = 15

# Runs one round, and gives the seconds for one unit of work.
Contender = Callable[[], float]


class Row(NamedTuple):
    """With `at_most`, the figure is kmeta's time over the peer's; else the reverse."""

    work: str
    peer: str
    ours: list[float]
    theirs: list[float]
    floor: float | None = None
    at_most: bool = False

    @property
    def ratios(self) -> list[float]:
        pairs = zip(self.ours, self.theirs, strict=True)
        return [ours / theirs if self.at_most else theirs / ours for ours, theirs in pairs]

    @property
    def holds(self) -> bool:
        ratio, floor = statistics.median(self.ratios), self.floor
        return floor is None or (ratio <= floor if self.at_most else ratio >= floor)

    def __str__(self) -> str:
        ratios = self.ratios
        unit = "x the time" if self.at_most else "x as fast"
        figure = f"{statistics.median(ratios):.2f}{unit} ({min(ratios):.2f} to {max(ratios):.2f})"
        floor = "" if self.floor is None else f"{self.floor:g}: {'met' if self.holds else 'MISSED'}"
        times = [duration(statistics.median(one)) for one in (self.ours, self.theirs)]
        return f"| {' | '.join([self.work, self.peer, *times, figure, floor])} |"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e6:.0f} µs" if seconds < 0.002 else f"{seconds * 1e3:.1f} ms"


def bounded(what: str, seconds: float, most_seconds: float) -> str:
    verdict = "met" if seconds <= most_seconds else "MISSED"
    return f"- {what}: {duration(seconds)}; at most {duration(most_seconds)}: {verdict}."


def interleaved(**contenders: Contender) -> dict[str, list[float]]:
    """Taking turns spreads the machine's moods evenly. The first round only warms up."""
    rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS + 1)]
    return {name: [one[name] for one in rounds[1:]] for name in contenders}


def in_process(work: Callable[[], object], repeats: int) -> Contender:
    def run() -> float:
        started = time.process_time()
        for _ in range(repeats):
            work()
        return (time.process_time() - started) / repeats

    return run


def spent_seconds() -> float:
    """With the solver's process."""
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def served(service: Service, load: Callable[[], int]) -> Contender:
    """CPU time of all the service's processes, over the units of work that `load` reports."""

    def spent() -> float:
        return sum(sum(process.cpu_times()[:4]) for process in service.processes())

    def run() -> float:
        before = spent()
        units = load()
        return (spent() - before) / units

    return run


def resident_bytes(service: Service) -> list[int]:
    return [process.memory_info().rss for process in service.processes()]


def peak_bytes(service: Service) -> list[int]:
    """Each process's own high-water mark, which no sampling can miss."""
    peaks = []
    for process in service.processes():
        with contextlib.suppress(FileNotFoundError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks += [int(size) * 1024 for size in re.findall(r"VmHWM:\s+(\d+)", status)]
    return peaks


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = names[0] if names else platform.machine()
    return f"{psutil.cpu_count()} CPUs ({processor}), Python {platform.python_version()}"

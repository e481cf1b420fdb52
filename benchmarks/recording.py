"""`kmeta run`: its first use, and a long loop of equal launches."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import MEGABYTE, bounded
from tests.support.cases import SAMPLES
from tests.support.programs import built

STEPS, MOST_GROWTH_MEGABYTES = 100_000, 5
# The main process prints its own peak, as getrusage would give that of whoever started it.
_MEASURED = """
import atexit, re, sys
from kmeta.cli import main
status = lambda: open("/proc/self/status").read()
if __name__ == "__main__":
    atexit.register(lambda: print(re.findall(r"VmHWM:\\s+(\\d+)", status())[0], file=sys.stderr))
    main()
"""


def _run(folder: Path, steps: int) -> tuple[float, float]:
    """The wall time in seconds, and the peak in megabytes."""
    source = folder / f"steps_{steps}.cu"
    text = (SAMPLES / "programs/time_steps.cu").read_text()
    source.write_text(text.replace(f"steps = {STEPS}", f"steps = {steps}"))
    command = [sys.executable, "-c", _MEASURED, "run", "--json", built(folder, [source])]
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, check=True, capture_output=True)
    seconds, report = time.perf_counter() - started, json.loads(done.stdout)
    assert report["proved"]
    assert [launch["times"] for launch in report["launches"]] == [steps]
    return seconds, int(done.stderr.split()[-1]) * 1024 / MEGABYTE


def run_rows(folder: Path) -> Iterator[str]:
    yield bounded("The first use of `kmeta run`, with its compile", _run(folder, 1)[0], 20)
    (seconds, megabytes), (_, more_megabytes) = _run(folder, STEPS), _run(folder, 5 * STEPS)
    yield bounded(f"{STEPS:,} equal launches, recorded and proved", seconds, 5)
    verdict = "met" if more_megabytes - megabytes <= MOST_GROWTH_MEGABYTES else "MISSED"
    peaks = f"{megabytes:.0f} MB, and {more_megabytes:.0f} MB for five times as many"
    yield f"- Its peak memory: {peaks}: {verdict}."

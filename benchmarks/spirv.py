"""Proofs of SPIR-V, and `kmeta run` beside Oclgrind, which must run every work item."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.launches import proof_seconds
from benchmarks.measuring import Contender, Row, bounded, interleaved
from tests.support.cases import CASES, SAMPLES
from tests.support.programs import KMETA

WORK_ITEMS = 1 << 20


def spirv_rows(folder: Path) -> Iterator[Row | str]:
    docs = [case["request"]["doc"] for case in CASES if case["name"].startswith("spirv/")]
    median = statistics.median(map(proof_seconds, docs))
    yield bounded(f"All checks of {len(docs)} SPIR-V launches, the median", median, 0.05)
    if shutil.which("oclgrind") is None:
        sys.exit("oclgrind is not installed; on Debian: apt-get install oclgrind")
    program, source = folder / "twice", SAMPLES / "opencl/twice.c"
    subprocess.run(["cc", f"-DITEMS={WORK_ITEMS}", source, "-lOpenCL", "-o", program], check=True)

    def finding(words: str, *tool: object) -> Contender:
        def run() -> float:
            started = time.perf_counter()
            command = list(map(str, [*tool, program, WORK_ITEMS - 1]))
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert words in done.stdout + done.stderr, done.stderr
            return time.perf_counter() - started

        return run

    times = interleaved(
        ours=finding("out_of_bounds", KMETA, "run", "--save", folder / "saved"),
        theirs=finding("Invalid write", "oclgrind", "--data-races"),
    )
    work = f"An overrun by the last of {WORK_ITEMS:,} work items, in wall time"
    yield Row(work, "Oclgrind, with races", times["ours"], times["theirs"])
    [saved] = (folder / "saved").iterdir()
    yield bounded("That launch's proof alone", proof_seconds(json.loads(saved.read_text())), 0.05)

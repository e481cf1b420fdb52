"""vLLM's unified attention: captured where PyTorch is installed, and proved in a new process."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import kmeta
from benchmarks.launches import LIBRARIES
from benchmarks.measuring import MEGABYTE, Row, bounded, spent_seconds

SEQUENCES, ROUNDS, MOST_MEGABYTES = 300, 5, 500


def _capture(sequences: int) -> str:
    from tests.libraries import vllm_launches, vllm_wheel

    with vllm_wheel.importable(), kmeta.triton.capture() as launches:
        vllm_launches.unified(vllm_launches.ragged(sequences))
    return launches[0].model_dump_json()


def _prove(path: Path) -> str:
    """With the parsing of the kernel, and the loading of NumPy."""
    launch = kmeta.Launch.from_data(json.loads(path.read_text()))
    started = spent_seconds()
    assert kmeta.validate(launch).checks.bounds.verdict == "proved"
    seconds = spent_seconds() - started
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return json.dumps([seconds, int(kibibytes) * 1024])


def _output_of(python: object, *arguments: object) -> bytes:
    command = [python, "-m", "benchmarks.paged_attention", *arguments]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def paged_rows(folder: Path) -> Iterator[Row | str]:
    paths = {count: folder / f"paged-{count}.json" for count in (SEQUENCES, 10 * SEQUENCES)}
    for count, path in paths.items():
        path.write_bytes(_output_of(LIBRARIES / "bin/python", "capture", count))
    rounds = [
        [json.loads(_output_of(sys.executable, "prove", path)) for path in paths.values()]
        for _ in range(ROUNDS)
    ]
    few, many = ([seconds for seconds, _ in runs] for runs in zip(*rounds, strict=True))
    work = f"vLLM's unified attention on {10 * SEQUENCES:,} sequences"
    yield Row(work, f"kmeta on {SEQUENCES}", many, few, 12, at_most=True)
    what = f"vLLM's unified attention on {SEQUENCES} sequences"
    yield bounded(f"{what}, the first proof in a process", sorted(few)[ROUNDS // 2], 2)
    megabytes = max(peak_bytes for (_, peak_bytes), _ in rounds) / MEGABYTE
    verdict = "met" if megabytes <= MOST_MEGABYTES else "MISSED"
    yield f"- {what}, peak memory: {megabytes:.0f} MB; at most {MOST_MEGABYTES} MB: {verdict}."


if __name__ == "__main__":
    job, subject = sys.argv[1:]
    print(_capture(int(subject)) if job == "capture" else _prove(Path(subject)))

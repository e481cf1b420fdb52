"""How long a proof takes."""

import copy
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import kmeta
from benchmarks.measuring import Row, bounded, in_process, interleaved
from tests.support.cases import CASES, ROOT, case_document
from tests.support.cuda_launches import halide_launches

LIBRARIES = ROOT / ".venv-libraries"


def _squared(doc: dict, side: int) -> dict:
    for argument in doc["arguments"]:
        if "doc" in argument:
            argument["doc"] |= {"shape": [side, side], "strides": [side, 1]}
        else:
            argument["value"] = side
    return doc


def _matmul(side: int) -> kmeta.Launch:
    doc = copy.deepcopy(case_document("triton/matmul"))
    launch = kmeta.Launch.from_data(_squared(doc, side) | {"grid": [(side // 32) ** 2]})
    assert kmeta.validate(launch).proved
    return launch


def _growth(what: str, product_of: Callable[[int], kmeta.Launch]) -> Row:
    small, large = product_of(256), product_of(4096)
    times = interleaved(
        large=in_process(lambda: kmeta.validate(large), 10),
        small=in_process(lambda: kmeta.validate(small), 10),
    )
    return Row(what, "kmeta on 256³", times["large"], times["small"], 3, at_most=True)


def triton_rows() -> Iterator[Row | str]:
    yield _growth("Proving a product of 4096³", _matmul)
    command = [LIBRARIES / "bin/python", "-m", "benchmarks.liger"]
    liger = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    what = f"Liger's {len(liger['each'])} launches"
    yield bounded(f"{what}, the median proof with parsing", statistics.median(liger["each"]), 0.02)
    yield bounded(f"{what}, the slowest proof", max(liger["each"]), 1)
    yield bounded(f"{what}, all captured and proved", liger["all"], 60)


def proof_seconds(doc: dict) -> float:
    """With the parsing of its kernel, and with the wait for the solver."""
    started = time.perf_counter()
    kmeta.validate(doc)
    return time.perf_counter() - started


def _tiled_product(side: int) -> kmeta.Launch:
    doc = copy.deepcopy(case_document("races/matmul_large"))
    launch = kmeta.Launch.from_data(_squared(doc, side) | {"grid": [side // 16] * 2})
    checks = kmeta.validate(launch).checks
    assert {checks.races.verdict, checks.shared_reads.verdict, checks.bounds.verdict} == {"proved"}
    return launch


def cuda_rows(folder: Path) -> Iterator[Row | str]:
    yield _growth("All checks of a tiled CUDA product of 4096³", _tiled_product)
    docs = (
        case["request"]["doc"] for case in CASES if case["name"].startswith(("cuda/", "races/"))
    )
    times = [proof_seconds(doc) for doc in docs if "block" in doc]
    yield bounded(
        f"All checks of {len(times)} CUDA launches, the median", statistics.median(times), 0.05
    )
    recorded = [case["request"]["doc"] for case in CASES if case["name"].startswith("cuda/")]
    slowest = max(map(proof_seconds, recorded))
    yield bounded(f"{len(recorded)} recorded CUDA launches, the slowest proof", slowest, 1)
    times = list(map(proof_seconds, halide_launches(folder / "halide")))
    yield bounded(f"Halide's {len(times)} launches, the median", statistics.median(times), 0.05)

"""From ranges alone to the smallest overflow of Liger's group norm, in a process with PyTorch."""

import json
import subprocess
import time
from collections.abc import Iterator

import kmeta
from benchmarks.launches import LIBRARIES
from benchmarks.measuring import bounded, duration, spent_seconds

MOST_SECONDS = 30


def _sweep() -> str:
    from tests.libraries.group_norm_sweep import SIZES, group_norm

    calls = []

    def counted(**sizes: int) -> None:
        calls.append(sizes)
        group_norm(**sizes)

    try:
        kmeta.sweep(counted, SIZES, device="h100")
    except kmeta.LaunchError as error:
        if "index_wraps" not in str(error):
            raise
        return json.dumps([spent_seconds(), error.report.tried, len(calls), error.sizes])
    raise AssertionError("the sweep found no fault")


def sweep_rows() -> Iterator[str]:
    """The whole process counts, with the loading of PyTorch and every compile."""
    command = [str(LIBRARIES / "bin/python"), "-m", "benchmarks.sweeping"]
    started = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    wall_seconds = time.perf_counter() - started
    seconds, tried, calls, sizes = json.loads(output)
    yield bounded("A sweep of Liger's group norm, with shrinking", seconds, MOST_SECONDS)
    yield (
        f"- Its wall time is {duration(wall_seconds)}. Trial {tried} finds the overflow, and "
        f"{calls - tried} more shrink it to {sizes}."
    )


if __name__ == "__main__":
    print(_sweep())

"""Captures and proves all of Liger, where PyTorch is installed. Prints the times as JSON."""

import json
import time

import psutil

import kmeta
from tests.samples.oracles import liger_launches


def spent_seconds() -> float:
    """With the solver's process."""
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


if __name__ == "__main__":
    started, each = spent_seconds(), []
    for _, case in liger_launches.cases():
        with kmeta.triton.capture() as launches:
            case()
        for launch in launches:
            before = time.perf_counter()
            kmeta.validate(launch)
            each.append(time.perf_counter() - before)
    print(json.dumps({"each": each, "all": spent_seconds() - started}))

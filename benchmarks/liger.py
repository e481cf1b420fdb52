"""Captures and proves all of Liger, where PyTorch is installed. Prints the times as JSON."""

import json
import time

import kmeta
from benchmarks.measuring import spent_seconds
from tests.samples.oracles import liger_launches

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

"""Launches as the oracles record them: a folder with PTX files and launches.jsonl."""

import json
import subprocess
import sys

from tests.support.cases import SAMPLES

_FIELDS = ("grid", "block", "dynamic_shared_bytes", "arguments")


def recorded_launches(folder):
    """Each record with its document. `other_ptx` is the same kernel from other compilers."""
    for record in map(json.loads, (folder / "launches.jsonl").read_text().splitlines()):
        for name in (record["ptx"], *record.get("other_ptx", ())):
            code = {"code": (folder / name).read_text(), "name": record["kernel"]}
            yield record, {"kind": "launch", **code, **{key: record[key] for key in _FIELDS}}


def halide_launches(folder):
    """Needs g++. Halide's own host code computes them."""
    command = [sys.executable, SAMPLES / "oracles/halide_launches.py", folder]
    subprocess.run(command, check=True, capture_output=True)
    return [doc for _, doc in recorded_launches(folder)]

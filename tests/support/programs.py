"""Building programs, and running them under `kmeta run`."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

KMETA = Path(sys.executable).with_name("kmeta")
NVCC_FLAGS = ("-arch=sm_90", "-lineinfo", "-g", "-cudart", "shared")


class Run(NamedTuple):
    exit_code: int
    report: dict
    stderr: str

    @property
    def errors(self):
        """Each as its code, its kernel and its line."""
        faults = (item for item in self.report["findings"] if item["severity"] == "error")
        return sorted(
            {(item["code"], item["witness"]["kernel"], item["witness"]["line"]) for item in faults},
            key=str,
        )


def built(folder, sources, flags=NVCC_FLAGS, nvcc="nvcc"):
    program = Path(folder, Path(sources[0]).stem)
    subprocess.run([nvcc, *sources, *flags, "-o", program], check=True)
    return program


def run_text(*command, options=(), **more):
    command = [KMETA, "run", *options, "--", *command]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **more)


def run(*command, options=(), **more):
    done = run_text(*command, options=["--json", *options], **more)
    assert "Traceback" not in done.stderr, done.stderr
    return Run(done.returncode, json.loads(done.stdout or "null"), done.stderr)

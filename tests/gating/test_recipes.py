"""The recipes of docs/ci.md, as they are printed."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faces.test_docs import blocks
from tests.support.cases import ROOT
from tests.support.helpers import needs_nvcc
from tests.support.suites import run_suite, write_suite

PAGE = ROOT / "docs/ci.md"
SUITE = """
    import numpy as np
    from tests.launches.triton_kernels import copy

    def test_it(): copy[(4,)](*np.ones((2, 1000), np.float32), 1000, 256, False)
"""


def test_the_workflow_is_well_formed_and_leaves_its_log(tmp_path):
    [workflow] = blocks(PAGE, "yaml")
    (path := tmp_path / "kmeta.yml").write_text(workflow)
    checker = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=github-workflows"]
    subprocess.run([*checker, path], check=True)
    write_suite(tmp_path, test_it=SUITE)
    (tmp_path / "kmeta-baseline.json").write_text("[]")
    run = run_suite(tmp_path, *shlex.split(workflow.split("run: pytest")[1].splitlines()[0]))
    log = json.loads((tmp_path / workflow.split("sarif_file:")[1].strip()).read_text())
    assert run.status == 1, run.text
    assert {result["ruleId"] for result in log["runs"][0]["results"]} == {"out_of_bounds"}


@needs_nvcc
@pytest.mark.skipif(shutil.which("cmake") is None, reason="cmake is not installed")
def test_ctest_fails_until_the_kernel_is_cured(tmp_path):
    def run(command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        return subprocess.run(["bash", "-c", command], capture_output=True, **options)

    [recipe], [command] = blocks(PAGE, "cmake"), blocks(PAGE, "sh")
    (tmp_path / "CMakeLists.txt").write_text(recipe)
    shutil.copy(ROOT / "examples/cuda-launch/blur.cu", tmp_path)
    faulty = run(command)
    assert faulty.returncode != 0
    assert "blur.cu:11: error: out_of_bounds" in faulty.stdout, faulty.stdout + faulty.stderr
    cured = run(command.replace("-B build", "-B build -DCMAKE_CUDA_FLAGS=-DCLAMPED"))
    assert (cured.returncode, "100% tests passed" in cured.stdout) == (0, True), cured.stdout

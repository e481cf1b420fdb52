"""`kmeta run` with CUDA 12's headers, and with the real headers of cuBLAS and cuRAND."""

import os
import shutil
import subprocess

import pytest

from tests.support.cases import ROOT, SAMPLES
from tests.support.programs import run

WHEELS = ROOT / ".venv-cuda12/nvidia"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    home = tmp_path_factory.mktemp("cuda")
    for includes in WHEELS.glob("*/include"):
        shutil.copytree(includes, home / "include", dirs_exist_ok=True)
    return os.environ | {"CUDA_HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}


@pytest.fixture(scope="module")
def program(environment, tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "libraries"
    names = ("libcudart.so.12", "libcublas.so.12", "libcurand.so.10")
    libraries = [next(WHEELS.glob(f"*/lib/{name}")) for name in names]
    source, includes = SAMPLES / "processes/libraries.cpp", f"-I{environment['CUDA_HOME']}/include"
    # The driver's functions are left for the loader, as no driver is here.
    lazily = "-Wl,--unresolved-symbols=ignore-all,--export-dynamic,-z,undefs"
    subprocess.run(["c++", "-g", source, includes, *libraries, lazily, "-o", path], check=True)
    return path


def test_what_a_library_only_reads_stays_known(program, environment):
    done = run(program, "reads", env=environment)
    assert done.stderr == "NVIDIA H100 132 1980000 12\n"
    assert (done.errors, done.report["exit_status"]) == ([("out_of_bounds", "gather", 13)], 0)
    assert done.report["not_checked"] == [{"name": "cublasSaxpy", "times": 1}]


@pytest.mark.parametrize(
    ("call", "words"),
    [("writes", "contents of"), ("generates", "contents of"), ("returns", "libraries.cpp:52")],
)
def test_what_a_library_writes_is_made_up(program, environment, call, words):
    done = run(program, call, env=environment)
    assert (done.exit_code, done.report["proved"], done.report["exit_status"]) == (0, False, 0)
    assert words in done.report["findings"][0]["message"]


def test_a_toolkit_of_another_release_is_named(program):
    done = run(program, "reads")
    assert done.exit_code == 2
    assert "libcudart.so.12" in done.stderr

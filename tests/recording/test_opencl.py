"""`kmeta run` on OpenCL programs, which run on PoCL."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.cases import SAMPLES
from tests.support.programs import KMETA, built, run

FOLDER = SAMPLES / "opencl"
SCENARIOS = sys.executable, FOLDER / "scenarios.py"
OVERRUN = [("out_of_bounds", "twice", 3)]
NO_CUDA = {"CUDA_HOME": "/nowhere"}


def compiled(tmp_path_factory, compiler, name, *flags):
    program = tmp_path_factory.mktemp("opencl") / "program"
    subprocess.run([compiler, "-g", *flags, FOLDER / name, "-lOpenCL", "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    return compiled(tmp_path_factory, "cc", "twice.c", "-DITEMS=128")


@pytest.fixture(scope="module")
def scenarios():
    done = run(*SCENARIOS, "everything", env=os.environ | NO_CUDA)
    assert (done.report["exit_status"], done.report["refusals"]) == (0, []), done.stderr
    return done.report


@pytest.fixture
def no_opencl_headers(tmp_path):
    (tmp_path / "CL").mkdir()
    (tmp_path / "CL/cl_icd.h").write_text("#error there are none")
    return {"CPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}


def test_a_safe_program_is_proved_with_no_cuda_toolkit(twice, tmp_path):
    done = run(twice, 128, options=["--save", tmp_path], env=os.environ | NO_CUDA)
    [launch], [saved] = done.report["launches"], tmp_path.iterdir()
    assert (done.exit_code, done.report["proved"], done.report["notes"]) == (0, True, [])
    assert (launch["name"], launch["grid"], launch["block"]) == ("twice", [4], [32])
    assert launch["checks"]["limits"]["verdict"] == "not_checked"
    assert json.loads(subprocess.check_output([KMETA, "validate", "--json", saved]))["proved"]


def test_a_faulty_launch_is_reported_though_the_program_then_crashes(twice):
    done = run(twice, 100, "crash")
    assert (done.exit_code, done.report["exit_status"], done.errors) == (1, -6, OVERRUN)
    witness = done.report["findings"][0]["witness"]
    assert (witness["allocated_at"]["line"], witness["launched_at"]["line"]) == (22, 26)


def test_a_named_device_has_its_limits_checked(twice):
    [launch] = run(twice, 128, options=["--device", "mi300x"]).report["launches"]
    assert launch["checks"]["limits"]["verdict"] != "not_checked"


def test_parts_are_compiled_and_linked_each_with_its_options(tmp_path_factory):
    program = compiled(tmp_path_factory, "g++", "parts.cpp")
    # PoCL finds no header in a cache whose path has a space.
    environment = os.environ | {"POCL_CACHE_DIR": str(program.parent)}
    assert run(program, 127, env=environment).report["proved"]
    assert run(program, 126, env=environment).errors == [("out_of_bounds", "spread", 3)]


@pytest.mark.parametrize(
    ("kernel", "codes"),
    [
        *(
            (f"{name}_{ending}", codes)
            for name in ("offset", "part", "local", "struct", "float", "svm")
            for ending, codes in (("ok", set()), ("bad", {"out_of_bounds"}))
        ),
        *((name, set()) for name in ("apart", "counting", "null_ok", "clamped", "reloaded")),
        ("overlapping", {"data_race"}),
        ("null_bad", {"host_pointer"}),
        ("unclamped", {"out_of_bounds"}),
        ("any_group", {"not_proved"}),
        ("fenced", {"not_proved"}),
        ("short_group", {"launch_refused"}),
        ("gather_ok", set()),
        ("gather_rewritten", {"out_of_bounds"}),
        ("gather_computed", {"out_of_bounds"}),
        ("gather_held_back", {"not_proved"}),
    ],
)
def test_each_launch_of_pyopencl_has_its_verdict(scenarios, kernel, codes):
    [launch] = (item for item in scenarios["launches"] if item["name"] == kernel)
    own = (item for item in scenarios["findings"] if item["witness"]["kernel"] == kernel)
    assert {item["code"] for item in own} == codes
    assert launch["proved"] or codes


def test_launches_that_differ_in_handles_and_floats_are_one(scenarios):
    times = [(item["name"], item["times"], item["proved"]) for item in scenarios["launches"]]
    assert {("steps", 50, True), ("struct_ok", 3, True)} <= set(times)


def test_a_released_buffer_is_a_use_after_free():
    done = run(*SCENARIOS, "released", options=["--api", "opencl", "--timeout", 20])
    assert ("use_after_free", "released", 1) in done.errors


def test_launches_past_the_cap_are_not_proved():
    report = run(*SCENARIOS, "many", options=["--api", "opencl", "--max-launches", 3]).report
    verdicts = [(item["times"], item["proved"]) for item in report["launches"]]
    assert (verdicts, report["proved"]) == ([(1, True)] * 3 + [(2, False)], False)


def test_a_binary_with_no_source_is_refused(tmp_path):
    subprocess.run([*SCENARIOS, "save", tmp_path / "binary"], check=True)
    done = run(*SCENARIOS, "load", tmp_path / "binary", options=["--api", "opencl"])
    assert done.exit_code == 2
    assert "switch the program's cache of kernels off" in done.stderr


def test_halides_launches_are_proved():
    done = run(sys.executable, FOLDER / "halide_pipelines.py")
    assert (done.exit_code, done.report["exit_status"], done.report["proved"]) == (0, 0, True)
    assert len(done.report["launches"]) == 4


def test_with_no_headers_at_all_both_cures_are_given(no_opencl_headers):
    done = run("true", env=os.environ | NO_CUDA | no_opencl_headers)
    assert done.exit_code == 2
    assert "has no cuda_runtime_api.h" in done.stderr
    assert "install opencl-c-headers" in done.stderr


def test_cuda_needs_no_opencl_headers(no_opencl_headers, cache_folder, driver_folder, tmp_path):
    [stand_ins] = cache_folder.glob("cuda-*")
    shutil.copytree(stand_ins, tmp_path / "kmeta" / stand_ins.name, symlinks=True)
    program = built(tmp_path, [SAMPLES / "programs/grid.cu"])
    assert run(program, "safe", env=os.environ | no_opencl_headers).report["proved"]

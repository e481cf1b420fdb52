"""However a program is built and ends, there is a report or a cure, and no process stays."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.cases import ROOT, SAMPLES
from tests.support.helpers import needs_nvcc
from tests.support.programs import KMETA, built, run, run_text

pytestmark = needs_nvcc

SOURCE = SAMPLES / "processes/lifetimes.cu"
FAULT = [("out_of_bounds", "clear", 12)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(tmp_path_factory.mktemp("lifetimes"), [SOURCE])


@pytest.fixture(scope="module")
def static_program(tmp_path_factory):
    return built(tmp_path_factory.mktemp("static"), [SOURCE], ["-arch=sm_90"])


def assert_gone(output):
    [number] = re.findall(r"waiting as (\d+)", output)
    if psutil.pid_exists(int(number)):
        _, alive = psutil.wait_procs([process := psutil.Process(int(number))], timeout=2)
        assert not alive or process.status() == psutil.STATUS_ZOMBIE


def test_the_programs_own_failure_decides_nothing(program):
    done = run_text(program, "fails")
    assert (done.returncode, done.stderr) == (0, "FAILED with 1\n")
    assert "No CUDA kernel ran" in done.stdout
    assert "exited with 7, which decides nothing" in done.stdout


def test_a_host_that_follows_a_device_pointer_crashes_and_is_reported(program):
    done = run(program, "crashes")
    assert (done.exit_code, done.errors) == (1, FAULT)
    assert done.report["exit_status"] == -signal.SIGSEGV


def test_a_program_that_hangs_is_stopped(program):
    done = run(program, "hangs", options=["--timeout", "3"])
    assert (done.exit_code, done.errors, done.report["stopped_by"]) == (1, FAULT, "timeout")
    assert_gone(done.stderr)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_still_reports(program, number):
    command = [KMETA, "run", "--json", program, "hangs"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as running:
        waiting = running.stderr.readline()
        running.send_signal(number)
        report = json.loads(running.communicate()[0])
    assert (running.returncode, report["valid"], report["stopped_by"]) == (130, False, "interrupt")
    assert_gone(waiting)


def test_a_daemon_is_not_left_behind(program):
    done = run(program, "leaves_a_daemon")
    assert done.errors == FAULT
    assert_gone(done.stderr)


def test_children_of_a_fork_are_recorded(program):
    done = run(program, "forks")
    verdicts = {launch["block"][0]: launch["proved"] for launch in done.report["launches"]}
    assert verdicts == {32: True, 33: False, 34: False}
    assert len(done.report["findings"]) == 1


def test_threads_share_a_recording(program):
    report = run(program, "threads").report
    assert report["proved"]
    assert [launch["times"] for launch in report["launches"]] == [50] * 8


def test_a_launch_after_main_is_recorded(program):
    assert run(program, "after_main").errors == FAULT


def test_a_run_with_no_launch_is_refused(program):
    done = run(program, "nothing")
    assert (done.exit_code, done.report["valid"], done.report["proved"]) == (2, False, False)
    assert "made no launch" in done.stderr


@pytest.mark.parametrize("through", [[], ["env"]], ids=["directly", "as a child"])
def test_a_static_runtime_is_refused_with_its_cures(static_program, through):
    done = run(*through, static_program, "fails")
    assert done.exit_code == 2
    assert "-cudart shared" in done.stderr
    assert "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared" in done.stderr


@pytest.mark.parametrize(
    ("command", "options", "environment", "words"),
    [
        ("./nowhere", [], {}, "there is no program './nowhere'"),
        (SOURCE, [], {}, "it is not executable"),
        ("true", ["--device", "mi300x"], {}, "one of NVIDIA's GPUs"),
        ("true", ["--device", "h1000"], {}, "unknown device"),
        ("true", ["--timeout", "nan"], {}, "above 0"),
        ("true", [], {"CUDA_HOME": "/nowhere"}, "has no cuda_runtime_api.h"),
        ("true", [], {"XDG_CACHE_HOME": str(SOURCE)}, "set XDG_CACHE_HOME"),
    ],
)
def test_what_cannot_run_is_refused(command, options, environment, words):
    done = run(command, options=options, env=os.environ | environment)
    assert done.exit_code == 2
    assert words in done.stderr


def test_a_failed_compile_leaves_nothing_in_the_cache(tmp_path):
    done = run("true", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "CXX": "false"})
    assert (done.exit_code, list((tmp_path / "kmeta").iterdir())) == (2, [])


def test_ctest_runs_a_program_that_cmake_built(tmp_path):
    page = (ROOT / "docs/run.md").read_text()
    [commands] = re.findall(r"```sh\n(cmake .*?)```", page, re.DOTALL)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(grid LANGUAGES CUDA)
        add_executable(grid "{SAMPLES / "programs/grid.cu"}")
        enable_testing()
        add_test(NAME safe COMMAND grid safe)
        add_test(NAME buggy COMMAND grid buggy)
    """)
    environment = os.environ | {"PATH": f"{KMETA.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert "grid.cu:8: error: out_of_bounds" in done.stdout
    assert "twice: 2 launches, 2 distinct: 1 faulty, 1 proved" in done.stdout


def test_an_installed_wheel_brings_its_sources(program, tmp_path):
    uv = [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    [wheel], site = tmp_path.glob("*.whl"), tmp_path / "site"
    install = ["pip", "install", "-q", "--no-deps", "--python", sys.executable, "--target", site]
    subprocess.run([*uv, *install, wheel], check=True)
    environment = os.environ | {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path)}
    where = [sys.executable, "-c", "import kmeta; print(kmeta.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(str(site))
    assert run(program, "crashes", env=environment, cwd=tmp_path).errors == FAULT

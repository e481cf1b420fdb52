"""The ways in for CUDA: `kmeta.cuda.check` and `kmeta check`."""

import json
import subprocess

import numpy as np
import pytest

import kmeta
from tests.support.cases import ROOT, SAMPLES
from tests.support.helpers import array, cli, needs_nvcc, refused

PTX = SAMPLES / "cuda/kernels.ptx"
BLUR = ROOT / "examples/cuda-launch/blur.cu"
IMAGE = kmeta.Array(shape=[37, 100], dtype="f32")
BLUR_LAUNCH = ((7, 3), (16, 16), IMAGE, IMAGE.model_copy(), 100, 37)
BLUR_WORDS = ["--grid=7,3", "--block=16,16", "in=f32[37,100]", "out=f32[37,100]", "100", "37"]
GATHER = """
__global__ void gather(const float* x, const int* index, float* out) {
    out[threadIdx.x] = x[index[threadIdx.x]];
}"""


@pytest.mark.parametrize("source", [PTX, str(PTX), PTX.read_text(), PTX.read_bytes()], ids=range(4))
def test_ptx_may_be_a_path_or_text(source):
    x = np.zeros(1000, "f4")
    assert kmeta.cuda.check(source, "scale", 4, 256, x, x.copy(), 2.0, 1000).proved
    with pytest.raises(kmeta.cuda.LaunchError, match=r"(?s)kernels.cu:16.*faulty: bounds"):
        kmeta.cuda.check(source, "scale_no_guard", 4, 256, x, x.copy(), 2.0, 1000)


def test_the_limits_of_a_device_are_checked_in_the_same_call():
    arguments = (array([1000]), array([1000]), 2.0, 1000)
    with pytest.raises(kmeta.cuda.LaunchError, match="the largest block is 1024"):
        kmeta.cuda.check(PTX, "scale", 1, 2048, *arguments, device="h100")


def test_what_cannot_be_loaded_is_refused(monkeypatch, tmp_path):
    with refused("not_found", saying="nowhere.cu"):
        kmeta.cuda.check("nowhere.cu", None, 1, 1)
    with refused("unsupported", saying="holds no PTX"):
        kmeta.cuda.check(SAMPLES / "binaries/args_sm90.cubin", None, 1, 1)
    with refused("malformed_request", saying="compiled already"):
        kmeta.cuda.check(PTX, "scale", 1, 1, flags="-DN=4")
    monkeypatch.setenv("PATH", str(tmp_path))
    with refused("unsupported", saying="needs nvcc"):
        kmeta.cuda.check(BLUR, "blur", *BLUR_LAUNCH)


@needs_nvcc
def test_source_is_compiled_with_the_users_flags():
    with pytest.raises(kmeta.cuda.LaunchError, match=r"11 \| sum \+= in\[below") as caught:
        kmeta.cuda.check(BLUR, "blur", *BLUR_LAUNCH)
    assert str(ROOT) not in caught.value.report.launches[0].code
    assert kmeta.cuda.check(BLUR, "blur", *BLUR_LAUNCH, flags="-DCLAMPED", device="h100").proved


@needs_nvcc
def test_indices_on_the_host_are_read_and_others_need_a_range():
    x, index = np.zeros(50, "f4"), np.array([3, 49, 50, 0], "i4")
    with pytest.raises(kmeta.cuda.LaunchError, match=r"(?s)thread \[2, 0, 0\].*3 \| out"):
        kmeta.cuda.check(GATHER, None, 1, 4, x, index, np.zeros(4, "f4"))
    unknown = kmeta.Array(shape=[4], dtype="int32")
    launch = (GATHER, None, 1, 4, x, unknown, np.zeros(4, "f4"))
    with pytest.warns(kmeta.cuda.LaunchWarning, match="value_range"):
        assert not kmeta.cuda.check(*launch).proved
    assert kmeta.cuda.check(*launch, value_ranges=[(unknown, 0, 49)]).proved


@needs_nvcc
@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("latin-1", "\n")])
def test_source_as_people_save_it_gives_the_same_report(encoding, newline, tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "empty.h").write_text("")
    text = f'{BLUR.read_text()}#include "empty.h" // café\n'
    (folder / "BLUR.CU").write_text(text, encoding, newline=newline)
    run = cli("check", folder / "BLUR.CU", *BLUR_WORDS)
    assert run.exit_code == 1
    clean = cli("check", BLUR, *BLUR_WORDS).stdout
    assert run.stdout.split("BLUR.CU")[1] == clean.split("blur.cu")[1]


@needs_nvcc
def test_nvccs_errors_are_passed_on(tmp_path):
    run = cli(
        "check",
        "-",
        "--grid=1",
        "--block=1",
        "-o",
        tmp_path / "x",
        input="__global__ void k() { oops; }",
    )
    assert run.exit_code == 2
    assert 'identifier "oops" is undefined' in run.stderr
    assert not list(tmp_path.iterdir())


@needs_nvcc
def test_a_binary_gives_its_ptx_and_the_launch_can_be_saved(tmp_path):
    built, saved = tmp_path / "blur.o", tmp_path / "launch.json"
    subprocess.run(["nvcc", "-c", "-lineinfo", "-arch=sm_80", BLUR, "-o", built], check=True)
    assert cli("check", built, *BLUR_WORDS, "-o", saved).exit_code == 1
    [finding] = json.loads(cli("validate", saved, "--json").stdout)["findings"]
    assert (finding["code"], finding["witness"]["line"]) == ("out_of_bounds", 11)


@needs_nvcc
@pytest.mark.parametrize("flags", ["", "-ftz=true", "-arch=sm_100"])
def test_the_table_inside_sinf_is_proved(flags):
    source = "__global__ void wave(float* x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }"
    assert kmeta.cuda.check(source, "wave", 1, 32, array([32]), flags=flags).proved

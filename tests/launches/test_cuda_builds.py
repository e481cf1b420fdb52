"""kmeta must check the code that the user's own build would run."""

import json
import shutil
import subprocess

import pytest

import kmeta
from kmeta.checking.nvcc_targets import flags_for_each_target
from kmeta.cuda import LaunchError, LaunchWarning, check
from tests.support.cases import SAMPLES
from tests.support.helpers import array, cli, codes, needs_nvcc, only, refused

pytestmark = needs_nvcc

TRAPS = SAMPLES / "traps"
ARCH_A = TRAPS / "arch_a.cu"
ONE_WARP = (1, 32, array([32]))
ONE_WARP_WORDS = ["--grid=1", "--block=32", "f32[32]"]
SM_80, SM_90A = (f"-gencode arch=compute_{sm},code=sm_{sm}" for sm in ("80", "90a"))
UNUSED = "__global__ void k(float* x) { int idle; x[threadIdx.x] = 1; }"
MANY_REGISTERS = """
__global__ void heavy(volatile float* x) {
    float kept[96];
    #pragma unroll
    for (int i = 0; i < 96; i++) kept[i] = x[i];
    #pragma unroll
    for (int i = 0; i < 96; i++) x[96 + threadIdx.x] = kept[95 - i];
}"""
CHASE = """
__global__ void chase(volatile int* index, volatile int* out, float* x) {
    out[threadIdx.x] = 1000;
    x[index[threadIdx.x]] = 1;
}
struct Pair { volatile int *index, *out; };
__global__ void paired(Pair pair, float* x) {
    pair.out[threadIdx.x] = 1000;
    x[pair.index[threadIdx.x]] = 1;
}"""


def built(source, path, flags):
    subprocess.run(["nvcc", "-c", *flags.split(), source, "-o", path], check=True)
    return path


def archive(path, *members):
    subprocess.run(["ar", "rc", path, *members], check=True)
    return path


def test_nvccs_warnings_are_passed_on_and_decide_nothing():
    with pytest.warns(LaunchWarning, match='"idle" was declared but never referenced'):
        assert check(UNUSED, "k", *ONE_WARP).proved
    with pytest.raises(LaunchError, match=r'(?s)"idle" was declared.*out_of_bounds'):
        check(UNUSED, "k", 1, 33, array([32]))
    run = cli("check", "-", *ONE_WARP_WORDS, "--json", input=UNUSED)
    assert (run.exit_code, json.loads(run.stdout)["proved"]) == (0, True)
    assert '"idle" was declared' in run.stderr
    assert "kmeta-" not in run.stderr


@pytest.mark.parametrize(
    "device",
    ["sm_90a", {"architecture": "SM90A"}, kmeta.Device(architecture="sm_90a")],
    ids=range(3),
)
def test_a_devices_suffix_reaches_the_compiler(device):
    with pytest.raises(LaunchError, match=r"arch_a\.cu:3"):
        check(ARCH_A, "k", *ONE_WARP, device=device)


def test_the_suffix_is_only_for_those_who_ask():
    assert cli("check", ARCH_A, *ONE_WARP_WORDS, "--device=sm_90a").exit_code == 1
    assert cli("check", ARCH_A, *ONE_WARP_WORDS, "--device=h100").exit_code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("include", "exit_code"), [("<config.h>", 1), ('"config.h"', 0)])
def test_headers_are_found_as_nvcc_finds_them(include, exit_code, encoding, tmp_path):
    folder = shutil.copytree(TRAPS / "shadow", tmp_path / "shadow")
    source = folder / "src/k.cu"
    source.write_text(source.read_text().replace("<config.h>", include), encoding)
    run = cli("check", source, *ONE_WARP_WORDS, f"--flags=-I{folder}/include")
    assert (run.exit_code, run.stderr) == (exit_code, "")


@pytest.mark.parametrize("name", ["main.cu", "once.cuh"])
def test_no_file_of_kmetas_stands_in_for_the_users(name):
    report = check(TRAPS / "inc_self" / name, "k", *ONE_WARP)
    assert (report.proved, report.notes) == (True, [])


def test_source_in_a_string_may_include_any_name():
    assert check('#include "kernel.cu"\n', "k", *ONE_WARP, flags=[f"-I{TRAPS}/inc_self"]).proved


def test_of_several_targets_the_devices_is_checked_or_else_each():
    flags = f"{SM_80} {SM_90A}"
    assert check(ARCH_A, "k", *ONE_WARP, flags=flags, device="a100").proved
    for device, verdicts in [("h100", [False]), (None, [True, False])]:
        with pytest.raises(LaunchError) as caught:
            check(ARCH_A, "k", *ONE_WARP, flags=flags, device=device)
        assert [result.proved for result in caught.value.report.results] == verdicts


@pytest.mark.parametrize(
    ("flags", "device", "compiles"),
    [
        ("-DN=4", "sm_86", ["-DN=4 -arch=sm_86"]),
        ("-DN=4", "gfx942", ["-DN=4"]),
        ("-arch native", "sm_86", ["-arch native"]),
        ("-arch=sm_75 --gpu-architecture sm_80", "sm_90", ["-arch=compute_80"]),
        ("-arch=compute_80 -code=sm_80,sm_86 -O3", None, ["-O3 -arch=compute_80"]),
        (f"{SM_80} --generate-code=arch=compute_86,code=compute_86", "sm_86", ["-arch=compute_80"]),
        (f"{SM_80} -gencode=arch=compute_75,code=[sm_75,sm_86]", "sm_89", ["-arch=compute_75"]),
        (f"{SM_80} -gencode code=compute_86,arch=compute_86", "sm_90", ["-arch=compute_86"]),
        (f"{SM_90A} -arch=sm_90", "sm_90", ["-arch=compute_90", "-arch=compute_90a"]),
        (f"{SM_80} -gencode oops", None, [f"{SM_80} -gencode oops"]),
    ],
)
def test_the_target_is_the_one_that_a_driver_would_load(flags, device, compiles):
    assert list(map(" ".join, flags_for_each_target(flags.split(), device))) == compiles


def test_each_kernel_of_one_name_in_a_library_is_checked(tmp_path):
    good, bad = (
        built(TRAPS / f"same_name_{unit}.cu", tmp_path / f"{unit}.o", "-arch=sm_80")
        for unit in "ab"
    )
    library, saved = archive(tmp_path / "both.a", good, bad), tmp_path / "launch.json"
    for device in (None, "a100"):
        with pytest.raises(LaunchError) as caught:
            check(library, "fill", *ONE_WARP, device=device)
        assert [result.proved for result in caught.value.report.results] == [True, False]
    assert check(library, "fill", 1, 32, array([64])).proved
    assert cli("check", library, *ONE_WARP_WORDS).stdout.count("fill, grid [1]") == 2
    run = cli("check", library, *ONE_WARP_WORDS, "--json", "-o", saved)
    assert (run.exit_code, json.loads(run.stdout)["valid"]) == (1, False)
    assert cli("validate", saved).exit_code == 1

    hidden = built(TRAPS / "same_name_b.cu", tmp_path / "hidden.o", SM_80)
    for device in (None, "a100"):
        with refused("unsupported", saying="holds no PTX for"):
            check(archive(tmp_path / "half.a", good, hidden), "fill", *ONE_WARP, device=device)


def test_a_binary_is_held_to_the_registers_of_its_machine_code(tmp_path):
    (source := tmp_path / "heavy.cu").write_text(MANY_REGISTERS)
    binary, x = built(source, tmp_path / "heavy.o", "-arch=sm_90"), array([2000])
    [launch] = check(binary, "heavy", 1, 256, x, device="h100").launches
    assert launch.compiled.registers > 64
    with pytest.raises(LaunchError) as caught:
        check(binary, "heavy", 1, 1024, x, device="h100")
    assert only(caught.value.report.results[0], "launch_refused").witness["rule"] == "registers"
    run = cli("check", binary, "--grid=1", "--block=1024", "f32[2000]", "--device=h100")
    assert (run.exit_code, "registers each" in run.stdout) == (1, True)


def test_a_binarys_ptx_is_that_of_the_machine_code_that_runs(tmp_path):
    both = built(ARCH_A, tmp_path / "both.o", "-arch=sm_90a")
    with pytest.raises(LaunchError) as caught:
        check(both, "k", *ONE_WARP, device="h100")
    assert list(map(codes, caught.value.report.results)) == [["out_of_bounds"]]
    portable = "-gencode arch=compute_90,code=compute_90"
    other = built(ARCH_A, tmp_path / "other.o", f"{SM_80} {SM_90A} {portable}")
    with pytest.warns(LaunchWarning, match="machine code for sm_90a, .* PTX is for sm_90;"):
        check(other, "k", *ONE_WARP, device="h100")
    with refused("unsupported", saying="no PTX for the sm_80 code"):
        check(other, "k", *ONE_WARP, device="a100")


@pytest.mark.parametrize("form", ["bare", "argument", "dict", "fields"])
def test_one_document_passed_twice_is_one_array(form):
    index, known = kmeta.Array(shape=[4], dtype="int32"), {"value_range": [0, 3]}

    def proved(out):
        members = [
            {"offset": 0, "size": 8, "doc": index, **known},
            {"offset": 8, "size": 8, "doc": out},
        ]
        kernel, *arguments = {
            "bare": ("chase", index, out),
            "argument": ("chase", kmeta.LaunchArgument(doc=index), kmeta.LaunchArgument(doc=out)),
            "dict": ("chase", {"doc": index, **known}, out),
            "fields": ("paired", {"fields": members}),
        }[form]
        options = {"value_ranges": [(index, 0, 3)], "ignore": ["not_proved"]}
        return check(CHASE, kernel, 1, 4, *arguments, array([4]), **options).proved

    assert proved(index.model_copy())
    assert not proved(index)

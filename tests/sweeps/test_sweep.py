"""`kmeta.sweep`, on real kernels."""

import os
import pickle
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import triton
import triton.language as tl

import kmeta
from kmeta.checking import progress
from tests.support.cases import ROOT, SAMPLES
from tests.support.helpers import needs_nvcc, refused

PTX = SAMPLES / "cuda/kernels.ptx"
BLUR = ROOT / "examples/cuda-launch/blur.cu"
GIB = 2**30
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a whole heap")


@triton.jit
def fill(out, n, masked: tl.constexpr):
    offsets = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + offsets, 1.0, mask=offsets < n if masked else None)


@triton.jit
def gather(x, index, out):
    tl.store(out, tl.load(x + tl.load(index)))


@triton.jit
def square(x, out, side: tl.constexpr):
    offsets = tl.arange(0, side)[:, None] * side + tl.arange(0, side)
    matrix = tl.load(x + offsets)
    tl.store(out + offsets, tl.dot(matrix, matrix))


def floats(*shape):
    return kmeta.Array(shape=list(shape), dtype="f32")


def filling(n, masked=True, make=floats):
    fill[(triton.cdiv(n, 128),)](make(n), n, masked)


def scaling(n, kernel="scale", **options):
    arguments = floats(n), floats(n), 2.0, n
    return kmeta.cuda.check(PTX, kernel, -(-n // 256), 256, *arguments, **options)


def scale_launch(n, kernel="scale", block=256):
    arguments = [floats(n), floats(n), 2.0, n]
    grid = [-(-n // block)]
    return kmeta.Launch(
        code=PTX.read_text(), name=kernel, grid=grid, block=[block], arguments=arguments
    )


def failure(*args, **kwargs):
    with pytest.raises(kmeta.LaunchError) as caught:
        kmeta.sweep(*args, **kwargs)
    return caught.value


def test_an_unmasked_tail_is_reported_at_129():
    error = failure(lambda n: filling(n, masked=False), {"n": range(128, 2**20)})
    assert error.sizes == error.report.sizes == {"n": 129}
    assert [launch.grid for launch in error.report.launches] == [[2]]
    assert "out_of_bounds" in str(error)
    assert "failed at n=129" in str(error)


def test_a_few_combinations_are_all_proved():
    report = kmeta.sweep(filling, {"n": range(120, 130), "masked": [True]})
    assert (report.proved, report.tried, report.exhaustive) == (True, 10, True)
    assert "sweep: ok, 10 of 10 launches proved" in str(report)


def test_a_search_says_that_it_is_no_proof():
    report = kmeta.sweep(filling, {"n": range(1, 2**20)}, trials=8)
    assert (report.proved, report.tried, report.exhaustive) == (True, 8, False)
    assert "a search and no proof" in str(report)
    assert "ok" not in str(report)


def swallowing(n):
    with suppress(kmeta.LaunchError):
        scaling(n, "scale_no_guard")


def in_a_thread(n):
    with ThreadPoolExecutor() as pool:
        pool.submit(scaling, n, "scale_no_guard").result()


def yielding(n):
    yield scale_launch(n)
    yield scale_launch(n, "scale_no_guard")


@pytest.mark.parametrize(
    "function",
    [
        lambda n: scaling(n, "scale_no_guard"),
        lambda n: scale_launch(n, "scale_no_guard"),
        lambda n: scale_launch(n, "scale_no_guard").model_dump(),
        lambda n: (filling(n), [scale_launch(n), scale_launch(n, "scale_no_guard")]),
        lambda n: kmeta.triton.check(filling, n, masked=False),
        swallowing,
        in_a_thread,
        yielding,
    ],
)
def test_every_way_to_launch_is_seen(function):
    assert failure(function, {"n": range(256, 10**5)}).sizes == {"n": 257}


def test_refused_sizes_are_counted_and_passed_over():
    def even_only(n):
        if n % 2:
            raise ValueError(f"{n} is odd")
        return scale_launch(n) if n > 2 else None

    report = kmeta.sweep(even_only, {"n": range(1, 11)})
    assert (report.tried, report.refused, len(report.launches)) == (10, 6, 4)
    assert "6 refused, such as n=1: ValueError: 1 is odd" in str(pickle.loads(pickle.dumps(report)))


def test_the_arrays_of_a_refused_trial_are_freed_at_once():
    made = []

    def refusing(n):
        if any(earlier() is not None for earlier in made):
            pytest.fail("an earlier trial's array is alive")
        made.append(weakref.ref(x := np.ones(n, "f4")))
        assert n == 3
        filling(n, make=lambda n: x)

    assert kmeta.sweep(refusing, {"n": [1, 2, 3]}).refused == 2


@pytest.mark.parametrize("function", [lambda n: None, lambda n: 1 / 0, lambda n: scaling(2**40)])
def test_a_sweep_with_no_launch_fails(function):
    error = failure(function, {"n": range(5)})
    assert "no launch was seen" in str(error)
    assert (error.sizes, error.report.proved, bool(error.report)) == (None, False, False)


def test_an_error_that_is_no_refusal_is_raised_with_its_sizes():
    with pytest.raises(ZeroDivisionError) as caught:
        kmeta.sweep(lambda n: (filling(n), 1 / (n - 3)), {"n": range(1, 5)})
    assert caught.value.__notes__ == ["The sweep was at n=3."]
    with pytest.raises(NameError):
        kmeta.sweep(lambda n: filling(n) if n < 3 else misspelt, {"n": range(1, 5)})  # noqa: F821
    with refused("not_found", saying="nowhere.cu"):
        kmeta.sweep(lambda n: kmeta.cuda.check("nowhere.cu", None, n, 1), {"n": [1]})


def test_a_fault_counts_though_the_function_then_raises():
    assert failure(lambda n: (filling(n, masked=False), 1 / 0), {"n": [5]}).sizes == {"n": 5}


@pytest.mark.parametrize(
    ("options", "too_large"),
    [
        ({}, 2),
        ({"device": "RTX 4090"}, 4),
        ({"device": "h100"}, 2),
        ({"device": "h200"}, 1),
        ({"memory_bytes": GIB}, 5),
    ],
)
def test_arrays_must_fit_the_device(options, too_large):
    def holding(gibibytes):
        whole = kmeta.Array(shape=[gibibytes * GIB // 4], dtype="f32", allocation="one")
        return scale_launch(1).model_copy(update={"arguments": [whole, whole, 2.0, 1]})

    report = kmeta.sweep(holding, {"gibibytes": [1, 24, 25, 80, 81, 142]}, **options)
    assert (report.too_large, report.exhaustive) == (too_large, True)


def test_the_options_reach_every_launch():
    for function in (scale_launch, scaling):
        assert kmeta.sweep(function, {"n": [1]}).results[0].checks.limits.verdict != "faulty"
        tiny = kmeta.Device(max_threads=128)
        assert "launch_refused" in str(failure(function, {"n": [1]}, device=tiny))
        assert "coverage" in str(failure(function, {"n": [1]}, require=["coverage"], strict=True))
    unmasked = {"n": [1, 2], "masked": [False]}
    assert not kmeta.sweep(filling, unmasked, ignore=["out_of_bounds"]).proved
    for function in (filling, lambda **sizes: kmeta.triton.check(filling, **sizes)):
        rules = [{"code": "out_of_bounds", "kernel": "fill"}]
        assert "accepted: out_of_bounds" in str(kmeta.sweep(function, unmasked, accept=rules))
    report = kmeta.sweep(filling, {"n": [1]}, device="h100", compile=True)
    assert report.launches[0].compiled.registers > 0


def test_a_kernel_that_does_not_fit_is_a_fault_and_no_refusal():
    def multiplying(side):
        square[(1,)](floats(side, side), floats(side, side), side)

    small = kmeta.Device(architecture="h100", local_memory_size=3000)
    error = failure(multiplying, {"side": [16, 32]}, device=small, compile=True)
    assert (error.sizes, "launch_refused" in str(error)) == ({"side": 32}, True)


def test_what_stays_open_is_told_once():
    def gathering(n):
        gather[(1,)](floats(n), kmeta.Array(shape=[1], dtype="i32"), floats(1))

    with pytest.warns(kmeta.LaunchWarning, match="at n=2:") as warned:
        report = kmeta.sweep(gathering, {"n": range(2, 6)})
    assert (len(warned), report.valid, report.proved) == (1, True, False)
    assert failure(gathering, {"n": range(2, 600)}, strict=True).sizes == {"n": 2}


@pytest.mark.parametrize(
    ("sizes", "options", "words"),
    [
        ({"n": range(5, 5)}, {}, "'n' has no values"),
        ({"n": []}, {}, "'n' has no values"),
        ({"n": 128}, {}, "'n' needs a range or a list"),
        ({"n": "128"}, {}, "'n' needs a range or a list"),
        ({"n": [1], "maskd": [True]}, {}, "no size 'maskd'; did you mean 'masked'?"),
        ({"masked": [True]}, {}, "'n'"),
        ({}, {}, "sizes is a dict"),
        ({"n": [1]}, {"trials": 0}, "trials"),
        ({"n": [1]}, {"memory_bytes": "80G"}, "memory_bytes"),
        ({"n": [1]}, {"device": "h1000"}, "h1000"),
    ],
)
def test_bad_input_is_refused_by_name(sizes, options, words):
    with refused("malformed_request", saying=words):
        kmeta.sweep(filling, sizes, **options)


@pytest.mark.parametrize("values", [range(300, 0, -1), np.arange(1, 301), {300, 7, 1}, (9, 1, 1)])
def test_sizes_may_come_in_any_order_and_container(values):
    assert failure(filling, {"n": values, "masked": [False]}, trials=2).sizes["n"] == 1


@on_linux
@pytest.mark.parametrize(
    "make", [lambda n: np.empty(n, "f4"), lambda n: np.zeros_like(np.zeros(n, "f2"))]
)
def test_numpy_arrays_may_be_larger_than_this_machine(make):
    error = failure(lambda n: filling(n, make=make), {"n": range(1, 2**40)})
    assert "index_wraps" in str(error)
    assert error.sizes == {"n": 2**31 + 1}


@on_linux
def test_arrays_that_must_be_filled_are_never_made_and_that_is_said():
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA), np.zeros
    sizes = {"n": [1, 2**30, 2**40]}
    with pytest.warns(kmeta.LaunchWarning, match="1 too large for this machine, and not checked"):
        report = kmeta.sweep(lambda n: filling(n, make=lambda n: np.ones(n, "f4")), sizes)
    assert (report.beyond_host, report.too_large, report.exhaustive) == (1, 1, False)
    assert (resource.getrlimit(resource.RLIMIT_DATA), np.zeros) == before


def test_cuda_needs_no_triton():
    program = f"""
import sys
sys.modules["triton"] = None
import kmeta
def scale(n):
    x, y = (kmeta.Array(shape=[n], dtype="f32") for _ in range(2))
    kmeta.cuda.check({str(PTX)!r}, "scale", 1, 256, x, y, 2.0, n)
print(kmeta.sweep(scale, dict(n=[1, 2])).proved)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def test_tritons_interpreter_is_refused(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with refused("unsupported", saying="TRITON_INTERPRET"):
        kmeta.sweep(filling, {"n": [1]})


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    log, wrapper = tmp_path / "compiles", tmp_path / "nvcc"
    wrapper.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{shutil.which("nvcc")}" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return lambda: len(log.read_text())


@needs_nvcc
def test_nvcc_compiles_once(compiles):
    def blur(h, w):
        grid = -(-w // 16), -(-h // 16)
        kmeta.cuda.check(BLUR, None, grid, (16, 16), floats(h, w), floats(h, w), w, h)

    assert failure(blur, {"h": range(2, 99), "w": range(3, 99)}).sizes == {"h": 2, "w": 3}
    assert kmeta.sweep(lambda n: blur(1, 1), {"n": [1, 2, 3]}, ignore=["out_of_bounds"]).tried == 3
    assert compiles() == 2


@needs_nvcc
def test_a_header_that_the_function_writes_is_read_again(tmp_path):
    (folder := tmp_path / "my kernels").mkdir()
    source = folder / "poke.cu"
    source.write_text('#include "at.h"\n__global__ void poke(float* x) { x[AT] = 0; }')

    def poke(at):
        (folder / "at.h").write_text(f"#define AT {at}")
        kmeta.cuda.check(source, None, 1, 1, floats(4))

    assert failure(poke, {"at": [3, 4]}).sizes == {"at": 4}


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.001)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    kmeta.sweep(scaling, {"n": range(1, 31)})
    shown = capsys.readouterr().err
    assert " of 30," in shown if is_terminal else not shown

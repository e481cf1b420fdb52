"""`kmeta check --for`."""

import json
from math import ceil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeta.cli.sizes import Arithmetic
from tests.support.cases import ROOT, SAMPLES
from tests.support.helpers import cli, needs_nvcc

PTX = SAMPLES / "cuda/kernels.ptx"
BLUR = ROOT / "examples/cuda-launch/blur.cu"
WORDS = ["--grid=(n+255)/256", "--block=256", "f32[n]", "f32[n]", "2.0", "n"]


def scale(*options, kernel="scale", words=WORDS):
    return cli("check", PTX, "--kernel", kernel, *words, *options)


def unguarded(*options):
    return scale("--for", "n=256..100000", "--trials=12", *options, kernel="scale_no_guard")


@pytest.mark.parametrize(
    ("values", "tried"), [("1..5", 5), (" 1 .. 9 : 4", 3), ("8,1,2,8", 3), ("0x10", 1)]
)
def test_ranges_hold_both_ends_and_lists_count_too(values, tried):
    run = scale("--for", f"n={values}", "--json")
    result = json.loads(run.stdout)
    assert (run.exit_code, result["valid"], result["proved"]) == (0, True, True)
    assert (result["tried"], result["exhaustive"], result["sizes"]) == (tried, True, None)


def test_a_search_is_no_proof_and_shows_no_progress_in_a_pipe():
    run = scale("--for=n=1..1000000", "--trials=6")
    assert (run.exit_code, run.stderr) == (0, "")
    assert "6 of 1,000,000 combinations tried; this is a search and no proof" in run.stdout


def test_a_fault_is_shown_and_saved_at_its_smallest_sizes(tmp_path):
    run = unguarded("-o", saved := tmp_path / "launch.json")
    assert run.exit_code == 1
    assert "failed at n=257" in run.stdout
    assert json.loads(saved.read_text())["arguments"][3]["value"] == 257
    assert cli("validate", saved).exit_code == 1
    result = json.loads(unguarded("--json").stdout)
    assert (result["valid"], result["sizes"]) == (False, {"n": 257})
    assert result["findings"][0]["code"] == "out_of_bounds"


def test_a_baseline_takes_in_the_whole_sweep(tmp_path):
    baseline = tmp_path / "baseline.json"
    run = unguarded("--baseline", baseline, "--update-baseline", "--json")
    assert (run.exit_code, json.loads(run.stdout)["tried"]) == (0, 12)
    rules = json.loads(baseline.read_text())
    assert [rule["code"] for rule in rules] == ["out_of_bounds"] * 2
    run = unguarded("--baseline", baseline, "--strict")
    assert (run.exit_code, "fitted nothing" in run.output) == (0, False)
    baseline.write_text(json.dumps(rules[1:]))
    assert unguarded("--baseline", baseline).exit_code == 1


def test_sarif_has_each_finding_once_with_its_sizes(tmp_path):
    file = tmp_path / "out.sarif"
    assert unguarded("--sarif", file).exit_code == 1
    [run] = json.loads(file.read_text())["runs"]
    assert [result["message"]["text"][-10:] for result in run["results"]] == ["(at n=257)"] * 2


def test_a_service_gives_the_same_answer(service):
    assert unguarded("--server", service.url).stdout == unguarded().stdout


def test_sizes_that_cannot_be_launched_are_counted():
    words = ["--grid=1", "--block=256/(n%4)", "f32[n-2]", "f32[n]", "2.0", "n-2"]
    run = scale("--for=n=1..8", "--memory-bytes=40", "--json", words=words)
    result = json.loads(run.stdout)
    assert (run.exit_code, result["refused"], result["too_large"]) == (0, 3, 1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--for=n=5..4"], "'n' has no values"),
        (["--for=n="], "'n' has no values"),
        (["--for=n=1..x"], "the size 'n': 'x' is not a whole number"),
        (["--for=n=1..9:0"], "the step is 0"),
        (["--for=1..9"], "should be NAME=LO..HI"),
        (["--for=n=1", "--for=n=2"], "'n' is given twice"),
        (["--for=n=1", "--for=m=1..2"], "'m' is used nowhere"),
        (["--for=N=1"], "no --for gives the size 'n'"),
        (["--for=inf=1"], "'inf' has a meaning"),
        (["--for=n=1", "--trials=0"], "trials is a whole number"),
        (["--for=n=1..3", "--block=n+"], "expected a number"),
        (["--for=n=1..3", "--block=abs(n)"], "'abs'"),
        (["--for=n=1..3", "--memory-bytes=1"], "nothing was checked"),
        (["--trials=5"], "--trials needs --for"),
        ([], "'--grid'"),
    ],
)
def test_bad_input_is_refused_by_name(options, words):
    run = scale(*options)
    assert (run.exit_code, run.stdout) == (2, "")
    assert words in run.stderr


@given(st.integers(1, 10**6), st.integers(1, 999))
def test_arithmetic_agrees_with_python(h, w):
    numbers, wanted = Arithmetic({"h": h, "w": w}), [ceil(h / w), min(h * w, 7), -h % 16, 16]
    items = "(h+w-1)/(w), min(h*w, 7), -h%16, 0x10"
    assert all(numbers.integers(text) == wanted for text in (items, f"({items})", f"[{items},]"))
    assert numbers.integers("(h+1)/(w+1)") == [(h + 1) // (w + 1)]


@needs_nvcc
def test_the_blur_is_faulty_and_its_cure_is_not():
    words = ["--for=h=1..4096", "--for=w=1..4096", "--grid=(w+15)/16,(h+15)/16", "--block=16,16"]
    words += ["in=f32[h,w],strides=[w,1]", "out=f32[h,w],offset=min(h,0)", "width=w", "height=h"]
    assert "failed at h=1, w=1" in cli("check", BLUR, *words).stdout
    assert cli("check", BLUR, *words, "--flags=-DCLAMPED", "--trials=10").exit_code == 0

"""Baselines, on the command line and in a test run."""

import errno
import json
import os

import pytest

from tests.support.gating import gather, ints, launch, read, saved, write
from tests.support.helpers import cli
from tests.support.suites import run_suite, write_suite

KNOWN = {10: read("x", 1), 11: gather("y")}
SUITE = """
    import numpy as np, triton, triton.language as tl

    @triton.jit
    def pick(x, index, y, SECOND: tl.constexpr):
        lanes = tl.arange(0, 8)
        junk = tl.load(index + lanes).to(tl.int32)
        if SECOND:
            found = tl.load(x + {second})
        else:
            found = tl.load(x + junk)
        tl.store(y + lanes, found)

    def test_first(): pick[(1,)](*(np.zeros(8, np.float32) for _ in range(3)), False)
    def test_second(): pick[(1,)](*(np.zeros(8, np.float32) for _ in range(3)), True)
"""


@pytest.fixture
def baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "known.json"


@pytest.fixture
def gate(baseline):
    def run(docs, *options):
        docs = docs if isinstance(docs, list) else [docs]
        paths = [saved(doc, baseline.with_name(f"{n}.json")) for n, doc in enumerate(docs)]
        return cli("validate", *paths, "--baseline", baseline.name, *options)

    return run


@pytest.fixture
def updated(gate):
    run = gate(launch(KNOWN), "--update-baseline", "--strict")
    assert (run.exit_code, "known.json: wrote 2 rules" in run.stdout) == (0, True)


@pytest.mark.usefixtures("updated")
class TestAfterAnUpdate:
    def test_it_has_no_lines(self, baseline):
        assert json.loads(baseline.read_text()) == [
            {"code": "out_of_bounds", "kernel": "shift", "argument": "x", "max_count": 1},
            {"code": "not_proved", "kernel": "shift", "argument": "y", "max_count": 1},
        ]

    def test_the_run_passes_and_survives_edits(self, gate):
        edited = {3: read("index"), 40: gather("y"), 50: read("x", 2) + read("x", 3)}
        for doc in (launch(KNOWN), launch(edited, kernel="_Z5shiftPjS_S_", file="moved.cu")):
            run = gate(doc, "--strict")
            assert (run.exit_code, "fitted nothing" in run.stdout) == (0, False)

    @pytest.mark.parametrize("new", [read("y", 1), read("x", -1), write("x", 8)])
    def test_a_new_fault_fails(self, gate, new):
        assert gate(launch(KNOWN | {12: new})).exit_code == 1

    def test_another_kernel_fails(self, gate):
        assert gate(launch(KNOWN, kernel="other")).exit_code == 1

    @pytest.mark.parametrize(
        "docs",
        [
            [launch(KNOWN | {12: gather("x")})],
            [launch(KNOWN | {12: gather("y")})],
            [launch(KNOWN | {11: gather("y") + gather("y")})],
            [launch(KNOWN), launch({12: gather("y")})],
        ],
        ids=["other argument", "other line", "same line", "other launch"],
    )
    def test_a_newly_open_access_fails_a_strict_run(self, gate, docs):
        assert (gate(docs).exit_code, gate(docs, "--strict").exit_code) == (0, 1)

    def test_a_new_fault_in_another_launch_fails(self, gate):
        run = gate([launch(KNOWN), launch({12: write("x", 1)})])
        assert run.exit_code == 1
        assert "allows 1, and now there are 2: see src/shift.cu:10, src/shift.cu:12" in run.stdout

    def test_a_cured_finding_is_mentioned_and_then_dropped(self, gate, baseline):
        rules = json.loads(baseline.read_text())
        rules[0]["reason"] = "padded"
        saved(rules, baseline)
        run = gate(cured := launch({10: read("x", 1)}), "--strict")
        assert run.exit_code == 0
        assert "fitted nothing: not_proved,kernel=shift,argument=y" in run.stdout
        assert "dropped 1" in gate(cured, "--update-baseline").stdout
        assert json.loads(baseline.read_text()) == rules[:1]

    @pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
    def test_it_is_read_as_it_was_saved(self, gate, baseline, encoding):
        baseline.write_text(baseline.read_text(), encoding, newline="\r\n")
        assert gate(launch(KNOWN), "--strict").exit_code == 0

    def test_a_refusal_leaves_it_as_it_was(self, gate, baseline):
        before = baseline.read_bytes()
        run = gate([launch({}), {"kind": "launch"}], "--update-baseline")
        assert (run.exit_code, baseline.read_bytes()) == (2, before)

    def test_a_failed_write_leaves_it_as_it_was(self, gate, baseline, monkeypatch):
        def fail(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        before = baseline.read_bytes(), sorted(os.listdir())
        monkeypatch.setattr(os, "replace", fail)
        run = gate(launch({}), "--update-baseline")
        assert (run.exit_code, "known.json: No space left" in run.stderr) == (2, True)
        assert (baseline.read_bytes(), sorted(os.listdir())) == before


def test_an_update_takes_in_what_lay_behind_an_accepted_fault(gate, baseline):
    misaligned = "mad.wide.s32 %at, %t, 6, %y; ld.global.u32 %v, [%at];"
    doc = launch({10: gather("x", 1), 11: misaligned}, index={"values": [0] * 8})
    assert gate(doc, "--update-baseline").exit_code == gate(doc, "--strict").exit_code == 0
    assert len(json.loads(baseline.read_text())) == 4


def test_an_overrun_may_not_grow_out_of_its_allocation(gate):
    near, far = (launch({10: read("x", n)}, x={"doc": ints(allocation_size=36)}) for n in (1, 2))
    gate(near, "--update-baseline")
    assert (gate(near).exit_code, gate(far).exit_code) == (0, 1)


def test_a_name_is_not_written_as_a_pattern(gate):
    gate(starred := launch({10: read("x", 1)}, x={"name": "x*"}), "--update-baseline")
    assert (gate(starred).exit_code, gate(launch({10: read("x", 1)})).exit_code) == (0, 1)


def test_what_a_comment_accepts_is_left_out(gate, baseline):
    baseline.with_name("shift.cu").write_text("x[i + 1];  // kmeta: accept out_of_bounds\n")
    gate(launch({1: read("x", 1)}, file="shift.cu"), "--update-baseline")
    assert json.loads(baseline.read_text()) == []


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'[{"code": "not_pro',
        b"{}",
        b"[1]",
        b'[{"code": "typo"}]',
        b"\xff\x00\xfe",
        b"[" * 9999,
    ],
    ids=range(7),
)
@pytest.mark.parametrize("options", [[], ["--update-baseline"]])
def test_a_damaged_one_is_refused_by_name_and_kept(gate, baseline, content, options):
    baseline.write_bytes(content)
    run = gate(launch(KNOWN), *options)
    assert (run.exit_code, run.stdout, baseline.read_bytes()) == (2, "", content)
    assert "the baseline known.json is damaged" in run.stderr


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        (["--baseline=known.json"], "known.json: there is no such file"),
        (["--baseline=nowhere/known.json", "--update-baseline"], "its folder does not exist"),
        (["--baseline=", "--update-baseline"], "give the name of a file"),
        (["--baseline=-", "--update-baseline"], "give the name of a file"),
        (["--update-baseline"], "needs --baseline"),
    ],
)
def test_a_missing_one_is_refused_before_the_work(baseline, options, saying):
    run = cli("validate", saved(launch(KNOWN), baseline.with_name("doc.json")), *options)
    assert (run.exit_code, run.stdout, saying in run.stderr) == (2, "", True)


def test_a_strict_test_run_fails_for_an_access_that_was_proved(tmp_path):
    options = ["--kmeta-dry", "--kmeta-baseline=known.json"]
    write_suite(tmp_path, test_it=SUITE.format(second="lanes"))
    for more in (["--kmeta-update-baseline"], []):
        run = run_suite(tmp_path, *options, "--kmeta-strict", *more)
        assert run.status == 0, run.text
    write_suite(tmp_path, test_it=SUITE.format(second="junk"))
    run = run_suite(tmp_path, *options, "--kmeta-strict")
    assert (run.status, "allows 1, and now there are 2" in run.text) == (1, True), run.text

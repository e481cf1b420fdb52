"""The dry test run and the plugin's options, on suites with no PyTorch."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.analysis.chips import CHIPS
from kmeta.checking.cards import Card
from kmeta.checking.testing.partial_baselines import widened
from kmeta.operations.accepting import AcceptRule
from tests.support.cases import ROOT
from tests.support.suites import expected_by_name, run_suite, write_suite

pytest.importorskip("triton")

HEAD = """
    import unittest
    import numpy as np, pytest
    from tests.launches.triton_kernels import copy, gather, read_clock

    def floats(count):
        return np.ones(count, np.float32)

    def launch(masked=True):
        copy[(4,)](floats(1000), floats(1000), 1000, 256, masked)

    def junk():
        read_clock[(1,)](index := np.zeros(4, np.int32), 4)
        return index
"""
OUTCOMES = """
    def test_proved_plainly(): launch()
    def test_proved_whatever_it_raises(): launch(); assert False
    def test_open_by_junk(): gather[(1,)](floats(5), junk(), floats(4), 4)
    def test_proved_after_junk(): gather[(1,)](floats(5), np.arange(4), floats(4), 4)
    def test_open_if_a_kernel_does_not_compile(): launch(); copy[(1,)](floats(3), floats(3), 3, 3)
    def test_failure_first(): launch(False)
    def test_failure_again(): launch(False)
    def test_failure_of_its_own(): np.testing.assert_allclose(1, 2); launch()
    def test_failure_after_a_comparison(): launch(); np.testing.assert_allclose(1, 2); launch(False)
    def test_passed_with_no_launch(): pass
    def test_skipped_first(): pytest.skip()
    def test_failure_inside_raises():
        with pytest.raises(Exception): launch(False); raise ValueError
    @pytest.mark.xfail
    def test_failure_despite_xfail(): launch(False); assert False
    @pytest.mark.xfail(strict=True)
    def test_proved_despite_xfail(): launch()
    @pytest.mark.filterwarnings("error")
    def test_failure_by_a_warning(): test_open_by_junk()

    @pytest.fixture(scope="module")
    def faulty(): launch(False)
    def test_failure_by_a_fixture(faulty): pass
    def test_failure_by_a_cached_fixture(faulty): pass
    @pytest.fixture
    def breaks(): launch(); yield; assert False
    def test_proved_by_a_fixture(breaks): pass

    class Case(unittest.TestCase):
        def test_proved_in_unittest(self): launch(); self.assertEqual(1, 2)
        @unittest.expectedFailure
        def test_failure_in_unittest(self): launch(False); self.fail()
"""
LASTING_JUNK = """
    @pytest.fixture(scope="module")
    def index(): return junk() + 1
    def test_proved_first(index): pass
    def test_open_later(index): gather[(1,)](floats(5), index, floats(4), 4)
"""
TWO_FINDINGS = """
    def test_copy(): launch(False)
    def test_gather(): gather[(1,)](floats(5), junk(), floats(4), 4)
"""


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["alone", "xdist"])
def test_launches_decide_a_test(tmp_path, workers):
    write_suite(tmp_path, test_it=HEAD + OUTCOMES, test_lasting=HEAD + LASTING_JUNK)
    options = ["--kmeta-sarif=found.sarif", "--kmeta-save=saved", *workers]
    run = run_suite(tmp_path, "--kmeta-dry", *options)
    assert (run.status, run.outcomes) == (1, expected_by_name(run.outcomes)), run.text
    assert "21 tests: 7 proved, 3 open, 9 faulty, 2 reached no launch" in run.text
    assert "dry run, no kernel ran" in run.text
    last_line = run.text.strip().splitlines()[-1]
    assert all(part in last_line for part in ("10 failed", "1 passed", "7 proved", "3 open"))
    [sarif] = json.loads((tmp_path / "found.sarif").read_text())["runs"]
    assert {result["ruleId"] for result in sarif["results"]} == {"out_of_bounds", "not_proved"}
    saved = [kmeta.read_document(path.read_bytes()) for path in (tmp_path / "saved").iterdir()]
    assert f"{len(saved)} distinct launches" in run.text
    assert {kmeta.validate(launch).valid for launch in saved} == {True, False}


def test_a_run_with_no_launch_fails(tmp_path):
    write_suite(tmp_path, test_it="def test_it(): pass")
    run = run_suite(tmp_path, "--kmeta-dry")
    assert (run.status, "no Triton launch was seen" in run.text) == (1, True)


def test_a_fault_at_import_fails_the_run(tmp_path):
    write_suite(tmp_path, conftest=HEAD + "    launch(False)", test_it="def test_it(): pass")
    run = run_suite(tmp_path, "--kmeta-dry")
    assert (run.status, "outside any test is faulty" in run.text) == (1, True)


def test_a_baseline_loses_a_rule_only_in_a_whole_run(tmp_path):
    def update(*options):
        run = run_suite(tmp_path, *baseline, "--kmeta-update-baseline", *options)
        return run.status, [rule["kernel"] for rule in json.loads(path.read_text())]

    path = tmp_path / "known.json"
    baseline = ["--kmeta-dry", "--kmeta-strict", f"--kmeta-baseline={path}"]
    write_suite(tmp_path, test_it=HEAD + TWO_FINDINGS)
    assert update("-k", "copy") == (0, ["copy"])
    run = run_suite(tmp_path, *baseline)
    assert run.outcomes == {"test_copy": "open", "test_gather": "failure"}
    assert update("-n2", "-k", "gather") == (0, ["copy", "gather"])
    assert run_suite(tmp_path, *baseline).status == 0
    cured = HEAD + "    def test_copy(): launch()\n"
    write_suite(tmp_path, test_it=cured + "    def test_stop(): raise KeyboardInterrupt")
    assert update() == (pytest.ExitCode.INTERRUPTED, ["copy", "gather"])
    write_suite(tmp_path, test_it=cured)
    assert update("test_it.py") == (0, ["copy", "gather"])
    assert update() == (0, [])


RULES = st.builds(
    AcceptRule,
    code=st.just("not_proved"),
    kernel=st.sampled_from("ab"),
    inside_allocation=st.sampled_from([None, True]),
    max_count=st.sampled_from([None, 1, 2]),
)


@given(st.lists(RULES), st.lists(RULES, unique_by=lambda rule: rule.kernel))
def test_widened_rules_accept_what_either_list_did(stored, found):
    rules = widened(stored, found)
    for old in stored + found:
        assert any(
            new.kernel == old.kernel
            and new.inside_allocation in (None, old.inside_allocation)
            and (new.max_count or 3) >= (old.max_count or 3)
            for new in rules
        )


def test_the_device_and_the_binary_decide_the_limits(tmp_path):
    asks = """
    import triton
    def test_it():
        driver = triton.runtime.driver.active
        assert driver.get_current_target().arch == 80
        assert driver.utils.get_device_properties(0)["multiprocessor_count"] == 108
        launch()
    """
    write_suite(tmp_path, test_it=HEAD + asks)
    options = ["--kmeta-dry", "--kmeta-device=A100", "--kmeta-require=limits", "--kmeta-strict"]
    assert run_suite(tmp_path, *options).outcomes == {"test_it": "failure"}
    assert run_suite(tmp_path, *options, "--kmeta-compile").outcomes == {"test_it": "proved"}


def test_each_gpu_has_a_card():
    for name, chip in CHIPS.items():
        for spelling in (name, *chip.products) if chip.vendor else ():
            card = Card.named(spelling)
            assert (card.architecture, card.memory_bytes > 0) == (name, True)
    assert [Card.named(name).capability for name in ("l4", "gfx90a")] == [(8, 9), (9, 0)]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--kmeta-device=h1000", "unknown device 'h1000'"),
        ("--kmeta-require=race", "'race'"),
        ("--kmeta-update-baseline", "needs --kmeta-baseline"),
        ("--kmeta-baseline=pytest.ini", "pytest.ini is damaged"),
        ("--kmeta-sarif=nowhere/found.sarif", "folder does not exist"),
        ("--kmeta-save=pytest.ini", "cannot make the folder"),
    ],
)
def test_a_bad_option_is_refused_by_name(tmp_path, option, cause):
    write_suite(tmp_path)
    run = run_suite(tmp_path, option)
    assert (run.status, cause in run.text) == (pytest.ExitCode.USAGE_ERROR, True), run.text


def test_the_installed_plugin_gives_no_warning_after_an_import(tmp_path):
    write_suite(tmp_path, test_it="def test_it(pytestconfig): assert not pytestconfig.option.kmeta")
    program = "import kmeta, pytest; raise SystemExit(pytest.main(['-W', 'error']))"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_pytest_6_loads_the_plugin_and_runs_dry(tmp_path, monkeypatch):
    folder = ROOT / ".venv-pytest6"
    if not folder.is_dir():
        pytest.skip("`make test` installs pytest 6.2")
    paths = [str(folder), os.environ.get("PYTHONPATH")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, paths)))
    write_suite(tmp_path, test_it="def test_it(): pass")
    run = run_suite(tmp_path)
    assert (run.status, "pytest-6.2" in run.text) == (0, True), run.text
    write_suite(tmp_path, test_it=HEAD + OUTCOMES)
    run = run_suite(tmp_path, "--kmeta-dry")
    assert (run.status, run.outcomes) == (1, expected_by_name(run.outcomes)), run.text

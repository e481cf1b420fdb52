"""The options of `pytest --kmeta` on a real GPU."""

import json

import pytest
import torch

import kmeta
from tests.support.suites import run_suite, write_suite

HEAD = """
    import pytest, torch
    from tests.launches.triton_kernels import copy

    def launch(masked=True):
        # Both lie in 1,024 elements, so that the fault is harmless when it is accepted and runs.
        x, out = (torch.full([1024], fill, device="cuda")[:1000] for fill in (1.0, 0.0))
        copy[(4,)](x, out, 1000, 256, masked)
        return out

    def test_safe():
        assert launch().sum().item() == 1000
"""
FAULTS = """
    def test_faulty():
        assert launch(False).sum().item() == 1000

    def test_caught():
        with pytest.raises(AssertionError):
            launch(False)

    @pytest.mark.xfail
    def test_expected():
        launch(False)
"""
FAILURES = dict.fromkeys(["test_faulty", "test_caught", "test_expected"], "failure")


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["alone", "xdist"])
def test_a_fault_cannot_be_hidden_and_reaches_the_files(tmp_path, workers):
    if workers:
        pytest.importorskip("xdist")
    write_suite(tmp_path, test_it=HEAD + FAULTS)
    options = ["--kmeta-sarif=found.sarif", "--kmeta-save=saved", *workers]
    run = run_suite(tmp_path, "--kmeta", *options)
    assert run.outcomes == {"test_safe": "passed", **FAILURES}, run.text
    assert "2 distinct launches: 1 proved, 1 faulty, 0 not proved" in run.text
    assert "dry run" not in run.text
    [sarif] = json.loads((tmp_path / "found.sarif").read_text())["runs"]
    assert [result["ruleId"] for result in sarif["results"]] == ["out_of_bounds"]
    saved = [kmeta.read_document(path.read_bytes()) for path in (tmp_path / "saved").iterdir()]
    assert sorted(kmeta.validate(launch).valid for launch in saved) == [False, True]


def test_a_baseline_lets_a_known_fault_run(tmp_path):
    write_suite(tmp_path, test_it=HEAD + FAULTS)
    options = ["--kmeta-baseline=known.json", "-k", "safe or faulty"]
    for more in (["--kmeta-update-baseline"], ["--kmeta-strict"]):
        run = run_suite(tmp_path, *options, *more)
        assert run.outcomes == {"test_safe": "passed", "test_faulty": "passed"}, run.text
        assert run.status == 0
    [rule] = json.loads((tmp_path / "known.json").read_text())
    assert (rule["code"], rule["kernel"], rule["argument"]) == ("out_of_bounds", "copy", "out")


def test_the_limits_are_decided_by_the_binary(tmp_path):
    write_suite(tmp_path, test_it=HEAD)
    device = "sm_{}{}".format(*torch.cuda.get_device_capability())
    options = ["--kmeta-require=limits", "--kmeta-strict"]
    assert run_suite(tmp_path, *options).outcomes == {"test_safe": "failure"}
    run = run_suite(tmp_path, *options, f"--kmeta-device={device}", "--kmeta-compile")
    assert run.outcomes == {"test_safe": "passed"}, run.text


def test_a_dry_run_leaves_the_gpu_alone(tmp_path):
    unused = """
    def test_unused():
        assert torch.ones(1, device="cuda").untyped_storage().device.type == "cpu"
        assert torch.cuda.get_device_name() == "Tesla T4"
        assert not torch.cuda.is_initialized()
    """
    write_suite(tmp_path, test_it=HEAD + FAULTS + unused)
    run = run_suite(tmp_path, "--kmeta-dry", "--kmeta-device=t4")
    assert run.outcomes == {"test_safe": "proved", "test_unused": "passed", **FAILURES}, run.text

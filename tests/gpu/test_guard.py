"""`guard` and `pytest --kmeta` on a real GPU."""

import subprocess
import sys

import pytest
import torch
import triton

import kmeta
from kmeta.triton import LaunchError, LaunchWarning, guard
from tests.launches import gluon_kernels
from tests.launches import triton_kernels as kernels
from tests.support.cases import ROOT
from tests.support.guard_keys import each_difference


def floats(count):
    return torch.arange(count, dtype=torch.float32, device="cuda")


def test_a_proved_launch_runs_and_a_faulty_one_does_not():
    x, memory = floats(1000), torch.zeros(1024, device="cuda")
    with guard() as report:
        with pytest.raises(LaunchError, match="the store with no mask"):
            kernels.copy[(4,)](x, memory[:1000], 1000, 256, False)
        assert not memory.any()
        for _ in range(3):
            kernels.copy[(4,)](x, memory[:1000], 1000, 256)
    assert torch.equal(memory[:1000], x)
    assert [result.proved for result in report.results] == [False, True]


@each_difference
def test_a_proof_is_not_reused_for_another_launch(difference):
    with guard() as report:
        difference(lambda kernel, *arguments: kernel[(1,)](*arguments), "cuda")
    torch.cuda.synchronize()
    assert report.results[0].proved
    assert not any(result.proved for result in report.results[1:])


def test_a_gluon_kernel_runs_and_is_not_proved():
    x = torch.zeros(128, dtype=torch.int32, device="cuda")
    with guard() as report, pytest.warns(LaunchWarning, match="Gluon"):
        gluon_kernels.fill[(1,)](x)
    assert (report.valid, report.proved, x.tolist()) == (True, False, list(range(128)))


def test_a_check_skips_a_loaded_kernel_and_leaves_it_usable():
    x, out = floats(8), torch.zeros(8, device="cuda")
    launch = kernels.copy[(1,)](x, floats(8), 8, 8)[(1, 1, 1)]
    assert kmeta.triton.check(launch, x, out, 8, 8, True).proved
    assert not out.any()
    launch(x, out, 8, 8, True)
    assert torch.equal(out, x)


@pytest.mark.parametrize("block", [8, 65_536])
def test_a_skipped_kernel_has_the_drivers_figures(block):
    arguments = floats(8), floats(8), 8, block
    with kmeta.triton.capture():
        skipped = kernels.copy[(1,)](*arguments)
    loaded = kernels.copy[(1,)](*arguments)
    for name in ("n_regs", "n_spills", "n_max_threads", "hash"):
        assert getattr(skipped, name) == getattr(loaded, name), name


def test_tensors_with_no_cuda_interface_are_checked():
    for x in (floats(8).requires_grad_(), floats(8).to(torch.float8_e4m3fn)):
        assert kmeta.triton.check(kernels.copy[(1,)], x, floats(8), 8, 8).proved


def test_junk_that_comes_back_from_the_gpu_is_not_read():
    def launches():
        kernels.read_clock[(1,)](made := torch.zeros(4, dtype=torch.int32, device="cuda"), 4)
        kernels.gather[(1,)](floats(5), made.cpu(), floats(4), 4)

    with pytest.warns(LaunchWarning, match="contents of 'index'"):
        assert not kmeta.triton.check(launches).proved


def test_the_ir_without_a_gpu_is_the_ir_with_one():
    arguments = floats(1000), floats(1000), 1000, 256
    with guard() as report:
        kernels.copy[(4,)](*arguments)
    assert kmeta.triton.check(kernels.copy[(4,)], *arguments).launches == report.launches


def test_each_config_that_the_autotuner_tries_is_checked():
    launch = kernels.tuned[lambda given: (triton.cdiv(given["n"], given["block"]),)]
    with guard() as report:
        launch(floats(128), 128)
        assert ([one.grid[0] for one in report.launches], report.proved) == ([8, 2], True)
        with pytest.raises(LaunchError):
            launch(floats(80), 80)


def test_a_backward_pass_is_checked():
    class Copy(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            kernels.copy[(1,)](x, out := torch.empty_like(x), 10, 16)
            return out

        backward = forward

    with guard():
        Copy.apply(floats(10).requires_grad_()).backward(floats(10))
        with pytest.raises(LaunchError, match="out_of_bounds"):
            Copy.apply(floats(10).requires_grad_()).sum().backward()


def test_indices_are_read_from_the_gpu_at_each_launch():
    index = torch.tensor([3, 49, 0, 7], device="cuda")
    with guard() as report:
        kernels.gather[(1,)](floats(50), index, floats(4), 4)
        assert report.proved
        index[1] = 50
        with pytest.raises(LaunchError, match="offset 200 of 'table'"):
            kernels.gather[(1,)](floats(50), index, floats(4), 4)


def test_a_graph_is_checked_as_it_is_recorded():
    table, index, out = floats(50), torch.tensor([3, 49, 0, 7], device="cuda"), floats(4)
    kernels.gather[(1,)](table, index, out, 4)
    kernels.copy[(1,)](out, copied := floats(4), 4, 4)
    graph = torch.cuda.CUDAGraph()
    with guard() as report, torch.cuda.graph(graph):
        with pytest.warns(LaunchWarning):
            kernels.gather[(1,)](table, index, out, 4)
        kernels.copy[(1,)](out, copied, 4, 4)
    assert [result.proved for result in report.results] == [False, True]
    index[0] = 9
    graph.replay()
    assert copied.tolist() == [9, 49, 0, 7]


@pytest.mark.filterwarnings("default::UserWarning")
def test_generated_kernels_are_seen_and_their_results_unchanged():
    def model(x, weight):
        return torch.softmax(torch.nn.functional.layer_norm(x, [333], weight).relu(), -1).sum(0)

    def run(function):
        torch.manual_seed(0)
        x, weight = (
            torch.randn(*shape, device="cuda", requires_grad=True) for shape in ([37, 333], [333])
        )
        (out := function(x, weight)).square().sum().backward()
        return out, x.grad, weight.grad

    compiled = torch.compile(model)
    with guard() as report:
        guarded = run(compiled)
    assert all(map(torch.equal, guarded, run(compiled)))
    assert len({one.name for one in report.launches if one.name.startswith("triton_")}) >= 3
    assert report.proved, report


def test_the_plugin_fails_only_the_faulty_test(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest, torch\n"
        "from tests.launches.triton_kernels import copy\n"
        "@pytest.mark.parametrize('masked', [True, False])\n"
        "def test_copy(masked):\n"
        "    x = torch.zeros(1000, device='cuda')\n"
        "    copy[(4,)](x, x.clone(), 1000, 256, masked)\n"
    )
    command = [sys.executable, "-m", "pytest", "--kmeta", tmp_path]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "1 failed, 1 passed" in run.stdout, run.stdout + run.stderr
    assert "2 distinct launches: 1 proved, 1 faulty, 0 not proved" in run.stdout

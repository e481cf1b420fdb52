"""The dry test run on suites that ask PyTorch for a GPU."""

import re

from tests.support.cases import ROOT
from tests.support.suites import expected_by_name, run_suite, write_suite

LIGER = ROOT / ".venv-liger-source"
# These take 9 GB, need several GPUs, or have hundreds of configs to compile.
TOO_LARGE = "large_row_offset or dtensor or mixtral"

CONFTEST = """
    import torch
    assert torch.cuda.is_available() and torch.zeros(1, device="cuda").is_cuda
"""
SUITE = """
    import io, threading
    import pytest, torch, triton
    from tests.launches.triton_kernels import copy, gather

    def launch(x, masked=True):
        assert x.is_cuda and x.device.type == "cuda"
        out = torch.empty(x.shape, device=x.device, dtype=x.dtype)
        copy[(1,)](x, out, 10, 16, masked)
        return out

    def ones(): return torch.ones(10, device="cuda")

    def in_default_device():
        with torch.device("cuda"): return torch.ones(10)

    def loaded():
        torch.save(torch.ones(10), file := io.BytesIO())
        return torch.load(io.BytesIO(file.getvalue()), map_location="cuda")

    @pytest.mark.parametrize("make", [
        lambda: torch.ones(10).cuda(),
        lambda: torch.ones(10).to("cuda:0", torch.half),
        lambda: torch.ones(10).to(device=torch.device("cuda")),
        lambda: torch.ones(10).to(torch.device(0)),
        lambda: torch.ones(10).type_as(ones()),
        lambda: torch.ones(20)[::2].cuda(),
        lambda: torch.tensor([1.0] * 10, device=0) * torch.tensor(2),
        lambda: torch.as_tensor(torch.ones(10), device="cuda"),
        lambda: torch.ones(10, pin_memory=True).cuda(non_blocking=True),
        lambda: torch.rand(10, device="cuda", generator=torch.Generator("cuda").manual_seed(1)),
        lambda: torch.nn.Linear(3, 10).to("cuda").bias,
        lambda: torch.ones(10, device=triton.runtime.driver.active.get_active_torch_device()),
        in_default_device,
        loaded,
    ], ids=map(str, range(14)))
    def test_proved_from(make): launch(make())

    def test_passed_the_host_stays_apart():
        host = torch.ones(10)
        host.cuda().zero_()
        assert host.all() and not (host + 1).is_cuda and ones().cpu().device.type == "cpu"
        assert host.pin_memory().is_pinned() and not host.is_pinned()
        assert isinstance(torch.default_generator, torch.Generator)

    def test_passed_as_the_named_device():
        assert torch.cuda.get_device_capability() == (8, 9)
        assert torch.cuda.get_device_properties(0).multi_processor_count == 58
        assert torch.cuda.get_device_name() == "NVIDIA L4"

    def test_passed_autocast():
        with torch.autocast("cuda"):
            assert (ones()[None] @ ones()[:, None]).dtype == torch.half
        assert (ones()[None] @ ones()[:, None]).dtype == torch.float

    def test_proved_streams_and_graphs():
        stream, event = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.device(0), torch.cuda.stream(stream):
            event.record()
        assert event.elapsed_time(stream.record_event()) > 0
        with torch.cuda.graph(torch.cuda.CUDAGraph()): launch(ones())

    class Copy(torch.autograd.Function):
        forward = staticmethod(lambda _, x: launch(x))
        backward = staticmethod(lambda _, gradient: launch(gradient.cuda(), masked=False))

    def test_failure_in_a_backward_pass():
        out = Copy.apply(ones().requires_grad_())
        torch.testing.assert_close(out, out + 1e30)
        assert torch.allclose(out, ones() * 7) and torch.equal(out, ones() * 7)
        out.backward(ones())

    def test_failure_of_its_own(): assert torch.allclose(ones(), ones() * 2)

    def test_failure_in_a_thread():
        (thread := threading.Thread(target=lambda: launch(ones(), False))).start()
        thread.join()

    @torch.library.custom_op("suite::copy", mutates_args=(), device_types="cuda")
    def operator(x: torch.Tensor) -> torch.Tensor: return launch(x)

    def test_proved_in_an_operator(): torch.compile(lambda x: operator(x))(ones())

    def test_proved_indices(): gather[(1,)](ones(), torch.arange(4, device="cuda"), ones(), 4)
    def test_failure_indices(): gather[(1,)](ones(), torch.arange(7, 11).cuda(), ones(), 4)
"""


def test_cuda_means_the_cpu(tmp_path):
    write_suite(tmp_path, conftest=CONFTEST, test_it=SUITE)
    run = run_suite(tmp_path, "--kmeta-dry", "--kmeta-device=l4")
    assert (run.status, run.outcomes) == (1, expected_by_name(run.outcomes)), run.text
    assert "24 tests: 17 proved, 0 open, 3 faulty, 4 reached no launch" in run.text


def test_ligers_own_tests_reach_their_launches(tmp_path):
    assert (LIGER / "test").is_dir(), "`make test-libraries` fetches Liger's source package"
    files = [LIGER / f"test/transformers/test_{name}.py" for name in ("rms_norm", "swiglu")]
    options = ["-k", f"not ({TOO_LARGE})", "-p", "no:cacheprovider", "-o", "log_cli=false"]
    run = run_suite(tmp_path, "--kmeta-dry", *options, *files)
    assert run.status == 0, run.text
    total, unlaunched = re.search(r"(\d+) tests: .* (\d+) reached no launch", run.text).groups()
    assert int(total) > 150
    assert int(unlaunched) <= int(total) / 10

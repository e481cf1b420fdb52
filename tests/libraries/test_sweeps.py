"""Sweeps of functions that make PyTorch's tensors."""

import pytest
import torch
import triton
import triton.language as tl

import kmeta
from tests.libraries.group_norm_sweep import SIZES, group_norm


@triton.jit
def gather(x, index, out, n):
    offsets = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + offsets, tl.load(x + tl.load(index)), mask=offsets < n)


def test_the_overflow_in_ligers_group_norm_is_found_and_shrunk():
    with pytest.raises(kmeta.LaunchError, match=r"group_norm.py:\d+: error: index_wraps") as caught:
        kmeta.sweep(group_norm, SIZES, device="h100")
    sizes = caught.value.sizes
    assert 2**31 < sizes["batch"] * sizes["channels"] * sizes["length"] <= 2**32
    for name, values in SIZES.items():
        if sizes[name] > values[0]:
            smaller = sizes | {name: sizes[name] - values.step}
            assert kmeta.triton.check(group_norm, **smaller).valid


def computed(n):
    weight = torch.randn(1, requires_grad=True)
    result = torch.ones(n) * weight
    result.sum().backward()
    return result.detach().half().cpu()


@pytest.mark.parametrize(
    "make",
    [
        torch.empty,
        torch.randn,
        computed,
        lambda n: torch.zeros(1).expand(n).contiguous(),
        lambda n: torch.empty(n, device="meta"),
    ],
)
def test_tensors_may_be_larger_than_this_machine(make):
    def gathering(n):
        gather[(triton.cdiv(n, 128),)](torch.ones(8), torch.arange(7, 9), make(n), n)

    report = kmeta.sweep(gathering, {"n": [1000, 2**31, 2**36]})
    assert (report.proved, len(report.launches), report.too_large) == (True, 2, 1)
    with pytest.raises(kmeta.LaunchError, match="index_wraps"):
        kmeta.sweep(gathering, {"n": [2**34]})


def test_integers_from_a_large_tensor_are_never_made_up():
    def derived(n):
        gather[(1,)](torch.ones(8), torch.randn(n).argmax(), torch.ones(1), 1)

    with pytest.warns(kmeta.LaunchWarning, match="not_proved"):
        assert not kmeta.sweep(derived, {"n": [2**30]}).proved

    def copied(n):
        index = torch.zeros((), dtype=torch.int64).copy_(torch.randn(n).argmax())
        gather[(1,)](torch.ones(8), index, torch.ones(1), 1)

    for function in (copied, lambda n: derived(8 + 0 * int(torch.ones(n).sum().item()))):
        with pytest.warns(kmeta.LaunchWarning, match="too large for this machine"):
            assert kmeta.sweep(function, {"n": [8, 2**30]}).beyond_host == 1

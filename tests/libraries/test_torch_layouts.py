"""`Checker(layouts=…)` with PyTorch's tensors, and on Liger's own functions."""

import pytest
import torch
from liger_kernel.transformers import functional

from kmeta.triton import Checker, LaunchError
from tests.launches.variant_kernels import copy_rows, gather

BOTH = ["padded", "stepped"]
each_device = pytest.mark.parametrize("device", ["cpu", "meta"])


def copy(x, x_steps=None):
    out = torch.empty(x.shape, device=x.device)
    copy_rows[(5,)](x, out, *(x_steps or x.stride()), *out.stride(), 24, 32)


def calls_of(*tensors, layouts=BOTH):
    calls = []

    def keep(*given):
        calls.append(given)
        copy(torch.empty(5, 24))

    Checker(layouts=layouts).check(keep, *tensors)
    return calls


@each_device
def test_strides_a_copy_and_an_assert_pass_and_an_assumption_fails(device):
    def asserting(x):
        assert x.is_contiguous()
        copy(x, (24, 1))

    checker, x = Checker(layouts=BOTH), torch.empty(5, 24, device=device)
    assert checker.check(copy, x).proved
    assert checker.check(lambda x: copy(x.contiguous(), (24, 1)), x).proved
    assert str(checker.check(asserting, x)).count("refuses the view") == 2
    with pytest.raises(LaunchError, match="with 'x' padded"):
        checker.check(copy, x, (24, 1))


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.int64, torch.bfloat16, torch.float8_e4m3fn, torch.complex64]
)
def test_values_and_types_are_kept(dtype):
    x = torch.arange(24).reshape(2, 3, 4).to(dtype)
    _, (padded,), (stepped,) = calls_of(x)
    assert (padded.stride(), stepped.stride()) == ((60, 20, 1), (24, 8, 2))
    assert (padded.dtype, padded.tolist()) == (stepped.dtype, stepped.tolist())
    assert (padded.dtype, padded.tolist()) == (dtype, x.tolist())


@each_device
def test_a_tensor_keeps_its_place_in_autograd(device):
    leaf = torch.zeros(3, 4, device=device, requires_grad=True)
    given = leaf, leaf * 2, torch.nn.Parameter(leaf.detach() + 1), (leaf[0] * 2).expand(3, 4)
    calls = calls_of(*given, layouts=["stepped"])
    for place, call in enumerate(calls[1:]):
        old, new = given[place], call[place]
        assert new.stride() == tuple(2 * stride for stride in old.stride())
        assert (type(new), new.is_leaf, new.requires_grad) == (type(old), old.is_leaf, True)
        new.sum().backward()
    assert (len(calls), leaf.grad) == (5, None)


def test_inference_tensors():
    with torch.inference_mode():
        x = torch.arange(12).reshape(3, 4)
        assert [call[0].tolist() for call in calls_of(x)] == [x.tolist()] * 3
    assert [call[0].tolist() for call in calls_of(x)] == [x.tolist()] * 3


@each_device
def test_a_transpose_still_shares_its_elements(device):
    x = torch.zeros(3, 4, device=device)
    for first, second in calls_of(x, x.T)[1:]:
        assert not first.is_contiguous()
        assert first.untyped_storage() is second.untyped_storage()
        assert (first.T.stride(), first.storage_offset()) == (
            second.stride(),
            second.storage_offset(),
        )


def test_hints_follow_meta_tensors_and_their_views():
    def look_up(table, index, out):
        gather[(4,)](table, index, out, *table.stride(), *index.stride(), *out.stride())

    table, out = torch.empty(9, device="meta"), torch.empty(4, device="meta")
    indices = torch.empty(8, dtype=torch.int32, device="meta")
    checker = Checker(layouts=["stepped"], value_ranges=[(indices, 0, 8)], fully_written=[out[:]])
    report = checker.check(look_up, table, indices[4:], out)
    assert report.proved
    assert [result.checks.coverage.verdict for result in report.results] == ["proved"] * 4


def test_a_sparse_tensor_is_mentioned():
    report = Checker(layouts=BOTH).check(
        lambda x, mask: copy(x), torch.empty(5, 24), torch.eye(3).to_sparse()
    )
    assert report.notes == ["note: 'mask' is of a kind that cannot be given gaps"]


def meta(*shape):
    return torch.empty(shape, device="meta", requires_grad=True)


def test_ligers_swiglu_takes_any_layout():
    def both_ways(gate, up):
        functional.liger_swiglu(gate, up).sum().backward()

    report = Checker(layouts=BOTH).check(both_ways, meta(3, 37, 200), meta(3, 37, 200))
    assert (report.proved, report.notes) == (True, [])

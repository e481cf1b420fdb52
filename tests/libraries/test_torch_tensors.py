"""`kmeta.triton` with PyTorch's CPU and meta tensors."""

import pytest
import torch
import triton
from triton.tools.tensor_descriptor import TensorDescriptor

from kmeta.triton import Checker, LaunchError, LaunchWarning, check
from tests.launches import triton_kernels as kernels


def meta(*shape, **options):
    return torch.empty(shape, device="meta", **options)


def test_a_view_is_held_to_its_elements():
    whole = meta(10, 16)
    assert check(kernels.copy[(10,)], whole, meta(160), 160, 16).proved
    with pytest.raises(LaunchError, match="in the gap next to element"):
        check(kernels.copy[(8,)], whole[:, :12], meta(120), 120, 16)


def test_a_backward_pass_is_checked():
    class Copy(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            kernels.copy[(1,)](x, out := torch.empty_like(x), 10, 16)
            return out

        @staticmethod
        def backward(_, gradient):
            kernels.copy[(1,)](gradient, out := meta(10), 10, 16)
            return out

    # The gradient of a sum has the stride 0.
    with pytest.raises(LaunchError) as caught:
        check(lambda: Copy.apply(meta(10, requires_grad=True)).sum().backward())
    assert [result.valid for result in caught.value.report.results] == [True, False]


def test_contents_are_read_until_a_skipped_launch_writes_them():
    index = torch.zeros(8, dtype=torch.int32)
    assert check(kernels.gather[(2,)], meta(5), index, meta(8), 8).proved
    check(kernels.count_up[(1,)], index.view(2, 4), 8)
    with pytest.warns(LaunchWarning):
        assert not check(kernels.gather[(2,)], meta(5), index, meta(8), 8).proved


def test_hints_follow_a_tensor_into_its_views():
    index, out = meta(2, 4, dtype=torch.int64), meta(2, 4)
    checker = Checker(fully_written=[out], value_ranges=[(index, 0, 4)])
    assert checker.check(kernels.gather[(2,)], meta(5), index.view(-1), out.view(-1), 8).proved
    with pytest.raises(LaunchError, match="not_fully_written"):
        checker.check(kernels.gather[(2,)], meta(5), index.view(-1), out.view(-1), 7)


def test_descriptors_and_reinterpreted_tensors_are_taken():
    source = TensorDescriptor.from_tensor(torch.empty(20, 16), [8, 16])
    assert check(kernels.described[(3,)], source, meta(3)).proved
    as_floats = triton.reinterpret(meta(8, dtype=torch.int32), triton.language.float32)
    assert check(kernels.copy[(1,)], as_floats, meta(8), 8, 8).proved

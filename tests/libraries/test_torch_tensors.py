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
    check(kernels.read_clock[(1,)], index.view(2, 4), 8)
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


@pytest.mark.parametrize(
    ("own_type", "seen_type", "count"),
    [(torch.int32, triton.language.int8, 64), (torch.int8, triton.language.int32, 4)],
)
def test_a_tensor_may_be_reinterpreted_to_another_element_size(own_type, seen_type, count):
    x = triton.reinterpret(torch.zeros(8, 2, dtype=own_type), seen_type)
    assert check(kernels.copy[(1,)], x, meta(128), count, 128).proved
    with pytest.raises(LaunchError, match="out_of_bounds"):
        check(kernels.copy[(1,)], x, meta(128), count + 1, 128)


def test_a_reinterpreted_view_keeps_its_gaps_and_loses_its_range():
    rows = triton.reinterpret(meta(4, 8, dtype=torch.int16)[:, :4], triton.language.int32)
    assert check(kernels.copy[(1,)], rows, meta(4), 2, 4).proved
    with pytest.raises(LaunchError, match="in the gap"):
        check(kernels.copy[(1,)], rows, meta(4), 3, 4)
    index = torch.ones(16, dtype=torch.int8)
    wide = triton.reinterpret(index, triton.language.int32)
    with pytest.warns(LaunchWarning, match="contents of 'index'"):
        Checker(value_ranges=[(index, 0, 1)]).check(kernels.gather[(1,)], meta(2), wide, meta(4), 4)


@pytest.mark.parametrize(
    "host_code",
    [
        lambda kept, made: kept.copy_(made),
        lambda kept, made: kept[2:].add_(made[2:]),
        lambda kept, made: kept.data.copy_(made + 1),
        lambda kept, made: None,
    ],
    ids=["copy", "view", "data", "untouched"],
)
def test_an_argument_is_read_only_while_nothing_writes_to_it(host_code):
    def launches(kept):
        kernels.read_clock[(1,)](made := torch.zeros(4, dtype=torch.int32), 4)
        written.append(host_code(kept, made))
        kernels.gather[(1,)](meta(5), kept.view(-1), meta(4), 4)

    written = []
    report = Checker(ignore=["not_proved"]).check(launches, torch.zeros(4, dtype=torch.int32))
    assert report.proved == (written[0] is None)


def test_a_tensor_is_not_asked_for_its_cuda_interface():
    class Refusing(torch.Tensor):
        """As a CUDA tensor does, if it needs a gradient or holds fp8."""

        @property
        def __cuda_array_interface__(self):
            raise RuntimeError("there is no interface for this tensor")

    assert check(kernels.copy[(1,)], torch.zeros(8).as_subclass(Refusing), meta(8), 8, 8).proved


def test_a_shrunk_storage_is_a_fault_and_is_not_read():
    (index := torch.zeros(4, dtype=torch.int32)).untyped_storage().resize_(4)
    with pytest.raises(LaunchError, match="past the 4-byte allocation") as caught:
        check(kernels.gather[(1,)], meta(5), index, meta(4), 4)
    assert caught.value.report.launches[0].arguments[1].values is None


def test_a_table_of_addresses_is_matched_with_tensors_that_are_no_arguments():
    layers = torch.zeros(300).split(100)
    table = torch.tensor([layer.data_ptr() for layer in layers], dtype=torch.uint64)
    assert check(kernels.clear_layers[(3,)], table, 100, triton.language.float32).proved
    with pytest.raises(LaunchError, match=r"offset 400 of 'layers\[0\]'"):
        check(kernels.clear_layers[(3,)], table, 101, triton.language.float32)

"""What `guard` remembers of a launch, with CPU tensors and kernels that are never loaded."""

from unittest.mock import patch

import pytest
import torch
import triton

from kmeta.checking.triton.identities import quick_identity
from kmeta.checking.triton.launches import Given
from kmeta.triton import LaunchError, capture, guard
from tests.launches import float_kernels
from tests.launches import triton_kernels as kernels
from tests.support.guard_keys import each_difference


def compiled(function, *arguments):
    with capture():
        source = function.warmup(*arguments, grid=(1,)).src
        kernel = triton.compile(source)
    kernel._init_handles = lambda: None
    return kernel


@each_difference
def test_a_proof_is_not_reused_for_another_launch(difference):
    def announce(function, *arguments):
        compiled(function, *arguments).launch_metadata((1,), 0, *arguments)

    with guard() as report:
        difference(announce, "cpu")
    assert report.results[0].proved
    assert not any(result.proved for result in report.results[1:])


def test_the_quick_key_tells_overlaps_apart_and_not_places():
    memory = torch.zeros(1024)
    kernel = compiled(kernels.copy, memory, memory, 8, 8, True)

    def key(*starts):
        given = [Given("x", "*fp32", memory[start : start + 192]) for start in starts]
        return quick_identity(kernel, (1,), given)

    assert key(0, 192) == key(512, 64) != key(0, 128)
    assert key(0, 128) == key(64, 192) != key(0, 64) != key(64, 0)


def test_a_float_costs_a_new_proof_only_where_an_address_depends_on_it():
    x, out = torch.zeros(32), torch.zeros(32)
    kernel = compiled(float_kernels.resample, x, out, 1.0, 1.0)
    with guard() as report:
        for scale in (1.0, 0.5):
            kernel.launch_metadata((1,), 0, x, out, scale, 0.1)
        with patch("kmeta.checking.triton.guard.launch_of", side_effect=AssertionError):
            for scale, gain in ((1.0, 0.2), (0.5, 0.3)):
                kernel.launch_metadata((1,), 0, x, out, scale, gain)
        with pytest.raises(LaunchError, match="out_of_bounds"):
            kernel.launch_metadata((1,), 0, x, out, 1.1, 0.1)
    assert [result.proved for result in report.results] == [True, True, False]

"""What `guard` remembers of a launch, with CPU tensors and kernels that are never loaded."""

import torch
import triton

from kmeta.checking.triton.identities import quick_identity
from kmeta.checking.triton.launches import Given
from kmeta.triton import capture, guard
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

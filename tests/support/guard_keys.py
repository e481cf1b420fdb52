"""A launch that is proved, and then one that differs from it in one thing and is not."""

import pytest
import torch
import triton

from kmeta.triton import LaunchError, LaunchWarning
from tests.launches import triton_kernels as kernels


def shrunk_storage(launch, device):
    x, out = torch.zeros(1000, device=device), torch.zeros(1000, device=device)
    launch(kernels.copy, x, out, 1000, 1024, True)
    for size_bytes in (3996, 0):
        x.untyped_storage().resize_(size_bytes)
        with pytest.raises(LaunchError, match=f"past the {size_bytes}-byte allocation"):
            launch(kernels.copy, x, out, 1000, 1024, True)


def smaller_elements(launch, device):
    def as_floats(dtype):
        x = torch.zeros(1000, dtype=dtype, device=device)
        return triton.reinterpret(x, triton.language.float32)

    out = torch.zeros(1000, device=device)
    launch(kernels.copy, as_floats(torch.int32), out, 1000, 1024, True)
    with pytest.raises(LaunchError, match="out_of_bounds"):
        launch(kernels.copy, as_floats(torch.int8), out, 1000, 1024, True)


def overlapping_arguments(launch, device):
    index, out = (torch.zeros(4, dtype=torch.int32, device=device) for _ in range(2))
    # It is large enough for what the second launch really does, which is let through.
    x = torch.zeros(1001, device=device)
    launch(kernels.chase, index, out, x)
    with pytest.warns(LaunchWarning, match="'index'"):
        launch(kernels.chase, index, index, x)


def lesser_alignment(launch, device):
    memory = torch.zeros(256, device=device)
    start = -memory.data_ptr() % 256 // 4
    launch(kernels.round_up_to_128, memory[start : start + 32])
    with pytest.raises(LaunchError, match="out_of_bounds"):
        launch(kernels.round_up_to_128, memory[start + 4 : start + 36])


each_difference = pytest.mark.parametrize(
    "difference", [shrunk_storage, smaller_elements, overlapping_arguments, lesser_alignment]
)

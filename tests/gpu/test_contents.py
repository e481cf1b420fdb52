"""The contents of arrays that lie on a real GPU."""

import pytest
import torch
import triton.language as tl

import kmeta
from kmeta.core.limits import MAX_KEPT_VALUES, MAX_TABLE_VALUES
from kmeta.triton import LaunchError, LaunchWarning, check, guard
from tests.launches import triton_kernels as kernels
from tests.support.snippets import STORE_AT_R3, ptx_launch


def zeros(count, dtype=torch.float32):
    return torch.zeros(count, dtype=dtype, device="cuda")


def test_check_reads_a_long_table():
    index = torch.arange(5_000, device="cuda")
    assert check(kernels.gather[(1_250,)], zeros(5_000), index, zeros(5_000), 5_000).proved
    with pytest.raises(LaunchError, match="offset 19996 of 'table'"):
        check(kernels.gather[(1_250,)], zeros(4_999), index, zeros(5_000), 5_000)


def test_so_does_a_check_of_cuda():
    code = ptx_launch(f"ld.param.u64 %rd4, [n]; ld.global.u32 %r3, [%rd4]; {STORE_AT_R3}")["code"]
    code, index = code.replace(".u32 n", ".u64 n"), zeros(5_000, torch.int32) + 31
    assert kmeta.cuda.check(code, "k", 1, 1, zeros(32, torch.uint8), index).proved
    with pytest.raises(LaunchError, match="offset 31"):
        kmeta.cuda.check(code, "k", 1, 1, zeros(31, torch.uint8), index)


def test_guard_matches_a_table_of_addresses():
    layers = [zeros(100) + 1 for _ in range(3)]
    table = torch.tensor([layer.data_ptr() for layer in layers], device="cuda")
    with guard() as report:
        with pytest.raises(LaunchError, match=r"offset 400 of 'layers\[0\]'"):
            kernels.clear_layers[(3,)](table, 101, tl.float32)
        assert all(layer.all() for layer in layers)
        kernels.clear_layers[(3,)](table, 100, tl.float32)
    assert report.results[-1].proved
    assert not any(layer.any() for layer in layers)


def test_a_table_on_the_gpu_names_no_pageable_memory():
    layer = torch.zeros(100)
    table = torch.tensor([layer.data_ptr()], device="cuda")
    with pytest.warns(LaunchWarning, match="cannot be traced"):
        check(kernels.clear_layers[(1,)], table, 100, tl.float32)


def test_guard_keeps_only_so_many_values():
    with guard() as report:
        for row in range(4):
            index = zeros(MAX_TABLE_VALUES, torch.int32) + row
            kernels.gather[(1,)](zeros(4), index, zeros(4), 4)
    indices = [launch.arguments[1] for launch in report.launches]
    assert report.proved
    assert sum(len(index.values or ()) for index in indices) == MAX_KEPT_VALUES
    assert indices[-1].value_range == [3, 3]

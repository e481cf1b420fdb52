"""Kernels whose last argument makes a promise true or false."""

import triton
import triton.language as tl


@triton.jit
def equal_runs(x, n):
    tl.store(x + tl.max_constancy(tl.arange(0, 64) // n, 8), 1.0)


@triton.jit
def counting_runs(x, n):
    tl.store(x + tl.max_contiguous(tl.arange(0, 64) % n, 4), 1.0)


@triton.jit
def aligned_start(x, n):
    tl.store(x + tl.multiple_of(n + tl.arange(0, 64), 16), 1.0)


@triton.jit
def aligned_rows(x, n):
    starts = tl.multiple_of(tl.arange(0, 4) * n, 16)
    tl.store(x + starts[:, None] + tl.arange(0, 16)[None, :], 1.0)


@triton.jit
def equal_mask(x, n):
    lanes = tl.arange(0, 64)
    tl.store(x + lanes, 1.0, tl.max_constancy(lanes < n, 4))


@triton.jit
def divided_runs(x, n):
    lanes = tl.arange(0, 64)
    tl.store(x + tl.max_contiguous(lanes % n, 4) // 4 * 4 + lanes % 4, 1.0)


@triton.jit
def hinted_in_a_loop(x, n):
    lanes = tl.arange(0, 64)
    for _ in range(n):
        tl.store(x + lanes, 1.0)
        lanes = tl.multiple_of(lanes + n, 16)


@triton.jit
def assumed(x, n):
    tl.assume(n > 0)
    tl.store(x, 1.0)


@triton.jit
def gathered(x, n):
    tl.store(x + tl.gather(tl.arange(0, 8) * 3, tl.arange(0, 4) * 2 + 1 + n, 0), 1.0)


@triton.jit
def gathered_on_each_trip(x, n):
    table = tl.arange(0, 4) * 10
    newer = tl.zeros([4], tl.int32)
    older = tl.zeros([4], tl.int32)
    for i in range(n):
        if i > 1:
            tl.store(x + (newer - older), 1.0)
        older = newer
        newer = tl.gather(table, tl.full([4], i % 4, tl.int32), 0)
        table += 1


@triton.jit
def tutorial_rows(x, rows, stride):
    row = tl.arange(0, 64)
    row = tl.max_contiguous(tl.multiple_of(tl.where(row < rows, row, 0), 64), 64)
    tl.store(x + row[:, None] * stride + tl.arange(0, 32)[None, :], 1.0)


@triton.jit
def asserted(n):
    tl.device_assert(tl.arange(0, 64) < n, "too few")


@triton.jit
def asserted_contents(x):
    tl.device_assert(tl.load(x) > 0)


@triton.jit
def described(x, columns, stride, row, column):
    descriptor = tl.make_tensor_descriptor(x, [4, columns], [stride, 1], [4, 8])
    descriptor.store([row, column], tl.zeros([4, 8], tl.float32))

"""A softmax over rows, with a bug."""

import triton
import triton.language as tl


@triton.jit
def softmax(out, x, row_stride, n, block: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, block)
    values = tl.load(x + row * row_stride + columns, mask=columns < n, other=-float("inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(out + row * n + columns, weights / tl.sum(weights))

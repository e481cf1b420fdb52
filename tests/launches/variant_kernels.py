"""Kernels whose fate rests on the device's resources, or on their arrays' strides."""

import triton
import triton.language as tl


@triton.jit
def product(a, b, out, depth, rows: tl.constexpr, columns: tl.constexpr, step: tl.constexpr):
    """One tile of a matrix product, whose operands pass through shared memory."""
    row, column, inner = tl.arange(0, rows), tl.arange(0, columns), tl.arange(0, step)
    total = tl.zeros((rows, columns), tl.float32)
    for start in range(0, depth, step):
        left = tl.load(a + row[:, None] * depth + start + inner[None, :])
        right = tl.load(b + (start + inner[:, None]) * columns + column[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + row[:, None] * columns + column[None, :], total.to(tl.float16))


@triton.jit
def fill(out, block: tl.constexpr):
    tl.store(out + tl.program_id(0) * block + tl.arange(0, block), 1.0)


@triton.jit
def copy_rows(x, out, x_row, x_step, out_row, out_step, columns, block: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, block)
    values = tl.load(x + row * x_row + column * x_step, column < columns)
    tl.store(out + row * out_row + column * out_step, values, column < columns)


@triton.jit
def gather(table, index, out, table_step, index_step, out_step):
    place = tl.program_id(0)
    chosen = tl.load(index + place * index_step)
    tl.store(out + place * out_step, tl.load(table + chosen * table_step))

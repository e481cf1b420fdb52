"""Kernels whose addresses or results come from the integers in `keys`."""

import triton
import triton.language as tl


@triton.jit
def paged(keys, table, out, n, block: tl.constexpr):
    row = tl.program_id(0)
    for page in range(tl.load(keys + row) % 4):
        tl.store(out + tl.load(table + row * 3 + page) + tl.arange(0, 2), row)


@triton.jit
def bisected(keys, table, out, n, block: tl.constexpr):
    wanted, low, high = tl.load(keys + tl.program_id(0)), 0, n
    while low < high:
        middle = (low + high) // 2
        if tl.load(table + middle) <= wanted:
            low = middle + 1
        else:
            high = middle
    tl.store(out + low, low)


@triton.jit
def running_total(keys, table, out, n, block: tl.constexpr):
    total = 0
    for other in range(tl.program_id(0)):
        total += tl.load(keys + other) % 3
    tl.store(out + total, total * 2)


@triton.jit
def summed(keys, table, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    total = tl.sum(tl.load(keys + i, mask=i <= tl.program_id(0), other=0) % 3)
    tl.store(out + total, total)


@triton.jit
def scanned(keys, table, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    ends = tl.cumsum(tl.load(keys + i, mask=i < n, other=0) % 3)
    tl.store(out + ends, -ends, mask=i < n)


@triton.jit
def in_order(keys, table, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    ranked = tl.sort(tl.load(keys + i, mask=i < n, other=0))
    tl.store(out + ranked + i, ranked, mask=i % 2 == 0)


@triton.jit
def counted(keys, table, out, n, block: tl.constexpr):
    i = tl.arange(0, block)
    tl.atomic_add(out + tl.load(keys + i, mask=i < n, other=0), 1, mask=i < n)


@triton.jit
def greatest(keys, table, out, n, block: tl.constexpr):
    row = tl.program_id(0)
    tl.atomic_max(out + tl.load(keys + row) % 4, tl.load(table + row) * 9 - 20)


@triton.jit
def toggled(keys, table, out, n, block: tl.constexpr):
    for _ in range(3):
        tl.atomic_xor(out + tl.load(keys + tl.program_id(0)), 5)


@triton.jit
def overwritten(keys, table, out, n, block: tl.constexpr):
    own = out + 4 * tl.program_id(0)
    tl.store(own + tl.arange(0, 4), -1)
    for step in range(n):
        tl.store(own + tl.load(keys + step) % 4, step)
        tl.store(own + tl.load(table + step) % 4, step + 100)
        tl.atomic_add(own + step % 4, 1000)
    for step in range(2):
        tl.store(own + 3, step + 7, mask=tl.program_id(0) == step)


@triton.jit
def programs_collide(keys, out):
    tl.store(out, tl.program_id(0))


@triton.jit
def lanes_collide(keys, out):
    tl.store(out + tl.program_id(0) + tl.arange(0, 4) * 0, tl.arange(0, 4))


@triton.jit
def store_and_atomic_collide(keys, out):
    tl.store(out, 1)
    tl.atomic_add(out, 1)


@triton.jit
def two_kinds_of_atomic(keys, out):
    tl.atomic_max(out, 3)
    tl.atomic_add(out, 1)


@triton.jit
def reads_its_own(keys, out):
    tl.store(out + tl.program_id(0), tl.load(out + 1 - tl.program_id(0)) + 1)


@triton.jit
def reads_what_it_wrote(keys, out):
    tl.store(keys + tl.program_id(0), 3)
    tl.store(out + tl.program_id(0), tl.load(keys + tl.program_id(0)))


@triton.jit
def stores_masked_lanes(keys, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.load(keys + i, mask=i < 3))


@triton.jit
def strays(keys, out):
    tl.store(out + 4 * tl.program_id(0), 1)


@triton.jit
def stores_a_byte(keys, out):
    tl.store(out.to(tl.pointer_type(tl.int8)) + 4, 1)


@triton.autotune([triton.Config({"step": 1}), triton.Config({"step": 2})], key=[])
@triton.jit
def tuned_count(out, step: tl.constexpr):
    tl.atomic_add(out, step)

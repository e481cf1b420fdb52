"""Kernels that use what the recorded samples do not."""

import triton
import triton.language as tl


@triton.jit
def copy(x, out, n, block: tl.constexpr, masked: tl.constexpr = True):
    at = tl.program_id(0) * block + tl.arange(0, block)
    value = tl.load(x + at, mask=at < n)
    if masked:
        tl.store(out + at, value, mask=at < n)
    else:
        tl.store(out + at, value)  # the store with no mask


@triton.jit
def gather(table, index, out, n):
    at = tl.program_id(0) * 4 + tl.arange(0, 4)
    row = tl.load(index + at, mask=at < n, other=0)
    tl.store(out + at, tl.load(table + row), mask=at < n)


@triton.jit
def clear_layers(layers, n, dtype: tl.constexpr):
    layer = tl.load(layers + tl.program_id(0)).to(tl.pointer_type(dtype))
    at = tl.arange(0, 128)
    tl.store(layer + at, 0, mask=at < n)


@triton.jit
def read_clock(index, n):
    at = tl.arange(0, 8)
    now = tl.inline_asm_elementwise("mov.u32 $0, %clock;", "=r,r", [at], tl.int32, True, 1)
    tl.store(index + at, now, mask=at < n)


@triton.jit
def while_loop(x, out, n, step):
    at, pointer = tl.program_id(0) * 2, x + tl.program_id(0) * 2
    while at < n:
        tl.store(out + at, tl.load(pointer))
        pointer += step
        at += step
    tl.store(out + at - step, 1.0)


@triton.jit
def after_loop(x, out, n, step):
    pointer = x
    for _ in range(tl.program_id(0), n, 3):
        pointer += step
    tl.store(out + tl.program_id(0), tl.load(pointer))


@triton.jit
def downwards(x, out, n, step):
    for at in range(n - 1, -1, -2):
        for inner in range(at, at + step):
            tl.store(out + at, tl.load(x + inner), mask=tl.program_id(0) == at % 2)


@triton.jit
def rearranged(x, out, n, step):
    square = tl.arange(0, 4)[:, None] * step + tl.arange(0, 2)[None, :]
    flat = tl.reshape(tl.trans(square), (8,)) + tl.program_id(0)
    even, odd = tl.split(tl.reshape(flat, (4, 2)))
    pairs = tl.join(odd, even * 2)
    tl.store(out + pairs, tl.load(x + pairs + tl.arange(0, 2)[None, :], pairs < n), pairs < n)


@triton.jit(noinline=True)
def _clamped(x, at, n):
    if at >= n:
        return tl.load(x + n - 1)
    return tl.load(x + at)


@triton.jit
def calls(x, out, n, step):
    at = tl.program_id(0)
    tl.store(out + at, _clamped(x, at * step, n) + _clamped(x, at - 1 + step, n + 1))


@triton.jit
def bit_logic(x, out, n, step):
    at = tl.program_id(0) * 4 + tl.arange(0, 4)
    mixed = ((at ^ step) | 1) + ((at << (step & 1)) >> 2) + (at & -3)
    tl.store(out + at, tl.load(x + mixed, mask=(mixed < n) ^ (at == 5)), mask=~(at >= n))


@triton.jit
def division(x, out, n, step):
    at = tl.program_id(0) * 4 + tl.arange(0, 4) - step
    place = at // 3 + tl.abs(at % (tl.program_id(0) + 2)) + 1
    tl.store(out + at + step, tl.load(x + place), mask=at.to(tl.uint32) < n)


@triton.jit
def narrow(x, out, n, step):
    at = (tl.program_id(0) * 64 * step + tl.arange(0, 4)).to(tl.int8)
    tl.store(
        out + tl.arange(0, 4), tl.load(x + at.to(tl.uint8).to(tl.int32) % n + tl.maximum(at, -1))
    )


@triton.jit
def chosen_array(x, out, n, step):
    at = tl.program_id(0)
    if at % 2 == 0:  # noqa: SIM108 (the branch is the point)
        pointer = x + step
    else:
        pointer = out + 1
    tl.atomic_add(tl.where(at < n, pointer, x) + at, 1.0)


@triton.jit
def as_bytes(x, out, n, step):
    at = tl.program_id(0) * 16 + tl.arange(0, 16)
    value = tl.load(x.to(tl.pointer_type(tl.int8)) + at, mask=at < 4 * n)
    tl.store(out + at // 4 * step, value.to(tl.float32), mask=(at % 4 == 0) & (at < 4 * n))


@triton.jit
def doubling(x, out, n):
    step = 1
    for _ in range(n):
        tl.store(out, tl.load(x + step))
        step *= 2


@triton.jit
def best_place(x, out, block: tl.constexpr):
    place = tl.argmax(tl.load(x + tl.arange(0, block)), 0)
    tl.store(out + place, 1.0)


@triton.jit
def compact(x, out, block: tl.constexpr):
    keep = tl.load(x + tl.arange(0, block)) > 0
    tl.store(out + tl.cumsum(keep.to(tl.int32), 0), 1.0, mask=keep)


@triton.jit
def assembly(x):
    tl.inline_asm_elementwise(
        "ld.global.f32 $0, [$1];", "=f,l", [x.to(tl.int64)], tl.float32, False, 1
    )


@triton.jit
def loaded_pointer(addresses):
    tl.store(tl.load(addresses).to(tl.pointer_type(tl.float32)), 1.0)


@triton.jit
def strided_loop(x, n, step: tl.constexpr):
    for at in range(0, n, step):
        tl.store(x + at, 0)


@triton.jit
def with_tuples(arrays, sizes):
    at = tl.arange(0, 16)
    tl.store(arrays[1] + at * sizes[1], tl.load(arrays[0] + at, at < sizes[0]), at < sizes[0])


@triton.jit
def described(source, out):
    tile = source.load([tl.program_id(0) * 8, 0])
    tl.store(out + tl.program_id(0), tl.sum(tile))


@triton.jit
def gathered_rows(x, out, rows):
    source = tl.make_tensor_descriptor(x, [rows, 32], [32, 1], [1, 32])
    tl.store(out, tl.sum(source.gather(tl.arange(0, 8) * 2, 0)))


@triton.jit
def atomics(x, n):
    at = tl.arange(0, 8)
    tl.atomic_store(x + at, tl.atomic_load(x + at, mask=at < n), mask=at < n)
    tl.atomic_poll(x + n - 1, 1)


@triton.jit
def long_chain(x, steps: tl.constexpr):
    pointer = x + tl.arange(0, 2)
    for _ in tl.static_range(steps):
        pointer += tl.program_id(0)
        tl.debug_barrier()
    tl.device_print("a {brace}, a // comment and loc(", pointer)
    tl.atomic_add(pointer, 1.0)


@triton.jit
def _sized(x, n, block: tl.constexpr, is_whole: tl.constexpr):
    tl.static_assert(block <= 64)
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(x + at, 0.0, mask=None if is_whole else at < n)


_CONFIGS = [triton.Config({"block": block}) for block in (16, 64, 128)]
# Its heuristic is wrong for the larger block.
tuned = triton.autotune(_CONFIGS, key=["n"])(
    triton.heuristics({"is_whole": lambda given: given["n"] % 16 == 0})(_sized)
)


@triton.jit
def chase(index, out, x):
    at = tl.arange(0, 4)
    tl.store(out + at, 1000)
    tl.debug_barrier()
    tl.store(x + tl.load(index + at), 1)


@triton.jit
def round_up_to_128(x):
    tl.store(x + (-x.to(tl.int64) & 127) // 4 + tl.arange(0, 32), 1)

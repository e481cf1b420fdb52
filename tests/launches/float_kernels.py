"""Triton's ops on floats, one at a time, and kernels that index by floats."""

import triton
import triton.language as tl
from triton.language.extra import libdevice

from tests.support.floats import Case

TYPES = {
    "f16": tl.float16,
    "bf16": tl.bfloat16,
    "f32": tl.float32,
    "f64": tl.float64,
    **{f"s{bits}": getattr(tl, f"int{bits}") for bits in (16, 32, 64)},
    **{f"u{bits}": getattr(tl, f"uint{bits}") for bits in (16, 32, 64)},
}


@triton.jit
def applied(op: tl.constexpr, a, b, c, new: tl.constexpr):
    if op == "add":
        d = a + b
    elif op == "subtract":
        d = a - b
    elif op == "multiply":
        d = a * b
    elif op == "multiply_add":
        d = a * b + c
    elif op == "subtract_chosen_product":
        d = c - tl.where(a < c, -(a * b), a * b)
    elif op == "fma":
        d = tl.fma(a, b, c)
    elif op == "divide":
        d = a / b
    elif op == "divide_by_3":
        d = a / 3.0
    elif op == "div_rn":
        d = tl.div_rn(a, b)
    elif op == "sqrt":
        d = tl.sqrt(a)
    elif op == "sqrt_rn":
        d = tl.sqrt_rn(a)
    elif op == "rsqrt":
        d = tl.rsqrt(a)
    elif op == "exp2":
        d = tl.exp2(a)
    elif op == "floor":
        d = tl.floor(a)
    elif op == "ceil":
        d = tl.ceil(a)
    elif op == "library_floor":
        d = libdevice.floor(a)
    elif op == "library_ceil":
        d = libdevice.ceil(a)
    elif op == "library_trunc":
        d = libdevice.trunc(a)
    elif op == "library_round":
        d = libdevice.round(a)
    elif op == "library_rint":
        d = libdevice.rint(a)
    elif op == "library_nearbyint":
        d = libdevice.nearbyint(a)
    elif op == "negate":
        d = -a
    elif op == "abs":
        d = tl.abs(a)
    elif op == "minimum":
        d = tl.minimum(a, b)
    elif op == "maximum":
        d = tl.maximum(a, b)
    elif op == "minimum_nan":
        d = tl.minimum(a, b, tl.PropagateNan.ALL)
    elif op == "maximum_nan":
        d = tl.maximum(a, b, tl.PropagateNan.ALL)
    elif op == "clamp":
        d = tl.clamp(a, tl.minimum(b, c), tl.maximum(b, c))
    elif op == "clamp_both_ways":
        d = tl.clamp(a, -b, b)
    elif op == "clamp_nan":
        d = tl.clamp(a, -0.1, 50.0, tl.PropagateNan.ALL)
    elif op == "compare":
        d = (a < b) * 1 + (a <= b) * 2 + (a > b) * 4 + (a >= b) * 8 + (a == b) * 16 + (a != b) * 32
    elif op == "cut":
        d = a.to(new, fp_downcast_rounding="rtz")
    else:
        d = a
    return d.to(new)


@triton.jit
def single(a, b, c, out, op: tl.constexpr, old: tl.constexpr, new: tl.constexpr, at: tl.constexpr):
    """With `at`, the type of the result's bits, they are an offset and are not stored."""
    place = tl.program_id(0)
    first = tl.load(a + place).to(old, bitcast=True)
    second = tl.load(b + place).to(old, bitcast=True)
    d = applied(op, first, second, tl.load(c + place).to(old, bitcast=True), new)
    if at is None:
        tl.store(out + place, d.to(out.dtype.element_ty, bitcast=True))
    else:
        tl.store(out + d.to(at, bitcast=True), 0)


def _cases():
    for kind in ("f16", "bf16", "f32", "f64"):
        counts = {"add": 2, "subtract": 2, "multiply_add": 3, "subtract_chosen_product": 3}
        for op, count in (counts | {"fma": 3, "negate": 1}).items():
            yield Case(op, (kind,) * count, kind, slack=12)
        yield from (Case(op, (kind,) * 2, kind) for op in ("multiply", "minimum", "maximum"))
        yield from (Case("abs", (kind,), kind), Case("compare", (kind,) * 2, "s32"))
        for other in TYPES:
            is_narrow = "f16" in kind + other and "f32" not in (kind, other)
            yield Case("convert", (kind,), other, slack=int(is_narrow))
            if other[0] in "su":
                yield Case("convert", (other,), kind, slack=int(is_narrow))
    for kind in ("f32", "f64"):
        in_library = ("floor", "ceil", "trunc", "round", "rint", "nearbyint")
        for op in ("floor", "ceil", "clamp_nan", *(f"library_{name}" for name in in_library)):
            yield Case(op, (kind,), kind)
        for op in ("minimum_nan", "maximum_nan", "clamp_both_ways"):
            yield Case(op, (kind,) * 2, kind)
        slack = 13 * (kind == "f32")
        yield from (Case("clamp", (kind,) * 3, kind), Case("divide", (kind,) * 2, kind, slack))
        yield from (Case(op, (kind,), kind, slack) for op in ("sqrt", "divide_by_3"))
    yield from (Case(op, ("f32",), "f32", slack=13) for op in ("rsqrt", "exp2"))
    yield from (Case("div_rn", ("f32",) * 2, "f32"), Case("sqrt_rn", ("f32",), "f32"))
    yield from (Case("cut", ("f32",), kind) for kind in ("f16", "bf16"))


CASES = list(_cases())


def constants_of(case, *, as_offset):
    new = TYPES[case.result]
    at = TYPES[f"s{new.primitive_bitwidth}"] if as_offset else None
    return {"op": case.text, "old": TYPES[case.kinds[0]], "new": new, "at": at}


@triton.jit
def resample(x, out, scale, gain):
    at = tl.arange(0, 32)
    tl.store(out + at, gain * tl.load(x + (at * scale).to(tl.int32)))


@triton.jit
def typed_arguments(out, half: tl.float16, brain: tl.bfloat16, single, double: tl.float64, at):
    """Stores the bits of each and, if `at`, uses them as offsets."""
    tl.store(out + 0, half.to(tl.int16, bitcast=True))
    tl.store(out + 1, brain.to(tl.int16, bitcast=True))
    tl.store(out + 2, single.to(tl.int32, bitcast=True))
    tl.store(out + 3, double.to(tl.int64, bitcast=True))
    tl.store(out + half.to(tl.int16, bitcast=True), 0, mask=at)
    tl.store(out + brain.to(tl.int16, bitcast=True), 0, mask=at)
    tl.store(out + single.to(tl.int32, bitcast=True), 0, mask=at)
    tl.store(out + (double.to(tl.int64, bitcast=True) & 0xFFFFFFFFFF), 0, mask=at)

"""Single operations on floats, and what kmeta expects of each on many operands.

A kernel has two forms. One stores its result, and runs on a GPU. The other uses the result as a
byte offset, so that kmeta's trace holds it.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from kmeta import Launch
from kmeta.kinds.launch.tracing import trace_of
from kmeta.prover.running import spans
from kmeta.prover.running.stepping import Allowance
from kmeta.prover.running.values import Values
from kmeta.trace.steps import Access
from tests.support.helpers import array

FLOATS = ("f16", "bf16", "f32", "f64")
_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_MODES = ("rn", "rz", "rm", "rp")
_INTEGERS = [f"{letter}{bits}" for letter in "su" for bits in (16, 32, 64)]


def bits_of(kind):
    return int(kind.lstrip("bfsu"))


def as_floats(bits, kind):
    """As doubles."""
    with np.errstate(all="ignore"):
        if kind == "bf16":
            return (bits.astype(np.int32) << 16).view(np.float32).astype(float)
        return bits.astype(f"int{bits_of(kind)}").view(f"float{bits_of(kind)}").astype(float)


def as_bits(values, kind):
    """Rounded in some way."""
    with np.errstate(all="ignore"):
        if kind == "bf16":
            return (np.asarray(values, np.float32).view(np.int32) >> 16).astype(np.int16)
        return np.asarray(values, f"float{bits_of(kind)}").view(f"int{bits_of(kind)}")


def edges(kind):
    dtype = f"int{bits_of(kind)}"
    if kind not in FLOATS:
        near = [2**power + by for power in (0, 8, 11, 24, 31, 53, 63) for by in (-1, 0, 1, 3)]
        return np.array([number % 2**64 for number in near], np.uint64).astype(dtype)
    normal, infinity = 1 << _FRACTION_BITS[kind], int(as_bits(np.inf, kind))
    sizes = [0, 1, normal - 1, normal, infinity - 1, infinity, infinity + 1, infinity + normal // 2]
    sizes += as_bits([0.5, 1, 1.5, 2.5, 3, 2.0**15, 2.0**31, 2.0**32, 2.0**63], kind).tolist()
    sizes += [int(as_bits(value, kind)) - 1 for value in (0.5, 1, 2.0**31)]
    return np.array(sizes + [size - 2 ** (bits_of(kind) - 1) for size in sizes], dtype)


def operands(kinds, count, seed=0):
    """For each kind, bits: first `count` ordinary ones, then as many of any sort, then edges."""
    random = np.random.default_rng(seed)
    corners = list(product(*map(edges, kinds)))
    corners = [corners[place] for place in random.permutation(len(corners))[: 8 * count]]
    columns = []
    for place, kind in enumerate(kinds):
        dtype = f"int{bits_of(kind)}"
        anything = random.integers(-(2**63), 2**63 - 1, count).astype(dtype)
        ordinary = anything >> random.integers(0, bits_of(kind), count).astype(dtype)
        if kind in FLOATS:
            ordinary = as_bits(random.uniform(0.25, 100, count), kind)
        columns.append(np.concatenate([ordinary, anything, [row[place] for row in corners]]))
    return columns


class Case(NamedTuple):
    """`text` sets %d from %a, %b and %c. `slack` is how wide the usual range may be."""

    text: str
    kinds: tuple
    result: str
    slack: int = 0


def _plain(opcode, kind, count, slack=0):
    sources = ", ".join(["%a", "%b", "%c"][:count])
    return Case(f"{opcode}.{kind} %d, {sources};", (kind,) * count, kind, slack)


def _arithmetic_cases():
    counts = {"add": 2, "sub": 2, "mul": 2, "fma": 3, "div": 2, "sqrt": 1, "rcp": 1}
    for (name, count), mode in product(counts.items(), _MODES):
        yield from (_plain(f"{name}.{mode}", kind, count) for kind in ("f32", "f64"))
        yield _plain(f"{name}.{mode}.ftz", "f32", count)
    for name in ("add", "sub", "mul", "fma"):
        yield from (_plain(f"{name}.rn", kind, counts[name]) for kind in ("f16", "bf16"))
        for words, kind in product(("sat", "ftz.sat"), ("f16", "f32")):
            yield _plain(f"{name}.rn.{words}", kind, counts[name])
    estimates = (
        "div.approx",
        "div.full",
        "rcp.approx",
        "sqrt.approx",
        "rsqrt.approx",
        "ex2.approx",
    )
    for opcode, ftz in product(estimates, ("", ".ftz")):
        yield _plain(opcode + ftz, "f32", 1 + opcode.startswith("div"), slack=13)
    yield _plain("mad.rn", "f32", 3)
    for kind, last in product(FLOATS, ("add.{0} %d, %t, %c;", "sub.{0} %d, %c, %t;")):
        text = f".reg .b{bits_of(kind)} %t; mul.{kind} %t, %a, %b; {last.format(kind)}"
        yield Case(text, (kind,) * 3, kind, slack=12)


def _order_cases():
    for kind in FLOATS:
        for ftz in ("", ".ftz") if kind in ("f16", "f32") else ("",):
            yield from (_plain(name + ftz, kind, 1) for name in ("abs", "neg"))
            for name, nan in product(("min", "max"), ("",) if kind == "f64" else ("", ".NaN")):
                yield _plain(name + ftz + nan, kind, 2)
            tests = map("".join, product(("eq", "ne", "lt", "le", "gt", "ge"), ("", "u")))
            for test in (*tests, "num", "nan"):
                text = f"setp.{test}{ftz}.{kind} %p, %a, %b; selp.b32 %d, 1, 0, %p;"
                yield Case(text, (kind, kind), "s32")
    for kind in ("f32", "f64"):
        yield _plain("copysign", kind, 2)
        for literal in ("0.1", "-1e-3", "0d3FD5555555555555", "-0d3FF0000000000001", "1e39"):
            yield Case(f"add.rn.{kind} %d, %a, {literal};", (kind,), kind)
    text = (
        "setp.lt.f32 %p, %a, 0f00000000; setp.gt.or.f32 %p, 2.5, %b, !%p; selp.f32 %d, %a, 1.5, %p;"
    )
    yield Case(text, ("f32", "f32"), "f32")


def _conversion_cases():
    def converted(words, new, old):
        return Case(f"cvt{words}.{new}.{old} %d, %a;", (old,), new)

    for mode, kind in product(_MODES, FLOATS):
        yield converted(f".{mode}i", kind, kind)
        for integer in _INTEGERS:
            yield converted(f".{mode}i", integer, kind)
            yield converted(f".{mode}", kind, integer)
    for mode in _MODES:
        for new, old in (("f32", "f64"), ("f16", "f32"), ("bf16", "f32"), ("f16", "f64")):
            yield converted(f".{mode}", new, old)
        yield from (converted(f".{mode}i.ftz", new, "f32") for new in ("s32", "f32"))
    for new, old in (("f64", "f32"), ("f32", "f16"), ("f32", "bf16"), ("f64", "f16")):
        yield converted("", new, old)
    yield from (converted(".sat", kind, kind) for kind in ("f32", "f64"))
    yield from (converted(words, "f32", "f32") for words in (".ftz", ".ftz.sat"))
    yield from (converted(".rn.ftz", "f32", "f64"), converted(".rn.sat", "f32", "s32"))
    for integer, kind in product(("s8", "u8"), ("f32", "f64")):
        yield Case(f"cvt.rzi.{integer}.{kind} %d, %a;", (kind,), "s32")


PTX_CASES = [*_arithmetic_cases(), *_order_cases(), *_conversion_cases()]
PTX_HEAD = ".version 8.0\n.target sm_90\n.address_size 64\n"


def ptx_kernel(case, name="k", *, as_offset):
    """Each block has one thread."""
    inputs, bits = list(zip("abc", map(bits_of, case.kinds), strict=False)), bits_of(case.result)
    lines = [".reg .pred %p; .reg .b32 %block; .reg .b64 %at, %by;", f".reg .b{bits} %d;"]
    lines.append("mov.u32 %block, %ctaid.x;")
    for letter, width in inputs:
        lines += [
            f".reg .b{width} %{letter}; ld.param.u64 %at, [in_{letter}];",
            f"mad.wide.u32 %at, %block, {width // 8}, %at; ld.global.b{width} %{letter}, [%at];",
        ]
    lines += [case.text, "ld.param.u64 %at, [out];"]
    if as_offset:
        lines.append(f"cvt.s64.s{bits} %by, %d; add.s64 %at, %at, %by; st.global.u8 [%at], 0;")
    else:
        lines.append(f"mad.wide.u32 %at, %block, {bits // 8}, %at; st.global.b{bits} [%at], %d;")
    parameters = "".join(f".param .u64 in_{letter}, " for letter, _ in inputs)
    body = "\n".join(lines)
    return f".visible .entry {name}({parameters}.param .u64 out)\n{{\n{body}\nret;\n}}\n"


def expected_of_ptx(case, columns):
    arguments = [
        {"doc": array([len(column)], column.dtype.name), "values": column.tolist()}
        for column in columns
    ]
    fields = {"grid": [len(columns[0])], "block": [1]}
    fields["arguments"] = [*arguments, {"doc": array([1], "uint8")}]
    code = PTX_HEAD + ptx_kernel(case, as_offset=True)
    return offsets_of(Launch.from_data({"code": code, **fields}))


def offsets_of(launch):
    """The least and the greatest offset of its last access, in each block."""
    trace, count = trace_of(launch), launch.grid[0]
    *_, access = trace.steps_of(Access)
    blocks = {trace.blocks[0].lone_atom: spans.along(0, 0, count - 1)}
    ends = Values(blocks, Allowance(1 << 20, 1))(access.offset)
    return [np.broadcast_to(end, count).astype(object) for end in ends]


def assert_holds(case, columns, expected, results, ordinary):
    """Each result is in its range, and the ranges of the first `ordinary` are narrow."""
    low, high = expected
    wrong = np.flatnonzero((results.astype(object) - low) % 2 ** bits_of(case.result) > high - low)
    shown = [
        [hex(int(numbers[place])) for numbers in (*columns, results, low, high)]
        for place in wrong[:3]
    ]
    assert not shown, f"{len(wrong)} results of {case.text} are outside their ranges: {shown}"
    widths = (high - low)[:ordinary]
    assert (np.median(widths) if case.slack else widths.max()) <= case.slack, case.text

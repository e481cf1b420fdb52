"""Each expression is compiled, and must reach just the bytes that Python's arithmetic gives."""

import json
import re
from pathlib import Path

import pytest

import kmeta
from kmeta.frontends.spirv import opcodes
from kmeta.kinds.launch.tracing import trace_of
from kmeta.prover.prover import Prover
from kmeta.prover.running.rows import rows_of
from kmeta.trace.steps import Access
from tests.support.snippets import outcome, outcome_on, truncated, unsigned
from tests.support.spirv_builds import glsl, kernel_launch, needs_spirv_tools, opencl, shader_launch

pytestmark = needs_spirv_tools

N = 11
# t is the work item, n is 11, and a is t - n. Each sets r.
BOTH = {
    "r = a / 3;": lambda t, a: truncated(a, 3),
    "r = a / (t % 4 + 1);": lambda t, a: truncated(a, t % 4 + 1),
    "r = a >> 2;": lambda t, a: a >> 2,
    "r = a >> 31;": lambda t, a: a >> 31,
    "r = 1 << (t & 3);": lambda t, a: 1 << (t & 3),
    "r = (a & 5) | (t ^ 9);": lambda t, a: (a & 5) | (t ^ 9),
    "r = ~a;": lambda t, a: ~a,
    "r = min(a, 4) + 40 * max(a, 17);": lambda t, a: min(a, 4) + 40 * max(a, 17),
    "r = clamp(a * 2, -3, n);": lambda t, a: min(max(a * 2, -3), N),
    "r = (a < 2 && t != 3) || a == 9 ? t : 50;": lambda t, a: (
        t if (a < 2 and t != 3) or a == 9 else 50
    ),
    "for (int k = 0; k < t % 5; k++) r += n;": lambda t, a: t % 5 * N,
    "int p = 1, q = 7; for (int k = 0; k < 3; k++) { int s = p; p = q; q = s + t; } r = p;": (
        lambda t, a: 7 + t
    ),
    "switch (t) { case 1: r = 5; case 2: r += 7; break; case 9: r = 1; break; default: r = 20; }": (
        lambda t, a: {1: 12, 2: 7, 9: 1}.get(t, 20)
    ),
    "int v[3]; v[0] = 4; v[1] = a; v[2] = 90; v[t % 2 * 2] = 60; r = v[t % 3];": (
        lambda t, a: [4 if t % 2 else 60, a, 60 if t % 2 else 90][t % 3]
    ),
}
OPENCL = BOTH | {
    "r = a % 4;": lambda t, a: a - 4 * truncated(a, 4),
    "r = (uint)a % 7u;": lambda t, a: unsigned(a) % 7,
    "r = (uint)a < 5u ? t : 77;": lambda t, a: t if 0 <= a < 5 else 77,
    "r = (uint)a >> 28;": lambda t, a: unsigned(a) >> 28,
    "r = (char)(t * 9) + (uchar)a;": lambda t, a: (t * 9 + 128) % 256 - 128 + a % 256,
    "r = abs(a) + mad24(a, 50, t);": lambda t, a: abs(a) + a * 50 + t,
    "r = mul_hi((uint)a, 40u);": lambda t, a: unsigned(a) * 40 >> 32,
    "r = mul_hi(a, 1 << 30);": lambda t, a: a >> 2,
    "r = popcount(t) + 10 * clz(t + 1);": lambda t, a: (
        t.bit_count() + 320 - 10 * (t + 1).bit_length()
    ),
    "r = select(t, 70, t & 1);": lambda t, a: 70 if t & 1 else t,
    "r = select((int2)(t), (int2)(70), (int2)(a)).y;": lambda t, a: 70 if a < 0 else t,
    "r = as_uchar4(t * 0x0305).y + as_int((short2)(3, t & 1));": (
        lambda t, a: (t * 0x0305 >> 8) % 256 + 3 + 65536 * (t & 1)
    ),
    "r = ((int4)(1, t, 50, a).wzyx + 1).x;": lambda t, a: a + 1,
    "r = (int)floor(a * 0.25f);": lambda t, a: a // 4,
    "r = (int)fmin(t * 1.5f, 20.0f);": lambda t, a: int(min(t * 1.5, 20)),
    "int p = 3, q = 40, *at = t < n ? &p : &q; *at += t; r = p + q * 2;": (
        lambda t, a: 83 + (t if t < N else 2 * t)
    ),
    "struct { char c; long l; int i; } s = {1, a, 3}, u; u = s; r = u.l + u.i;": lambda t, a: a + 3,
    "union { long l; int i[2]; } u; u.l = (long)t << 32; r = u.i[1];": lambda t, a: t,
    "const int table[4] = {9, 2, 30, 4}; r = table[t % 4];": lambda t, a: [9, 2, 30, 4][t % 4],
    "r = get_global_size(t % 2) + get_work_dim();": lambda t, a: 2 if t % 2 else 33,
}
GLSL = BOTH | {
    "r = t % 7;": lambda t, a: t % 7,
    "r = int(uint(a) / 0x10000000u);": lambda t, a: unsigned(a) >> 28,
    "r = abs(a) * sign(a - 3);": lambda t, a: abs(a) * ((a > 3) - (a < 3)),
    "r = bitfieldExtract(t, 1, 3) + 20 * int(bitfieldExtract(uint(t), 2, 2));": (
        lambda t, a: ((t >> 1 & 7) + 4) % 8 - 4 + 20 * (t >> 2 & 3)
    ),
    "r = findMSB(uint(t)) + 10 * bitCount(t);": lambda t, a: (
        t.bit_length() - 1 + 10 * t.bit_count()
    ),
    "r = int(bitfieldReverse(uint(t)) >> 26);": lambda t, a: int(f"{t:06b}"[::-1], 2),
    "uint c; uaddCarry(uint(a), 5u, c); r = int(c) * 40 + t;": lambda t, a: 40 * (-5 <= a < 0) + t,
    "ivec3 v = ivec3(1, a, 50); v[t % 2 * 2] = 70; r = v[t % 3];": (
        lambda t, a: [1 if t % 2 else 70, a, 70 if t % 2 else 50][t % 3]
    ),
    "bool b = any(lessThan(ivec2(a, 20 - t), ivec2(0))); r = b ? t : 64;": (
        lambda t, a: t if a < 0 or t > 20 else 64
    ),
}
# Each is undefined for some work item.
UNDEFINED = [
    "r = n / a;",
    "r = a % 4 + 4;",
    "r = int(1u >> (t + 1));",
    "int u; if (t > 3) u = 1; r = u;",
]

_START = "int a = t - n, r = 0;"
_SHADER = """#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 32) in;
layout(constant_id = 0) const int WHICH = 0;
layout(binding = 0) buffer X {{ uint8_t x[]; }};
layout(push_constant) uniform Push {{ int n; }};
void main() {{ int t = int(gl_LocalInvocationID.x); {start}
{choices}
x[r + 100] = uint8_t(t); }}
"""


def offsets_reached(launch):
    reached = set()
    for access in trace_of(kmeta.Launch.from_data(launch)).steps_of(Access):
        if access.region.name == "x":
            rows = rows_of(Prover().simple_facts(access.guard), [access.offset])
            assert rows.is_exact
            reached.update(rows.columns[0].low.tolist())
    return reached


def shader(bodies, is_optimised=False):
    choices = "\n".join(f"if (WHICH == {place}) {{ {body} }}" for place, body in enumerate(bodies))
    return glsl(_SHADER.format(start=_START, choices=choices), is_optimised)


@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize("body", OPENCL)
def test_opencl(body, level):
    kernels = (
        f"kernel void k{place}_(global uchar *x, int n) "
        f"{{ int t = get_local_id(0); {_START} {text} x[r] = t; }}"
        for place, text in enumerate(OPENCL)
    )
    launch = kernel_launch(opencl("\n".join(kernels), level), f"k{list(OPENCL).index(body)}_", n=N)
    expected = {OPENCL[body](t, t - N) for t in range(32)}
    assert offsets_reached(launch) == expected
    low, high = min(expected), max(expected)
    ends = (low, high), (low + 1, high), (low, high - 1)
    assert [outcome_on(launch, *pair) for pair in ends] == ["safe", *["out_of_bounds"] * 2]


@pytest.mark.parametrize("is_optimised", [False, True])
@pytest.mark.parametrize("body", GLSL)
def test_glsl(body, is_optimised):
    constants = {"specialization": {"WHICH": list(GLSL).index(body)}, "n": N}
    expected = {GLSL[body](t, t - N) + 100 for t in range(32)}
    binary = shader(GLSL, is_optimised)
    assert offsets_reached(shader_launch(binary, **constants)) == expected
    sizes = max(expected), max(expected) + 1
    verdicts = [outcome(shader_launch(binary, size, **constants)) for size in sizes]
    assert verdicts == ["out_of_bounds", "safe"]


@pytest.mark.parametrize("body", UNDEFINED)
def test_what_is_undefined_is_not_proved(body):
    constants = {"specialization": {0: UNDEFINED.index(body)}, "n": N}
    assert outcome(shader_launch(shader(UNDEFINED), 1000, **constants)) == "open"


def grammar(name):
    path = Path("/usr/include/spirv/unified1", f"{name}.grammar.json")
    if not path.exists():
        pytest.skip("spirv-headers is not installed")
    return json.loads(path.read_text())["instructions"]


@pytest.mark.parametrize(
    ("name", "names", "harmless"),
    [
        ("spirv.core", opcodes.CORE, opcodes.ONLY_GIVE_A_VALUE),
        ("extinst.opencl.std.100", *opcodes.EXTENDED_SETS["OpenCL.std"]),
        ("extinst.glsl.std.450", *opcodes.EXTENDED_SETS["GLSL.std.450"]),
    ],
)
def test_the_tables_are_those_of_the_specification(name, names, harmless):
    listed = {item["opcode"]: item for item in grammar(name)}
    assert names == {number: listed[number]["opname"].removeprefix("Op") for number in names}
    pointers = {"'Pointer'", "'p'", "'ptr'", "'iptr'", "'exp'", "'quo'", "'signp'", "'cosval'"}
    reaching = {
        listed[number]["opname"]
        for number in harmless - names.keys()
        if any(operand.get("name") in pointers for operand in listed[number]["operands"])
    }
    # The others only name a number or a vector so.
    assert all(re.search("prefetch|Ldexp|length|normalize|Unpack", name) for name in reaching)

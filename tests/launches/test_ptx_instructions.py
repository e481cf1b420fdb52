"""Each PTX instruction reaches just the bytes that Python computes."""

import operator

import numpy as np
import pytest

from tests.support.snippets import (
    STORE_AT_R3,
    THREADS,
    assert_never_misjudged,
    assert_reaches,
    outcome,
    outcome_on,
    ptx_launch,
    truncated,
    unsigned,
    wrapped,
)

# Each computes %r3 from %r4, which is the thread's number less n.
INSTRUCTIONS = {
    "mad.lo.s32 %r3, %r4, 7, 3;": lambda a: a * 7 + 3,
    "sub.s32 %r3, 5, %r4;": lambda a: 5 - a,
    "add.s32 %r3, %r4, 010; add.s32 %r3, %r3, 0x10;": lambda a: a + 24,
    "mul.lo.s32 %r5, %r4, -47; shr.s32 %r5, %r5, 31; and.b32 %r3, %r5, %r4;": lambda a: max(a, 0),
    "mov.u32 %r3, 6; bra A; A: setp.lt.s32 %p1, %r4, 3; @%p1 mov.u32 %r3, %r4;": (
        lambda a: a if a < 3 else 6
    ),
    "neg.s32 %r3, %r4;": lambda a: -a,
    "abs.s32 %r3, %r4;": abs,
    "not.b32 %r3, %r4;": lambda a: ~a,
    "div.s32 %r3, %r4, 3;": lambda a: truncated(a, 3),
    "rem.s32 %r3, %r4, 5;": lambda a: a - 5 * truncated(a, 5),
    "rem.u32 %r3, %r4, 7;": lambda a: a % 2**32 % 7,
    "shr.s32 %r3, %r4, 2;": lambda a: a >> 2,
    "shr.u32 %r3, %r4, 28;": lambda a: a % 2**32 >> 28,
    "shl.b32 %r3, %r4, 3;": lambda a: a << 3,
    "and.b32 %r3, %r4, 22;": lambda a: a & 22,
    "or.b32 %r3, %r4, 9;": lambda a: a | 9,
    "xor.b32 %r3, %r4, 12;": lambda a: a ^ 12,
    "min.s32 %r3, %r4, 4;": lambda a: min(a, 4),
    "max.s32 %r3, %r4, -2;": lambda a: max(a, -2),
    "min.u32 %r3, %r4, 40;": lambda a: min(a % 2**32, 40),
    "mul.hi.s32 %r3, %r4, 1431655766;": lambda a: a * 1431655766 >> 32,
    "bfe.u32 %r3, %r4, 1, 3;": lambda a: a >> 1 & 7,
    "mul.lo.s32 %r5, %r4, 13; cvt.s32.s8 %r3, %r5;": lambda a: wrapped(a * 13, 8),
    "setp.lt.s32 %p1, %r4, 3; selp.b32 %r3, %r4, -1, %p1;": lambda a: a if a < 3 else -1,
    "setp.le.u32 %p1, %r4, 3; selp.b32 %r3, %r4, 1, %p1;": lambda a: a if 0 <= a <= 3 else 1,
    "setp.gt.s32 %p1, %r4, 3; mov.u32 %r3, 6; @!%p1 mov.u32 %r3, %r4;": lambda a: 6 if a > 3 else a,
    "setp.ge.s32 %p1, %r4, 2; setp.ne.s32 %p2, %r4, 2; and.pred %p3, %p1, %p2;"
    "selp.b32 %r3, %r4, 5, %p3;": lambda a: a if a > 2 else 5,
    "mov.u32 %r3, 0; L: add.s32 %r3, %r3, 3; setp.lt.s32 %p1, %r3, %r4; @%p1 bra L;": (
        lambda a: max(3, a + -a % 3)
    ),
    "shl.b32 %r5, 1, %r4; shr.u32 %r3, %r5, 26;": lambda a: 2**a >> 26 if 0 <= a < 32 else 0,
    "shr.s32 %r3, -64, %r4;": lambda a: -64 >> min(unsigned(a), 32),
    "shr.u32 %r3, %r4, 31;": lambda a: int(a < 0),
    "shr.s32 %r3, %r4, 31;": lambda a: -(a < 0),
    "shr.u32 %r3, %r4, 40;": lambda a: 0,
    "div.u32 %r3, %r4, 500000000;": lambda a: unsigned(a) // 500_000_000,
    "div.s32 %r3, %r4, -3;": lambda a: truncated(a, -3),
    "max.u32 %r3, %r4, 4;": lambda a: wrapped(max(unsigned(a), 4)),
    "cnot.b32 %r3, %r4;": lambda a: int(a == 0),
    "mul.hi.u32 %r3, %r4, 9;": lambda a: unsigned(a) * 9 >> 32,
    "mad.hi.s32 %r3, %r4, %r4, %r4;": lambda a: a,
    "mul24.lo.s32 %r3, %r4, 16777219;": lambda a: a * 3,
    "mad24.lo.s32 %r3, %r4, 3, 5;": lambda a: a * 3 + 5,
    "cvt.u16.u32 %rs1, %r4; mul.wide.u16 %r3, %rs1, 2;": lambda a: a % 2**16 * 2,
    "cvt.u16.u32 %rs1, %r4; mad.wide.s16 %r3, %rs1, 2, 70000;": lambda a: a * 2 + 70_000,
    "mul.lo.s32 %r5, %r4, 13; cvt.sat.u8.s32 %r3, %r5;": lambda a: min(max(a * 13, 0), 255),
    "mul.lo.s32 %r5, %r4, 13; cvt.u8.s32 %r3, %r5;": lambda a: a * 13 % 256,
    "bfe.s32 %r3, %r4, 1, 3;": lambda a: wrapped(a >> 1, 3),
    "bfi.b32 %r3, %r4, 255, 2, 3;": lambda a: 0b11100011 | (a & 7) << 2,
    "popc.b32 %r5, 22; clz.b32 %r6, 22; mad.lo.s32 %r3, %r4, %r5, %r6;": lambda a: a * 3 + 27,
    "cvt.u16.u32 %rs1, %r4; mov.b16 %rs2, 1; mov.b32 %r3, {%rs1, %rs2};": (
        lambda a: 2**16 + a % 2**16
    ),
    "mov.b32 {%rs1, %rs2}, %r4; cvt.s32.s16 %r3, %rs2;": lambda a: a >> 16,
    "setp.lt.s32 %p1|%p2, %r4, 3; selp.b32 %r3, %r4, 9, %p2;": lambda a: a if a >= 3 else 9,
    "setp.gt.s32 %p1, %r4, 1; setp.lt.and.s32 %p2, %r4, 7, %p1; selp.b32 %r3, %r4, 4, %p2;": (
        lambda a: a if 1 < a < 7 else 4
    ),
    "setp.gt.s32 %p1, %r4, 1; setp.gt.s32 %p2, %r4, 7; xor.pred %p3, %p1, %p2;"
    "not.pred %p4, %p3; selp.b32 %r3, 4, %r4, %p4;": lambda a: a if 1 < a <= 7 else 4,
    "or.b32 %r5, %r4, %r2; setp.lt.s32 %p1, %r5, 0; selp.b32 %r3, 4, %r4, %p1;": (
        lambda a: 4 if a < 0 else a
    ),
    "and.b32 %r5, %r4, %r2; setp.lt.s32 %p1, %r5, 0; selp.b32 %r3, 4, %r4, %p1;": lambda a: a,
    "shl.b32 %r5, %r4, 28; setp.eq.s32 %p1, %r5, 0; selp.b32 %r3, %r4, 1, %p1;": (
        lambda a: 1 if a % 16 else a
    ),
    "shl.b32 %r5, %r4, 28; setp.lt.s32 %p1, %r5, 0; selp.b32 %r3, %r4, 9, %p1;": (
        lambda a: a if wrapped(a << 28) < 0 else 9
    ),
    # Remainders by 7 as compilers write them, and then a multiplier that is not exact.
    "mul.hi.u32 %r5, %r4, 613566757; sub.s32 %r6, %r4, %r5; shr.u32 %r6, %r6, 1;"
    "add.s32 %r6, %r6, %r5; shr.u32 %r6, %r6, 2; mad.lo.s32 %r3, %r6, -7, %r4;": (
        lambda a: unsigned(a) % 7
    ),
    "mul.hi.s32 %r5, %r4, -1840700269; add.s32 %r5, %r5, %r4; shr.u32 %r6, %r5, 31;"
    "shr.s32 %r5, %r5, 2; add.s32 %r5, %r5, %r6; mad.lo.s32 %r3, %r5, -7, %r4;": (
        lambda a: a - 7 * truncated(a, 7)
    ),
    "mul.lo.s32 %r5, %r4, 47; shr.s32 %r5, %r5, 7; mad.lo.s32 %r3, %r5, -3, %r4;": (
        lambda a: a - 3 * (a * 47 >> 7)
    ),
    "setp.lt.s32 %p1, %r4, 3; @%p1 bra A; add.s32 %r3, %r4, 5; bra B; A: neg.s32 %r3, %r4; B:": (
        lambda a: -a if a < 3 else a + 5
    ),
}
COMPARISONS = {
    **{
        f"{name}.s32": (getattr(operator, name), int)
        for name in ("eq", "ne", "lt", "le", "gt", "ge")
    },
    **{f"{name}.u32": (getattr(operator, name), unsigned) for name in ("lt", "le", "gt", "ge")},
    "lo.u32": (operator.lt, unsigned),
    "ls.u32": (operator.le, unsigned),
    "hi.u32": (operator.gt, unsigned),
    "hs.u32": (operator.ge, unsigned),
}


def with_r4(text, n):
    return ptx_launch(f"sub.s32 %r4, %r2, %r1; {text}", n=n)


@pytest.mark.parametrize("n", [0, 11])
@pytest.mark.parametrize("text", INSTRUCTIONS)
def test_an_instruction(text, n):
    reached = [INSTRUCTIONS[text](thread - n) for thread in range(THREADS)]
    assert_reaches(with_r4(f"{text} {STORE_AT_R3}", n), reached)


@pytest.mark.parametrize("limit", [3, -2])
@pytest.mark.parametrize("name", COMPARISONS)
def test_a_comparison_parts_the_threads(name, limit):
    holds, read = COMPARISONS[name]
    for sign, wanted in (("", False), ("!", True)):
        text = f"setp.{name} %p1, %r4, {limit}; @{sign}%p1 ret; mov.u32 %r3, %r4; {STORE_AT_R3}"
        left = [a for a in range(-11, 21) if holds(read(a), read(limit)) == wanted]
        assert_reaches(with_r4(text, 11), left)


@pytest.mark.parametrize(
    ("text", "offsets"),
    [
        ("add.sat.s32 %r3, 2147483647, %r2; sub.s32 %r3, %r3, 2147483647;", [0]),
        ("max.relu.s32 %r3, %r4, -5;", [0, 20]),
        ("popc.b32 %r3, %r4;", [0, 32]),
        ("clz.b32 %r3, %r4;", [0, 32]),
        ("mul24.hi.s32 %r3, %r2, 65536;", [0, 31]),
        ("bfe.u32 %r3, -1, 0, %r2;", [0, 2**31 - 1]),
        (
            "mov.u32 %r3, 0; setp.lt.s32 %p1, %r2, 9; @%p1 shfl.sync.idx.b32 %r3, %r2, 7, 31, 511;",
            [0, 7],
        ),
    ],
)
def test_an_instruction_that_is_not_followed_exactly(text, offsets):
    assert_never_misjudged(with_r4(text + STORE_AT_R3, 11), offsets)


@pytest.mark.parametrize("name", ["div", "rem"])
@pytest.mark.parametrize("n", [0, 11])
def test_a_division_by_zero_may_give_anything(name, n):
    doc = with_r4(f"{name}.s32 %r3, 9, %r4; {STORE_AT_R3}", n)
    assert outcome_on(doc, -9, 9) == "open"


def test_a_value_wraps_at_the_very_end_of_its_guard():
    text = "setp.gt.s32 %p1, %r2, 8; @%p1 ret; add.s32 %r5, %r2, 2147483640; shr.s32 %r3, %r5, 30;"
    assert_reaches(ptx_launch(text + STORE_AT_R3), [-2, 1])


FLOATS = np.array([-np.inf, -3, -0.0, 0, 1e-40, 1.5, 2, 2.5, np.inf, np.nan, -np.nan], "f4")


@pytest.mark.parametrize("first", ["mov.b32", "abs.f32", "abs.ftz.f32"])
@pytest.mark.parametrize("unordered", ["", "u"])
@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_a_float_is_compared_by_its_bits(first, name, unordered):
    text = f"{first} %f1, %r1; setp.{name}{unordered}.f32 %p1, %f1, 0f40000000;"
    for x, bits in zip(FLOATS, FLOATS.view("i4").tolist(), strict=True):
        holds = (
            bool(unordered)
            if np.isnan(x)
            else getattr(operator, name)(abs(x) if "abs" in first else x, 2)
        )
        doc = ptx_launch(f"{text} @%p1 st.global.u8 [%rd1+32], %r2;", n=bits)
        assert outcome(doc) == ("out_of_bounds" if holds else "safe"), x


@pytest.mark.parametrize(
    ("name", "last"),
    [
        ("%tid.y", 4), ("%tid.z", 2), ("%ntid.y", 5), ("%ctaid.x", 5), ("%ctaid.y", 6),
        ("%nctaid.y", 7), ("%laneid", 29), ("%clusterid.x", 2), ("%nclusterid.x", 3),
        ("%cluster_ctaid.x", 1), ("%cluster_nctaid.x", 2), ("%dynamic_smem_size", 40),
    ],
)  # fmt: skip
def test_a_special_register(name, last):
    shape = {"grid": [6, 7], "block": [2, 5, 3], "cluster": [2], "dynamic_shared_bytes": 40}
    doc = ptx_launch(f"mov.u32 %r3, {name}; {STORE_AT_R3}", **shape)
    assert (outcome_on(doc, 0, last), outcome_on(doc, 0, last - 1)) == ("safe", "out_of_bounds")


@pytest.mark.parametrize("start", ["%r2", "3"])
def test_squaring_again_and_again_comes_to_an_end(start):
    text = f"mov.u32 %r3, {start}; {'mul.lo.s32 %r3, %r3, %r3;' * 80} and.b32 %r3, %r3, 31;"
    assert outcome(ptx_launch(text + STORE_AT_R3)) == "safe"

"""Which wraps are meant: those of a hash, and those in the compiler's own division."""

import numpy as np
import pytest

from kmeta.frontends.common.division import Divisions
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.terms import Variable
from tests.support.snippets import (
    STORE_AT_R,
    STORE_AT_R3,
    THREADS,
    assert_reaches,
    outcome,
    outcome_on,
    ptx_launch,
    triton_launch,
)

WRAPPING = "%m = arith.muli %id, %c1073741824 : i32; %p = arith.addi %m, %id : i32"
WIDE_STORE = "%to = tt.addptr %x, %r : !tt.ptr<i8>, i64; tt.store %to, %zero : !tt.ptr<i8>"


def masked(operation, mask):
    """Nothing strays, so only the wrap can be at fault."""
    return triton_launch(
        f"{WRAPPING}; %w = arith.extsi %p : i32 to i64; %k = arith.constant {mask} : i64;"
        f"%h = arith.{operation} %w, %k : i64; %d = arith.constant 7 : i64;"
        f"%r = arith.remsi %h, %d : i64; {WIDE_STORE}"
    )


@pytest.mark.parametrize(
    ("operation", "mask", "expected"),
    [
        ("andi", 2**33 - 2, "safe"),
        ("xori", 12345, "safe"),
        ("andi", -1, "index_wraps"),
        ("xori", -1, "index_wraps"),
        ("ori", 12345, "index_wraps"),
    ],
)
def test_a_wrap_that_goes_through_a_hash_is_meant(operation, mask, expected):
    assert outcome_on(masked(operation, mask), -6, 6) == expected


@pytest.mark.parametrize(("mask", "expected"), [(0xFFFE, "safe"), (0xFFFF, "index_wraps")])
def test_a_cut_to_the_width_of_a_type_makes_no_hash(mask, expected):
    text = (
        f"{WRAPPING}; %q = arith.divsi %p, %c3 : i32; %k = arith.constant {mask} : i32;"
        f"%r = arith.andi %q, %k : i32; {STORE_AT_R}"
    )
    assert outcome(triton_launch(text, size=2**16)) == expected


@pytest.mark.parametrize("programs", [4, 32])
@pytest.mark.parametrize("widening", ["extsi", "extui"])
def test_a_hash_may_be_read_with_either_sign(widening, programs):
    text = (
        f"{WRAPPING}; %h = arith.xori %p, %c5 : i32; %w = arith.{widening} %h : i32 to i64;"
        f"%d = arith.constant 7 : i64; %r = arith.remsi %w, %d : i64; {WIDE_STORE}"
    )
    doc = triton_launch(text, grid=[programs])
    assert (outcome_on(doc, -6, 6), outcome_on(doc, 0, 0)) == ("safe", "out_of_bounds")


# (thread * 2**28) % 100, as nvcc writes it.
REMAINDER = """mul.lo.s32 %r5, %r2, 268435456; mul.wide.u32 %rd5, %r5, 1374389535;
shr.u64 %rd6, %rd5, 37; cvt.u32.u64 %r6, %rd6; mul.lo.s32 %r7, %r6, 100; sub.s32 %r3, %r5, %r7;"""


def test_the_compilers_own_division_is_no_mistake_in_a_huge_array():
    doc = ptx_launch(REMAINDER + STORE_AT_R3, size=2**40)
    assert_reaches(doc, [thread * 2**28 % 2**32 % 100 for thread in range(THREADS)])
    assert outcome(doc) == "safe"


@pytest.mark.parametrize(
    "step", ["sub.s64 %rd8, %rd7, 0;", "mad.wide.u32 %rd8, %r1, 0, %rd7;"], ids=["sub", "mad"]
)
def test_a_wide_product_does_not_wrap_with_the_dividend_that_equals_it(step):
    text = f"""{REMAINDER} and.b32 %r3, %r3, 0; {STORE_AT_R3} mul.wide.u32 %rd7, %r2, 268435456;
    {step} shr.u64 %rd8, %rd8, 28; cvt.u32.u64 %r3, %rd8; {STORE_AT_R3}"""
    assert_reaches(ptx_launch(text), range(THREADS))


@pytest.mark.parametrize(("low", "high"), [(0, 31), (0, 64), (-64, 3), (-40, 40), (-9, 127)])
def test_a_product_is_taken_for_a_quotient_only_where_it_is_one(low, high):
    x, values = Variable(low, high), np.arange(low, high + 1)
    for multiplier in range(1, 130):
        for shift in range(5, 10):
            term = Divisions().times(x.term, multiplier, shift)
            assert np.all(Evaluation({x: values})(term) == values * multiplier >> shift), term

"""What an array holds is believed only while nothing can have changed it."""

import pytest

from tests.support.helpers import array
from tests.support.snippets import (
    STORE_AT_R3,
    outcome,
    triton_launch,
    verdicts,
    with_index,
    with_view,
)

INDEX = {"doc": array([4], "int32"), "values": [1, 2, 3, 4]}
GATHER = f"ld.global.u32 %r3, [%rd4]; {STORE_AT_R3}"
SHARED = ".shared .align 16 .b8 s[16];"


@pytest.mark.parametrize(
    ("unseen", "verdict"),
    [
        ("cp.async.bulk.global.shared::cta.bulk_group [%rd4], [s], 16;", "not_proved"),
        ("ld.global.u64 %rd6, [%rd1]; st.u32 [%rd6], 99;", "not_proved"),
        ("frobnicate.b32 %r9;", "not_proved"),
        ("cp.async.bulk.prefetch.L2.global [%rd4], 16;", "proved"),
        ("setp.gt.s32 %p1, %r2, 99; @%p1 frobnicate.b32 %r9;", "proved"),
    ],
)
def test_a_write_that_has_no_region_may_change_any_array(unseen, verdict):
    assert verdicts(with_index(f"{SHARED} {unseen}\n{GATHER}", INDEX))[-1] == verdict


@pytest.mark.parametrize(("op", "verdict"), [("future.op", "not_proved"), ("math.cttz", "proved")])
def test_so_may_an_unknown_op_of_triton(op, verdict):
    text = (
        f"%u = {op} %id : i32; %v = tt.load %x : !tt.ptr<i8>;"
        "%to = tt.addptr %x, %v : !tt.ptr<i8>, i8; %w = tt.load %to : !tt.ptr<i8>"
    )
    assert verdicts(with_view(triton_launch(text), values=[1] * 32))[-1] == verdict


@pytest.mark.parametrize(("start", "expected"), [(0, "safe"), (2, "open")])
def test_a_range_says_nothing_of_a_load_across_two_elements(start, expected):
    index = {"doc": array([4], "int32", byte_offset=start), "value_range": [0, 31]}
    text = f"ld.global.u32 %r3, [%rd4+{start}]; {STORE_AT_R3}"
    assert outcome(with_index(text, index)) == expected


@pytest.mark.parametrize(("flag", "expected"), [("false", "safe"), ("true", "open")])
def test_what_a_loop_has_polled_is_not_what_was_there_at_first(flag, expected):
    text = (
        "%r = scf.while (%w = %c0) : (i32) -> i8 {;"
        f"%v = tt.load %x {{isVolatile = {flag}}} : !tt.ptr<i8>;"
        "%goes = arith.cmpi slt, %w, %c3 : i32; scf.condition(%goes) %v : i8; } do {;"
        "^bb0(%seen: i8):; scf.yield %c3 : i32; };"
        "%to = tt.addptr %x, %r : !tt.ptr<i8>, i8; %last = tt.load %to : !tt.ptr<i8>"
    )
    assert outcome(with_view(triton_launch(text), values=[0] * 32)) == expected

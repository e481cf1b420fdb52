"""Each form of loop in PTX reaches just the bytes that Python computes."""

import pytest

from tests.support.snippets import (
    STORE_AT_R3,
    assert_never_misjudged,
    assert_reaches,
    outcome_on,
    ptx_launch,
)


def loop(step, test, first=0):
    """Stores at %r3 on each trip. %r5 counts the trips from 1, and `test` sets %p1 to go on."""
    return f"""sub.s32 %r4, %r2, 11; mov.u32 %r5, 0; mov.u32 %r6, 0; mov.u32 %r3, {first};
    L: {STORE_AT_R3} add.s32 %r5, %r5, 1; {step} setp.{test}; @%p1 bra L;"""


def scaled(factor):
    return f"{ADD_1} mul.lo.s32 %r6, %r5, {factor};"


ADD_1, ADD_2 = "add.s32 %r3, %r3, 1;", "add.s32 %r3, %r3, 2;"
LONG = "lt.s32 %p1, %r5, 500"
LOOPS = {
    loop("add.s32 %r3, %r3, 32;", "lt.s32 %p1, %r3, 100", first="%r2"): range(100),
    loop("sub.s32 %r3, %r3, 7;", "ge.s32 %p1, %r3, 11", first=90): range(90, 10, -7),
    loop("add.s32 %r3, %r3, 4;", "ne.s32 %p1, %r3, 400"): range(0, 400, 4),
    loop(ADD_1, "lt.s32 %p1, %r3, 0", first=5): [5],
    loop(ADD_1, "lt.s32 %p1, %r5, %r4", first=5): range(5, 25),
    loop("shr.u32 %r3, %r3, 1;", "gt.s32 %p1, %r3, 2", first=64): [64, 32, 16, 8, 4],
    loop("xor.b32 %r3, %r3, 9;", LONG, first=3): [3, 10],
    loop(f"{ADD_1} rem.u32 %r3, %r3, 3;", LONG): range(3),
    loop("mul.lo.s32 %r3, %r5, 3;", LONG, first=-4): [-4, *range(3, 1500, 3)],
    loop("mul.lo.s32 %r3, %r5, 3;", LONG): range(0, 1500, 3),
    loop("shr.s32 %r3, %r6, 30; add.s32 %r6, %r6, 1073741824;", LONG): range(-2, 2),
    loop("add.s32 %r3, %r3, %r5;", "lt.s32 %p1, %r5, 6"): [0, 1, 3, 6, 10, 15],
    loop(f"{ADD_2} setp.gt.s32 %p2, %r3, 300; @%p2 exit;", LONG): range(0, 301, 2),
    loop(ADD_2, "lt.s32 %p1, %r5, 300") + STORE_AT_R3: range(0, 601, 2),
    f"""mov.u32 %r5, 0; A: mov.u32 %r6, 0; B: mad.lo.s32 %r3, %r5, 100, %r6; {STORE_AT_R3}
    add.s32 %r6, %r6, 1; setp.le.s32 %p1, %r6, %r5; @%p1 bra B;
    add.s32 %r5, %r5, 1; setp.lt.s32 %p2, %r5, 90; @%p2 bra A;""": [
        100 * row + column for row in range(90) for column in range(row + 1)
    ],
    # Two ways back, each with its own step.
    f"""mov.u32 %r5, 8; mov.u32 %r3, 0; L: {STORE_AT_R3} shr.u32 %r5, %r5, 1;
    setp.eq.s32 %p1, %r5, 0; @%p1 ret; add.s32 %r3, %r3, 5; setp.lt.s32 %p2, %r2, 9; @%p2 bra L;
    sub.s32 %r3, %r3, 7; bra L;""": [0, 5, 10, 15, -2, -4, -6],
}
HARD_LOOPS = {
    loop("add.s32 %r3, %r3, %r5;", LONG): [0, sum(range(500))],
    loop("mad.lo.s32 %r3, %r3, 5, 1; and.b32 %r3, %r3, 15;", LONG): [0, 15],
    loop(scaled("%r5"), "lt.s32 %p1, %r6, 90000"): [0, 299],
    loop(scaled(2**24), "gt.s32 %p1, %r6, 0"): [0, 127],
    loop(scaled(2**24), "ne.s32 %p1, %r6, 0"): [0, 255],
    loop(scaled(3 * 2**24), f"lt.s32 %p1, %r6, {127 * 2**24}"): [0, 212],
    loop(
        f"{ADD_1} and.b32 %r6, %r5, 255; setp.ne.s32 %p2, %r6, 200;",
        "lt.and.s32 %p1, %r5, 900, %p2",
    )
    + STORE_AT_R3: [0, 200],
}
LOADED = "ld.volatile.global.u8 %r6, [%rd1];"
# Each may go past any small array.
WANDERING_LOOPS = [
    loop(scaled(3), "ne.s32 %p1, %r6, 10"),
    loop(f"{LOADED} sub.s32 %r3, %r6, %r3;", LONG),
    loop(f"{LOADED} cvt.u64.u32 %rd5, %r6; add.s64 %rd1, %rd1, %rd5;", LONG),
]


@pytest.mark.parametrize("text", LOOPS, ids=range(len(LOOPS)))
def test_a_loop(text):
    assert_reaches(ptx_launch(text), LOOPS[text])


@pytest.mark.parametrize("text", HARD_LOOPS, ids=range(len(HARD_LOOPS)))
def test_a_loop_that_fits_no_rule(text):
    assert_never_misjudged(ptx_launch(text), HARD_LOOPS[text])


@pytest.mark.parametrize("text", WANDERING_LOOPS, ids=range(len(WANDERING_LOOPS)))
def test_a_loop_that_wanders_is_not_proved(text):
    assert outcome_on(ptx_launch(text), 0, 299) != "safe"


def test_a_thread_that_ends_in_a_loop_does_not_come_after_it():
    text = loop("setp.gt.s32 %p2, %r2, 20; @%p2 exit;", LONG) + f"mov.u32 %r3, %r2; {STORE_AT_R3}"
    assert_reaches(ptx_launch(text), range(21), otherwise=["out_of_bounds", "open"])

"""Each form of loop in Triton IR reaches just the bytes that Python computes."""

import pytest

from tests.support.snippets import (
    STORE_AT_R,
    assert_never_misjudged,
    assert_reaches,
    outcome,
    with_a,
)


def carrying(head, update, is_after):
    """A loop that carries %v from 1, and stores at it on each trip, or else afterwards."""
    inner, outer = ("%v", "%r") if is_after else ("%r", "%last")
    return (
        f"{outer} = {head.replace('%v', inner)};"
        f"{'' if is_after else STORE_AT_R}; %next = {update.replace('%v', inner)} : i32;"
        f"scf.yield %next : i32; }}; {STORE_AT_R if is_after else ''}"
    )


def counting(start, end, step, update, *, is_after=False):
    head = f"scf.for %i = {start} to {end} step {step} iter_args(%v = %c1) -> (i32) : i32 {{"
    return carrying(head, update, is_after)


def repeating(test, update, *, is_after=False):
    head = (
        f"scf.while (%w = %c1) : (i32) -> i32 {{; {test} : i32;"
        "scf.condition(%goes) %w : i32; } do {; ^bb0(%v: i32):"
    )
    return carrying(head, update, is_after)


PLUS_3, DOUBLED = "arith.addi %v, %c3", "arith.muli %v, %c2"
BELOW_A = "%goes = arith.cmpi slt, %w, %a"
SQUARE_BELOW_40 = "%s = arith.muli %w, %w : i32; %goes = arith.cmpi slt, %s, %c40"
# Each has the offsets that it reaches, with %a from -11 to 20.
LOOPS = {
    f"scf.for %r = %c2 to %a step %c4 : i32 {{; {STORE_AT_R}; }}": range(2, 20, 4),
    f"scf.for %r = %a to %c13 step %c7 : i32 {{; {STORE_AT_R}; }}": range(-11, 13),
    counting("%c0", "%a", "%c4", PLUS_3): range(1, 14, 3),
    counting("%c0", "%a", "%c4", PLUS_3, is_after=True): range(1, 17, 3),
    counting("%c0", "%a", "%c3", PLUS_3, is_after=True): range(1, 23, 3),
    counting("%c0", "%c3", "%c1", "arith.addi %v, %a"): [
        1 + trip * a for trip in range(3) for a in range(-11, 21)
    ],
    counting("%c0", "%a", "%c1", "arith.addi %a, %c3"): [1, *range(5, 24)],
    counting("%c0", "%a", "%c1", "arith.addi %a, %c3", is_after=True): [1, *range(4, 24)],
    repeating(BELOW_A, PLUS_3): range(1, 20, 3),
    repeating(BELOW_A, PLUS_3, is_after=True): range(1, 23, 3),
}
HARD_LOOPS = {
    counting("%c0", "%c5", "%c1", DOUBLED): [1, 16],
    counting("%c0", "%c5", "%c1", DOUBLED, is_after=True): [32],
    counting("%c0", "%c5", "%c1", "arith.addi %v, %i"): [1, 7],
    counting("%c0", "%c5", "%c1", "arith.muli %i, %c3"): [0, 9],
    counting("%c1073741824", "%c2147483647", "%c1073741824", PLUS_3): [1, 2**31 - 1],
    counting("%c0", "%c5", "%c0", PLUS_3): [1, 2**31 - 1],
    repeating(BELOW_A, DOUBLED): [1, 16],
    repeating(SQUARE_BELOW_40, PLUS_3): [1, 4],
    repeating(SQUARE_BELOW_40, PLUS_3, is_after=True): [7],
}


@pytest.mark.parametrize("text", LOOPS, ids=range(len(LOOPS)))
def test_a_loop(text):
    assert_reaches(with_a(text), LOOPS[text])


@pytest.mark.parametrize("text", HARD_LOOPS, ids=range(len(HARD_LOOPS)))
def test_a_loop_that_fits_no_rule(text):
    assert_never_misjudged(with_a(text), HARD_LOOPS[text])


AT_40 = "%far = tt.addptr %x, %c40 : !tt.ptr<i8>, i32;"
TOO_DEEP = "%d0 = arith.addi %i, %id : i32;" + "".join(
    f"%d{k + 1} = arith.xori %d{k}, %i : i32;" for k in range(95)
)
VARYING = [
    "%p = tt.addptr %x, %i : !tt.ptr<i8>, i32; %b = tt.load %p : !tt.ptr<i8>;"
    "%g = arith.extsi %b : i8 to i32",
    '%t = tt.splat %i : i32 -> tensor<4xi32>; %g = "tt.reduce"(%t) <{axis = 0 : i32}> ({;'
    "^bb0(%l: i32, %m: i32):; %s = arith.maxsi %l, %m : i32; tt.reduce.return %s : i32;"
    "}) : (tensor<4xi32>) -> i32",
    f"{TOO_DEEP} %e = arith.xori %d95, %i : i32; %g = arith.xori %e, %i : i32",
]


@pytest.mark.parametrize("gain", VARYING, ids=["loaded", "reduced", "too deep"])
def test_two_unknown_gains_need_not_make_an_even_sum(gain):
    text = (
        "%sum = scf.for %i = %c0 to %c2 step %c1 iter_args(%v = %c0) -> (i32) : i32 {;"
        f"{gain}; %next = arith.addi %v, %g : i32; scf.yield %next : i32; }};"
        f"%odd = arith.trunci %sum : i32 to i1; {AT_40} %w = tt.load %far, %odd : !tt.ptr<i8>"
    )
    doc = with_a(text)
    doc["arguments"][0]["value_range"] = [0, 3]
    assert outcome(doc) != "safe"


@pytest.mark.parametrize(
    "text",
    [
        f"scf.for unsigned %i = %c0 to %c-3 step %c1 : i32 {{; {AT_40}"
        "tt.store %far, %zero : !tt.ptr<i8>; }",
        "%no = arith.constant false; %yes = arith.constant true;"
        "%last = scf.for %i = %c0 to %c5 step %c1 iter_args(%b = %no) -> (i1) : i32 {;"
        f"{AT_40} tt.store %far, %zero, %b : !tt.ptr<i8>; %next = arith.xori %b, %yes : i1;"
        "scf.yield %next : i1; }",
        "%last = scf.for %i = %c0 to %c13 step %c1 iter_args(%p = %x) -> (!tt.ptr<i8>) : i32 {;"
        "tt.store %p, %zero : !tt.ptr<i8>; %next = tt.addptr %p, %i : !tt.ptr<i8>, i32;"
        "scf.yield %next : !tt.ptr<i8>; }",
    ],
    ids=["unsigned", "flag", "pointer"],
)
def test_a_loop_that_strays_is_not_proved(text):
    assert outcome(with_a(text)) != "safe"

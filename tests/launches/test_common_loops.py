"""Both languages hand their loops to one mechanism, so an equal loop gets an equal verdict."""

import pytest

from kmeta.frontends.common.invariants import invariants_of
from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import TRUE
from kmeta.symbolic.terms import ZERO, Unknown, Variable
from kmeta.trace.recurrences import Update
from tests.support.helpers import array
from tests.support.snippets import (
    STORE_AT_R,
    STORE_AT_R3,
    outcome,
    outcome_on,
    ptx_launch,
    triton_launch,
    with_index,
    with_view,
)

# For each operation on a value and a number: its names in PTX and in Triton IR, and its meaning.
OPERATIONS = {
    "+": ("add.s32", "arith.addi", lambda a, b: a + b),
    "*": ("mul.lo.s32", "arith.muli", lambda a, b: a * b),
    "^": ("xor.b32", "arith.xori", lambda a, b: a ^ b),
    ">>": ("shr.s32", "arith.shrsi", lambda a, b: a >> b),
    "%": ("rem.s32", "arith.remsi", lambda a, b: a % b),
}


def in_ptx(first, steps, trips):
    update = "".join(f"{OPERATIONS[name][0]} %r3, %r3, {number};" for name, number in steps)
    return ptx_launch(
        f"""mov.u32 %r3, {first}; mov.u32 %r5, 0; L: setp.ge.s32 %p1, %r5, %r1; @%p1 bra E;
        {STORE_AT_R3} {update} add.s32 %r5, %r5, 1; bra L; E:""",
        n=trips,
    )


def in_triton(first, steps, trips):
    names = ["%r", *(f"%v{place}" for place in range(len(steps)))]
    update = "".join(
        f"{new} = {OPERATIONS[name][1]} {old}, %c{number} : i32;"
        for (name, number), old, new in zip(steps, names, names[1:], strict=False)
    )
    return triton_launch(
        f"%end = scf.for %i = %c0 to %n step %c1 iter_args(%r = %c{first}) -> (i32) : i32 {{;"
        f"{STORE_AT_R}; {update} scf.yield {names[-1]} : i32; }}",
        n=trips,
        grid=[1],
    )


@pytest.mark.parametrize(
    ("first", "steps", "trips"),
    [
        (1, [("+", 3)], 500),
        (3, [("^", 9)], 500),
        (0, [("+", 1), ("%", 3)], 500),
        (0, [("+", 1), ("%", 31)], 500),
        (40, [(">>", 1)], 500),
        (0, [("*", 5), ("+", 1), ("%", 32)], 500),
    ],
)
def test_an_equal_loop_gets_equal_and_true_verdicts(first, steps, trips):
    reached = [first]
    for _ in range(trips - 1):
        value = reached[-1]
        for name, number in steps:
            value = OPERATIONS[name][2](value, number)
        reached.append(value)
    low, high = min(reached), max(reached)
    ptx, triton = (
        [outcome_on(doc, *ends) for ends in ((low, high), (low + 1, high), (low, high - 1))]
        for doc in (in_ptx(first, steps, trips), in_triton(first, steps, trips))
    )
    assert ptx == triton
    assert [verdict == "safe" for verdict in ptx] == [True, False, False]


def ptx_search(keys, end):
    text = f"""mov.u32 %r5, 0; mov.u32 %r6, {end}; L: setp.ge.s32 %p1, %r5, %r6; @%p1 bra E;
    add.s32 %r7, %r5, %r6; shr.s32 %r7, %r7, 1; cvt.s64.s32 %rd5, %r7; add.s64 %rd6, %rd4, %rd5;
    ld.global.u8 %r8, [%rd6]; setp.lt.u32 %p2, %r8, %r2; add.s32 %r9, %r7, 1;
    selp.b32 %r5, %r9, %r5, %p2; selp.b32 %r6, %r6, %r7, %p2; bra L; E:"""
    return with_index(text, {"doc": array([keys], "uint8")})


def triton_search(keys, end):
    text = """%a, %b = scf.while (%l = %c0, %h = %n) : (i32, i32) -> (i32, i32) {
    %goes = arith.cmpi slt, %l, %h : i32; scf.condition(%goes) %l, %h : i32, i32; } do {
    ^bb0(%low: i32, %high: i32):; %sum = arith.addi %low, %high : i32
    %middle = arith.shrsi %sum, %c1 : i32; %at = tt.addptr %x, %middle : !tt.ptr<i8>, i32
    %byte = tt.load %at : !tt.ptr<i8>; %key = arith.extui %byte : i8 to i32
    %is_less = arith.cmpi ult, %key, %id : i32; %above = arith.addi %middle, %c1 : i32
    %new_low = arith.select %is_less, %above, %low : i32
    %new_high = arith.select %is_less, %high, %middle : i32
    scf.yield %new_low, %new_high : i32, i32; }"""
    return with_view(triton_launch(text, n=end), doc=array([keys], "uint8"))


@pytest.mark.parametrize("search", [ptx_search, triton_search])
@pytest.mark.parametrize(("end", "expected"), [(1000, "safe"), (1001, "open")])
def test_a_binary_search_over_unknown_keys_stays_between_its_ends(search, end, expected):
    assert outcome(search(1000, end)) == expected


def test_an_invariant_falls_with_the_guess_that_it_leaned_on():
    """The follower is at most 0 only for as long as the leader is taken to be."""
    follower, leader = (Variable(-99, 99, Unknown("a carried value")) for _ in range(2))
    updates = [
        Update(follower, ZERO, leader.term),
        Update(leader, ZERO, modulus(leader.term + 7, 50)),
    ]
    found = invariants_of(updates, TRUE, TRUE, Prover(), relates=False)
    assert all(low == 0 and high >= 49 for low, high in found.ranges)

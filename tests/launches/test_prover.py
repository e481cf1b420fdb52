"""Corners of the prover, in each of which a slip would pass faulty code or blame sound code."""

import pytest

import kmeta
from kmeta.core.budget import OutOfWorkError
from kmeta.prover import solver
from kmeta.prover.search import Found, Search
from kmeta.symbolic.arithmetic import product
from kmeta.symbolic.conditions import TRUE, equal
from kmeta.symbolic.terms import Variable
from tests.support.helpers import array, buffer, codes
from tests.support.snippets import (
    STORE_AT_R,
    STORE_AT_R3,
    outcome,
    ptx_launch,
    triton_launch,
    with_index,
    with_view,
)


def store_at(name):
    return STORE_AT_R.replace("%r", name)


@pytest.fixture
def solver_gives_up(monkeypatch):
    monkeypatch.setattr(solver, "find_spec", lambda _: None)


# One program in 2**30 strays, and it is no corner.
NEEDLE = triton_launch(
    "%m = arith.muli %id, %c7 : i32; %h = arith.remui %m, %c1073741824 : i32;"
    "%b = arith.cmpi eq, %h, %c5 : i32; %r = arith.select %b, %c40, %c0 : i32;" + STORE_AT_R,
    grid=[2**30],
)


def test_the_solver_finds_a_needle():
    assert outcome(NEEDLE) == "out_of_bounds"


def test_what_the_solver_gives_up_on_is_not_proved(solver_gives_up):
    assert outcome(NEEDLE) != "safe"
    assert outcome(with_view(triton_launch(store_at("%id")), fully_written=True)) == "open"


def test_enumeration_does_not_wrap_at_64_bits():
    number = Variable(0, 200).term * 2**31 + 1
    square = product(number, number)
    assert isinstance(Search().find(TRUE, equal(square, (77 * 2**31 + 1) ** 2)), Found)


def test_one_open_access_of_an_instruction_leaves_it_open():
    unrolled = f"""ld.global.u8 %r3, [%rd1]; mov.u32 %r5, 4; L: {STORE_AT_R3}
    mov.u32 %r3, 0; shr.u32 %r5, %r5, 1; setp.ne.s32 %p1, %r5, 0; @%p1 bra L;"""
    assert outcome(ptx_launch(unrolled)) == "open"


@pytest.mark.parametrize(("offset", "expected"), [(10, "open"), (1, "out_of_bounds")])
def test_a_large_interleaved_view_gives_no_false_alarm(offset, expected):
    view = array([200, 200], "uint8", strides=[5, 7])
    doc = with_view(triton_launch(store_at("%n"), n=offset, grid=[1]), doc=view)
    assert outcome(doc) == expected


def test_a_gap_between_planes_is_no_element():
    view = array([2, 3, 2], "uint8", strides=[16, 4, 1])
    launches = (with_view(triton_launch(store_at("%n"), n=n, grid=[1]), doc=view) for n in (9, 12))
    assert list(map(outcome, launches)) == ["safe", "out_of_bounds"]


UNKNOWN_TEST = (
    "%f = arith.sitofp %id : i32 to f32; %e = math.erf %f : f32; %u = tt.bitcast %e : f32 -> i32;"
    "%b = arith.cmpi slt, %u, %c3 : i32"
)
AT_ID = "%to = tt.addptr %x, %id : !tt.ptr<i8>, i32"
MASKED = "tt.store %to, %zero, %b : !tt.ptr<i8>"


@pytest.mark.parametrize(
    ("body", "size", "expected"),
    [
        (store_at("%id"), 32, []),
        (store_at("%id"), 33, ["not_fully_written"]),
        (f"%b = arith.cmpi ne, %id, %c3 : i32; {AT_ID}; {MASKED}", 32, ["not_fully_written"]),
        (f"{UNKNOWN_TEST}; {AT_ID}; {MASKED}", 32, ["not_proved"]),
        (f"{UNKNOWN_TEST}; {AT_ID}; {MASKED}", 33, ["not_fully_written"]),
        (f"{store_at('%id')}; future.store %x", 33, ["not_proved", "not_proved"]),
    ],
)
def test_coverage_counts_only_stores_that_surely_happen(body, size, expected):
    assert (
        codes(kmeta.validate(with_view(triton_launch(body, size), fully_written=True))) == expected
    )


def test_half_an_element_is_not_a_written_one():
    doc = triton_launch(
        "%bytes = tt.bitcast %x : !tt.ptr<i16> -> !tt.ptr<i8>; %r = arith.muli %id, %c2 : i32;"
        + STORE_AT_R.replace("%x", "%bytes")
    )
    doc["code"] = doc["code"].replace("%x: !tt.ptr<i8>", "%x: !tt.ptr<i16>")
    assert (
        outcome(with_view(doc, doc=array([32], "int16"), fully_written=True)) == "not_fully_written"
    )


def test_coverage_is_open_when_time_runs_out(monkeypatch):
    monkeypatch.setattr("kmeta.analysis.launches.coverage._gap_in", out_of_work)
    assert outcome(with_view(triton_launch(store_at("%id")), fully_written=True)) == "open"


def out_of_work(*_):
    raise OutOfWorkError


def gathering(body, index, **view):
    return with_view(with_index(f"{body} {STORE_AT_R3}", index), **view)


PAIR = array([2], "uint8")
LOAD = "ld.global.u8 %r3, [%rd4];"


@pytest.mark.parametrize(
    ("body", "index", "expected"),
    [
        (LOAD, {"value_range": [0, 31]}, "safe"),
        (LOAD, {"value_range": [0, 32]}, "open"),
        (LOAD, {"values": [32, 0]}, "out_of_bounds"),
        ("ld.global.u16 %r3, [%rd4];", {"values": [1, 1]}, "out_of_bounds"),
        ("ld.global.u16 %r3, [%rd4];", {"values": [31, 0]}, "safe"),
        ("ld.global.u16 %r3, [%rd4];", {"value_range": [0, 1]}, "open"),
        ("ld.global.v2.u8 {%r5, %r3}, [%rd4];", {"values": [0, 32]}, "out_of_bounds"),
        (f"st.global.u8 [%rd4+1], %r2; {LOAD}", {"values": [1, 1]}, "open"),
        (
            "setp.eq.s32 %p1, %r2, 5; selp.b64 %rd5, %rd1, %rd4, %p1; ld.global.u8 %r3, [%rd5];",
            {"values": [1, 1]},
            "open",
        ),
    ],
)
def test_contents_are_used_only_as_far_as_they_are_known(body, index, expected):
    assert outcome(gathering(body, {"doc": PAIR, **index})) == expected


def test_contents_go_where_a_buffer_may_lie_anywhere_in_their_allocation():
    written = buffer((32, 1), host=4096, allocation="a")
    index = {"doc": PAIR | {"allocation": "a"}, "values": [1, 1]}
    assert outcome(gathering(LOAD, index, doc=written)) == "open"


def test_a_grid_that_counts_clusters_has_more_blocks():
    doc = ptx_launch(f"mov.u32 %r3, %ctaid.x; {STORE_AT_R3}", size=7, grid=[4], cluster=[2])
    assert outcome(doc) == "safe"
    assert outcome(doc | {"compiled": {"grid_in_clusters": True}}) == "out_of_bounds"

"""Launches whose addresses depend on floats."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import kmeta
from kmeta.checking.triton.identities import Identities
from tests.support import floats
from tests.support.cases import SAMPLES
from tests.support.helpers import array
from tests.support.interpreter import start_interpreting, touches
from tests.support.snippets import (
    STORE_AT_R,
    STORE_AT_R3,
    outcome,
    outcome_on,
    ptx_launch,
    triton_launch,
)

AT_F3 = f"cvt.rzi.s32.f32 %r3, %f3; {STORE_AT_R3}"
UNKNOWN_F1 = "sin.approx.f32 %f1, %f8;"
# The square of 1 + 2**-12 rounds to 1 + 2**-11, and loses 2**-24.
FACTOR, SQUARE = "0f3F800800", "0f3F801000"
SCALED = "mul.rn.f32 %f3, %f2, 16777216.0;"


def sample(name, grid, **arguments):
    listed = [
        {"name": key} | ({"doc": array(value)} if isinstance(value, list) else {"value": value})
        for key, value in arguments.items()
    ]
    code = (SAMPLES / "triton-hard" / f"{name}.ttir").read_text()
    return {"kind": "launch", "code": code, "grid": [grid], "arguments": listed}


@pytest.mark.parametrize("scale", [1 / 3, 0.1, 299 / 99, 2, -0.7])
def test_a_resize_reaches_what_single_precision_gives(scale):
    sources = ((np.arange(100, dtype="f") + np.float32(0.5)) * np.float32(scale)).astype(int)
    for size in (sources.max() + 1, max(sources.max(), 1)):
        doc = sample("resize", 4, x=[int(size)], out=[100], n=100, scale=scale)
        fits = sources.min() >= 0 and sources.max() < size
        assert outcome(doc) == ("safe" if fits else "out_of_bounds")


@pytest.mark.parametrize("scale", ["nan", "inf", 1e30])
def test_triton_s_integer_of_a_float_that_does_not_fit_is_unknown(scale):
    assert outcome(sample("resize", 1, x=[100], out=[32], n=32, scale=scale)) == "open"


@pytest.mark.parametrize(("last", "expected"), [(99.9, "safe"), (100, "open"), ("nan", "open")])
def test_a_clamp_bounds_an_unknown_float(last, expected):
    doc = sample("clamped_as_float", 1, position=[30], table=[100], out=[30], n=30, last=last)
    assert outcome(doc) == expected


@pytest.mark.parametrize(
    ("clamp", "first", "last"),
    [
        ("max.f32 %f2, %f1, 2.0; min.f32 %f3, %f2, 9.5;", 2, 9),
        ("min.ftz.f32 %f2, %f1, 9.5; max.ftz.f32 %f3, %f2, -3.5;", -3, 9),
        ("cvt.sat.f32.f32 %f2, %f1; mul.f32 %f3, %f2, 255.0;", 0, 255),
        ("abs.f32 %f2, %f1; min.f32 %f4, %f2, 4.0; fma.rn.f32 %f3, %f4, 2.0, 1.0;", 1, 9),
    ],
)
def test_a_clamp_in_ptx(clamp, first, last):
    doc = ptx_launch(f"{UNKNOWN_F1} {clamp} {AT_F3}")
    assert outcome_on(doc, first, last) == "safe"
    assert outcome_on(doc, first + 1, last) == outcome_on(doc, first, last - 1) == "open"


def test_a_nan_gets_through_a_clamp_that_keeps_it():
    clamp = "max.NaN.f32 %f2, %f1, 2.0; min.NaN.f32 %f3, %f2, 9.5;"
    assert outcome_on(ptx_launch(f"{UNKNOWN_F1} {clamp} {AT_F3}"), 2, 9) == "open"


@pytest.mark.parametrize(
    "between",
    [
        "mov.f32 %f5, %f4;",
        "neg.f32 %f6, %f4; neg.f32 %f5, %f6;",
        "setp.lt.u32 %p1, %r2, 9; selp.f32 %f5, %f4, 1.00048828125, %p1;",
        "mov.b64 %rd9, {%f4, %f4}; mov.b64 {%f6, %f5}, %rd9;",
    ],
)
def test_a_product_and_a_sum_may_be_fused(between):
    body = f"mul.f32 %f4, {FACTOR}, {FACTOR}; {between} sub.f32 %f2, %f5, {SQUARE};"
    doc = ptx_launch(f"{body} {SCALED} {AT_F3}")
    assert (outcome_on(doc, 0, 0), outcome_on(doc, -4, 4)) == ("open", "safe")


@pytest.mark.parametrize(
    ("body", "offset"),
    [
        (f"mul.rn.f32 %f4, {FACTOR}, {FACTOR}; sub.f32 %f2, %f4, {SQUARE};", 0),
        (f"mul.f32 %f4, {FACTOR}, {FACTOR}; sub.rn.f32 %f2, %f4, {SQUARE};", 0),
        (f"fma.rn.f32 %f2, {FACTOR}, {FACTOR}, 0fBF801000;", 1),
    ],
)
def test_a_stated_rounding_is_exact(body, offset):
    assert outcome_on(ptx_launch(f"{body} {SCALED} {AT_F3}"), offset, offset) == "safe"


def test_two_sums_that_may_be_fused_may_differ():
    def scaled_sum(register):
        sum_ = f"mul.f32 %f4, {FACTOR}, {FACTOR}; sub.f32 %f2, %f4, {SQUARE};"
        return f"{sum_} {SCALED} cvt.rzi.s32.f32 {register}, %f3;"

    body = f"{scaled_sum('%r4')} {scaled_sum('%r5')} sub.s32 %r3, %r4, %r5; {STORE_AT_R3}"
    assert outcome_on(ptx_launch(body), 0, 0) == "open"


def test_triton_may_fuse_too():
    body = """%f = arith.constant 0x3F800800 : f32; %s = arith.constant 1.00048828 : f32
        %big = arith.constant 0x4B800000 : f32; %p = arith.mulf %f, %f : f32
        %d = arith.subf %p, %s : f32; %e = arith.mulf %d, %big : f32
        %r = arith.fptosi %e : f32 to i32"""
    doc = triton_launch(f"{body}; {STORE_AT_R}")
    assert (outcome_on(doc, 0, 0), outcome_on(doc, 0, 2)) == ("open", "safe")


def test_an_estimate_is_a_range():
    body = "cvt.rn.f32.u32 %f1, %r2; div.{}.f32 %f3, %f1, 31.0;" + AT_F3
    assert outcome_on(ptx_launch(body.format("rn")), 0, 1) == "safe"
    assert outcome_on(ptx_launch(body.format("rn")), 0, 0) == "out_of_bounds"
    assert outcome_on(ptx_launch(body.format("full")), 0, 1) == "safe"
    just_below = ptx_launch(body.format("full").replace("31.0", "31.000002"))
    assert outcome_on(just_below, 0, 0) == "open"


@pytest.mark.parametrize(
    ("value", "expected"), [(2.0, "out_of_bounds"), (0.5, "safe"), (2, "open")]
)
def test_a_float_in_a_struct(value, expected):
    doc = ptx_launch(
        f"cvt.rn.f32.u32 %f1, %r2; ld.param.f32 %f2, [n]; mul.f32 %f3, %f1, %f2; {AT_F3}"
    )
    doc["code"] = doc["code"].replace(".param .u32 n", ".param .align 4 .b8 n[4]")
    field = {"name": "scale", "offset": 0, "size": 4, "value": value}
    doc["arguments"][1] = {"name": "n", "fields": [field]}
    assert outcome(doc) == expected


@pytest.mark.parametrize("step", [0.1, 0.3, 1.0])
def test_a_loop_that_counts_with_a_float(step):
    body = f"""mov.f32 %f3, 0.0; AGAIN: {AT_F3}
        add.rn.f32 %f3, %f3, {step}; setp.le.f32 %p1, %f3, 3.0; @%p1 bra AGAIN;"""
    sums = np.cumsum(np.full(40, step, "f"), dtype="f")
    last = int(sums[sums <= 3].max())
    assert outcome_on(ptx_launch(body), 0, last) == "safe"
    assert outcome_on(ptx_launch(body), 0, last - 1) == "out_of_bounds"


def test_a_product_that_a_loop_carries_may_be_fused():
    body = f"""mov.f32 %f4, {SQUARE}; mov.f32 %f5, {FACTOR}; mov.u32 %r4, 0;
        AGAIN: sub.f32 %f2, %f4, {SQUARE}; {SCALED} {AT_F3}
        mul.f32 %f4, %f5, {FACTOR}; max.f32 %f5, %f5, 1.0;
        add.s32 %r4, %r4, 1; setp.lt.s32 %p1, %r4, 3; @%p1 bra AGAIN;"""
    assert (outcome_on(ptx_launch(body), 0, 0), outcome_on(ptx_launch(body), -9, 9)) == (
        "open",
        "safe",
    )


def test_a_float_that_a_loop_of_triton_carries():
    body = f"""%start = arith.constant 1.0 : f32; %rate = arith.constant 1.5 : f32
        %end = scf.for %i = %c0 to %n step %c1 iter_args(%f = %start) -> (f32)  : i32 {{
        %r = arith.fptosi %f : f32 to i32; {STORE_AT_R}
        %g = arith.mulf %f, %rate : f32; scf.yield %g : f32; }}"""
    doc, last = triton_launch(body, n=20), int(1.5**19)
    assert (outcome_on(doc, 1, last), outcome_on(doc, 1, last - 1)) == ("safe", "out_of_bounds")


def test_each_listed_instruction_is_worked_out():
    """The GPU tests hold these to the hardware."""
    for case in floats.PTX_CASES[::7]:
        low, high = floats.expected_of_ptx(case, floats.operands(case.kinds, 150))
        assert np.median((high - low)[:150]) <= case.slack, case.text


@pytest.fixture(scope="module")
def kernels():
    return pytest.importorskip("tests.launches.float_kernels")


def interpreted(pool, kernels, case, columns):
    arguments = {
        name: {"shape": [len(column)], "strides": [1], "dtype": "int32", "values": column.tolist()}
        for name, column in zip("abc", columns * 3, strict=False)
    }
    arguments["out"] = {"shape": [1], "strides": [1], "dtype": "int8"}
    arguments |= kernels.constants_of(case, as_offset=True)
    seen = pool.submit(touches, kernels.__file__, "single", [len(columns[0])], arguments).result()
    stores = (touch for touch in seen if touch.argument == "out")
    return np.array(
        [min(touch.byte_offsets) for touch in sorted(stores, key=lambda at: at.program)]
    )


def test_triton_s_ops_give_what_its_interpreter_does(kernels):
    ops = {"add", "subtract_chosen_product", "divide", "floor", "compare", "convert", "abs", "sqrt"}
    cases = [case for case in kernels.CASES if {case.kinds[0], case.result} <= {"f32", "s32"}]
    cases = [case for case in cases if case.text in ops]
    assert {case.text for case in cases} == ops
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_interpreting) as pool:
        for case in cases:
            columns = floats.operands(case.kinds, 20)
            with kmeta.triton.capture() as launches:
                kernels.single[(len(columns[0]),)](
                    *(columns * 3)[:3],
                    np.zeros(1, np.int8),
                    **kernels.constants_of(case, as_offset=True),
                )
            results = interpreted(pool, kernels, case, columns)
            floats.assert_holds(case, columns, floats.offsets_of(launches[0]), results, 20)


def test_only_a_float_that_is_read_tells_launches_apart(kernels):
    x, out = np.zeros(32, "f"), np.zeros(32, "f")
    with kmeta.triton.capture() as launches:
        for scale, gain in [(1.0, 0.1), (1.0, 0.2), (2.0, 0.2), (1.0, float("nan")), (2.0, 0.3)]:
            kernels.resample[(1,)](x, out, scale, gain)
    assert [outcome(launch) for launch in launches] == ["safe", "out_of_bounds"]


def test_every_float_counts_where_there_is_no_trace():
    docs = [sample("resize", 1, x=[9], out=[9], scale=scale) for scale in (1.0, 2.0)]
    identities = Identities()
    assert len({identities.of(kmeta.Launch.from_data(doc)) for doc in docs}) == 2

"""Launches of a few lines of code, and a test of just which bytes they reach."""

from itertools import product
from math import prod

import numpy as np

import kmeta
from kmeta.kinds.launch.tracing import trace_of
from kmeta.prover.running.run import witness_at
from kmeta.symbolic.applied import Abstraction
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.terms import by_age
from kmeta.trace.recurrences import MAX_TRIPS
from kmeta.trace.steps import Access
from tests.support.helpers import array, codes

THREADS = 32
_SHORT_TRIPS = 12
_MOST_POINTS = 1 << 20

_PTX = """.version 8.0
.target sm_80
.address_size 64
{functions}.visible .entry k(.param .u64 p, .param .u32 n)
{{
.reg .pred %p<9>; .reg .b16 %rs<9>; .reg .b32 %r<20>; .reg .b64 %rd<20>; .reg .f32 %f<9>;
ld.param.u64 %rd1, [p]; ld.param.u32 %r1, [n]; mov.u32 %r2, %tid.x;
{body}
ret;
}}
"""
STORE_AT_R3 = "cvt.s64.s32 %rd2, %r3; add.s64 %rd3, %rd1, %rd2; st.global.u8 [%rd3], %r2;"

_NUMBERS = [*range(-3, 14), 22, 28, 31, 32, 40, 2**30, 2**31 - 1]
_TTIR = """module {{
tt.func public @k(%x: !tt.ptr<i8>, %n: i32) {{
{constants}
%zero = arith.constant 0 : i8
%id = tt.get_program_id x : i32
{body}
tt.return
}}
}}
"""
STORE_AT_R = "%to = tt.addptr %x, %r : !tt.ptr<i8>, i32; tt.store %to, %zero : !tt.ptr<i8>"


def _launch(code, size, n, fields):
    arguments = [{"name": "x", "doc": array([size], "uint8")}, {"name": "n", "value": n}]
    return {"kind": "launch", "code": code, "arguments": arguments, **fields}


def ptx_launch(body, size=32, n=0, functions="", **fields):
    """%rd1 is the array, %r1 is n and %r2 is the thread."""
    code = _PTX.format(body=body, functions=functions)
    return _launch(code, size, n, {"grid": [1], "block": [THREADS]} | fields)


def triton_launch(body, size=32, n=0, **fields):
    """Semicolons part the lines. %id is the program, and %c7 and %c-2 are constants."""
    constants = "\n".join(f"%c{number} = arith.constant {number} : i32" for number in _NUMBERS)
    code = _TTIR.format(constants=constants, body=body.replace(";", "\n"))
    return _launch(code, size, n, {"grid": [THREADS]} | fields)


def with_a(text, n=11, **fields):
    """A Triton launch in which %a is the program less n."""
    return triton_launch(f"%a = arith.subi %id, %n : i32; {text}", n=n, **fields)


def with_view(doc, /, **fields):
    """With other fields in its first argument."""
    return doc | {"arguments": [doc["arguments"][0] | fields, *doc["arguments"][1:]]}


def with_index(body, index, functions=""):
    """A launch of PTX in which %rd4 is a second array."""
    doc = ptx_launch(f"ld.param.u64 %rd4, [n]; {body}", functions=functions)
    doc["code"] = doc["code"].replace(".param .u32 n", ".param .u64 n")
    doc["arguments"][1] = {"name": "index", **index}
    return doc


def outcome(doc):
    result = kmeta.validate(doc)
    return "safe" if result.proved else "open" if result.valid else codes(result)[0]


def verdicts(doc):
    return [access.verdict for access in kmeta.validate(doc).accesses]


def outcome_on(doc, first, last):
    """With an array that holds just these offsets from the pointer."""
    view = {"name": "x", "doc": array([last - first + 1], "uint8"), "pointer_offset": -first}
    return outcome(doc | {"arguments": [view, *doc["arguments"][1:]]})


def offsets_reached(doc):
    """By the trace, at each value of its variables. The prover has no part in this."""
    reached, abstract = set(), Abstraction()
    for access in trace_of(kmeta.Launch.from_data(doc)).steps_of(Access):
        if any(variable.high == MAX_TRIPS for variable in access.guard.variables):
            reached |= _offsets_of_short_loop(access)
            continue
        guard, offset = abstract(access.guard), abstract(access.offset)
        variables = by_age(guard.variables | offset.variables)
        assert prod(variable.high - variable.low + 1 for variable in variables) <= _MOST_POINTS
        axes = [np.array(range(variable.low, variable.high + 1), object) for variable in variables]
        value_of = Evaluation(zip(variables, np.meshgrid(*axes, sparse=True), strict=True))
        runs, offsets = np.broadcast_arrays(value_of(guard), value_of(offset))
        reached.update(offsets[runs.astype(bool)].tolist())
    return reached


def _offsets_of_short_loop(access):
    """Its trips have no closed form, so each is stepped to, at one point at a time."""
    variables = by_age(access.guard.variables | access.offset.variables)
    axes = [range(variable.low, min(variable.high + 1, _SHORT_TRIPS)) for variable in variables]
    points = (dict(zip(variables, values, strict=True)) for values in product(*axes))
    there = list(map(witness_at, points))
    return {point.value_of(access.offset) for point in there if point.shows(access.guard)}


def assert_reaches(doc, offsets, otherwise=("out_of_bounds",)):
    """The trace has just these offsets, and the verdict turns at the least and the greatest."""
    assert offsets_reached(doc) == set(offsets)
    low, high = min(offsets), max(offsets)
    assert outcome_on(doc, low, high) == "safe"
    assert outcome_on(doc, low + 1, high) in otherwise
    assert outcome_on(doc, low, high - 1) in otherwise


def assert_never_misjudged(doc, offsets):
    """For code that kmeta may leave open."""
    low, high = min(offsets), max(offsets)
    assert outcome_on(doc, low, high) in ("safe", "open")
    assert "safe" not in (outcome_on(doc, low + 1, high), outcome_on(doc, low, high - 1))


def wrapped(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def unsigned(value):
    return value % 2**32


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

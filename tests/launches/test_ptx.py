"""The PTX front end, which needs no nvcc."""

import shutil
from collections import Counter

import pytest

import kmeta
from tests.support.cases import SAMPLES, case_document
from tests.support.cuda_launches import halide_launches, recorded_launches
from tests.support.helpers import array, codes, only, refused

HEAD = """.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 p, .param .u32 n)
{
.reg .pred %p<9>; .reg .b32 %r<20>; .reg .b64 %rd<20>; .reg .f32 %f<9>;
ld.param.u64 %rd1, [p]; ld.param.u32 %r1, [n]; mov.u32 %r2, %tid.x;
"""


def launch(body, size=32, n=0, **fields):
    arguments = [{"name": "x", "doc": array([size], "uint8")}, {"name": "n", "value": n}]
    code = f"{HEAD}{body}\nret;\n}}\n"
    return {
        "kind": "launch",
        "code": code,
        "grid": [1],
        "block": [32],
        "arguments": arguments,
        **fields,
    }


def outcome(doc):
    result = kmeta.validate(doc)
    return "safe" if result.proved else "open" if result.valid else codes(result)[0]


def test_random_kernels_get_no_wrong_verdict():
    tally = Counter()
    for record, doc in recorded_launches(SAMPLES / "random-cuda"):
        found = outcome(doc)
        assert found in (record["truth"], "open"), record["name"]
        tally[found] += 1
    assert tally["open"] <= 0.07 * tally.total()
    assert tally["safe"] >= 20


@pytest.mark.skipif(shutil.which("g++") is None, reason="g++ is not installed")
def test_halides_launches_are_proved(tmp_path):
    assert Counter(map(outcome, halide_launches(tmp_path))) == {"safe": 72}


STORE_AT_R3 = "cvt.s64.s32 %rd2, %r3; add.s64 %rd3, %rd1, %rd2; st.global.u8 [%rd3], %r2;"


def _wrapped(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each computes %r3 from %r4, which is the thread's number less n.
INSTRUCTIONS = {
    "mad.lo.s32 %r3, %r4, 7, 3;": lambda a: a * 7 + 3,
    "sub.s32 %r3, 5, %r4;": lambda a: 5 - a,
    "neg.s32 %r3, %r4;": lambda a: -a,
    "abs.s32 %r3, %r4;": abs,
    "not.b32 %r3, %r4;": lambda a: ~a,
    "div.s32 %r3, %r4, 3;": lambda a: _truncated(a, 3),
    "rem.s32 %r3, %r4, 5;": lambda a: a - 5 * _truncated(a, 5),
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
    "mul.lo.s32 %r5, %r4, 13; cvt.s32.s8 %r3, %r5;": lambda a: _wrapped(a * 13, 8),
    "setp.lt.s32 %p1, %r4, 3; selp.b32 %r3, %r4, -1, %p1;": lambda a: a if a < 3 else -1,
    "setp.le.u32 %p1, %r4, 3; selp.b32 %r3, %r4, 1, %p1;": lambda a: a if 0 <= a <= 3 else 1,
    "setp.gt.s32 %p1, %r4, 3; mov.u32 %r3, 6; @!%p1 mov.u32 %r3, %r4;": lambda a: 6 if a > 3 else a,
    "setp.ge.s32 %p1, %r4, 2; setp.ne.s32 %p2, %r4, 2; and.pred %p3, %p1, %p2;"
    "selp.b32 %r3, %r4, 5, %p3;": lambda a: a if a > 2 else 5,
    "mov.u32 %r3, 0; L: add.s32 %r3, %r3, 3; setp.lt.s32 %p1, %r3, %r4; @%p1 bra L;": (
        lambda a: max(3, a + -a % 3)
    ),
}


@pytest.mark.parametrize("n", [0, 11])
@pytest.mark.parametrize("text", INSTRUCTIONS)
def test_an_instruction_reaches_just_the_indices_that_python_computes(text, n):
    reached = [INSTRUCTIONS[text](thread - n) for thread in range(32)]
    low, high = min(reached), max(reached)

    def with_array(first, last):
        doc = launch(f"sub.s32 %r4, %r2, %r1; {text} {STORE_AT_R3}", last - first + 1, n)
        doc["arguments"][0]["pointer_offset"] = -first
        return outcome(doc)

    assert with_array(low, high) == "safe"
    assert with_array(low + 1, high) == with_array(low, high - 1) == "out_of_bounds"


@pytest.mark.parametrize(
    "body",
    [
        "frobnicate.global.u32 %r3, [%rd1];",
        "tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [%rd1, {%r2}];",
        "proto: .callprototype ()_ (); call %rd1, (), proto;",
        "call.uni elsewhere, ();",
        f"frobnicate.s32 %r3, %r2; {STORE_AT_R3}",
        f"ld.global.u8 %r3, [%rd1]; {STORE_AT_R3}",
        f"mov.u32 %r3, 2; L: {STORE_AT_R3} mul.lo.s32 %r3, %r3, %r3;"
        "setp.ne.s32 %p1, %r3, 0; @%p1 bra L;",
        f"T: .branchtargets A, B; brx.idx %r2, T; A: mov.u32 %r3, 99; B: {STORE_AT_R3}",
        f"setp.eq.s32 %p1, %r2, 0; @%p1 bra B; A: mov.u32 %r3, 99; B: {STORE_AT_R3} @%p1 bra A;",
    ],
)
def test_what_is_not_followed_is_never_proved_and_has_its_line(body):
    result = kmeta.validate(launch(body))
    assert not result.proved
    assert 8 in {one.witness["line"] for one in result.findings}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1+16];", "safe"),
        ("ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1+8];", "misaligned_access"),
        ("ld.global.v2.f32 {%f1, %f2}, [%rd1+32];", "out_of_bounds"),
        ("atom.global.add.u32 %r3, [%rd1+28], 1;", "safe"),
        ("red.global.add.u32 [%rd1+-4], 1;", "out_of_bounds"),
        (".shared .align 4 .b8 s[32]; st.shared.u32 [s+28], %r2;", "safe"),
        (".shared .align 4 .b8 s[32]; st.shared.u32 [s+32], %r2;", "out_of_bounds"),
        (".local .align 4 .b8 l[8]; st.local.u32 [l+8], %r2;", "out_of_bounds"),
        (".shared .align 16 .b8 s[16]; cp.async.cg.shared.global [s], [%rd1+16], 16;", "safe"),
        (
            ".shared .align 16 .b8 s[16]; cp.async.cg.shared.global [s], [%rd1+32], 16;",
            "out_of_bounds",
        ),
        (
            ".shared .align 16 .b8 s[16]; cp.async.cg.shared.global [s+16], [%rd1], 16;",
            "out_of_bounds",
        ),
        ("setp.lt.u32 %p1, %r2, 99; @%p1 exit; st.global.u8 [%rd1+32], %r2;", "safe"),
        ("setp.lt.u32 %p1, %r2, 31; @%p1 ret; st.global.u8 [%rd1+32], %r2;", "out_of_bounds"),
    ],
)
def test_each_kind_of_access_is_held_to_its_memory(body, expected):
    assert outcome(launch(body)) == expected


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: code[: code.rindex("}")],
        lambda code: code.replace("ret;", "bra NOWHERE;"),
        lambda code: code.replace("[p]", "[p"),
        lambda code: code.replace(".u32 n", ".u33 n"),
    ],
)
def test_damaged_ptx_is_refused_with_its_line(damage):
    doc = launch("")
    with refused("malformed_request", "/doc/code", "line "):
        kmeta.validate(doc | {"code": damage(doc["code"])})


def test_only_the_kernel_that_is_asked_for_is_parsed():
    doc = launch(f"mov.u32 %r3, %r2; {STORE_AT_R3}", name="k")
    assert kmeta.validate(doc | {"code": doc["code"] + ".entry other() { ld [ ; }"}).proved


@pytest.mark.parametrize(("name", "saying"), [(None, "name one of"), ("nope", "fits none")])
def test_the_kernels_are_listed_when_the_name_does_not_decide(name, saying):
    with refused("malformed_request", "/doc/name", saying) as caught:
        kmeta.validate(case_document("cuda/scale") | {"name": name})
    assert "scale_no_guard" in caught.value.detail


@pytest.mark.parametrize(
    ("value", "suits"), [(2**32 - 1, True), (-(2**31), True), (2**32, False), (0.5, False)]
)
def test_an_integer_suits_any_parameter_that_it_fits(value, suits):
    assert codes(kmeta.validate(launch("", n=value))) == ["arguments_differ"] * (not suits)


def test_a_device_holds_the_launch_to_the_declared_bounds():
    doc = launch("")
    doc["code"] = doc["code"].replace("n)\n{", "n)\n.maxntid 16, 1, 1\n{")
    assert kmeta.validate(doc).proved
    witness = only(kmeta.validate(doc, device="h100"), "launch_refused").witness
    assert (witness["rule"], witness["largest_block"]) == ("launch_bounds", 16)


def test_a_block_of_one_thread_runs_the_required_block():
    doc = launch(f"mov.u32 %r3, %r2; {STORE_AT_R3}", block=[1])
    assert outcome(doc) == "safe"
    doc["code"] = doc["code"].replace("n)\n{", "n)\n.reqntid 33\n{")
    assert only(kmeta.validate(doc), "out_of_bounds").witness["thread"] == [32, 0, 0]


def test_coverage_is_not_claimed_for_ptx():
    doc = launch(f"mov.u32 %r3, %r2; {STORE_AT_R3}")
    doc["arguments"][0]["fully_written"] = True
    assert codes(kmeta.validate(doc)) == ["not_proved"]

"""The PTX front end, which needs no nvcc."""

import shutil
from collections import Counter

import pytest

import kmeta
from tests.support.cases import SAMPLES, case_document
from tests.support.cuda_launches import halide_launches, recorded_launches
from tests.support.helpers import codes, only, refused
from tests.support.snippets import STORE_AT_R3, outcome, ptx_launch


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
    result = kmeta.validate(ptx_launch(body))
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
    assert outcome(ptx_launch(body)) == expected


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
    doc = ptx_launch("")
    with refused("malformed_request", "/doc/code", "line "):
        kmeta.validate(doc | {"code": damage(doc["code"])})


def test_only_the_kernel_that_is_asked_for_is_parsed():
    doc = ptx_launch(f"mov.u32 %r3, %r2; {STORE_AT_R3}", name="k")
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
    assert codes(kmeta.validate(ptx_launch("", n=value))) == ["arguments_differ"] * (not suits)


def test_a_device_holds_the_launch_to_the_declared_bounds():
    doc = ptx_launch("")
    doc["code"] = doc["code"].replace("n)\n{", "n)\n.maxntid 16, 1, 1\n{")
    witness = only(kmeta.validate(doc, device="h100"), "launch_refused").witness
    assert (witness["rule"], witness["largest_block"]) == ("launch_bounds", 16)


def test_a_block_of_one_thread_runs_the_required_block():
    doc = ptx_launch(f"mov.u32 %r3, %r2; {STORE_AT_R3}", block=[1])
    assert outcome(doc) == "safe"
    doc["code"] = doc["code"].replace("n)\n{", "n)\n.reqntid 33\n{")
    assert only(kmeta.validate(doc), "out_of_bounds").witness["thread"] == [32, 0, 0]


def test_coverage_is_decided_for_ptx():
    doc = ptx_launch(f"mov.u32 %r3, %r2; {STORE_AT_R3}")
    doc["arguments"][0]["fully_written"] = True
    assert kmeta.validate(doc).checks.coverage.verdict == "proved"
    assert codes(kmeta.validate(doc | {"block": [31]})) == ["not_fully_written"]

"""A kernel's static shared memory, against ptxas."""

import random
import re

import pytest

from kmeta.frontends.ptx.module import PtxModule
from kmeta.frontends.ptx.shared_memory import shared_memory_of
from tests.support.cases import SAMPLES
from tests.support.ptxas import assembled, needs_ptxas
from tests.support.snippets import outcome, ptx_launch

LAYOUT = (SAMPLES / "traps" / "shared_layout.ptx").read_text()
HELPER = ".func f() { .shared .align 4 .b8 t[4]; st.shared.u8 [t], 1; ret; }\n"
INDIRECT_CALL = "P: .callprototype ()_ (); call %rd1, (), P;"


def shared_memory(body, outside=""):
    return shared_memory_of(PtxModule(ptx_launch(body, functions=outside)["code"]), "k")


def assert_totals_agree(code, folder):
    report = assembled(code, folder, "-v").stderr
    totals = re.findall(
        r"entry function '(\w+)'.*?Used \d+ reg(?:[^\n]*?(\d+) bytes smem)?", report, re.S
    )
    assert totals, report
    for name, total in totals:
        assert shared_memory_of(PtxModule(code), name).static_bytes == int(total or 0), code


def random_code(rng):
    names = (f"s{number}" for number in range(99))

    def arrays(linkages=("",)):
        """Their declarations, and stores to most of them."""
        own = [next(names) for _ in range(rng.randrange(3))]
        declarations = [
            f"{rng.choice(linkages)} .shared .align {2 ** rng.randrange(6)} .b8 {name}"
            f"[{rng.randint(1, 40)}];"
            for name in own
        ]
        stores = [f"st.volatile.shared.u8 [{name}], 1;" for name in own if rng.random() < 0.8]
        return "".join(declarations), "".join(stores)

    outside, body = arrays(("", ".visible"))
    outside += rng.choice(["", "", f".extern .shared .align {rng.choice([4, 64])} .b8 d[];"])
    for name in "fgh":
        outside += f"{rng.choice(['', '.visible'])} .func {name}() {{ {''.join(arrays())} ret; }}"
        body += rng.choice(["", f"call {name};"])
    return ptx_launch("".join(arrays()) + body, functions=outside)["code"]


@needs_ptxas
def test_totals_are_those_of_ptxas(tmp_path):
    rng = random.Random(1)
    for code in [LAYOUT, *(random_code(rng) for _ in range(60))]:
        assert_totals_agree(code, tmp_path)


@needs_ptxas
@pytest.mark.parametrize(
    ("outside", "body", "total"),
    [
        ("", "", 0),
        ("", INDIRECT_CALL, 0),
        ("", "mov.u64 %rd2, f; st.global.u64 [%rd1], %rd2;", 4),
        (".global .u64 table[1] = {f};", INDIRECT_CALL, 4),
        (".global .u64 table[1] = {f};", "ld.global.u64 %rd2, [table]; st.u64 [%rd1], %rd2;", 4),
        (".func g() { call f; ret; }", "call g;", 4),
    ],
)
def test_a_function_counts_if_it_can_be_reached(outside, body, total, tmp_path):
    assert shared_memory(body, HELPER + outside).static_bytes == total
    assert_totals_agree(ptx_launch(body, functions=HELPER + outside)["code"], tmp_path)


@pytest.mark.parametrize(
    ("name", "total", "padding"),
    [("after_callee", 528, 12), ("callee_shared", 40_000, 0), ("padded", 16, 15)],
)
def test_dynamic_memory_starts_after_padding(name, total, padding):
    shared = shared_memory_of(PtxModule(LAYOUT), name)
    assert (shared.static_bytes, shared.padding_bytes) == (total, padding)


def test_an_array_is_aligned_only_as_far_as_all_the_sizes_allow():
    body = ".shared .align 4 .b8 s[32]; ld.shared.v4.f32 {%f1, %f2, %f3, %f4}, [s];"
    assert outcome(ptx_launch(body, functions=HELPER)) == "safe"
    assert outcome(ptx_launch(f"{body} call f;", functions=HELPER)) != "safe"
    arrays = shared_memory(f"{body} call f;", HELPER).arrays
    assert arrays == {("k", "s"): (32, 4), ("f", "t"): (4, 4)}


@pytest.mark.parametrize(
    ("outside", "body", "is_complete"),
    [
        (".extern .func elsewhere();", "call elsewhere;", False),
        (".extern .func elsewhere();", "", True),
        (".extern .func free(.param .b64 a);", "call free, (%rd1);", True),
        ("", '.pragma "enable_smem_spilling";', False),
        (".target sm_80, debug\n", "", False),
    ],
)
def test_nothing_is_inferred_where_more_may_be_added(outside, body, is_complete):
    shared = shared_memory(f".shared .align 4 .b8 s[32]; {body}", outside)
    assert shared.is_complete == is_complete
    assert shared.arrays["k", "s"].alignment_bytes == (16 if is_complete else 4)

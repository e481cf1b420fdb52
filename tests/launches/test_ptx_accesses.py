"""The bytes that PTX's memory instructions, parameters and calls reach."""

import pytest

import kmeta
from kmeta.symbolic.terms import TooDeepError
from tests.support.snippets import (
    STORE_AT_R3,
    assert_reaches,
    outcome,
    ptx_launch,
)

ROW_ADDRESS = "mov.u32 %r5, s; mad.lo.s32 %r6, %r2, 16, %r5;"
FRAGMENT = "{%r8, %r9, %r10, %r11}"
# Each has the bytes that it needs of the shared array s.
SHARED = {
    f"{ROW_ADDRESS} ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{%r8}}, [%r6];": 128,
    f"{ROW_ADDRESS} ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{%r8, %r9}}, [%r6];": 256,
    f"{ROW_ADDRESS} stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r6], {FRAGMENT};": 512,
    f"wmma.load.a.sync.aligned.row.m8n32k16.shared.f16 {FRAGMENT}, [s], 24;": 7 * 48 + 32,
    f"wmma.load.a.sync.aligned.col.m8n32k16.shared.f16 {FRAGMENT}, [s], 24;": 15 * 48 + 16,
    f"wmma.load.b.sync.aligned.row.m8n32k16.shared.f16 {FRAGMENT}, [s];": 16 * 64,
    f"wmma.store.d.sync.aligned.row.m8n32k16.shared.f32 [s], {FRAGMENT}, 40;": 7 * 160 + 128,
    "mbarrier.init.shared.b64 [s+8], 32;": 16,
    "cp.async.ca.shared.global [s], [%rd1+16], 16, 4;": 16,
    "st.shared.v2.f16x2 [s+8], {%r2, %r2};": 16,
}


@pytest.mark.parametrize("text", SHARED)
def test_an_access_needs_just_its_bytes(text):
    exact, short = (
        ptx_launch(f".shared .align 32 .b8 s[{SHARED[text] - less}]; {text}", size=20)
        for less in (0, 1)
    )
    assert (outcome(exact), outcome(short)) == ("safe", "out_of_bounds")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("st.shared.u8 [%rd1], %r2;", "open"),
        ("cvt.u64.u32 %rd2, %r2; st.global.u8 [%rd2], %r2;", "open"),
        ("add.s64 %rd2, %rd1, %rd1; st.global.u8 [%rd2], %r2;", "open"),
        ("st.global.u8 [%rd9], %r2;", "open"),
        ("setp.lt.s32 %p1, %r2, 9; @%p1 mov.u32 %r3, 0;" + STORE_AT_R3, "open"),
        ("setp.lt.s32 %p1, %r2, 9; @%p1 bra A; mov.u32 %r3, 0; A:" + STORE_AT_R3, "open"),
        ("setp.lt.f32 %p1, %f1, %f2; @%p1 st.global.u8 [%rd1+32], %r2;", "open"),
        ("ld.param.u32 %r3, [n+4];" + STORE_AT_R3, "out_of_bounds"),
        ("st.bulk.weak [%rd1], 64, 0;", "open"),
        ("cp.async.bulk.shared.global [%r2], [%rd1], 64, [%r2];", "open"),
        ("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f1}, %rd2, %rd3, 1;", "open"),
        (
            ".shared .align 16 .b8 s[16]; cp.async.ca.shared.global [s], [%rd1+4], 8;",
            "misaligned_access",
        ),
        (
            ".shared .align 16 .b8 s[16]; setp.ne.s32 %p1, %r2, 0;"
            "cp.async.ca.shared.global [s], [%rd1+32], 16, %p1;",
            "out_of_bounds",
        ),
        (
            ".shared .align 16 .b8 s[16]; setp.lt.s32 %p1, %r2, 99;"
            "cp.async.ca.shared.global [s], [%rd1+32], 16, %p1;",
            "safe",
        ),
        (".shared .align 4 .b8 s[20]; st.shared.v2.u32 [s], {%r2, %r2};", "open"),
    ],
)
def test_an_odd_access(text, expected):
    assert outcome(ptx_launch(text)) == expected


HELPER = """.func (.param .b32 out) f(.param .b32 in) {
.reg .pred %p<2>; .reg .b32 %r<4>; ld.param.b32 %r1, [in];
setp.gt.s32 %p1, %r1, 20; @%p1 exit; mul.lo.s32 %r2, %r1, 3; st.param.b32 [out], %r2; ret; }
"""
CALL = """{ .param .b32 a; .param .b32 b; st.param.b32 [a], %r2;
GUARD call (b), f, (a); ld.param.b32 %r3, [b]; }"""


def test_a_call_gives_its_result_and_may_end_the_thread():
    doc = ptx_launch(CALL.replace("GUARD", "") + STORE_AT_R3, functions=HELPER)
    assert_reaches(doc, range(0, 61, 3))
    some = "setp.lt.s32 %p1, %r2, 28;" + CALL.replace("GUARD", "@%p1")
    doc = ptx_launch(f"{some} mov.u32 %r3, %r2; {STORE_AT_R3}", functions=HELPER)
    assert_reaches(doc, [*range(21), *range(28, 32)])


def test_a_partial_copy_reads_its_stated_bytes():
    text = ".shared .align 16 .b8 s[16]; cp.async.ca.shared.global [s], [%rd1+16], 16, 5;"
    assert [outcome(ptx_launch(text, size)) for size in (21, 20)] == ["safe", "out_of_bounds"]


def test_a_wrap_before_a_wide_product_is_named():
    text = "shl.b32 %r3, %r2, 27; mad.wide.s32 %rd2, %r3, 2, %rd1; st.global.u8 [%rd2], %r2;"
    assert outcome(ptx_launch(text, size=2**33)) == "index_wraps"


def test_an_address_that_nests_too_deeply_is_open(monkeypatch):
    def too_deep(_):
        raise TooDeepError

    monkeypatch.setattr("kmeta.frontends.ptx.addresses.pointees", too_deep)
    assert outcome(ptx_launch("st.global.u8 [%rd1], %r2;")) == "open"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ld.param.u16 %r3, [n+4];", "safe"),
        ("ld.param.u32 %r3, [n+4];", "open"),
        (
            "mov.u64 %rd5, n; and.b32 %r5, %r2, 1; mad.wide.u32 %rd5, %r5, 2, %rd5;"
            "ld.param.u16 %r3, [%rd5]; and.b32 %r3, %r3, 255;",
            "safe",
        ),
        (
            "mov.u64 %rd5, n; and.b32 %r5, %r2, 1; mad.wide.u32 %rd5, %r5, 8, %rd5;"
            "ld.param.u16 %r3, [%rd5]; and.b32 %r3, %r3, 255;",
            "open",
        ),
    ],
)
def test_a_struct_is_known_as_far_as_its_fields_go(text, expected):
    doc = ptx_launch(text + STORE_AT_R3)
    doc["code"] = doc["code"].replace(".param .u32 n", ".param .align 4 .b8 n[12]")
    values = {0: -250, 2: 7, 4: 1}
    doc["arguments"][1] = {
        "fields": [{"offset": at, "size": 2, "value": value} for at, value in values.items()]
    }
    assert outcome(doc) == expected


def test_a_negative_field_does_not_spill_into_the_next():
    doc = ptx_launch(f"shr.u32 %r3, %r1, 16; {STORE_AT_R3}")
    fields = [{"offset": 0, "size": 2, "value": -1}, {"offset": 2, "size": 2, "value": 7}]
    doc["arguments"][1] = {"fields": fields}
    assert_reaches(doc, [7])


def test_a_read_across_two_fields_is_not_taken_for_the_first():
    text = "mov.u64 %rd5, n; and.b32 %r5, %r2, 1; mad.wide.u32 %rd5, %r5, 1, %rd5;"
    doc = ptx_launch(f"{text} ld.param.u16 %r3, [%rd5]; {STORE_AT_R3}", n=0x07070001)
    assert [one.verdict for one in kmeta.validate(doc).accesses] == ["faulty", "not_proved"]

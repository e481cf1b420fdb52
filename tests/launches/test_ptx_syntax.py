"""Each spelling that ptxas takes means to kmeta what it means to ptxas, or is refused."""

import random
import struct

import pytest

import kmeta
from kmeta.frontends.call import chosen_kernel
from kmeta.frontends.ptx.constants import constant_in
from kmeta.frontends.ptx.module import PtxModule
from kmeta.frontends.reading import read_code
from tests.support.helpers import refused
from tests.support.ptxas import assembled, needs_ptxas
from tests.support.snippets import STORE_AT_R3, assert_reaches, outcome, ptx_launch

TABLE = ".global .u32 table[4];\n"
STORE_AT_RD2 = "st.global.u32 [%rd2], 1;"

# Each stores one byte, at offset 8 of the array.
STORES_AT_8 = [
    "st.global .u8 [%rd1+8], 1;",
    "st\n.global\n.u8[ %rd1 + 8 ],1;",
    "st.global.u8 [%rd1+4*2], 1;",
    "st.global.u8 [%rd1+1<<3], 1;",
    "st.global.u8 [%rd1+010], 1;",
    "st.global.u8 [%rd1+WARP_SZ/(1+3)], 1;",
    ".loc 1 2 3 st.global.u8 [%rd1+8], 1;",
    ".loc 0x1\n2 3\nst.global.u8 [%rd1+8], 1;",
    '\n#line 3 "a.cu"\nst.global.u8 [%rd1+8], 1;',
    "// a\rret;\nst.global.u8 [%rd1+8], 1;",
    "setp.eq.u32 %p1, %r1, 1; @ ! %p1 st.global.u8 [%rd1+8], 1;",
    "mov.u64 %rd2, %rd1+8; st.global.u8 [%rd2], 1;",
    *(
        f"{body} {STORE_AT_R3}"
        for body in [
            "mov.u32%r3, (1 ? 0b1000 : 3U);",
            "mov.u32 %r3, 0; { .reg .b32 %r<1>; mov.u32 %r0, 8; add.s32 %r3, %r3, %r0; }",
            "mov.u32 %r3, 8; { .reg .b32 %r<0x4>; mov.u32 %r3, 0; }",
            "mov.u32 %r3, 0; { mov.u32 %r3, 8; .reg .b32 %r3; mov.u32 %r3, 1; }",
            "mov.u32 %r10, 0; mov.u32 %r010, 8; mov.u32 %r3, %r10;",
            ".reg.u32 a,\nb<2>; mov.u32 b1, 8; mov.u32 %r3, b1;",
            ".reg .v2 .u32 V; mov.u32 V.x, 0; mov.u32 V.r, 8; mov.u32 V.y, 1; mov.u32 %r3, V .x;",
            ".reg .v2 .u32 V<2>; mov.v2.u32 V0, {8, 1}; mov.v2.u32 V1, V0; mov.u32 %r3, V1.x;",
            ".reg .v2 .u32 V; mov.v2.u32 V, {8, 1}; mov.v2.u32 V, {V.y, V.x}; mov.u32 %r3, V.y;",
            ".reg .v2 .u32 V; mov.u64 %rd4, 0x800000001; mov.b64 V, %rd4; mov.u32 %r3, V.y;",
            ".reg .v4 .u32 V; mov.v4.u32 V, %ntid; shr.u32 %r3, V.x, 2;",
            "mov.u32 %r4, %ntid.r; shr.u32 %r3, %r4, 2;",
        ]
    ),
]
# What is outside the kernel, its body with a hole, the last filling that is safe, and the next.
EDGES = [
    (TABLE, "st.global.u32 table[#], 1;", "3", "4"),
    (TABLE, "ld.global.u8 %r3, table[1+#];", "2", "3"),
    (TABLE, f"mov.u64 %rd2, table[#]; {STORE_AT_RD2}", "3", "4"),
    (TABLE, f"mov.u64 %rd2, table+#; {STORE_AT_RD2}", "12", "16"),
    (TABLE, "cvta.global.u64 %rd2, table+#; st.u32 [%rd2], 1;", "12", "16"),
    (TABLE, "st.global.u8 [table+#], 1; .shared .u32 table[99];", "15", "16"),
    (".global .u16 m[2][3];", "st.global.u16 m[#], 1;", "5", "6"),
    (".global .u32 a[9] = {1, 2}, b[2], c;", "st.global.u8 [b+#], 1;", "7", "8"),
    (".global\n.align 0x10\n.u8\nb\n[3];", "st.global.u8 [b+#], 1;", "2", "3"),
    (".global .u16 b[] = {1, 2, 3};", "st.global.u8 [b+#], 1;", "5", "6"),
    (".global .u8 b[][2] = {{1, 2}, {3, 4}};", "st.global.u8 [b+#], 1;", "3", "4"),
    ('.file 1 "a.cu", 1, 2 .global .u8 b[2];', "st.global.u8 [b+#], 1;", "1", "2"),
    ("", ".shared .u8 s[010]; st.shared.u8 [s+#], 1;", "7", "8"),
    ("", ".shared .u8 t[99], s[0x10]; st.shared.u8 [s+#], 1;", "15", "16"),
    ("", ".align 4 .shared .u8 s[WARP_SZ]; st.shared.u8 [s+#], 1;", "31", "32"),
]


@pytest.mark.parametrize("body", STORES_AT_8)
def test_a_spelling_reaches_its_byte(body):
    assert_reaches(ptx_launch(body), [8])


@pytest.mark.parametrize(("outside", "body", "last", "beyond"), EDGES)
def test_a_variable_ends_where_it_is_declared_to(outside, body, last, beyond):
    assert outcome(ptx_launch(body.replace("#", last), functions=outside)) == "safe"
    assert outcome(ptx_launch(body.replace("#", beyond), functions=outside)) == "out_of_bounds"


@needs_ptxas
def test_ptxas_takes_all_those_spellings(tmp_path):
    docs = [ptx_launch(body) for body in STORES_AT_8]
    docs += [ptx_launch(body.replace("#", last), functions=top) for top, body, last, _ in EDGES]
    for doc in docs:
        assert assembled(doc["code"], tmp_path).returncode == 0, doc["code"]


@pytest.mark.parametrize(
    ("outside", "body", "saying"),
    [
        (TABLE, "st.global.u32 table[%r2], 1;", "not a constant"),
        (TABLE, "st.global.u32 table[-1], 1;", "not a constant"),
        (TABLE, "add.u64 %rd2, table+8, 4;", "only in mov and cvta"),
        ("", "st.global.u32 %rd1[2], 1;", "no array"),
        ("", "st.global.u32 [%rd1 4], 1;", "garbled"),
        ("", "st.global.u32 [%rd1+1/0], 1;", "garbled"),
        ("", "mov.u32 %r3, 1<<64;", "garbled"),
        ("", "mov.u32 %r3, 09;", "garbled"),
        ("", f"mov.u32 %r3, {'(' * 5000}1{')' * 5000};", "garbled"),
        ("", f"mov.u32 %r3, {'9' * 5000};", "garbled"),
        ("", "mov.u32 %r3, 1\nmov.u32 %r4, 1;", "lacks a semicolon"),
        ("", "mov.u32 %r4294967299, 1;", "too long"),
        ("", ".reg .v2 .u32 V; mov.u32 %r3, V.z;", "lane"),
        ("", ".reg .u32 a; .reg .u64 a;", "twice"),
        ("", "L: L: ret;", "twice"),
        ("", ".shared .u32 s<3>;", "range of variables"),
        ("", ".shared .frobnicate .u32 s;", "no declaration"),
        ("", ".shared .align 3 .u32 s;", "no declaration"),
        ("", '.pragma "a\n"; ret; .pragma "\n";', "string is not closed"),
        ("", "{ .param .b32 a; st.param.b32 [a], 1; st.param.b8 [a+1], 1; }", "overwrites"),
        (".frobnicate 3;", "", "no declaration"),
        (".reg .u32 g;", "", "outside a function"),
        (".func f() { ret; } .func f() { trap; }", "", "two bodies"),
        (".entry other() .maxntid 2*4 { ret; }", "", "plain numbers"),
    ],
    ids=lambda text: text[:40],
)
def test_what_is_not_understood_is_refused(outside, body, saying):
    with refused("malformed_request", "/doc/code", saying):
        kmeta.validate(ptx_launch(body, functions=outside))


@pytest.mark.parametrize("line_end", ["\r", "\r\n", " "])
def test_any_line_end_will_do(line_end):
    doc = ptx_launch("st.global.u8 [%rd1+8], 1;")
    comment = "" if line_end == " " else "// a comment\n"
    code = (comment + doc["code"]).replace("\n", line_end)
    assert_reaches(doc | {"code": code}, [8])
    assert kmeta.scan(code.encode()) == kmeta.scan(doc["code"].encode())


def test_a_directives_numbers_have_any_base():
    code = ptx_launch("", functions=".entry other() .maxntid 0x20, 010 { ret; }")["code"]
    assert read_code(code, "other").declared()["max_threads"] == 256


def test_every_result_of_an_instruction_is_one():
    body = "tcgen05.ld.red.x2.min.u32 {%r3, %r4}, %r5, [%r6]; stackrestore.u32 %r7;"
    load, restore = PtxModule(ptx_launch(body)["code"]).body_of("k").instructions[3:5]
    assert (load.results, load.sources) == (["%r3", "%r4", "%r5"], ["%r6"])
    assert (restore.results, restore.sources) == ([], ["%r7"])


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["0", "1", "3U", "7", "017", "0xffffffffffffffff", "0x7fffffffffffffff"])
    first, second, third = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    sign = rng.choice("+ - * / % << >> < > <= >= == != & ^ | && ||".split())  # noqa: SIM905
    prefix = rng.choice(["-", "+", "!", "~", "(.s64)", "(.u64)"])
    binary = f"{first} {sign} {second}"
    return rng.choice(
        [binary, f"({binary})", f"{prefix} {first}", f"({first} ? {second} : {third})"]
    )


@needs_ptxas
def test_constant_expressions_have_the_values_that_ptxas_gives(tmp_path):
    rng = random.Random(1)
    texts = [random_expression(rng, 5) for _ in range(3_000)]
    texts = [text for text in texts if constant_in(text) is not None]
    assert len(texts) > 2_000
    mark = 0x1122334455667788
    table = f".visible .global .u64 table[] = {{{mark}, {', '.join(texts)}}};"
    code = ptx_launch("", functions=table)["code"]
    assert assembled(code, tmp_path).stderr == ""
    binary = (tmp_path / "k.cubin").read_bytes()
    theirs = struct.unpack_from(
        f"<{len(texts)}Q", binary, binary.index(struct.pack("<Q", mark)) + 8
    )
    pairs = zip(texts, theirs, strict=True)
    assert [text for text, value in pairs if constant_in(text) % 2**64 != value] == []
    assert PtxModule(code).variables["table"][1].initial in binary


@pytest.mark.parametrize(
    ("declaration", "initial"),
    [
        (".b8 v[4] = {37, 0x64, 012}", b"%d\n\0"),
        (".s16 v[] = {-1, 2*3}", b"\xff\xff\6\0"),
        (".u32 v = 7", b"\7\0\0\0"),
        (".u8 v[2][2] = {{1, 2}, {3, 4}}", b"\1\2\3\4"),
        (".f32 v[2] = {0f3F800000, -1.5}", struct.pack("<2f", 1, -1.5)),
        (".u8 v[2][2] = {{1}, {3, 4}}", None),
        (".u64 v = generic(table)", None),
        (".u8 v[2] = {0xFF(table), 0xFF00(table)}", None),
        (".u8 v[0x10000000000] = {1}", None),
        (".u32 v[2]", None),
    ],
)
def test_a_variables_initial_bytes(declaration, initial):
    code = ptx_launch("", functions=f"{TABLE}.global {declaration};")["code"]
    assert PtxModule(code).variables["v"][1].initial == initial


@pytest.mark.parametrize("wanted", ["foo<128,128>", "foo<128, 128>", "foo< 128 ,128 >"])
def test_a_templates_spaces_do_not_matter(wanted):
    names = ["_Z3fooILi128ELi64EEvPf", "_Z3fooILi128ELi128EEvPf"]
    assert chosen_kernel(names, wanted) == names[1]


def test_only_the_last_large_code_is_kept():
    first, second = (ptx_launch(f"// {letter * 2**20}")["code"] for letter in "ab")
    code = read_code(first, None)
    assert read_code(first, None) is code
    read_code(second, None)
    assert read_code(first, None) is not code

"""Where a pointer of PTX leads, and what `printf` reads."""

import pytest

import kmeta
from tests.support.snippets import STORE_AT_R3, assert_reaches, outcome, ptx_launch

STRAY_IF_P1 = "@%p1 st.global.u8 [%rd1+32], %r2;"
VARIABLES = ".shared .b8 s[4]; .const .b8 c[4]; .global .b8 g[4];\n"
GENERIC = {
    "global": "cvta.global.u64 %rd5, g;",
    "shared": "cvta.shared.u64 %rd5, s;",
    "local": ".local .b8 l[4]; cvta.local.u64 %rd5, l;",
}


@pytest.mark.parametrize("asked", GENERIC)
@pytest.mark.parametrize("space", GENERIC)
def test_a_generic_pointer_is_in_one_space(space, asked):
    text = f"{GENERIC[space]} isspacep.{asked} %p1, %rd5; {STRAY_IF_P1}"
    expected = "out_of_bounds" if space == asked else "safe"
    assert outcome(ptx_launch(text, functions=VARIABLES)) == expected


def test_the_space_of_a_chosen_pointer_is_chosen_with_it():
    text = (
        f"{GENERIC['shared']} setp.lt.s32 %p2, %r2, 9; selp.b64 %rd6, %rd5, %rd1, %p2;"
        f"isspacep.shared %p1, %rd6; @%p1 ret; mov.u32 %r3, %r2; {STORE_AT_R3}"
    )
    assert_reaches(ptx_launch(text, functions=VARIABLES), range(9, 32))


@pytest.mark.parametrize(
    "pointer",
    ["mov.u64 %rd5, s;", "cvta.const.u64 %rd5, c;", "ld.global.u64 %rd5, [%rd1];"],
    ids=["an offset", "constant memory", "loaded"],
)
@pytest.mark.parametrize("sign", ["", "!"])
def test_other_pointers_may_or_may_not_be_global(pointer, sign):
    text = f"{pointer} isspacep.global %p1, %rd5; {STRAY_IF_P1.replace('@', f'@{sign}')}"
    assert outcome(ptx_launch(text, functions=VARIABLES)) == "open"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cvt.u32.u64 %r5, %rd1; st.global.u8 [%r5], 1;", "open"),
        ("cvt.u32.u64 %r5, %rd1; st.u8 [%r5], 1;", "open"),
        ("mov.u32 %r5, s; cvt.u16.u32 %rs1, %r5; st.shared.u8 [%rs1], 1;", "open"),
        ("mov.u32 %r5, s; st.shared.u8 [%r5], 1;", "safe"),
    ],
)
def test_a_register_must_be_wide_enough_for_its_address(text, expected):
    assert outcome(ptx_launch(text, functions=VARIABLES)) == expected


@pytest.mark.parametrize(("size", "verdict"), [(1, "proved"), (0, "not_proved")])
def test_only_an_empty_array_may_be_null(size, verdict):
    result = kmeta.validate(ptx_launch("setp.eq.s64 %p1, %rd1, 0; @%p1 trap;", size))
    assert result.checks.asserts.verdict == verdict


FRAME = """.func (.param .b64 out) f() { .local .b8 l[4]; .reg .b64 %rd<2>;
cvta.local.u64 %rd1, l; st.u8 [%rd1], 1; st.param.b64 [out], %rd1; ret; }
"""


@pytest.mark.parametrize(("use", "expected"), [("", "safe"), ("st.u8 [%rd5], 1;", "open")])
def test_a_frame_ends_with_its_call(use, expected):
    call = "{ .param .b64 b; call (b), f, (); ld.param.b64 %rd5, [b]; }"
    assert outcome(ptx_launch(call + use, functions=FRAME)) == expected


@pytest.mark.parametrize(("offset", "expected"), [(4, "safe"), (8, "open"), (-4, "open")])
def test_an_argument_of_a_call_has_its_size(offset, expected):
    text = f"{{ .param .align 4 .b8 a[8]; st.param.b32 [a+{offset}], 0; }}"
    assert outcome(ptx_launch(text)) == expected


def printing(text, buffer_bytes, start=0):
    literal = ", ".join(map(str, text))
    outside = (
        ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);\n"
        f".global .b8 text[{len(text)}] = {{{literal}}};\n"
    )
    body = f""".local .align 8 .b8 l[{buffer_bytes}]; cvta.local.u64 %rd6, l;
    cvta.global.u64 %rd5, text; add.s64 %rd5, %rd5, {start};
    {{ .param .b64 f; .param .b64 v; .param .b32 r;
    st.param.b64 [f], %rd5; st.param.b64 [v], %rd6; call.uni (r), vprintf, (f, v); }}"""
    return outcome(ptx_launch(body, functions=outside))


@pytest.mark.parametrize(
    ("text", "size_bytes"),
    [
        (b"%d", 4),
        (b"%hhu%c", 8),
        (b"%ld", 8),
        (b"%d %f", 16),
        (b"%p%x", 12),
        (b"%*.*e", 16),
        (b"100%% %-8.3llx", 8),
    ],
)
def test_printf_reads_what_its_format_asks_for(text, size_bytes):
    outcomes = [printing(text + b"\0", size) for size in (size_bytes, size_bytes - 1)]
    assert outcomes == ["safe", "out_of_bounds"]


@pytest.mark.parametrize(
    ("text", "start"),
    [(b"%s\0", 0), (b"%n\0", 0), (b"%1$s\0", 0), (b"no end", 0), (b"ok\0", -2), (b"ok\0", 3)],
)
def test_printf_with_a_string_or_a_bad_format_is_not_proved(text, start):
    assert printing(text, 64, start) == "open"

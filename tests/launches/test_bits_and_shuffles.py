"""Instructions that move bits, or values between lanes, give each thread what Python computes."""

import pytest

from tests.support.helpers import array
from tests.support.snippets import (
    STORE_AT_R3,
    THREADS,
    outcome,
    outcome_on,
    triton_launch,
    unsigned,
    with_index,
    wrapped,
)

OTHER = 0x8C3AF152


def bits_of(number, count=32):
    return [number >> place & 1 for place in range(count)]


def number_of(bits):
    return sum(bit << place for place, bit in enumerate(bits))


def field(value, first, count, is_signed):
    first, count = first % 256, count % 256
    sign = is_signed and count and bits_of(value)[min(first + count - 1, 31)]
    return number_of((bits_of(value)[first : first + count] + [sign] * 32)[:32])


def inserted(new, old, first, count):
    first, count = first % 256, count % 256
    return number_of(
        (bits_of(old)[:first] + bits_of(new, count) + bits_of(old)[first + count :])[:32]
    )


def permuted(lower, upper, selector):
    both = (lower + (upper << 32)).to_bytes(8, "little")
    nibbles = [selector >> 4 * place & 15 for place in range(4)]
    picked = [both[at] if at < 8 else 255 * (both[at - 8] > 127) for at in nibbles]
    return int.from_bytes(bytes(picked), "little")


def by_table(table, *operands):
    columns = zip(*map(bits_of, operands), strict=True)
    return number_of(table >> (4 * a + 2 * b + c) & 1 for a, b, c in columns)


def top_bit(value):
    return (value if value >= 0 else ~value).bit_length() - 1


def ones(first, count):
    return number_of(first <= place < first + count for place in range(32))


# Each computes %r3 from a value, %r4, and a small amount, %r5.
INSTRUCTIONS = {
    "popc.b32 %r3, %r4;": lambda a, n: a.bit_count(),
    "clz.b32 %r3, %r4;": lambda a, n: 32 - a.bit_length(),
    "brev.b32 %r3, %r4;": lambda a, n: number_of(bits_of(a)[::-1]),
    "cvt.s64.s32 %rd9, %r4; popc.b64 %r3, %rd9;": lambda a, n: sum(bits_of(wrapped(a), 64)),
    "cvt.u64.u32 %rd9, %r4; clz.b64 %r3, %rd9;": lambda a, n: 64 - a.bit_length(),
    "cvt.u64.u32 %rd9, %r4; brev.b64 %rd9, %rd9; mov.b64 {%r6, %r3}, %rd9;": (
        lambda a, n: number_of(bits_of(a)[::-1])
    ),
    "bfind.u32 %r3, %r4;": lambda a, n: top_bit(a),
    "bfind.s32 %r3, %r4;": lambda a, n: top_bit(wrapped(a)),
    "bfind.shiftamt.u32 %r3, %r4;": lambda a, n: 31 - top_bit(a) if a else -1,
    "bfe.u32 %r3, %r4, %r5, 7;": lambda a, n: field(a, n, 7, False),
    "bfe.s32 %r3, %r4, %r5, 7;": lambda a, n: field(a, n, 7, True),
    "bfe.u32 %r3, %r4, 5, %r5;": lambda a, n: field(a, 5, n, False),
    "bfe.s32 %r3, %r4, 5, %r5;": lambda a, n: field(a, 5, n, True),
    "bfe.s32 %r3, %r4, 28, 9;": lambda a, n: field(a, 28, 9, True),
    f"bfi.b32 %r3, %r4, {OTHER}, %r5, 6;": lambda a, n: inserted(a, OTHER, n, 6),
    f"bfi.b32 %r3, {OTHER}, %r4, 9, %r5;": lambda a, n: inserted(OTHER, a, 9, n),
    f"bfi.b32 %r3, %r4, {OTHER}, 28, 9;": lambda a, n: inserted(a, OTHER, 28, 9),
    "bmsk.clamp.b32 %r3, %r5, 5;": lambda a, n: ones(n, 5),
    "bmsk.clamp.b32 %r3, 3, %r5;": lambda a, n: ones(3, n),
    "bmsk.wrap.b32 %r3, %r5, %r5;": lambda a, n: ones(n % 32, n % 32),
    "szext.clamp.s32 %r3, %r4, %r5;": lambda a, n: field(a, 0, min(n, 32), True),
    "szext.wrap.u32 %r3, %r4, %r5;": lambda a, n: field(a, 0, n % 32, False),
    f"shf.l.wrap.b32 %r3, %r4, {OTHER}, %r5;": lambda a, n: (OTHER << 32 | a) << n % 32 >> 32,
    f"shf.l.clamp.b32 %r3, %r4, {OTHER}, %r5;": lambda a, n: (OTHER << 32 | a) << min(n, 32) >> 32,
    f"shf.r.clamp.b32 %r3, {OTHER}, %r4, %r5;": lambda a, n: (a << 32 | OTHER) >> min(n, 32),
    f"prmt.b32 %r3, %r4, {OTHER}, 0x5B27;": lambda a, n: permuted(a, OTHER, 0x5B27),
    f"prmt.b32 %r3, {OTHER}, %r4, %r4;": lambda a, n: permuted(OTHER, a, a),
    **{
        f"lop3.b32 %r3, %r4, {OTHER}, %r5, {table};": (
            lambda a, n, table=table: by_table(table, a, OTHER, n)
        )
        for table in (0, 0x1A, 0x80, 0x96, 0xE8, 0xCB)
    },
}
VALUES = [0, 1, 2**31, 2**32 - 1, *(unsigned(k * 0x9E3779B1) >> k % 29 for k in range(4, THREADS))]
AMOUNTS = [*range(0, 46, 2), 1, 31, 33, 63, 255, 256, 259, 2**31, 2**32 - 1]

_THREAD = """mov.u32 %r10, %tid.y; mov.u32 %r11, %ntid.x; mad.lo.s32 %r2, %r10, %r11, %r2;
mul.wide.u32 %rd5, %r2, 12; add.s64 %rd5, %rd4, %rd5;
ld.global.u32 %r4, [%rd5]; ld.global.u32 %r5, [%rd5+4];"""
_FAULT_IF_WRONG = """ld.global.u32 %r9, [%rd5+8]; setp.ne.s32 %p8, %r3, %r9;
@%p8 st.global.u8 [%rd1+32], %r2;"""


def rows_as_array(rows):
    values = [wrapped(value) for row in rows for value in row]
    return {"doc": array([len(values)], "int32"), "values": values}


def judged(text, rows, block=(THREADS,)):
    """Each thread has a row of %r4, %r5 and what %r3 should become."""
    doc = with_index(f"{_THREAD} {text} {_FAULT_IF_WRONG}", rows_as_array(rows))
    return outcome(doc | {"block": list(block)})


def assert_computes(judge, rows):
    assert judge(rows) == "safe"
    assert judge([*rows[:-1], (*rows[-1][:2], rows[-1][2] + 1)]) == "out_of_bounds"


@pytest.mark.parametrize("text", INSTRUCTIONS)
def test_an_instruction_on_bits(text):
    rows = [(a, n, INSTRUCTIONS[text](a, n)) for a, n in zip(VALUES, AMOUNTS, strict=True)]
    assert_computes(lambda rows: judged(text, rows), rows)


@pytest.mark.parametrize(
    ("name", "first", "count"),
    [("eq", None, 1), ("lt", 0, 0), ("le", 0, 1), ("ge", None, 32)],
)
def test_a_lane_mask(name, first, count):
    masks = [ones(lane, count) if first is None else ones(0, lane + count) for lane in range(32)]
    rows = [(0, 0, mask) for mask in masks]
    assert_computes(lambda rows: judged(f"mov.u32 %r3, %lanemask_{name};", rows), rows)


def test_the_lanes_above_are_those_not_up_to_here():
    text = "mov.u32 %r6, %lanemask_gt; mov.u32 %r7, %lanemask_le; xor.b32 %r3, %r6, %r7;"
    assert judged(text, [(0, 0, -1)] * THREADS) == "safe"


def source_lane(mode, lane, amount, width):
    """As CUDA's intrinsics define it. None where the lane keeps its own value."""
    start = lane - lane % width
    source = {"idx": start + amount % width, "up": lane - amount, "down": lane + amount}.get(
        mode, lane ^ amount
    )
    return source if (0 if mode == "bfly" else start) <= source < start + width else None


@pytest.mark.parametrize("block", [(64,), (8, 8)])
@pytest.mark.parametrize("width", [32, 8])
@pytest.mark.parametrize("amount", ["3", "%r5"])
@pytest.mark.parametrize("mode", ["idx", "up", "down", "bfly"])
def test_a_shuffle(mode, amount, width, block):
    control = (32 - width) << 8 | (0 if mode == "up" else 31)
    text = f"shfl.sync.{mode}.b32 %r3|%p1, %r4, {amount}, {control}, -1; @!%p1 neg.s32 %r3, %r3;"
    rows = []
    for thread in range(64):
        lane, by = thread % 32, 3 if amount == "3" else thread * 7 % 32
        source = source_lane(mode, lane, by, width)
        result = -(thread**2) if source is None else (thread - lane + source) ** 2
        rows.append((thread**2, by, result))
    assert_computes(lambda rows: judged(text, rows, block), rows)


BROADCAST = "shfl.sync.idx.b32 %r3, %r2, 20, 31, -1;"
IF_LOW = "setp.lt.s32 %p1, %r2, 16;"


@pytest.mark.parametrize(
    ("text", "block", "expected"),
    [
        (BROADCAST, 32, "safe"),
        (f"setp.gt.s32 %p1, %r2, 20; @%p1 ret; {BROADCAST}", 32, "safe"),
        (f"{IF_LOW} @%p1 ret; shfl.sync.idx.b32 %r3, %r2, 20, 31, 0xFFFF0000;", 32, "safe"),
        (f"mov.u32 %r6, 0; L: {BROADCAST} {STORE_AT_R3} add.s32 %r6, %r6, 1;"
         "setp.lt.s32 %p2, %r6, 900; @%p2 bra L; ret;", 32, "safe"),
        # The source does not exist, has left, is not in the mask, or has left the loop.
        (BROADCAST, 20, "open"),
        (f"setp.eq.s32 %p1, %r2, 20; @%p1 ret; {BROADCAST}", 32, "open"),
        (f"{IF_LOW} @!%p1 ret; shfl.sync.idx.b32 %r3, %r2, 20, 31, 0xFFFF;", 32, "open"),
        (f"mov.u32 %r6, 0; L: {BROADCAST} {STORE_AT_R3} add.s32 %r6, %r6, 1;"
         "setp.lt.s32 %p2, %r6, %r2; @%p2 bra L; ret;", 32, "open"),
        # Some lanes are one shuffle ahead, at once or from the second trip on.
        (f"{IF_LOW} @!%p1 bra A; shfl.sync.idx.b32 %r7, 99, 0, 31, -1; A: {BROADCAST}", 32, "open"),
        (f"{IF_LOW} mov.u32 %r6, 0; L: {BROADCAST} {STORE_AT_R3} @!%p1 bra A;"
         "shfl.sync.idx.b32 %r7, 99, 0, 31, -1; A: add.s32 %r6, %r6, 1;"
         "setp.lt.s32 %p2, %r6, 900; @%p2 bra L; ret;", 32, "open"),
        # Each lane has an unknown value of its own.
        ("mov.u32 %r6, %clock; shfl.sync.idx.b32 %r7, %r6, 0, 31, -1; sub.s32 %r3, %r7, %r6;"
         "add.s32 %r3, %r3, 20;", 32, "open"),
    ],
)  # fmt: skip
def test_a_shuffle_needs_its_source(text, block, expected):
    doc = with_index(f"{text} {STORE_AT_R3}", {"doc": array([1], "int32")})
    assert outcome_on(doc | {"block": [block]}, 20, 20) == expected


def call_of(symbol):
    return (
        f'tt.extern_elementwise %a {{libname = "", libpath = "", pure = true, symbol = "{symbol}"}}'
        " : (i32) -> i32"
    )


TRITON_OPS = {
    "math.ctlz %a : i32": lambda a: 32 - a.bit_length(),
    "math.cttz %a : i32": lambda a: [*bits_of(a), 1].index(1),
    "math.ctpop %a : i32": int.bit_count,
    "tt.mulhiui %a, %a : i32": lambda a: a * a >> 32,
    call_of("__nv_clz"): lambda a: 32 - a.bit_length(),
    call_of("__nv_ffs"): lambda a: a and bits_of(a).index(1) + 1,
    call_of("__nv_brev"): lambda a: number_of(bits_of(a)[::-1]),
}


@pytest.mark.parametrize("text", TRITON_OPS)
def test_an_op_of_triton_on_bits(text):
    def judge(rows):
        doc = triton_launch(f"""%row = arith.muli %id, %c3 : i32
            %at = tt.addptr %n, %row : !tt.ptr<i32>, i32; %a = tt.load %at : !tt.ptr<i32>
            %then = tt.addptr %at, %c2 : !tt.ptr<i32>, i32; %wanted = tt.load %then : !tt.ptr<i32>
            %r = {text}; %is_wrong = arith.cmpi ne, %r, %wanted : i32
            %to = tt.addptr %x, %c32 : !tt.ptr<i8>, i32
            tt.store %to, %zero, %is_wrong : !tt.ptr<i8>""")
        doc["code"] = doc["code"].replace("%n: i32", "%n: !tt.ptr<i32>")
        doc["arguments"][1] = {"name": "n", **rows_as_array(rows)}
        return outcome(doc)

    assert_computes(judge, [(a, 0, TRITON_OPS[text](a)) for a in VALUES])

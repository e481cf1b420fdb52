"""Each op of Triton IR reaches just the bytes that Python computes."""

import operator

import pytest

from tests.support.snippets import (
    STORE_AT_R,
    THREADS,
    assert_reaches,
    outcome,
    outcome_on,
    triton_launch,
    truncated,
    unsigned,
    with_a,
    wrapped,
)

IS_SMALL = "%small = arith.cmpi slt, %a, %c3 : i32"
IS_LARGE = "%large = arith.cmpi sgt, %a, %c-2 : i32"
NARROW = "%m = arith.muli %a, %c13 : i32; %b = arith.trunci %m : i32 to i8"

# Each computes %r from %a, which is the program's number less n.
OPS = {
    "%r = arith.addi %a, %c5 : i32": lambda a: a + 5,
    "%r = arith.subi %c5, %a : i32": lambda a: 5 - a,
    "%r = arith.muli %a, %a : i32": lambda a: a * a,
    "%r = arith.minsi %a, %c4 : i32": lambda a: min(a, 4),
    "%r = arith.maxsi %a, %c-2 : i32": lambda a: max(a, -2),
    "%r = arith.minui %a, %c40 : i32": lambda a: min(unsigned(a), 40),
    "%m = arith.maxui %a, %c4 : i32; %r = arith.shrui %m, %c28 : i32": lambda a: unsigned(a) >> 28,
    "%r = math.absi %a : i32": abs,
    "%r = arith.divsi %a, %c3 : i32": lambda a: truncated(a, 3),
    "%r = arith.divsi %a, %c-3 : i32": lambda a: truncated(a, -3),
    "%r = arith.remsi %a, %c5 : i32": lambda a: a - 5 * truncated(a, 5),
    "%r = arith.divui %a, %c1073741824 : i32": lambda a: unsigned(a) >> 30,
    "%r = arith.remui %a, %c7 : i32": lambda a: unsigned(a) % 7,
    "%r = arith.shli %a, %c3 : i32": lambda a: a << 3,
    "%r = arith.shrsi %a, %c2 : i32": lambda a: a >> 2,
    "%m = math.absi %a : i32; %r = arith.shrsi %c40, %m : i32": lambda a: 40 >> abs(a),
    "%r = arith.andi %a, %c22 : i32": lambda a: a & 22,
    "%r = arith.ori %a, %c9 : i32": lambda a: a | 9,
    "%r = arith.xori %a, %c12 : i32": lambda a: a ^ 12,
    "%g = tt.get_num_programs x : i32; %r = arith.addi %a, %g : i32": lambda a: a + THREADS,
    f"{NARROW}; %r = arith.extsi %b : i8 to i32": lambda a: wrapped(a * 13, 8),
    f"{NARROW}; %r = arith.extui %b : i8 to i32": lambda a: a * 13 % 256,
    f"{IS_SMALL}; %r = arith.extsi %small : i1 to i32": lambda a: -(a < 3),
    f"{IS_SMALL}; %r = arith.extui %small : i1 to i32": lambda a: int(a < 3),
    f"{IS_SMALL}; %r = arith.select %small, %a, %c-1 : i32": lambda a: a if a < 3 else -1,
    "%b = arith.trunci %a : i32 to i1; %r = arith.select %b, %a, %c3 : i32": (
        lambda a: a if a % 2 else 3
    ),
    "%b = arith.constant true; %r = arith.select %b, %a, %c3 : i32": lambda a: a,
    **{
        f"{IS_SMALL}; {IS_LARGE}; %b = arith.{name}i %small, %large : i1;"
        "%r = arith.select %b, %a, %c1 : i32": lambda a, join=join: a if join(a < 3, a > -2) else 1
        for name, join in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor))
    },
    f"{IS_SMALL}; %r = scf.if %small -> (i32) {{; scf.yield %a : i32; }} else {{;"
    "scf.yield %c1 : i32; }": lambda a: a if a < 3 else 1,
    f"{IS_SMALL}; cf.cond_br %small, ^one, ^end(%c1 : i32); ^one:; cf.br ^end(%a : i32);"
    "^end(%r: i32):": lambda a: a if a < 3 else 1,
}
COMPARISONS = {
    "eq": (operator.eq, int),
    "ne": (operator.ne, int),
    **{f"s{name}": (getattr(operator, name), int) for name in ("lt", "le", "gt", "ge")},
    **{f"u{name}": (getattr(operator, name), unsigned) for name in ("lt", "le", "gt", "ge")},
}


@pytest.mark.parametrize("n", [0, 11])
@pytest.mark.parametrize("text", OPS)
def test_an_op(text, n):
    reached = [OPS[text](program - n) for program in range(THREADS)]
    assert_reaches(with_a(f"{text}; {STORE_AT_R}", n), reached)


@pytest.mark.parametrize("limit", [3, -2])
@pytest.mark.parametrize("name", COMPARISONS)
def test_a_comparison_parts_the_programs(name, limit):
    holds, read = COMPARISONS[name]
    store = STORE_AT_R.replace("%r", "%a")
    for arms, wanted in ((f"{store}; }}", True), (f"}} else {{; {store}; }}", False)):
        text = f"%b = arith.cmpi {name}, %a, %c{limit} : i32; scf.if %b {{; {arms}"
        left = [a for a in range(-11, 21) if holds(read(a), read(limit)) == wanted]
        assert_reaches(with_a(text), left)


@pytest.mark.parametrize(
    "access",
    [
        "%v = tt.load %to, %small : !tt.ptr<i8>",
        "tt.store %to, %zero, %small : !tt.ptr<i8>",
        "%v = tt.atomic_rmw add, acq_rel, gpu, %to, %zero, %small : (!tt.ptr<i8>, i8, i1) -> i8",
    ],
)
def test_a_mask_holds_an_access_back(access):
    text = f"{IS_SMALL}; %to = tt.addptr %x, %a : !tt.ptr<i8>, i32; {access}"
    assert_reaches(with_a(text), range(-11, 3))


@pytest.mark.parametrize(
    "text",
    [
        "%r = arith.divsi %c9, %a : i32",
        "%r = arith.remsi %c9, %a : i32",
        "%r = arith.divsi %c9, %id : i32",
        f"{IS_SMALL}; %u = future.op %a : i32; %v = future.op %a : i32;"
        "%w = scf.if %small -> (i32) {; scf.yield %u : i32; } else {; scf.yield %v : i32; };"
        "%r = arith.subi %w, %u : i32",
        "%v = tt.load %x : !tt.ptr<tensor<4xi8>>; %r = arith.addi %a, %a : i32",
        "%d = future.op %a : i32;"
        "%v = tt.descriptor_load %d[%a] : !tt.tensordesc<4xi8> -> tensor<4xi8>;"
        "%r = arith.addi %a, %a : i32",
        "%r = arith.shli %c0, %a : i32",
        "%r = arith.shrsi %c0, %c32 : i32",
        "%r = future.op %a : i32",
        "%f = arith.sitofp %a : i32 to f32; %s = math.sin %f : f32;"
        "%r = arith.bitcast %s : f32 to i32",
        f"{IS_SMALL}; %v = tt.load %x, %small : !tt.ptr<i8>; %r = arith.extui %v : i8 to i32",
        'tt.elementwise_inline_asm "ld.u8 $0, [$1]" {pure = false} %a : i32;'
        "%r = arith.addi %a, %a : i32",
        "cf.br ^again; ^again:; %r = arith.addi %a, %a : i32; cf.br ^again; ^end:",
    ],
)
def test_a_value_that_is_undefined_or_unknown_proves_nothing(text):
    assert outcome_on(with_a(f"{text}; {STORE_AT_R}"), -99, 99) == "open"


WRAPPING = "%m = arith.muli %id, %c1073741824 : i32"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{WRAPPING}; %r = arith.divsi %m, %c1073741824 : i32; {STORE_AT_R}", "index_wraps"),
        (f"{WRAPPING}; %r = arith.divui %m, %c1073741824 : i32; {STORE_AT_R}", "safe"),
        (
            f"{WRAPPING}; %b = arith.cmpi slt, %m, %c0 : i32; tt.store %x, %zero, %b : !tt.ptr<i8>",
            "index_wraps",
        ),
        (
            f"{WRAPPING}; %w = arith.extui %m : i32 to i64; %k = arith.constant 30 : i64;"
            "%r = arith.shrui %w, %k : i64; %to = tt.addptr %x, %r : !tt.ptr<i8>, i64;"
            "tt.store %to, %zero : !tt.ptr<i8>",
            "index_wraps",
        ),
        (
            "%to = tt.addptr %x, %id : !tt.ptr<i8>, i32;"
            "%wide = tt.bitcast %to : !tt.ptr<i8> -> !tt.ptr<i32>;"
            "tt.store %wide, %id : !tt.ptr<i32>",
            "misaligned_access",
        ),
        (
            "%w = arith.extsi %id : i32 to i64; %to = tt.int_to_ptr %w : i64 -> !tt.ptr<i8>;"
            "tt.store %to, %zero : !tt.ptr<i8>",
            "open",
        ),
    ],
)
def test_wraps_and_odd_pointers(text, expected):
    doc = triton_launch(text, size=300)
    doc["arguments"][0]["pointer_offset"] = 100
    assert outcome(doc) == expected


def test_a_masked_lane_holds_the_other_value():
    text = (
        f"{IS_SMALL}; %o = arith.constant 40 : i8; %v = tt.load %x, %small, %o : !tt.ptr<i8>;"
        "%to = tt.addptr %x, %v : !tt.ptr<i8>, i8; %w = tt.load %to : !tt.ptr<i8>"
    )
    doc = with_a(text)
    doc["arguments"][0]["values"] = [0] * 32
    assert outcome(doc) == "out_of_bounds"


@pytest.mark.parametrize(("factor", "expected"), [("%c32", "safe"), ("%c8", "open")])
def test_a_false_promise_of_a_multiple_is_not_proved(factor, expected):
    hint = "{tt.divisibility = dense<16> : tensor<1xi32>}"
    doc = triton_launch(f"%r = arith.muli %id, {factor} {hint} : i32; {STORE_AT_R}", size=1024)
    assert outcome(doc) == expected


def descriptor(name, rows, stride, base="%x"):
    return (
        f"{name}_stride = arith.constant {stride} : i64; {name}_one = arith.constant 1 : i64;"
        f"{name} = tt.make_tensor_descriptor {base}, [%c{rows}, %c32], [{name}_stride, {name}_one]"
        " : <i8>, <1x32xi8>;"
    )


READ_ROW = "%v = tt.descriptor_load %d[%id, %c0] : !tt.tensordesc<1x32xi8> -> tensor<1x32xi8>"
GATHER = (
    "%rows = tt.make_range {end = 8 : i32, start = 0 : i32} : tensor<8xi32>;"
    "%v = tt.descriptor_gather %d[%rows, %c0] "
    ": (!tt.tensordesc<1x32xi8>, tensor<8xi32>, i32) -> tensor<8x32xi8>"
)
EITHER = f"{IS_SMALL}; %d = arith.select %small, %e, %f : !tt.tensordesc<1x32xi8>;"
MOVED = "%y = tt.addptr %x, %c4 : !tt.ptr<i8>, i32;"


@pytest.mark.parametrize(
    ("text", "size", "expected"),
    [
        (descriptor("%d", 3, 48) + GATHER, 128, "safe"),
        (descriptor("%d", 3, 48) + GATHER, 127, "out_of_bounds"),
        (descriptor("%d", 3, 40) + READ_ROW, 128, "misaligned_access"),
        (descriptor("%d", 1, 40) + READ_ROW, 128, "safe"),
        (MOVED + descriptor("%d", 1, 48, "%y") + READ_ROW, 128, "misaligned_access"),
        (
            descriptor("%e", 3, 32) + descriptor("%f", 22, 32) + EITHER + READ_ROW,
            703,
            "out_of_bounds",
        ),
    ],
)
def test_descriptors(text, size, expected):
    assert outcome(with_a(text, size=size)) == expected


@pytest.mark.parametrize("start", ["%id", "%c3"])
def test_squaring_again_and_again_comes_to_an_end(start):
    steps = (f"%s{k + 1} = arith.muli %s{k}, %s{k} : i32;" for k in range(80))
    text = (
        f"%s0 = arith.addi {start}, %c0 : i32; {''.join(steps)} %r = arith.andi %s80, %c31 : i32;"
    )
    assert outcome(triton_launch(text + STORE_AT_R)) == "safe"

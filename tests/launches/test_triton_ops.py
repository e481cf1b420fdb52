"""Each op of Triton IR and each form of loop reaches just the bytes that Python computes."""

import operator

import numpy as np
import pytest

from tests.support.snippets import (
    STORE_AT_R,
    THREADS,
    assert_never_misjudged,
    assert_reaches,
    outcome,
    outcome_on,
    triton_launch,
    truncated,
    unsigned,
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


def with_a(text, n=11, **fields):
    return triton_launch(f"%a = arith.subi %id, %n : i32; {text}", n=n, **fields)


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
    assert_reaches(with_a(text), [-11, 2])


def counting(start, end, step, update, *, is_after=False):
    """A loop that carries a value from 1, and stores at it on each trip, or else afterwards."""
    inner, outer = ("%v", "%r") if is_after else ("%r", "%last")
    return (
        f"{outer} = scf.for %i = {start} to {end} step {step} "
        f"iter_args({inner} = %c1) -> (i32) : i32 {{;"
        f"{'' if is_after else STORE_AT_R}; %next = {update.replace('%v', inner)} : i32;"
        f"scf.yield %next : i32; }}; {STORE_AT_R if is_after else ''}"
    )


def repeating(test, update, *, is_after=False):
    """The same, while a test on the value holds."""
    inner, outer = ("%v", "%r") if is_after else ("%r", "%last")
    return (
        f"{outer} = scf.while (%w = %c1) : (i32) -> i32 {{; {test} : i32;"
        f"scf.condition(%goes) %w : i32; }} do {{; ^bb0({inner}: i32):;"
        f"{'' if is_after else STORE_AT_R}; %next = {update.replace('%v', inner)} : i32;"
        f"scf.yield %next : i32; }}; {STORE_AT_R if is_after else ''}"
    )


PLUS_3, DOUBLED = "arith.addi %v, %c3", "arith.muli %v, %c2"
BELOW_A = "%goes = arith.cmpi slt, %w, %a"
SQUARE_BELOW_40 = "%s = arith.muli %w, %w : i32; %goes = arith.cmpi slt, %s, %c40"
# Each has the offsets that it reaches, with %a from -11 to 20.
LOOPS = {
    f"scf.for %r = %c2 to %a step %c4 : i32 {{; {STORE_AT_R}; }}": [2, 18],
    f"scf.for %r = %a to %c13 step %c7 : i32 {{; {STORE_AT_R}; }}": [-11, 12],
    counting("%c0", "%a", "%c4", PLUS_3): [1, 13],
    counting("%c0", "%a", "%c4", PLUS_3, is_after=True): [1, 16],
    counting("%c0", "%a", "%c3", PLUS_3, is_after=True): [1, 22],
    counting("%c0", "%c3", "%c1", "arith.addi %v, %a"): [-21, 41],
    counting("%c0", "%a", "%c1", "arith.addi %a, %c3"): [1, 23],
    counting("%c0", "%a", "%c1", "arith.addi %a, %c3", is_after=True): [1, 23],
    repeating(BELOW_A, PLUS_3): [1, 19],
    repeating(BELOW_A, PLUS_3, is_after=True): [1, 22],
}
HARD_LOOPS = {
    counting("%c0", "%c5", "%c1", DOUBLED): [1, 16],
    counting("%c0", "%c5", "%c1", DOUBLED, is_after=True): [32],
    counting("%c0", "%c5", "%c1", "arith.addi %v, %i"): [1, 7],
    counting("%c0", "%c5", "%c1", "arith.muli %i, %c3"): [0, 9],
    counting("%c1073741824", "%c2147483647", "%c1073741824", PLUS_3): [1, 2**31 - 1],
    counting("%c0", "%c5", "%c0", PLUS_3): [1, 2**31 - 1],
    repeating(BELOW_A, DOUBLED): [1, 16],
    repeating(SQUARE_BELOW_40, PLUS_3): [1, 4],
    repeating(SQUARE_BELOW_40, PLUS_3, is_after=True): [7],
}


@pytest.mark.parametrize("text", LOOPS, ids=range(len(LOOPS)))
def test_a_loop(text):
    assert_reaches(with_a(text), LOOPS[text])


@pytest.mark.parametrize("text", HARD_LOOPS, ids=range(len(HARD_LOOPS)))
def test_a_loop_that_fits_no_rule(text):
    assert_never_misjudged(with_a(text), HARD_LOOPS[text])


def tensor(shape, of="i32"):
    return f"tensor<{'x'.join(map(str, shape))}x{of}>"


def numbered(name, shape):
    size = int(np.prod(shape))
    return (
        f"{name}_flat = tt.make_range {{end = {size + 2} : i32, start = 2 : i32}} "
        f": {tensor([size])};"
        f"{name} = tt.reshape {name}_flat : {tensor([size])} -> {tensor(shape)}"
    )


def storing(shape, offsets, mask=""):
    pointers = tensor(shape, "!tt.ptr<i8>")
    return (
        f"%xs = tt.splat %x : !tt.ptr<i8> -> {pointers};"
        f"%to = tt.addptr %xs, {offsets} : {pointers}, {tensor(shape)};"
        f"%v = tt.load %to{mask} : {pointers}"
    )


CUBE, CUBE_TYPE = np.arange(2, 18).reshape(2, 4, 2), tensor([2, 4, 2])
# Each makes %r from the cube %t.
REARRANGEMENTS = {
    f"%r = tt.trans %t {{order = array<i32: 1, 2, 0>}} "
    f": {CUBE_TYPE} -> {tensor([4, 2, 2])}": CUBE.transpose(1, 2, 0),
    f"%r = tt.reshape %t : {CUBE_TYPE} -> {tensor([2, 8])}": CUBE.reshape(2, 8),
    f"%r, %o = tt.split %t : {CUBE_TYPE} -> {tensor([2, 4])}": CUBE[..., 0],
    f"%o, %r = tt.split %t : {CUBE_TYPE} -> {tensor([2, 4])}": CUBE[..., 1],
    f"%d = arith.addi %t, %t : {CUBE_TYPE};"
    f"%r = tt.join %t, %d : {CUBE_TYPE} -> {tensor([2, 4, 2, 2])}": np.stack([CUBE, 2 * CUBE], -1),
    f"%e = tt.expand_dims %t {{axis = 1 : i32}} : {CUBE_TYPE} -> {tensor([2, 1, 4, 2])};"
    f"%r = tt.broadcast %e : {tensor([2, 1, 4, 2])} -> {tensor([2, 2, 4, 2])}": np.stack(
        [CUBE, CUBE], 1
    ),
}


@pytest.mark.parametrize("text", REARRANGEMENTS, ids=range(len(REARRANGEMENTS)))
def test_each_lane_of_a_rearranged_tensor(text):
    shape = (expected := REARRANGEMENTS[text]).shape
    for lane, offset in enumerate(expected.ravel().tolist(), 2):
        only_lane = (
            f"%l = arith.constant dense<{lane}> : {tensor(shape)};"
            f"%m = arith.cmpi eq, %i, %l : {tensor(shape)}"
        )
        steps = [numbered("%t", CUBE.shape), text, numbered("%i", shape), only_lane]
        doc = triton_launch(";".join([*steps, storing(shape, "%r", ", %m")]))
        assert outcome_on(doc, offset, offset) == "safe"
        assert outcome_on(doc, offset + 1, offset + 1) == "out_of_bounds"


def combining(op, function, result):
    return (
        f'{numbered("%t", [4])}; %r = "tt.{op}"(%t) <{{axis = 0 : i32}}> ({{;'
        f"^bb0(%left: i32, %right: i32):; %both = arith.{function} %left, %right : i32;"
        f"tt.{op}.return %both : i32; }}) : ({tensor([4])}) -> {result}"
    )


@pytest.mark.parametrize(
    ("function", "value", "bounds"),
    [("maxsi", 5, (2, 5)), ("minsi", 2, (2, 5)), ("addi", 14, (2, 20)), ("muli", 120, None)],
)
def test_a_reduction_is_known_by_its_range(function, value, bounds):
    doc = triton_launch(f"{combining('reduce', function, 'i32')}; {STORE_AT_R}")
    assert outcome_on(doc, 0, value - 1) != "safe" != outcome_on(doc, value + 1, 999)
    assert bounds is None or outcome_on(doc, *bounds) == "safe"


def test_a_scan_keeps_its_first_lane():
    doc = triton_launch(f"{combining('scan', 'addi', tensor([4]))}; {storing([4], '%r')}")
    assert_never_misjudged(doc, [2, 14])


@pytest.mark.parametrize(
    "text",
    [
        "%r = arith.divsi %c9, %a : i32",
        "%r = arith.remsi %c9, %a : i32",
        "%r = arith.shli %c0, %a : i32",
        "%r = arith.shrsi %c0, %c32 : i32",
        "%r = future.op %a : i32",
        "%f = arith.sitofp %a : i32 to f32; %r = arith.bitcast %f : f32 to i32",
        f"{IS_SMALL}; %v = tt.load %x, %small : !tt.ptr<i8>; %r = arith.extui %v : i8 to i32",
        'tt.elementwise_inline_asm "ld.u8 $0, [$1]" {pure = false} %a : i32;'
        "%r = arith.addi %a, %a : i32",
        "cf.br ^again; ^again:; %r = arith.addi %a, %a : i32; cf.br ^again; ^end:",
    ],
)
def test_a_value_that_is_undefined_or_unknown_proves_nothing(text):
    assert outcome_on(with_a(f"{text}; {STORE_AT_R}"), -99, 99) == "open"


def test_a_reshape_that_may_reorder_can_give_any_lane():
    steps = [
        numbered("%t", [4]),
        f"%r = tt.reshape %t allow_reorder : {tensor([4])} -> {tensor([4])}",
        f"%l = arith.constant dense<2> : {tensor([4])}; %m = arith.cmpi eq, %t, %l : {tensor([4])}",
    ]
    doc = triton_launch(";".join([*steps, storing([4], "%r", ", %m")]))
    assert_reaches(doc, [2, 5], otherwise=["open"])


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

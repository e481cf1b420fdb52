"""The lanes of Triton's tensors, against NumPy."""

import numpy as np
import pytest

from tests.support.snippets import (
    STORE_AT_R,
    assert_never_misjudged,
    assert_reaches,
    outcome,
    outcome_on,
    triton_launch,
)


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


FOLDS = {
    "addi": np.add,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}


@pytest.mark.parametrize("lanes", [[5, 5, 5, 5], [-5, -5, -5, -5], [9, 4, -1, -6]])
@pytest.mark.parametrize("function", FOLDS)
@pytest.mark.parametrize("op", ["reduce", "scan"])
def test_a_fold_keeps_each_of_its_results_in_its_range(op, function, lanes):
    vector = tensor([4])
    source = (
        f"%i = tt.make_range {{end = 4 : i32, start = 0 : i32}} : {vector};"
        f"%first = arith.constant dense<{lanes[0]}> : {vector};"
        f"%step = arith.constant dense<{lanes[1] - lanes[0]}> : {vector};"
        f"%rise = arith.muli %i, %step : {vector}; %t = arith.addi %first, %rise : {vector}"
    )
    results, result_type, store = FOLDS[function].accumulate(lanes), vector, storing([4], "%r")
    if op == "reduce":
        results, result_type, store = results[-1:], "i32", STORE_AT_R
    text = combining(op, function, result_type).replace(numbered("%t", [4]), source)
    doc, low, high = triton_launch(f"{text}; {store}", grid=[1]), min(results), max(results)
    assert outcome_on(doc, -99, 99) == "safe"
    assert outcome_on(doc, int(low) + 1, 99) != "safe" != outcome_on(doc, -99, int(high) - 1)


def test_a_scan_keeps_its_first_lane():
    doc = triton_launch(f"{combining('scan', 'addi', tensor([4]))}; {storing([4], '%r')}")
    assert_never_misjudged(doc, [2, 14])


def test_a_reshape_that_may_reorder_can_give_any_lane():
    steps = [
        numbered("%t", [4]),
        f"%r = tt.reshape %t allow_reorder : {tensor([4])} -> {tensor([4])}",
        f"%l = arith.constant dense<2> : {tensor([4])}; %m = arith.cmpi eq, %t, %l : {tensor([4])}",
    ]
    doc = triton_launch(";".join([*steps, storing([4], "%r", ", %m")]))
    assert_reaches(doc, range(2, 6), otherwise=["open"])


@pytest.mark.parametrize("value", [5, -5])
def test_a_sum_counts_every_lane(value):
    text = combining("reduce", "addi", "i32").replace(
        numbered("%t", [4]), f"%t = arith.constant dense<{value}> : {tensor([4])}"
    )
    assert_never_misjudged(triton_launch(f"{text}; {STORE_AT_R}"), [4 * value])


def test_a_difference_leaves_the_range_of_its_lanes():
    assert (
        outcome_on(triton_launch(f"{combining('reduce', 'subi', 'i32')}; {STORE_AT_R}"), 2, 5)
        == "open"
    )


def test_a_store_in_a_combining_function_counts():
    stray = STORE_AT_R.replace("%r", "%c40")
    assert (
        outcome(
            triton_launch(
                combining("reduce", "addi", "i32").replace("%both =", f"{stray}; %both =")
            )
        )
        == "open"
    )

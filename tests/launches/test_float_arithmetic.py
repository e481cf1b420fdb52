"""The functions on floats, held to exact fractions and to NumPy."""

import math
import operator
from bisect import bisect_right
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeta.symbolic.floats.formats import FORMATS
from kmeta.symbolic.floats.functions import FromInteger, Rounded, ToInteger
from kmeta.symbolic.terms import Variable
from tests.support import floats

MODES = ("nearest", "zero", "down", "up")
EXACT = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "fma": lambda left, right, addend: left * right + addend,
}
COUNTS = {"add": 2, "multiply": 2, "divide": 2, "fma": 3}
each_format = pytest.mark.parametrize("form", FORMATS.values(), ids=FORMATS)


def value_of(ordinal, form):
    size = float(floats.as_floats(np.array([max(ordinal, ~ordinal)]), form.name)[0])
    return size if ordinal >= 0 else -size


def ordinals_of(bits, form):
    bits = bits.astype(np.int64)
    sizes = bits & (form.sign_bit - 1)
    return np.where(sizes > form.infinity, form.nan, np.where(bits < 0, ~sizes, sizes))


def rounded(exact, form, mode):
    """By searching all floats for the two neighbours."""
    below = bisect_right(range(form.infinity), abs(exact), key=lambda at: value_of(at, form)) - 1
    lower = Fraction(value_of(below, form))
    if below + 1 < form.infinity:
        upper = Fraction(value_of(below + 1, form))
    else:
        upper = 2 * lower - Fraction(value_of(below - 1, form))
    if mode == "nearest":
        past_middle = abs(exact) - (lower + upper) / 2
        size = below + (past_middle > 0 or (past_middle == 0 and below % 2))
    else:
        size = below + (lower != abs(exact) and mode == ("up" if exact > 0 else "down"))
    return size if exact > 0 else ~size


def exact_results(function, *columns):
    low, high = function.bounds(*[(column, column) for column in columns])
    assert low is high
    return low.tolist()


@each_format
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("operation", EXACT)
def test_arithmetic_rounds_the_exact_result(operation, mode, form):
    columns = floats.operands([form.name] * COUNTS[operation], 25)
    columns = [ordinals_of(column, form) for column in columns]
    results = exact_results(Rounded(operation, form, form, mode), *columns)
    for result, *ordinals in zip(results, *(column.tolist() for column in columns), strict=True):
        values = [value_of(ordinal, form) for ordinal in ordinals]
        is_finite = all(map(math.isfinite, values)) and (operation != "divide" or values[1])
        if is_finite and (exact := EXACT[operation](*map(Fraction, values))):
            assert result == rounded(exact, form, mode), values
        elif mode == "nearest" and operation != "fma":
            with np.errstate(all="ignore"):
                expected = EXACT[operation](*map(np.float64, values))
            assert repr(value_of(result, form)) == repr(float(expected)), values


@each_format
@pytest.mark.parametrize("mode", MODES)
def test_conversions_round_the_exact_value(mode, form):
    [integers], double = floats.operands(["s64"], 25), FORMATS["f64"]
    for numbers in (integers, integers.astype(object) + 2**63):
        results = exact_results(FromInteger(form, mode), numbers)
        assert results == [number and rounded(number, form, mode) for number in numbers.tolist()]
    doubles = ordinals_of(floats.operands(["f64"], 25)[0], double)
    results = exact_results(Rounded("convert", double, form, mode), doubles)
    for ordinal, result in zip(doubles.tolist(), results, strict=True):
        if math.isfinite(value := value_of(ordinal, double)) and value:
            assert result == rounded(Fraction(value), form, mode)
            assert mode != "nearest" or result == form.nearest(value)


@each_format
@pytest.mark.parametrize("limits", [(-128, 127), (-(2**63), 2**63 - 1), (0, 2**64 - 1)])
def test_a_float_becomes_the_integer_that_python_makes_of_it(limits, form):
    ordinals = ordinals_of(floats.operands([form.name], 100)[0], form)
    ordinals = ordinals[(ordinals < form.infinity) & (ordinals > form.minus_infinity)]
    values = [value_of(ordinal, form) for ordinal in ordinals.tolist()]
    for mode, whole in zip(MODES, (round, math.trunc, math.floor, math.ceil), strict=True):
        expected = [min(max(whole(value), limits[0]), limits[1]) for value in values]
        assert exact_results(ToInteger(form, mode, limits), ordinals) == expected


@pytest.mark.parametrize(
    ("operation", "name"),
    [*product([*EXACT, "sqrt", "whole"], FORMATS), ("rsqrt", "f32"), ("exp2", "f32")],
)
def test_a_range_holds_the_result_for_each_operand_in_it(operation, name):
    form = FORMATS[name]
    count, random = COUNTS.get(operation, 1), np.random.default_rng(1)
    pool = ordinals_of(floats.operands([form.name], 20)[0], form)
    triples = np.sort(random.choice(pool, (count, 3, 1500)), axis=1)
    # Most ranges have one sign, or they would nearly all give the whole range.
    triples[..., :500] = np.sort(np.maximum(triples[..., :500], ~triples[..., :500]), axis=1)
    kinds = [{"rounding": mode} for mode in MODES] + [{"may_flush": True}]
    kinds += [] if operation == "whole" else [{"rounding": "either"}, {"error_ulps": 3}]
    for kind in kinds[-1:] if operation in ("rsqrt", "exp2") else kinds:
        function = Rounded(operation, form, form, **kind)
        low, high = function.bounds(*[(least, greatest) for least, _, greatest in triples])
        inner_low, inner_high = function.bounds(*[(middle, middle) for _, middle, _ in triples])
        assert ((low <= inner_low) & (inner_low <= inner_high) & (inner_high <= high)).all(), kind
        assert (high < form.nan).sum() > 50


@given(st.lists(st.floats(width=32), min_size=6, max_size=6), st.sampled_from(["add", "multiply"]))
def test_the_interval_of_a_term_holds_what_numpy_gives(values, operation):
    form = FORMATS["f32"]
    left, right = (sorted(map(form.nearest, three)) for three in (values[:3], values[3:]))
    term = Rounded(operation, form, form)(*(Variable(at[0], at[2]).term for at in (left, right)))
    with np.errstate(all="ignore"):
        result = EXACT[operation](*(np.float32(value_of(at[1], form)) for at in (left, right)))
    assert term.low <= form.nearest(float(result)) <= term.high


ORDERED = {
    "min": np.fmin,
    "max": np.fmax,
    "min.NaN": np.minimum,
    "max.NaN": np.maximum,
    "copysign": lambda sign, value: np.copysign(value, sign),
    "sub.rn": lambda left, right: np.float32(left) - np.float32(right),
}


@pytest.mark.parametrize("name", ORDERED)
def test_an_instruction_gives_what_numpy_does(name):
    case = floats.Case(f"{name}.f32 %d, %a, %b;", ("f32", "f32"), "f32")
    columns = floats.operands(case.kinds, 250)
    values = [floats.as_floats(column, "f32") for column in columns]
    with np.errstate(all="ignore"):
        results = floats.as_bits(ORDERED[name](*values), "f32")
    if name.startswith("m"):
        # NumPy leaves the order of the zeros open.
        are_zeros = (values[0] == 0) & (values[1] == 0)
        signed = columns[0] | columns[1] if "min" in name else columns[0] & columns[1]
        results = np.where(are_zeros, signed, results)
    floats.assert_holds(case, columns, floats.expected_of_ptx(case, columns), results, 250)


@each_format
@pytest.mark.parametrize("relation", ["eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("unordered", ["", "u"])
def test_a_comparison_is_exact(unordered, relation, form):
    text = f"setp.{relation}{unordered}.{form.name} %p, %a, %b; selp.b32 %d, 1, 0, %p;"
    case = floats.Case(text, (form.name,) * 2, "s32")
    columns = floats.operands(case.kinds, 250)
    left, right = (floats.as_floats(column, form.name) for column in columns)
    has_nan = np.isnan(left) | np.isnan(right)
    results = np.where(has_nan, bool(unordered), getattr(operator, relation)(left, right))
    expected = floats.expected_of_ptx(case, columns)
    floats.assert_holds(case, columns, expected, results.astype(int), len(results))

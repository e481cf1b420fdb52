import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.analysis.expressions.parser import parse_expression, parse_guard
from tests.support.enumeration import evaluate
from tests.support.helpers import kernel, refused

# No parentheses are forced here, so that precedence is compared with Python's too.
texts = st.recursive(
    st.sampled_from(["i", "j", "n", "0", "7", "0x10"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-"), inner),
        st.builds("{}{}{}".format, inner, st.sampled_from("*/%"), st.sampled_from("23n")),
        st.builds("-{}".format, inner),
        st.builds("({})".format, inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
    ),
)


@given(texts, st.integers(-20, 20), st.integers(-20, 20))
def test_values_ranges_and_text_against_python(text, i, j):
    expression = parse_expression(text, ["i", "j"], {"n": 5})
    value = evaluate(text, {"i": i, "j": j, "n": 5})
    assert expression.value_at({"i": i, "j": j}) == value
    assert evaluate(expression.text(), {"i": i, "j": j}) == value
    assert parse_expression(expression.text(), ["i", "j"], {}) == expression
    low, high = expression.interval({"i": (i - 2, i + 1), "j": (j, j + 3)})
    assert low <= value <= high


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("i * j", 3, "not affine"),
        ("i / j", 3, "positive constant"),
        ("i % 0", 3, "positive constant"),
        ("i + I", 5, "did you mean 'i'"),
        ("2i", 1, "2*i"),
        ("010", 1, "cannot read"),
        ("i + 1.5", 5, "cannot read"),
        ("(i + 1", 7, "expected ')'"),
        ("i j", 3, "an operator"),
        ("i ** 2", 4, "expected a number"),
        ("", 1, "found the end"),
        ("abs(i)", 1, "unknown function"),
        ("__import__('os')", 1, "unknown function"),
        ("i + \u0663", 5, "cannot read"),
        ("(" * 2000 + "i", 66, "nests"),
        ("i" + "/2" * 100, 132, "nests"),
        ("9*" * 60 + "i", 100, "bits"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_refusal_gives_the_position(text, position, cause):
    doc = kernel({"i": (4,), "j": (4,)}, {"name": "A", "element_size": 4, "reads": [["0", text]]})
    with refused("malformed_request", "/doc/arguments/0/reads/0/1", cause) as caught:
        kmeta.tile(doc)
    assert caught.value.detail.startswith(f"position {position} ")


comparisons = st.builds(
    "{} {} {}".format, texts, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), texts
)
guards = st.recursive(
    comparisons | st.builds("{} <= {}".format, comparisons, texts),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["&&", "||", "and", "or"]), inner),
        st.builds("({}) {} ({})".format, inner, st.sampled_from("&|"), inner),
        st.builds("({}) | ({}) & ({})".format, inner, inner, inner),
        st.builds("({})".format, inner),
    ),
    max_leaves=5,
)


@given(guards, st.integers(-9, 9), st.integers(-9, 9))
def test_guards_against_python(text, i, j):
    guard, values = parse_guard(text, ["i", "j"], {"n": 5}), {"i": i, "j": j}
    assert guard.passes(values) == evaluate(text, {**values, "n": 5})
    assert guard.negated().passes(values) != guard.passes(values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("i", "expected a comparison"),
        ("i = 2", "expected a comparison"),
        ("i & 1 == 0", "no bit operations"),
        ("(i & 1) == 0", "no bit operations"),
        ("i < 4 & 1", "expected a comparison"),
        ("(i < 1 || i > 2", "expected ')'"),
        ("(i < 1) + 1 > 0", "an operator"),
        ("(" * 2000 + "i < 1", "nests"),
    ],
    ids=lambda value: value[:16],
)
def test_what_is_no_guard_is_refused(text, cause):
    with refused("malformed_request", "/doc/where/0", cause):
        kmeta.validate(kernel({"i": (4,)}, where=[text]))

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.symbolic.expression_parser import parse_expression, parse_guards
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


def test_guards_may_be_chained_and_joined():
    chained = parse_guards("0 <= i < 4 && i != 2", ["i"], {})
    assert chained == [
        one for text in ("i >= 0", "3 >= i", "i - 2 != 0") for one in parse_guards(text, ["i"], {})
    ]
    for text in ("i", "i = 2", "i < 1 || i > 2"):
        with refused("malformed_request", "/doc/where/0", "expected"):
            kmeta.validate(kernel({"i": (4,)}, where=[text]))

"""Terms and the search over them, against plain arithmetic at every point."""

import operator
from itertools import product

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from kmeta.analysis.launches.inside import inside
from kmeta.core.layout import Layout
from kmeta.prover.answers import Proved
from kmeta.prover.digits import digit_equations
from kmeta.prover.facts import Facts
from kmeta.prover.isl.points import point_where
from kmeta.prover.search import Found, Search
from kmeta.symbolic import arithmetic, bits, machine, selection, tables
from kmeta.symbolic.conditions import any_path, at_most, equal
from kmeta.symbolic.evaluation import Evaluation
from kmeta.symbolic.printing import Printout
from kmeta.symbolic.terms import ZERO, Term, Variable, nodes_under
from tests.support.printouts import printed_value

VARIABLES = [Variable(0, 5, name="i"), Variable(-3, 4, name="j"), Variable(0, 3, name="k")]
POINTS = [
    dict(zip(VARIABLES, values, strict=True))
    for values in product(*(range(one.low, one.high + 1) for one in VARIABLES))
]


def toward_zero(a, b):
    return int(a / b) if b else 0


# Each is what kmeta builds, and what it should mean.
BINARY = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (arithmetic.product, operator.mul),
    (selection.least, min),
    (selection.greatest, max),
    (lambda a, b: machine.divided(a, b, ZERO), toward_zero),
    (lambda a, b: machine.left_over(a, b, ZERO), lambda a, b: b and a - toward_zero(a, b) * b),
    (lambda a, b: bits.bitwise("and", a, b), operator.and_),
    (lambda a, b: bits.bitwise("or", a, b), operator.or_),
    (lambda a, b: bits.bitwise("xor", a, b), operator.xor),
    (lambda a, b: selection.select(equal(a, 2), b, a), lambda a, b: b if a == 2 else a),
]
WITH_CONSTANT = [
    (operator.mul, operator.mul),
    (arithmetic.floor, operator.floordiv),
    (arithmetic.modulus, operator.mod),
    (lambda a, n: machine.wrapped(a * n, 4, True), lambda a, n: (a * n + 8) % 16 - 8),
    (lambda a, n: machine.wrapped(a - n, 4, False, is_marked=True), lambda a, n: (a - n) % 16),
    (
        lambda a, n: tables.looked_up(a, (0, 2, 3), (n, -1, 7)),
        lambda a, n: n if a < 2 else -1 if a < 3 else 7,
    ),
]


def _binary(pair, left, right):
    return pair[0](left[0], right[0]), list(map(pair[1], left[1], right[1]))


def _with_constant(pair, operand, number):
    return pair[0](operand[0], number), [pair[1](value, number) for value in operand[1]]


# A term, with its value at each point.
terms = st.recursive(
    st.sampled_from([(one.term, [point[one] for point in POINTS]) for one in VARIABLES])
    | st.integers(-9, 20).map(lambda number: (Term(number), [number] * len(POINTS))),
    lambda inner: (
        st.builds(_binary, st.sampled_from(BINARY), inner, inner)
        | st.builds(_with_constant, st.sampled_from(WITH_CONSTANT), inner, st.integers(1, 12))
    ),
    max_leaves=6,
)
comparisons = st.builds(
    _binary, st.sampled_from([(at_most, operator.le), (equal, operator.eq)]), terms, terms
)
JUNCTIONS = [
    (operator.and_, operator.and_),
    (lambda a, b: a | ~b, lambda a, b: a or not b),
    (lambda a, b: any_path([a & b, a & ~b, ~a & b]), operator.or_),
]
conditions = comparisons | st.builds(_binary, st.sampled_from(JUNCTIONS), comparisons, comparisons)


@given(terms)
def test_a_term_has_its_values_and_keeps_to_its_interval(built):
    term, values = built
    assert [Evaluation(point)(term) for point in POINTS] == values
    assert term.low <= min(values) <= max(values) <= term.high


@given(conditions, terms)
def test_cheap_reasoning_is_sound(guard, built):
    facts, (term, values) = Facts(guard[0]), built
    simple, bound = facts.simplified(term), facts.greatest(term)
    for point, is_live, value in zip(POINTS, guard[1], values, strict=True):
        assert not is_live or Evaluation(point)(simple) == value <= bound


@given(conditions, conditions)
def test_a_point_is_found_just_where_there_is_one(guard, trouble):
    exists = any(map(operator.and_, guard[1], trouble[1]))
    assert isinstance(Search().find(guard[0], trouble[0]), Found if exists else Proved)
    assert (point_where(guard[0] & trouble[0]) is not None) == exists


weights = st.tuples(*[st.sampled_from([0, 1, 2, 6, 8, 48, -6])] * 3, st.integers(-8, 8))


@given(weights, weights)
def test_digits_say_the_same_as_their_equation(left, right):
    sides = [
        sum(map(Term.__mul__, (one.term for one in VARIABLES), side), Term(side[3]))
        for side in (left, right)
    ]
    equations = digit_equations(tuple(sides), (Facts(), Facts()))
    for one, other in product(map(Evaluation, POINTS[::5]), map(Evaluation, POINTS[::7])):
        digits_agree = equations is not None and all(one(a) == other(b) for a, b in equations)
        assert digits_agree == (one(sides[0]) == other(sides[1]))


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(-14, 14)), max_size=3),
    st.integers(1, 3),
    st.integers(1, 4),
)
def test_inside_means_that_each_byte_is_in_an_element(axes, element_size, size):
    layout = Layout(
        element_size, [0] * len(axes), [n for n, _ in axes], [s for _, s in axes], "last"
    )
    starts = (
        sum(map(operator.mul, point, layout.byte_strides))
        for point in product(*map(range, layout.extents))
    )
    held = {start + byte for start in starts for byte in range(element_size)}
    offset = Variable(-130, 130)
    condition = inside(layout, offset.term, Term(size))
    for at in range(-130, 131):
        assert Evaluation({offset: at})(condition) == held.issuperset(range(at, at + size))


# Small enough for every pair. They touch at their ends, where the folding rules turn.
X, Y, Z = (one.term for one in VARIABLES)
EDGY = [X, Y, Z + 5, Z + 1, Z * 3 - Y, X * 2 + Z * 3, arithmetic.floor(X + Y * 7, 3) + 1, -X - 1]


@pytest.mark.parametrize(("build", "meaning"), BINARY)
def test_every_pair_of_small_terms(build, meaning):
    for left, right in product(EDGY, repeat=2):
        term = build(left, right)
        facts = [fact for atom, _ in term.parts for fact in atom.facts()]
        for at in map(Evaluation, POINTS):
            assert term.low <= at(term) == meaning(at(left), at(right)) <= term.high
            assert all(at(fact) >= 0 for fact in facts)


def test_every_small_term_under_every_comparison():
    for term, other, limit in product(EDGY, EDGY, (-2, 3)):
        guard = at_most(other, limit)
        chosen, halved = selection.select(guard, term, ZERO), arithmetic.floor(term, 2)
        bound = Facts(guard).greatest(term)
        for at in map(Evaluation, POINTS):
            assert chosen.low <= at(chosen) <= chosen.high
            assert at(halved) == at(term) // 2
            assert not at(guard) or at(term) <= bound


@given(terms | conditions)
def test_the_printed_text_has_the_same_values(built):
    subject, values = built
    printout = Printout(subject)
    # The text of a table does not hold its values.
    assume(not any(isinstance(node, tables.Lookup) for node in nodes_under(subject)))
    for point, value in list(zip(POINTS, values, strict=True))[::7]:
        named = {variable.name: number for variable, number in point.items()}
        assert printed_value(printout(subject), printout.legend, named) == value


def test_two_variables_of_one_name_are_told_apart():
    lanes = [Variable(0, 3, name=name).term for name in ("lane", "lane", "lane_2")]
    printout = Printout(*lanes)
    assert len(set(map(printout, lanes))) == 3

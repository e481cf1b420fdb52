import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmeta.analysis import solver
from kmeta.analysis.layouts import sums

terms = st.lists(st.tuples(st.integers(-40, 40), st.integers(0, 5)), max_size=5)


def all_values(terms):
    choices = [[step * count for count in range(most + 1)] for step, most in terms]
    return set(map(sum, itertools.product(*choices)))


@pytest.mark.parametrize("solve", [sums.search, solver.solve_sum])
@given(terms, st.integers(-100, 200), st.integers(0, 6))
def test_a_sum_is_found_exactly_when_there_is_one(solve, terms, low, width):
    counts = solve(terms, low, low + width)
    assert (counts is not None) == any(low <= value <= low + width for value in all_values(terms))
    if counts is not None:
        assert all(0 <= count <= most for count, (_, most) in zip(counts, terms, strict=True))
        assert low <= sums.value_of(terms, counts) <= low + width


@given(terms, st.integers(0, 400))
def test_greatest_finds_the_greatest(terms, ceiling):
    terms = sorted(((abs(step), most) for step, most in terms if step), reverse=True)
    best = max(value for value in all_values(terms) if value <= ceiling)
    assert sums.value_of(terms, sums.greatest(terms, ceiling)) == best

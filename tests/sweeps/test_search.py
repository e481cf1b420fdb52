"""Choosing and shrinking sizes, on made-up faults whose every point is known."""

from itertools import product
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.checking.sweeps import exploring
from kmeta.checking.sweeps.axes import axes_of
from kmeta.checking.sweeps.shrinking import EXACT_PLACES
from kmeta.checking.sweeps.trials import Judged, PassedOver, Trial

LAUNCH = kmeta.Launch(grid=[1])
RESULT = kmeta.validate(LAUNCH)


def never(**_):
    return False


def explored(sizes, fails=never, *, refuses=never, overflows=never, trials=100, seed=0):
    calls = []

    def attempt(chosen):
        calls.append(tuple(chosen.values()))
        if refuses(**chosen) or overflows(**chosen):
            obstacle = "refused" if refuses(**chosen) else "too_large"
            return Trial(chosen, passed_over=PassedOver(obstacle, ""))
        return Trial(chosen, [Judged(LAUNCH, RESULT, fails(**chosen))])

    return exploring.explore(axes_of(sizes), attempt, trials, seed), calls


def ranges(most_values):
    return st.builds(
        lambda start, count, step: range(start, start + count * step, step),
        st.integers(-3, 300),
        st.integers(1, most_values),
        st.integers(1, 5),
    )


def boxes(most_values):
    axis = ranges(most_values) | st.lists(st.integers(0, 999), min_size=1, max_size=9, unique=True)
    return st.lists(axis, min_size=1, max_size=3).map(lambda axes: dict(zip("abc", axes)))  # noqa: B905


def scattered(salt, one_in):
    return lambda **sizes: hash((salt, *sizes.values())) % one_in == 0


@given(boxes(16), st.integers(1, 100), st.integers(0, 9))
def test_the_trials_are_spent_on_distinct_sizes_from_the_box(sizes, trials, seed):
    refuses, overflows = scattered(seed, 3), lambda **chosen: prod(chosen.values()) > 10**5
    report, calls = explored(sizes, refuses=refuses, overflows=overflows, trials=trials, seed=seed)
    box = set(product(*sizes.values()))
    assert len(set(calls)) == len(calls) == report.tried == min(trials, len(box))
    assert set(calls) <= box
    assert report.exhaustive == (set(calls) == box)
    assert report.refused + report.too_large + len(report.results) == report.tried


@given(boxes(EXACT_PLACES), st.integers(0, 999), st.integers(2, 40), st.integers(1, 100))
def test_enumeration_finds_no_smaller_fault_along_any_size(sizes, salt, one_in, trials):
    fails, refuses = scattered(salt, one_in), scattered(-salt - 5, 4)
    report, calls = explored(sizes, fails, refuses=refuses, trials=trials)
    assert len(set(calls)) == len(calls)
    if (found := report.sizes) is None:
        assert all(refuses(**trial.sizes) or not fails(**trial.sizes) for trial in report.trials)
        return
    assert fails(**found)
    assert not refuses(**found)
    for name, values in sizes.items():
        for smaller in (found | {name: value} for value in values if value < found[name]):
            assert refuses(**smaller) or not fails(**smaller)


@given(st.integers(1, 3000), st.sampled_from([1, 2, 3, 8, 10, 96]), st.sampled_from([0, 7, 128]))
def test_a_long_range_ends_at_the_fault_that_enumeration_meets_first(least, multiple, tile):
    def fails(n):
        return n >= least and (not tile or n % tile != 0)

    def refuses(n):
        return n % multiple != 0

    values = range(1, 96 * 1000 + 97)
    report, _ = explored({"n": values}, fails, refuses=refuses)
    assert report.sizes == {"n": next(n for n in values if fails(n) and not refuses(n))}


def test_an_unmasked_tail_is_reported_at_its_first_size():
    report, _ = explored({"n": range(128, 2**20)}, lambda n: n % 128 != 0)
    assert report.sizes == {"n": 129}


@pytest.mark.parametrize("trials", [12, 100])
def test_an_overflow_just_below_the_memory_is_found_and_shrunk(trials):
    report, _ = explored(
        dict.fromkeys("abc", range(1, 2**20)),
        lambda a, b, c: a * b * c > 2**31,
        overflows=lambda a, b, c: a * b * c > 1.3 * 2**31,
        trials=trials,
    )
    a, b, c = report.sizes.values()
    assert a * b * c > 2**31 >= max((a - 1) * b * c, a * (b - 1) * c, a * b * (c - 1))


def test_the_largest_sizes_are_found_past_a_rule_that_refuses_both_ends():
    sizes = {"rows": range(1, 2**20), "width": range(1, 2**20)}
    report, _ = explored(
        sizes,
        lambda rows, width: rows * width > 2**33,
        refuses=lambda rows, width: width % 4096 != 0,
        overflows=lambda rows, width: rows * width > 2**34,
        trials=12,
    )
    assert report.sizes["width"] % 4096 == 0


def test_the_extremes_come_first_and_then_each_edge():
    _, calls = explored({"h": range(3, 5000), "w": range(7, 900)})
    assert set(calls[:4]) == set(product((3, 4999), (7, 899)))
    edges = {2**bits + shift for bits in range(3, 13) for shift in (-1, 0, 1)}
    assert edges <= {h for h, _ in calls[:40]}


def test_each_choice_meets_the_largest_sizes():
    sizes = {"n": range(1, 10**6), "kind": ["a", "b", "c", "d"]}
    report, _ = explored(sizes, lambda n, kind: kind == "c" and n > 999_990, trials=12)
    assert report.sizes == {"n": 999_991, "kind": "c"}


def test_the_seed_decides_the_random_sizes():
    first, again, other = (explored({"n": range(2**70)}, seed=seed)[1] for seed in (0, 0, 1))
    assert first == again != other


def test_shrinking_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(exploring, "MAX_SHRINKING_TRIALS", 50)
    report, calls = explored(dict.fromkeys("ab", range(10**6)), lambda a, b: b and abs(a - b) < 2)
    assert len(calls) == report.tried + 50
    assert "until the trials for that ran out" in str(report)

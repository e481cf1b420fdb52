import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.analysis import solver
from kmeta.analysis.layouts import sums
from tests.support.enumeration import holders_by_byte
from tests.support.helpers import array, buffer, codes, refused
from tests.support.strategies import numpy_parents, strided_arrays, views_of


def scattered(seed, rank, extent=2):
    """Strides with no structure, which make overlap a subset-sum problem."""
    strides = random.Random(seed).sample(range(2**40, 2**41), rank)
    return array([extent] * rank, "uint8", byte_strides=strides)


@given(strided_arrays(min_extent=0), strided_arrays(min_extent=0))
def test_two_views_against_enumeration(first, second):
    ours, theirs = holders_by_byte(first), holders_by_byte(second)
    result = kmeta.overlap(first, second)
    assert result.overlaps == ("yes" if ours.keys() & theirs.keys() else "no")
    if witness := result.witness:
        assert tuple(witness.point) in ours[witness.address]
        assert tuple(witness.other_point) in theirs[witness.address]


@given(strided_arrays(min_extent=0, max_rank=4, address=4096))
def test_one_view_against_enumeration(doc):
    holders = holders_by_byte(doc)
    shares = any(len(points) > 1 for points in holders.values())
    result = kmeta.overlap(doc)
    assert result.overlaps == ("yes" if shares else "no")
    assert ("self_overlap" in codes(kmeta.validate(doc))) == shares
    if witness := result.witness:
        assert witness.point != witness.other_point
        assert {tuple(witness.point), tuple(witness.other_point)} <= {*holders[witness.address]}
    gapless = not shares and (not holders or max(holders) - min(holders) + 1 == len(holders))
    assert kmeta.describe(doc).gapless == gapless


@given(st.data(), numpy_parents())
def test_live_views_against_numpy(data, parent):
    first, second = data.draw(views_of(parent)), data.draw(views_of(parent))
    result = kmeta.overlap(kmeta.Array.from_object(first), kmeta.Array.from_object(second))
    assert (result.overlaps == "yes") == np.shares_memory(first, second)


def test_slices_of_a_huge_array_take_a_few_steps_and_no_solver(monkeypatch):
    monkeypatch.setattr(sums, "SEARCH_STEPS", 60)
    monkeypatch.setattr(solver, "solve_sum", None)
    chance, side, verdicts = random.Random(1), 10_000, []

    def sliced():
        picks = [range(chance.randrange(7), side, chance.choice([1, 2, 3, 4, 6])) for _ in "zyx"]
        picks = [pick[:: chance.choice([1, -1])] for pick in picks]
        pitches = [4 * side * side, 4 * side, 4]
        pairs = list(zip(picks, pitches, strict=True))
        return picks, array(
            [len(pick) for pick in picks],
            byte_strides=[pick.step * pitch for pick, pitch in pairs],
            byte_offset=sum(pick[0] * pitch for pick, pitch in pairs),
        )

    for _ in range(200):
        (ours, first), (theirs, second) = sliced(), sliced()
        meet = all(
            any(n in a and n in b for n in range(60)) for a, b in zip(ours, theirs, strict=True)
        )
        verdicts.append(kmeta.overlap(first, second).overlaps)
        assert verdicts[-1] == ("yes" if meet else "no")
    assert min(verdicts.count("yes"), verdicts.count("no")) > 40


def test_isl_settles_what_the_search_cannot():
    doc = scattered(seed=3, rank=5, extent=3000)
    with pytest.raises(sums.SearchLimitError):
        sums.search([(stride, 2999) for stride in doc["byte_strides"]], 2**52, 2**52)
    witness = kmeta.overlap(doc).witness
    offsets = kmeta.offsets(doc, [witness.point, witness.other_point]).byte_offsets
    assert witness.point != witness.other_point
    assert offsets == [witness.address] * 2


def test_the_answer_is_unknown_when_the_solver_runs_out(monkeypatch):
    monkeypatch.setattr("kmeta.prover.solver.SOLVER_SECONDS", 0.001)
    result = kmeta.overlap(scattered(seed=1, rank=32))
    assert (result.overlaps, result.witness) == ("unknown", None)
    assert "not_proved" in codes(kmeta.validate(scattered(seed=1, rank=32)))


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ({}, {}, "yes"),
        ({"allocation": "a"}, {}, "yes"),
        ({"allocation": "a"}, {"allocation": "b"}, "no"),
        ({"address": 64}, {}, "unknown"),
        ({"address": 64, "allocation": "a"}, {"allocation": "a"}, "yes"),
        ({"address": 64, "allocation": "a"}, {"allocation": "b"}, "no"),
        ({"address": 64}, {"address": 79}, "yes"),
        ({"address": 64}, {"address": 80}, "no"),
        ({"address": 64, "allocation": "a"}, {"address": 64, "allocation": "b"}, "yes"),
    ],
)
def test_what_is_known_of_the_memory_decides(first, second, verdict):
    for pair in ((first, second), (second, first)):
        result = kmeta.overlap(*(array([4], **one) for one in pair))
        assert (result.overlaps, bool(result)) == (verdict, verdict != "no")


def test_a_host_pointer_does_not_say_where_its_allocation_starts():
    inside = buffer((16, 1), host=64, allocation="a")
    assert kmeta.overlap(inside, array([4], allocation="a")).overlaps == "unknown"


def test_a_fault_in_the_other_view_points_at_it():
    with refused("invalid_document", "/other/shape/0"):
        kmeta.overlap(array([4]), array([-4]))

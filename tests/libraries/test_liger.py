"""Every kernel of Liger 0.8.7, forward and backward, at three sizes."""

from collections import Counter

import pytest

import kmeta
from tests.samples.oracles import liger_launches

# Each overflows int32 once a tensor passes 2**31 elements.
OVERFLOWS = {
    "group_norm.py": [68, 157],
    "embedding.py": [37, 61],
    "multi_token_attention.py": [40, 58],
    "fused_neighborhood_attention.py": [193, 277, 385, 505, 603, 732],
}


@pytest.fixture(scope="module")
def judged():
    results = []
    for name, case in liger_launches.cases():
        with kmeta.triton.capture() as launches:
            case()
        results += [(name, launch, kmeta.validate(launch)) for launch in launches]
    return results


def test_nearly_all_launches_are_proved(judged):
    tally = Counter(result.proved for *_, result in judged)
    assert tally.total() == 271
    assert tally[True] >= 250


def test_just_the_kernels_that_overflow_are_flagged(judged):
    first_faults = {}
    for name, launch, result in judged:
        errors = [one for one in result.findings if one.severity == "error"]
        assert not errors or name.endswith("/huge")
        assert {one.code for one in errors} <= {"index_wraps"}
        if errors:
            at = errors[0].witness
            first_faults[launch.name] = at["file"].rpartition("/")[2], at["line"]
    expected = [(file, line) for file, lines in OVERFLOWS.items() for line in lines]
    assert sorted(first_faults.values()) == sorted(expected)


def test_races_are_ruled_out_wherever_a_program_keeps_each_element_to_one_lane(judged):
    # It reads the target's logit as a scalar, and later writes the row with no barrier between.
    unproved = {
        (launch.name, result.checks.races.verdict)
        for _, launch, result in judged
        if result.checks.races.verdict != "proved"
    }
    assert unproved == {("liger_cross_entropy_kernel", "not_proved")}


def test_cutting_the_last_row_from_a_proved_argument_is_noticed(judged):
    cuts = 0
    for name, launch, result in judged:
        if not name.endswith("/odd") or not result.proved:
            continue
        data, written = launch.model_dump(), {one.argument for one in result.accesses}
        for argument in data["arguments"]:
            doc = argument.get("doc", {})
            is_plain = doc.get("shape") and doc["byte_strides"][0] and "values" not in argument
            if (
                is_plain
                and argument["name"] in written
                and argument["name"].lower().startswith("x")
            ):
                doc["shape"][0] -= 1
                assert not kmeta.validate(data).proved, (name, argument["name"])
                doc["shape"][0] += 1
                cuts += 1
    assert cuts >= 20

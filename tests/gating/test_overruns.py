"""What an accepted overrun does to its neighbours, and to the other calls of its line."""

import json

import pytest

import kmeta
from tests.support.gating import gather, ints, launch, marks, read, saved, write
from tests.support.helpers import cli, needs_nvcc

OUT = [{"code": "out_of_bounds"}]
POOL = {"allocation": "pool", "allocation_size": 128}
NEIGHBOURS = pytest.mark.parametrize(
    "placed",
    [
        lambda offset: ints(byte_offset=offset, **POOL),
        lambda offset: ints(address=0x10000 + offset, allocation_size=32),
    ],
    ids=["one allocation", "addresses"],
)
TWO_CALLS = """__device__ __forceinline__ int after(const int* x, int by) {
    return x[threadIdx.x + by];
}
__global__ void shift(const int* x, int* y) {
    int one = after(x, 1);  // kmeta: accept out_of_bounds
    int two = after(x, 2);
    y[threadIdx.x] = one + two;
}
"""


@NEIGHBOURS
@pytest.mark.parametrize(("shift", "is_spoilt"), [(1, False), (2, True), (-1, False), (-2, True)])
def test_a_store_spoils_just_the_contents_that_it_reaches(placed, shift, is_spoilt):
    index = {"doc": placed(72 if shift > 0 else 0), "values": [0] * 8}
    doc = launch({10: write("y", shift), 11: gather("x")}, y={"doc": placed(36)}, index=index)
    assert (("not_proved", 11, False) in marks(kmeta.validate(doc, accept=OUT))) == is_spoilt


@NEIGHBOURS
@pytest.mark.parametrize(
    ("stray", "other", "verdict"),
    [
        (write("x", 2), read("y"), "not_proved"),
        (read("x", 2), write("y"), "not_proved"),
        (read("x", 2), read("y"), "proved"),
        (write("x", 1), read("y"), "proved"),
    ],
    ids=["write", "read", "two reads", "short of it"],
)
def test_an_overrun_into_a_neighbour_may_race_with_it(placed, stray, other, verdict):
    doc = launch({10: stray, 11: other}, x={"doc": placed(0)}, y={"doc": placed(36)})
    result = kmeta.validate(doc, accept=OUT, require=["races"], strict=True)
    assert (result.checks.races.verdict, result.valid) == (verdict, verdict == "proved")


def test_a_store_that_spoils_its_own_index_is_still_reported(tmp_path):
    index = {"doc": ints(byte_offset=32, **POOL), "values": list(range(1, 9))}
    scatter = read("index", into="%i") + write("x", at="%i")
    doc = launch({10: scatter}, x={"doc": ints(**POOL)}, index=index)
    result = kmeta.validate(doc, accept=OUT)
    assert marks(result) == {("out_of_bounds", 10, True), ("not_proved", 10, False)}
    assert (result.checks.bounds.verdict, result.unused_rules) == ("faulty", None)
    assert not kmeta.validate(doc, accept=[OUT[0] | {"inside_allocation": True}]).valid
    command = "validate", saved(doc, tmp_path / "doc.json"), "--baseline", tmp_path / "known.json"
    assert cli(*command, "--update-baseline").exit_code == cli(*command, "--strict").exit_code == 0


@needs_nvcc
def test_each_call_of_a_function_answers_for_itself(tmp_path):
    (source := tmp_path / "calls.cu").write_text(TWO_CALLS)
    command = "check", source, "--grid=1", "--block=8", "x=i32[8]", "y=i32[8]"
    run = cli(*command)
    assert (run.exit_code, "calls.cu:6" in run.stdout) == (1, True)
    command += ("--baseline", baseline := tmp_path / "known.json")
    assert cli(*command, "--update-baseline").exit_code == cli(*command).exit_code == 0
    assert [rule["argument"] for rule in json.loads(baseline.read_text())] == ["x"]
    source.write_text(TWO_CALLS.replace("one + two", "one + two + after(x, 3)"))
    assert cli(*command).exit_code == 1

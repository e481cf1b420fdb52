"""What a Triton kernel states of itself, and what its ops demand: each is held to the launch."""

import pytest

import kmeta
from kmeta.triton import Checker, capture
from tests.support.helpers import only
from tests.support.snippets import outcome

pytest.importorskip("triton")

from tests.launches import promising_kernels as kernels
from tests.samples.traps import triton_kernels as traps


def f32(*shape):
    return kmeta.Array(shape=shape, dtype="f32")


def i32(*shape):
    return kmeta.Array(shape=shape, dtype="int32")


def launch_of(kernel, *arguments, **options):
    with capture() as launches:
        kernel[(1,)](*arguments, **options)
    [launch] = launches
    return launch


@pytest.mark.parametrize(
    ("kernel", "true", "false", "hint"),
    [
        (kernels.equal_runs, 8, 2, "tl.max_constancy"),
        (kernels.counting_runs, 32, 6, "tl.max_contiguous"),
        (kernels.aligned_start, 32, 34, "tl.multiple_of"),
        (kernels.aligned_rows, 32, 34, "tl.multiple_of"),
        (kernels.equal_mask, 32, 34, "tl.max_constancy"),
        (kernels.divided_runs, 32, 6, "tl.max_contiguous"),
        (kernels.hinted_in_a_loop, 32, 34, "tl.multiple_of"),
        (kernels.assumed, 2, -2, "tl.assume"),
        (kernels.gathered, 0, 1, "tl.gather"),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_promise_is_proved_only_where_it_is_true(kernel, true, false, hint):
    assert kmeta.validate(launch_of(kernel, f32(4096), true)).proved
    result = kmeta.validate(launch_of(kernel, f32(4096), false))
    assert not result.proved
    assert hint in only(result, "not_proved").message


@pytest.mark.parametrize("rows", [64, 37])
def test_a_false_hint_on_an_axis_that_is_not_contiguous_does_no_harm(rows):
    assert outcome(launch_of(kernels.tutorial_rows, f32(rows, 32), rows, 32)) == "safe"


def test_the_same_hint_counts_once_that_axis_is_contiguous():
    assert outcome(launch_of(kernels.tutorial_rows, f32(99), 37, 1)) == "open"


def test_a_failing_assert_names_its_lane_and_message():
    assert kmeta.validate(launch_of(kernels.asserted, 64, debug=True)).checks.asserts.verdict == (
        "proved"
    )
    finding = only(kmeta.validate(launch_of(kernels.asserted, 63, debug=True)), "assert_fails")
    assert (finding.witness["lane"], "too few" in finding.message) == ([63], True)


def test_an_assert_on_unknown_contents_is_open_and_no_finding():
    result = kmeta.validate(launch_of(kernels.asserted_contents, i32(4), debug=True))
    assert (result.checks.asserts.verdict, result.findings) == ("not_proved", [])


def test_a_gather_reads_the_lane_that_it_names():
    launches = (launch_of(kernels.gathered, f32(size), 0) for size in (22, 21))
    assert list(map(outcome, launches)) == ["safe", "out_of_bounds"]


def test_a_gather_of_a_carried_tensor_differs_from_trip_to_trip():
    assert outcome(launch_of(kernels.gathered_on_each_trip, f32(2), 8)) != "safe"


def test_a_pointer_with_free_top_bits_does_not_make_code_dead():
    assert outcome(launch_of(traps.tagged_pointer_triton, i32(32), 0)) == "safe"
    assert outcome(launch_of(traps.tagged_pointer_triton, i32(32), 32)) != "safe"


@pytest.mark.parametrize(
    ("n", "step", "is_safe"), [(2**30, 2**29, True), (2**31 - 1, 2**30 + 1, False), (5, 0, False)]
)
def test_a_counter_that_wraps_makes_more_trips(n, step, is_safe, monkeypatch):
    # Running such a loop takes all the time that it is given.
    monkeypatch.setattr("kmeta.kinds.launch.checks.LAUNCH_SECONDS", 0.5)
    assert (outcome(launch_of(traps.wrapping_counter, i32(3), n, step)) == "safe") == is_safe


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((8, 8, 0, 0), "safe"),
        ((8, 8, 0, 4), "safe"),
        ((8, 8, 0, 2), "misaligned_access"),
        ((8, 8, -2, 0), "out_of_bounds"),
        ((8, 8, 0, -4), "out_of_bounds"),
        ((4, 6, 0, 0), "misaligned_access"),
        ((5, 8, 0, 0), "open"),
        ((0, 8, 0, 0), "open"),
    ],
)
def test_what_a_descriptor_store_demands(arguments, expected):
    with Checker(device="h100").capture() as launches:
        kernels.described[(1,)](f32(4, 8), *arguments)
    assert outcome(launches[0]) == expected

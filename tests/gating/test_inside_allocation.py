"""`inside_allocation`, against a list of the bytes that are reached."""

from hypothesis import example, given
from hypothesis import strategies as st

import kmeta
from tests.support.gating import gather, ints, launch, read, write
from tests.support.helpers import array, kernel

RULE = {"code": "out_of_bounds", "inside_allocation": True}
VIEWS = st.tuples(
    st.integers(1, 5), st.sampled_from([1, 2, -1]), st.integers(0, 6), st.integers(0, 6)
)


def view_with(count, stride, before, after):
    """With the places of its elements, and of its allocation's, counted from its first."""
    places = [number * stride for number in range(count)]
    allocation = range(min(places) - before, max(places) + after + 1)
    sizes = {"byte_offset": -4 * allocation.start, "allocation_size": 4 * len(allocation)}
    return array([count], "int32", byte_strides=[4 * stride], **sizes), places, allocation


def assert_agrees(doc, leaves_view, stays):
    result = kmeta.validate(doc, accept=[RULE])
    found = {finding.witness["inside_allocation"] for finding in result.findings}
    assert found == ({stays} if leaves_view else set())
    assert result.valid == stays


@given(VIEWS, st.lists(st.integers(-7, 7), min_size=1, max_size=2), st.integers(1, 6))
@example((4, 1, 0, 1), [1], 4)
@example((4, 1, 0, 1), [2], 4)
@example((4, 1, 1, 0), [-1], 4)
@example((4, 1, 1, 0), [-2], 4)
@example((4, 1, 0, 1), [1, 2], 4)
def test_a_line_of_a_launch(view, shifts, threads):
    doc, places, allocation = view_with(*view)
    reached = {thread + shift for thread in range(threads) for shift in shifts}
    line = "".join(read("x", shift) for shift in shifts)
    assert_agrees(
        launch({10: line}, threads=threads, x={"doc": doc}),
        not reached <= set(places),
        reached <= set(allocation),
    )


@given(VIEWS, st.integers(-4, 4), st.integers(1, 6))
def test_a_reference_of_a_loop_nest(view, shift, trips):
    doc, places, allocation = view_with(*view)
    indices = {trip + shift for trip in range(trips)}
    assert_agrees(
        kernel({"i": [trips]}, {"name": "x", "doc": doc, "reads": [[f"i + ({shift})"]]}),
        not indices <= set(range(len(places))),
        {index * view[1] for index in indices} <= set(allocation),
    )


def test_an_allocation_that_is_not_known_holds_nothing():
    result = kmeta.validate(launch({10: write("x", 1)}), accept=[RULE])
    assert (result.valid, "inside_allocation" in result.findings[0].witness) == (False, False)


def test_an_open_access_of_the_same_line_leaves_no_proof():
    doc = launch({10: read("x", 1) + gather("x")}, x={"doc": ints(allocation_size=64)})
    result = kmeta.validate(doc, accept=[RULE])
    assert (result.valid, result.findings[0].witness["inside_allocation"]) == (False, False)

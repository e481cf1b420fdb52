"""`Checker(layouts=…)`, with NumPy's arrays and kmeta's. PyTorch's are in tests/libraries."""

from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta.checking.triton.calls import Call
from kmeta.checking.triton.gaps import spacing_for
from kmeta.triton import Checker, LaunchError, LaunchWarning

pytest.importorskip("triton")
from tests.launches.variant_kernels import copy_rows, fill, gather

BOTH = ["padded", "stepped"]


def matrix():
    return np.zeros((5, 24), np.float32)


def document():
    return kmeta.Array(shape=[5, 24], dtype="f32")


def steps(array):
    strides = array.byte_strides if isinstance(array, kmeta.Array) else array.strides
    return [stride // 4 for stride in strides]


def copy(x, out, x_steps=None, out_steps=None):
    copy_rows[(5,)](x, out, *(x_steps or steps(x)), *(out_steps or steps(out)), 24, 32)


def blamed(function, *args, layouts=BOTH, **kwargs):
    with pytest.raises(LaunchError) as raised:
        Checker(layouts=layouts).check(function, *args, **kwargs)
    findings = [found for result in raised.value.report.results for found in result.findings]
    causes = {(found.witness["layout_of"], found.witness["layout"]) for found in findings}
    for argument, layout in causes:
        assert f"(with {argument!r} {layout})" in str(raised.value)
    return causes


@pytest.mark.parametrize("make", [matrix, document])
def test_strides_that_are_passed_are_proved(make):
    report = Checker(layouts=BOTH).check(copy, make(), out=make())
    assert (report.proved, len(report.launches), report.notes) == (True, 5, [])


@pytest.mark.parametrize("make", [matrix, document])
def test_an_assumed_stride_is_found_with_its_argument_and_layout(make):
    def dense_x(x, out):
        copy(x, out, x_steps=[24, 1])

    def dense_rows_of_out(x, out):
        copy(x, out, out_steps=[steps(out)[0], 1])

    assert Checker().check(dense_x, make(), make()).proved
    assert blamed(dense_x, make(), make()) == {("x", "padded"), ("x", "stepped")}
    assert blamed(dense_rows_of_out, make(), out=make()) == {("out", "stepped")}
    assert Checker(layouts=["padded"]).check(dense_rows_of_out, make(), make()).proved


def test_an_accepted_finding_does_not_hide_another_arguments():
    def dense(x, out):
        copy(x, out, [24, 1], [24, 1])

    rules = [{"code": "out_of_bounds", "argument": name} for name in ("x", "out")]
    report = Checker(layouts=["padded"], accept=rules).check(dense, matrix(), matrix())
    assert (report.valid, report.proved, report.unused_rules) == (True, False, [])
    with pytest.raises(LaunchError, match="with 'out' padded"):
        Checker(layouts=["padded"], accept=rules[:1]).check(dense, matrix(), matrix())


def test_a_kernel_names_its_own_arguments():
    assert blamed(fill[(1,)], np.zeros(32, np.float32), 32) == {("out", "stepped")}


def test_a_contiguous_copy_is_proved_once():
    report = Checker(layouts=BOTH).check(
        lambda x: copy(np.ascontiguousarray(x), document(), [24, 1]), matrix()
    )
    assert report.proved
    assert all(launch.arguments[0].doc.byte_strides == [96, 4] for launch in report.launches)


def test_a_refusal_is_no_fault_and_is_mentioned():
    def picky(x):
        if not x.flags.c_contiguous:
            raise ValueError("x must be contiguous")
        copy(x, matrix(), [24, 1])

    report = Checker(layouts=["padded"], strict=True).check(picky, matrix())
    assert report.proved
    assert report.notes == [
        "note: with 'x' padded, the function refuses the view before it launches: "
        "ValueError: x must be contiguous"
    ]


def test_a_launch_before_a_late_refusal_counts():
    def late(x):
        copy(x, matrix(), [24, 1])
        assert x.flags.c_contiguous

    assert blamed(late, matrix(), layouts=["padded"]) == {("x", "padded")}


def test_an_error_of_the_first_call_is_raised():
    with pytest.raises(ZeroDivisionError):
        Checker(layouts=BOTH).check(lambda x: 1 / 0, matrix())


def test_arrays_inside_containers():
    pair = namedtuple("Pair", "x out")(matrix(), matrix())
    nested = {"pairs": [pair]}
    nested["itself"] = nested

    def unpack(state):
        copy(state["pairs"][0].x, state["pairs"][0].out, out_steps=[24, 1])

    with pytest.raises(LaunchError, match=r"with .state\['pairs'\]\[0\]\[1\]. padded"):
        Checker(layouts=["padded"]).check(unpack, nested)
    assert nested["pairs"][0] is pair


def look_up(table, index, out):
    gather[(4,)](table, index, out, *steps(table), *steps(index), *steps(out))


def lookup_arrays():
    return np.zeros(9, np.float32), np.array([8, 0, 3, 1], np.int32), np.zeros(4, np.float32)


def test_integers_keep_their_values():
    report = Checker(layouts=BOTH).check(look_up, *lookup_arrays())
    assert report.proved
    assert [launch.arguments[1].values for launch in report.launches] == [[8, 0, 3, 1]] * 4
    assert "'table', 'index' and 'out' cannot be padded" in str(report)


def test_each_call_meets_the_integers_as_they_were():
    def advancing(table, index, out):
        look_up(table, index, out)
        index += 1

    arrays = lookup_arrays()
    assert Checker(layouts=["stepped"]).check(advancing, *arrays).proved
    assert arrays[1].tolist() == [9, 1, 4, 2]


def test_junk_stays_junk_in_a_copy():
    table, index, out = lookup_arrays()
    kmeta.triton.check(gather[(4,)], table, index.copy(), index, 1, 1, 1)
    with pytest.warns(LaunchWarning):
        report = Checker(layouts=["stepped"]).check(look_up, table, index, out)
    assert not any(result.proved for result in report.results)
    # The first call is open too, so no layout is to blame.
    assert "stepped" not in str(report)


def test_hints_follow_their_arrays():
    table, out = (kmeta.Array(shape=[count], dtype="f32") for count in (9, 4))
    index = kmeta.Array(shape=[4], dtype="int32")
    checker = Checker(layouts=["stepped"], value_ranges=[(index, 0, 8)], fully_written=[out])
    report = checker.check(look_up, table, index, out)
    assert report.proved
    assert [result.checks.coverage.verdict for result in report.results] == ["proved"] * 4


def test_an_output_that_is_swapped_for_a_copy_is_mentioned():
    out = matrix()
    checker = Checker(layouts=["padded"], fully_written=[out])
    report = checker.check(lambda out: copy(matrix(), np.ascontiguousarray(out)), out)
    assert "with 'out' padded, no launch is given all of fully_written[0]" in str(report)


def calls_of(*arrays, layouts=BOTH):
    calls = []

    def keep(*given):
        calls.append(given)
        fill[(1,)](kmeta.Array(shape=[32], dtype="f32"), 32)

    return calls, Checker(layouts=layouts).check(keep, *arrays)


def test_one_array_that_is_passed_twice_stays_one():
    calls, _ = calls_of(x := matrix(), x)
    assert [first is second for first, second in calls] == [True] * 3


def test_views_that_overlap_still_do():
    memory = np.arange(6 * 24, dtype=np.float32).reshape(6, 24)
    calls, _ = calls_of(memory[1:], memory[:-1])
    assert len(calls) == 5
    for later, earlier in calls[1:]:
        assert not later.flags.c_contiguous
        later[0, 3] = -1
        assert earlier[1, 3] == -1


def test_views_that_only_interleave_are_varied_alone():
    left, right = np.hsplit(matrix(), 2)
    calls, _ = calls_of(left, right, layouts=["stepped"])
    assert [(first is left, second is right) for first, second in calls[1:]] == [
        (False, True),
        (True, False),
    ]


def test_an_overlap_that_cannot_be_kept_is_mentioned():
    _, report = calls_of(x := matrix(), x.reshape(-1), layouts=["padded"])
    assert "with 'args[0]' padded, it shares no memory with 'args[1]'" in str(report)


def test_another_kind_of_array_is_mentioned():
    class Foreign:
        __dlpack__ = None

    _, report = calls_of(matrix(), Foreign(), 1.5)
    assert report.notes == ["note: 'args[1]' is of a kind that cannot be given gaps"]


@st.composite
def views(draw):
    shape = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    dtype = draw(st.sampled_from([np.int8, np.int32, np.float64]))
    view = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    view = view[tuple(slice(None, None, draw(st.sampled_from([1, 1, -1, 2]))) for _ in shape)]
    view = view.transpose(draw(st.permutations(range(len(shape)))))
    return np.broadcast_to(view, (2, *view.shape)) if draw(st.booleans()) else view


@settings(max_examples=200, derandomize=True, deadline=None)
@given(views(), st.sampled_from(BOTH))
def test_a_copy_has_the_same_values_and_gaps(view, layout_name):
    call = Call(print, [view], {}, [], [])
    moving = [axis for axis in range(view.ndim) if view.shape[axis] > 1 and view.strides[axis]]
    if (spacing := spacing_for(layout_name, call.arrays[0].layout)) is None:
        assert len(moving) < (2 if layout_name == "padded" else 1)
        return
    [copied] = call.copied(call.arrays, spacing).args
    assert (copied.dtype, copied.flags.writeable) == (view.dtype, view.flags.writeable)
    assert np.array_equal(copied, view)
    assert not np.shares_memory(copied, view)
    ratios = sorted(
        (abs(view.strides[axis]), copied.strides[axis] / view.strides[axis]) for axis in moving
    )
    if layout_name == "stepped":
        assert {ratio for _, ratio in ratios} == {2}
    else:
        assert all(ratio > 1 for _, ratio in ratios[1:] or ratios)
        assert len(ratios) == 1 or ratios[0][1] == 1


@pytest.mark.parametrize(
    ("layouts", "message"),
    [
        (["padded", "strided"], "unknown layout 'strided'; there are padded and stepped"),
        ("padded", "layouts is a list of names"),
        (True, "layouts is a list of names"),
        ([["padded"]], "unknown layout"),
    ],
)
def test_bad_layouts_are_refused(layouts, message):
    with pytest.raises(kmeta.KmetaError, match=message):
        Checker(layouts=layouts)


@pytest.mark.parametrize("method", ["capture", "guard"])
def test_layouts_need_a_function(method):
    refusal = pytest.raises(kmeta.KmetaError, match=rf"{method}\(\) has none")
    with refusal, getattr(Checker(layouts=BOTH), method)():
        pass


def test_layouts_need_an_array():
    with pytest.raises(kmeta.KmetaError, match="none to vary"):
        Checker(layouts=BOTH).check(lambda: copy(matrix(), matrix()))

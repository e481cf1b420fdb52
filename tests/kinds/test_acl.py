import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.helpers import codes, only, refused
from tests.support.strategies import windows

SIDES = ("top", "right", "bottom", "left")
paddings = st.fixed_dictionaries(dict.fromkeys(SIDES, st.integers(0, 4)))


def tensor(shape, data_type="f32", **fields):
    return {"kind": "acl_tensor", "shape": shape, "data_type": data_type, **fields}


@given(st.lists(st.integers(2, 5), min_size=2, max_size=6), paddings)
def test_the_layout_is_that_of_a_padded_numpy_array(shape, sides):
    top, right, bottom, left = map(sides.get, SIDES)
    whole = np.zeros((*shape[:1:-1], top + shape[1] + bottom, left + shape[0] + right), "f4")
    inner = whole[..., top : top + shape[1], left : left + shape[0]]
    assert kmeta.describe(tensor(shape, padding=sides)).native == {
        "strides": list(inner.strides[::-1]),
        "offset_first_element": inner.ctypes.data - whole.ctypes.data,
        "total_size": whole.nbytes,
        "padding": sides,
    }


@given(st.data(), st.lists(st.integers(2, 7), min_size=2, max_size=3), paddings, st.integers(0, 1))
def test_windows_against_enumeration(data, shape, sides, border):
    doc = tensor(shape, "u8", padding=sides)
    if data.draw(st.booleans()):
        doc = kmeta.crop(doc, *data.draw(windows([0] * len(shape), shape, min_extent=2))).doc
    steps = [data.draw(st.integers(1, 5)), data.draw(st.integers(1, 3))]
    box = [(data.draw(st.integers(-2, 2)), data.draw(st.integers(1, 5))) for _ in steps]
    access = {"min": [low for low, _ in box], "extent": [extent for _, extent in box]}
    result = kmeta.acl_window(doc, steps, border=border, access=access)

    described = kmeta.describe(doc)
    width, height, *_ = extents = described.extents
    items = [range(axis.start, axis.end, axis.step) for axis in result.window]
    assert items[:2] == [range(border, n - border, s) for n, s in zip(extents, steps, strict=False)]
    reached = [
        {at + low + n for at in axis for n in range(extent)}
        for axis, (low, extent) in zip(items, [*box, (0, 1)], strict=False)
    ]
    touched = set(itertools.product(*reached))
    inside = set(itertools.product(*map(range, extents)))
    held = set(kmeta.offsets(doc, list(inside)).byte_offsets)
    overhang = kmeta.offsets(doc, list(touched - inside), unchecked=True).byte_offsets
    total = described.native["total_size"]
    assert result.fits == all(0 <= byte < total and byte not in held for byte in overhang)
    needs = [(-y, x - width + 1, y - height + 1, -x) for x, y, *_ in touched]
    expected = map(max, zip((0, 0, 0, 0), *needs, strict=True)) if needs else [0] * 4
    assert list(result.padding.model_dump().values()) == list(expected)


def test_steps_that_the_library_ignores():
    assert [axis.step for axis in kmeta.acl_window(tensor([8, 8, 8]), [2, 2, 2]).window] == [
        2,
        2,
        1,
    ]
    row = kmeta.acl_window(tensor([8, 1]), [2, 4], border={"left": 1, "top": 1})
    assert [(axis.start, axis.end, axis.step) for axis in row.window] == [(1, 9, 2), (0, 1, 1)]


def test_padding_is_normalised_and_excludes_explicit_strides():
    assert kmeta.encode(tensor([4], padding={"top": 0})) == kmeta.encode(tensor([4]))
    assert kmeta.AclTensor(shape=[4], data_type="F32", padding="Auto").padding == "auto"
    explicit = {"byte_strides": [4], "offset_first_element": 0, "total_size": 16}
    with refused("malformed_request", "/doc/padding"):
        kmeta.describe(tensor([4], padding="auto", **explicit))
    with refused("malformed_request", "/doc/offset_first_element"):
        kmeta.describe(tensor([4], byte_strides=[4]))
    with refused("malformed_request", "/doc/padding/lft", "did you mean 'left'"):
        kmeta.describe(tensor([4], padding={"lft": 1}))
    with refused("malformed_request", "/doc/data_type", "depends on the host"):
        kmeta.describe(tensor([4], "sizet"))
    assert codes(kmeta.validate(tensor([5], **explicit))) == ["out_of_bounds"]
    assert kmeta.describe(tensor([4], "qasymm8", num_channels=3)).element_size == 3


def test_warnings():
    assert codes(kmeta.crop(tensor([8], padding={"top": 1}), [0], [8])) == ["left_behind"]
    assert codes(kmeta.crop(tensor([8, 6, 2]), [0, 0, 1], [8, 6, 1])) == []
    assert codes(kmeta.crop(tensor([8, 6]), [0, 1], [8, 5])) == ["narrowed_sub_tensor"]
    assert codes(kmeta.validate(tensor([2**16, 2**15]))) == ["element_count_overflow"]


def workitem(ids, window=({"end": 8},), **load):
    return kmeta.acl_workitem(tensor([8]), "vector", window, "word", ids, **load)


def test_a_load_is_judged_by_all_that_it_covers():
    assert not workitem([[5]], entries=3).findings
    finding = only(workitem([[5], [6], [7]], entries=3), "out_of_bounds")
    assert (finding.path, finding.witness["id"]) == ("/ids/1", [6])
    assert "2 of 3 ids" in finding.message


def test_what_the_shader_would_not_do_as_asked_is_said():
    assert codes(workitem([[4]], window=[{"end": 4}])) == ["outside_dispatch"]
    assert codes(workitem([[0]], relative=[0, 1])) == ["relative_ignored"]
    cancelled = workitem([[1]], window=[{"start": -1, "end": 7}])
    assert (cancelled.values, codes(cancelled)) == ([0], ["index_overflow"])


@pytest.mark.parametrize("axis", [{"step": 0}, {"step": -1}, {"end": 0}, {"start": 2}, {"step": 2}])
def test_invalid_windows(axis):
    with refused("malformed_request", "/window/1"):
        workitem([[0]], window=[{"end": 8}, axis])

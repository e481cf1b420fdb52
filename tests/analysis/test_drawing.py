import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

import kmeta
from kmeta.analysis.drawing import grid, svg
from tests.support.cases import case_document
from tests.support.enumeration import holders_by_byte
from tests.support.helpers import array, kernel, refused
from tests.support.strategies import strided_arrays

SVG = "{http://www.w3.org/2000/svg}"


def drawn(doc, **box):
    return ElementTree.fromstring(kmeta.draw(doc, **box).svg)


def texts(picture):
    return [text.text for text in picture.iter(f"{SVG}text")]


@settings(max_examples=60)
@given(strided_arrays(allocation_size=96))
def test_each_cell_shows_what_its_bytes_hold(doc):
    holders, cells = holders_by_byte(doc), 0
    for box in drawn(doc).iter(f"{SVG}rect"):
        if (title := box.find(f"{SVG}title")) is not None:
            byte = int(re.match(r"byte (-?\d+)", title.text)[1])
            look = svg.SHARED if len(holders[byte]) > 1 else svg.ELEMENT
            assert box.get("fill") == (look if 0 <= byte < 96 else svg.STRAY).fill
            cells += 1
    assert cells


def test_the_legend_names_what_is_shown_and_looks_differ_by_more_than_colour():
    doc = array([4, 5], strides=[8, 1], allocation_size=108)
    labels = texts(drawn(doc, min=[1, 1], extent=[2, 2]))
    assert {"element", "padding", "out of bounds", "highlighted crop"} <= set(labels)
    assert "overlap" not in labels
    assert "overlap" in texts(drawn(array([4, 5], strides=[3, 1])))
    assert len({svg.PADDING.fill, svg.SHARED.fill, svg.STRAY.fill} - {svg.ELEMENT.fill}) == 3
    assert all(look.fill.startswith("url(") for look in (svg.PADDING, svg.SHARED, svg.STRAY))


def test_a_huge_view_costs_no_more_cells_than_a_modest_one(monkeypatch):
    cells, real = [], grid.Grid.cell
    monkeypatch.setattr(grid.Grid, "cell", lambda *a: cells.append(a) or real(*a))
    counts = []
    for side in (100, 10**6):
        kmeta.draw(array([side, side], strides=[side + 28, 1]), [40, 40], [20, 20])
        counts.append(len(cells))
        cells.clear()
    assert counts[0] == counts[1] < 400


@pytest.mark.parametrize(
    "doc",
    [
        array([2**62] * 32, byte_strides=[2**62 - n for n in range(32)], allocation_size=2**40),
        array([], address=0),
        array([0, 3]),
        kernel(
            {"i": (9,)},
            *(
                {
                    "name": f"{n}" + '<&"' * 50,
                    "doc": array([8], address=2**60 + 24 * n, byte_offset=-4, allocation_size=24),
                    "writes": [["i"]],
                }
                for n in range(256)
            ),
        ),
    ],
    ids=["32 axes", "scalar", "empty", "256 arguments"],
)
def test_any_picture_is_well_formed_and_under_200_kb(doc):
    text = kmeta.draw(doc).svg
    assert len(text.encode()) < 200_000
    assert ElementTree.fromstring(text).tag == f"{SVG}svg"


def test_names_stay_text():
    name = "<script>\x00&</text>"
    picture = drawn(kernel({}, {"name": name, "doc": array([4])}, name=name))
    assert "<script>\\x00&</text>" in texts(picture)
    assert not list(picture.iter(f"{SVG}script"))


def test_a_kernel_shows_the_access_that_leaves_its_view():
    labels = texts(drawn(case_document("analysis/blur-reads-one-row-too-far")))
    assert any("in[37, 0] at 0x7fa04e804a00" in label for label in labels)
    assert "overlap" in texts(drawn(case_document("analysis/output-aliases-input")))


def test_a_highlight_must_lie_in_one_view():
    with refused("out_of_bounds", "/extent/0"):
        kmeta.draw(array([4]), [2], [3])
    with refused("unsupported"):
        kmeta.draw(case_document("analysis/guard-holds"), [0], [1])

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from tests.support.helpers import array, cli, refused

COLUMN = [[lane, 0] for lane in range(32)]


@settings(max_examples=settings().max_examples // 6)
@given(
    st.data(),
    st.sampled_from([1, 2, 4, 8, 16]),
    st.lists(st.integers(1, 40), min_size=1, max_size=3),
)
def test_the_row_padding_is_the_least_that_reaches_the_ideal(data, size, extents):
    steps = [data.draw(st.integers(0, 3)) for _ in extents]
    points = [[lane * s % e for s, e in zip(steps, extents, strict=True)] for lane in range(32)]

    def cost(padding):
        bounds = [{"size": extent} for extent in extents]
        doc = {"kind": "tile", "element_size": size, "bounds": bounds, "row_padding": padding}
        return kmeta.warp(doc, points)

    plain = cost(0)
    cures = (n for n in range(129) if cost(n).wavefronts == plain.ideal_wavefronts)
    assert plain.row_padding == next(cures, None)


def test_a_transposed_view_is_padded_along_its_memory():
    result = kmeta.warp(array([32, 32], strides=[1, 32]), [[0, lane] for lane in range(32)])
    assert (result.wavefronts, result.row_padding) == (32, 1)


def test_what_was_not_measured_is_refused():
    with refused("unsupported", saying="NVIDIA"):
        kmeta.warp(array([32, 32], None, element_size=12), COLUMN)
    with refused("unsupported", "/points/1", "aligned"):
        kmeta.warp(array([32, 32], byte_strides=[130, 4]), COLUMN)
    with refused("malformed_request", "/points", "32 lanes"):
        kmeta.warp(array([32, 32]), COLUMN[:16])
    with refused("out_of_bounds", "/points/31/0"):
        kmeta.warp(array([31, 32]), COLUMN)


@pytest.mark.parametrize(("rows", "padding"), [(2, None), (3, 1)])
def test_one_row_of_each_plane_is_padded_with_the_rows_between(rows, padding):
    doc = {"kind": "accessor", "element_size": 4, "memory_range": [32, rows, 32]}
    points = [[plane, 0, 0] for plane in range(32)]
    assert kmeta.warp(doc, points).row_padding == padding
    assert kmeta.warp({**doc, "access_range": [32, 1, 32]}, points).row_padding == padding


@settings(max_examples=settings().max_examples // 3)
@given(st.sampled_from([4, 8, 16]), st.sampled_from([8, 32, 40, 64, 128]), st.integers(0, 5))
def test_each_cure_works_and_keeps_the_tile_whole(access_size, width, row_bits):
    step, rows = access_size // 2, 2**row_bits
    points = [[lane % rows, lane // rows * step % width] for lane in range(32)]
    plain = kmeta.warp(array([32, width], "f16"), points, access_size=access_size)
    if plain.row_padding is not None:
        padded = array([32, width], "f16", strides=[width + plain.row_padding, 1])
        assert plain.row_padding % step == 0
        assert (
            kmeta.warp(padded, points, access_size=access_size).wavefronts <= plain.ideal_wavefronts
        )
    if (cure := plain.swizzle) is None:
        assert plain.wavefronts == plain.ideal_wavefronts or width == 40
        return

    def stored_at(offset):
        return offset ^ ((offset >> cure.shift) & ((2**cure.bits - 1) << cure.base))

    assert sorted(map(stored_at, range(32 * width))) == list(range(32 * width))
    moved = [[stored_at(row * width + column)] for row, column in points]
    flat = kmeta.warp(array([32 * width], "f16"), moved, access_size=access_size)
    assert flat.wavefronts == plain.ideal_wavefronts
    assert 2**cure.base >= step


def test_a_swizzle_that_splits_a_load_is_refused():
    with refused("unsupported", "/swizzle", "raise its base"):
        kmeta.warp(
            array([32, 64], "f16"),
            COLUMN,
            access_size=16,
            swizzle={"bits": 3, "base": 2, "shift": 4},
        )
    with refused("malformed_request", "/swizzle/shift"):
        kmeta.warp(array([32, 64], "f16"), COLUMN, swizzle={"bits": 3, "base": 3, "shift": 0})
    with refused("unsupported", "/access_size"):
        kmeta.warp(array([32, 64], "f16"), COLUMN, access_size=12)


def test_lanes_may_be_expressions():
    doc, points = array([64, 64], "f16"), [[min(n % 8, 5), 8 * (n // 8)] for n in range(32)]
    words = ["warp", "--shape=64,64", "--dtype=f16", "--access-size=16", "--json"]
    run = cli(*words, "--lane", "min(l%8, 5), 8*(lane/8)")
    assert json.loads(run.stdout) == kmeta.warp(doc, points, access_size=16).model_dump()
    assert cli(*words, "--lane", "l, x").exit_code == 2

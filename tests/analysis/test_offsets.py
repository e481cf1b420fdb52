import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.cases import case_document
from tests.support.documents import DOCUMENTS, I64
from tests.support.helpers import array, refused

TILE = case_document("ppcg/tile-size")


def outcome(doc, points, **options):
    try:
        return list(map(int, kmeta.offsets(doc, points, **options).byte_offsets))
    except kmeta.KmetaError as refusal:
        return refusal.code


@given(st.data(), st.sampled_from(["array", "buffer", "accessor", "tile"]), st.booleans())
def test_packed_points_give_what_lists_give_or_say_that_int64_cannot(data, kind, unchecked):
    doc = data.draw(DOCUMENTS[kind])
    rank = kmeta.decode(kmeta.encode(doc)).doc.lower().rank
    point = data.draw(st.lists(I64 | st.integers(0, 2), min_size=rank, max_size=rank))
    at = (
        data.draw(st.none() | st.fixed_dictionaries({"t": I64, "mod": I64}))
        if kind == "tile"
        else None
    )
    listed = outcome(doc, [point], unchecked=unchecked, at=at)
    if isinstance(listed, list) and not -(2**63) <= listed[0] < 2**63:
        listed = "not_representable"
    packed = outcome(doc, np.array([point], np.int64), unchecked=unchecked, at=at)
    assert packed == (listed if rank else "malformed_request")


def test_many_packed_points_against_numpy(client):
    shape = (50, 60, 70)
    points = np.random.default_rng(0).integers(0, shape, (120_000, 3), np.int32)
    expected = 4 * np.ravel_multi_index(points.T, shape)
    for calls in (kmeta, client):
        assert np.array_equal(calls.offsets(array(shape), points).byte_offsets, expected)
    points[100_001, 2] = 70
    with refused("out_of_bounds", "/points/100001/2"):
        client.offsets(array(shape), points)


def test_offsets_that_fit_are_given_though_their_bounding_box_does_not():
    doc = array([3, 3], "uint8", byte_strides=[2**62, -(2**62)])
    assert outcome(doc, np.array([[2, 2], [0, 0], [2, 1]])) == [0, 0, 2**62]


@pytest.mark.parametrize(
    "points",
    [
        np.zeros((2, 3), int),
        np.zeros((1, 2)),
        np.zeros((1, 1, 2), int),
        b"1234",
        np.full((1, 2), 2**63, "u8"),
    ],
)
def test_packed_points_of_the_wrong_form_are_refused(client, points):
    for calls in (kmeta, client):
        with refused("malformed_request", "/points"):
            calls.offsets(array([4, 4]), points)


def test_no_points_give_no_offsets(client):
    assert outcome(array([4]), []) == []
    assert client.offsets(array([4]), np.zeros((0, 1), int)).byte_offsets.shape == (0,)


def test_global_points_of_a_tile():
    at = {"i_tile": 1, "j_tile": 2}
    assert outcome(TILE, np.array([[31, 65], [64, 95]]), at=at) == [0, 2172]
    with refused("out_of_bounds", "/points/0/1", "steps of 2"):
        kmeta.offsets(TILE, [[31, 66]], at=at, unchecked=True)
    with refused("malformed_request", "/at", "j_tile"):
        kmeta.offsets(TILE, [[31, 65]], at={"i_tile": 1})
    with refused("malformed_request", "/at/itile", "did you mean"):
        kmeta.offsets(TILE, [[31, 65]], at={"itile": 1})
    with refused("malformed_request", "/at"):
        kmeta.offsets(array([4]), [[0]], at={})

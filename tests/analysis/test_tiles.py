import itertools
import json
import math

import islpy as isl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from tests.support.cases import CASES, case_document
from tests.support.enumeration import evaluate, touched_by_tile
from tests.support.helpers import array, cli, codes, kernel, refused
from tests.support.strategies import THOROUGH, affine_indices, any_indices, loop_nests


@st.composite
def nests(draw, indices):
    loops, rank = draw(loop_nests()), draw(st.integers(1, 2))
    index = indices([loop["name"] for loop in loops])
    first = [draw(index) for _ in range(rank)]
    shifted = st.tuples(*[st.integers(-3, 3).map(f"{one} + {{}}".format) for one in first])
    others = shifted.map(list) | st.lists(index, min_size=rank, max_size=rank)
    reads = [first, *draw(st.lists(others, max_size=3))]
    writes = draw(st.lists(others, max_size=1))
    argument = {"name": "A", "element_size": 4, "reads": reads, "writes": writes}
    return {"kind": "kernel", "loops": loops, "arguments": [argument]}


def tightest(touched, axis):
    columns = [{point[axis] for point in points} for points in touched.values()]
    stride = math.gcd(*(index - min(column) for column in columns for index in column)) or 1
    return max(max(column) - min(column) for column in columns) // stride + 1, stride


def assert_each_element_has_its_own_slot(tile, touched):
    for numbers, points in touched.items():
        at, slots = dict(numbers), []
        for point in points:
            slot = 0
            for index, bound in zip(point, tile.bounds, strict=True):
                strided, between = divmod(index + evaluate(bound.shift, at), bound.stride)
                local = strided - evaluate(bound.lb, at)
                assert not between
                assert 0 <= local < bound.size
                slot = slot * bound.size + local
            slots.append(slot * tile.element_size)
        assert len(set(slots)) == len(points)
        assert kmeta.offsets(tile, list(points), at=at).byte_offsets == slots


def check_tiles(doc):
    argument = doc["arguments"][0]
    references = {
        f"/doc/arguments/0/{side}/{number}": reference
        for side in ("reads", "writes")
        for number, reference in enumerate(argument[side])
    }
    tiles = kmeta.tile(doc).tiles
    assert sorted(path for tile in tiles for path in tile.references) == sorted(references)

    def touched(*tiles):
        return touched_by_tile(doc, [references[path] for one in tiles for path in one.references])

    for tile in tiles:
        reached = touched(tile)
        assert_each_element_has_its_own_slot(tile.doc, reached)
        for axis, bound in enumerate(tile.doc.bounds):
            assert (bound.size, bound.stride) == tightest(reached, axis)
        if len(tile.references) > 1:
            alone = [touched_by_tile(doc, [references[path]]) for path in tile.references]
            for one in alone:
                others = [other for other in alone if other is not one]
                assert any(one[key] & other[key] for other in others for key in one)
    for first, second in itertools.combinations(tiles, 2):
        ours, theirs, joint = touched(first), touched(second), touched(first, second)
        if any(ours[key] & theirs[key] for key in ours):
            assert not any("writes" in path for path in first.references + second.references)
            sizes = [tightest(joint, axis)[0] for axis in range(len(first.doc.bounds))]
            assert math.prod(sizes) >= first.elements + second.elements


@settings(max_examples=THOROUGH)
@given(nests(affine_indices))
def test_affine_tiles_work_are_tightest_and_are_grouped_by_the_rule(doc):
    check_tiles(doc)


@settings(max_examples=THOROUGH // 5)
@given(nests(any_indices))
def test_so_do_tiles_with_floors_moduli_and_extremes(doc):
    check_tiles(doc)


RELATIONS = {
    case["name"]: case["request"]["doc"]
    for case in CASES
    if case["op"] == "tile"
    and case["expect"].get("tiles")
    and "relation" in case["request"]["doc"]["arguments"][0]
}


@pytest.mark.parametrize("doc", RELATIONS.values(), ids=RELATIONS)
def test_the_published_map_of_a_relation_covers_it(doc):
    relation = isl.Map(doc["arguments"][0]["relation"])
    tiling = isl.Map(kmeta.describe(kmeta.tile(doc).tiles[0].doc).native["tiling"])
    inputs, parameters = isl.dim_type.in_, isl.dim_type.param
    reached = relation.move_dims(parameters, 0, inputs, 0, relation.dim(inputs)).range()
    assert reached.reset_tuple_id().is_subset(tiling.domain())
    assert tiling.is_bijective()


def relation_kernel(text):
    return kernel({}, {"name": "A", "element_size": 4, "relation": text})


def test_a_piecewise_origin_is_written_without_conditions():
    starts = {0: 0, 1: 50, 2: 7, 3: 90, 4: 13}
    pieces = "; ".join(f"[{t}] -> A[x] : {s} <= x <= {s + 3}" for t, s in starts.items())
    [tile] = kmeta.tile(relation_kernel(f"{{ {pieces} }}")).tiles
    assert tile.elements == 4
    touched = {(("t0", t),): {(s + n,) for n in range(4)} for t, s in starts.items()}
    assert_each_element_has_its_own_slot(tile.doc, touched)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{ [t] -> A[t] } junk", "nothing after it"),
        ("{ [t] -> A[t] }\0{", "position 16"),
        ("{ A[x] : 0 <= x < 4 }", "a set"),
        ("{ [[t] -> A[x]] : 0 <= x < 4 }", "a set"),
        ("{ [t] -> A[t*t] }", "affine"),
        ("{ [t] -> A[t]; [t] -> B[t] }", "one array"),
        ("{ rat: [t] -> A[t/2] }", "integers"),
    ],
)
def test_what_isl_would_misread_is_refused(text, cause):
    with refused("malformed_request", "/doc/arguments/0/relation", cause):
        kmeta.tile(relation_kernel(text))


def test_isl_keywords_can_name_loops():
    doc = kernel(
        {"mod": (64, 8), "exists": (4,)},
        {"name": '}"; A', "element_size": 4, "reads": [["mod/2 + exists"]]},
    )
    assert kmeta.tile(doc).tiles[0].elements == 7
    tile = {"kind": "tile", "element_size": 1, "variables": ["mod", "g0", "mod_"]}
    text = kmeta.describe({**tile, "bounds": [{"size": 2, "lb": "mod - g0 + 2*mod_"}]}).native[
        "tiling"
    ]
    assert isl.Map(text).dim(isl.dim_type.param) == 3


def test_local_arguments_count_as_themselves_and_nothing_is_dropped_silently():
    local = {"kind": "local_accessor", "element_size": 12, "range": [2]}
    result = kmeta.tile(
        kernel(
            {"i": (64, 8)},
            {"name": "flag", "doc": {**local, "element_size": 1, "range": [1]}},
            {"name": "scratch", "doc": local, "reads": [["0"]]},
            {"name": "A", "doc": array([64], "f64"), "reads": [["i"]], "copies": 3},
            {"name": "unused", "element_size": 4},
        ),
        device={"local_memory_size": 228},
        copies=2,
    )
    assert (result.bytes, result.fits) == (12 + 24 + 3 * 64, True)
    assert [(one.argument, one.reason) for one in result.untiled] == [("unused", "empty")]


def test_fit_is_tile_for_each_combination():
    doc = case_document("ppcg/conv2d-3x3")
    choices = {"i": [4, 16, 200], "j": [8, 32, 64]}
    expected = []
    for sizes in itertools.product(*choices.values()):
        loops = [
            {**loop, "tile": size}
            for loop, size in zip(doc["loops"], (*sizes, None, None), strict=True)
        ]
        needed = kmeta.tile({**doc, "loops": loops}, copies=2).bytes
        iterations = min(sizes[0], 126) * sizes[1] * 9
        expected += [(needed / 2 / iterations, -iterations, needed)] * (needed <= 12_000)
    result = kmeta.fit(doc, choices, {"local_memory_size": 12_000}, copies=2)
    assert [(one.bytes_per_iteration, one.bytes) for one in result.fitting] == [
        (cost, needed) for cost, _, needed in sorted(expected)
    ]
    assert 0 < result.rejected == 9 - len(expected)


def test_fit_refuses_what_it_cannot_vary():
    doc = case_document("ppcg/gemm-32")
    with refused("malformed_request", "/choices/I", "did you mean 'i'"):
        kmeta.fit(doc, {"I": [8]}, "cuda")
    with refused("too_large", saying="4,096"):
        kmeta.fit(doc, {name: range(1, 18) for name in "ijk"}, "cuda")
    with refused("malformed_request", "/device"):
        kmeta.fit(doc, {"i": [8]}, {})
    with refused("invalid_document", "/doc/arguments/0/relation"):
        kmeta.fit(case_document("ppcg/relation-box-2d"), {}, "cuda")


def test_without_islpy_only_what_needs_it_is_refused(monkeypatch):
    monkeypatch.setattr("kmeta.prover.solver.find_spec", lambda _: None)
    for name in ("jacobi-2d", "syrk-two-tiles", "in-place-symmetrize", "reversed-and-forward"):
        assert kmeta.tile(case_document(f"ppcg/{name}")).tiles
    assert not codes(kmeta.validate(case_document("analysis/guard-holds")))
    with refused("unsupported", saying="islpy"):
        kmeta.tile(case_document("ppcg/upsample-3"))
    needs_isl = kernel({"i": (9,)}, {"name": "A", "doc": array([2]), "reads": [["i%3"]]})
    assert codes(kmeta.validate(needs_isl)) == ["not_proved"]


def test_an_origin_that_no_expression_gives_leaves_the_argument_untiled():
    text = "{ [t] -> [x] : (t mod 2 = 0 and 32t <= x < 32t+32) or (t mod 2 = 1 and 0 <= x < 32) }"
    assert [one.reason for one in kmeta.tile(relation_kernel(text)).untiled] == ["unbounded"]


def test_the_last_full_tile_may_be_the_widest():
    argument = {"name": "A", "element_size": 4, "reads": [["2*i"]], "writes": [["i"]]}
    assert [tile.elements for tile in kmeta.tile(kernel({"i": (9, 4)}, argument)).tiles] == [11]


def test_a_result_is_false_where_the_tiles_do_not_fit():
    doc = kernel({"i": (64, 32)}, {"name": "A", "element_size": 4, "reads": [["i"]]})
    verdicts = [bool(kmeta.tile(doc, device={"local_memory_size": size})) for size in (127, 128)]
    assert verdicts == [False, True]
    assert kmeta.tile(doc)
    assert not kmeta.tile(relation_kernel("{ [t] -> A[x] : x >= t }"), device="cuda")


def test_a_short_loop_is_judged_by_its_whole_tile():
    doc = case_document("alignment/tile-larger-than-its-loop")
    result = kmeta.tile(doc, device="sm_90", copies=5)
    assert (result.bytes, result.fits, result.whole_tile_bytes) == (174_080, True, 245_760)
    assert not result
    assert kmeta.tile(doc, device="sm_90", copies=4)
    words = ["tile", "-", "--device=sm_90", "--copies=5"]
    runs = [cli(*words, *more, input=json.dumps(doc)) for more in ([], ["--strict"])]
    assert [run.exit_code for run in runs] == [0, 1]
    assert "245760" in runs[0].stdout
    [row] = kmeta.fit(doc, {"m": [128]}, "sm_90", copies=5).fitting
    assert row.whole_tile_bytes == 245_760


def test_fit_marks_what_no_registers_hold_and_says_why_nothing_fits():
    doc = case_document("alignment/accumulator-past-the-registers")
    choices = {"m": [128, 512], "n": [512], "k": [16]}
    rows = kmeta.fit(doc, choices | {"n": [256, 512]}, "h100").fitting
    assert (rows[0].unstaged_bytes, rows[0].past_registers) == (2**20, True)
    assert (rows[-1].unstaged_bytes, rows[-1].past_registers) == (2**17, False)
    assert "needs 20480 bytes" in kmeta.fit(doc, choices, {"local_memory_size": 999}).reason
    assert (
        "at least 262144 unstaged" in kmeta.fit(doc, choices, "h100", max_unstaged_bytes=9).reason
    )


def test_a_wide_stencil_shares_one_tile_and_distant_references_do_not():
    def sizes(reads):
        doc = kernel({"i": (99, 8), "j": (99, 8)}, {"name": "A", "element_size": 4, "reads": reads})
        return [tile.doc.sizes for tile in kmeta.tile(doc).tiles]

    assert sizes([[f"i+{n // 32}", f"j+{n % 32}"] for n in range(1024)]) == [[39, 39]]
    assert sizes([[f"i+{8 * n}", "j"] for n in range(50)]) == [[8, 8]] * 50

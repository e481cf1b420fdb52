import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from tests.support.cases import case_document
from tests.support.enumeration import evaluate, evaluate_as_c, iterations
from tests.support.helpers import array, buffer, codes, kernel, only, refused
from tests.support.strategies import THOROUGH, affine_indices, any_indices, loop_nests


@st.composite
def guarded_kernels(draw):
    loops = draw(loop_nests())
    names = [loop["name"] for loop in loops]
    index = affine_indices(names) | any_indices(names)
    signs = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
    plain = st.builds("{} {} {}".format, index, signs, st.integers(-3, 9))
    joined = st.builds("{} {} {}".format, plain, st.sampled_from(["||", "&&"]), plain)
    where = draw(st.lists(plain | joined, max_size=2))
    low, extent = draw(st.integers(-30, 2)), draw(st.integers(0, 60))
    argument = {"name": "A", "doc": buffer((extent, 3, low), host=4096), "reads": [[draw(index)]]}
    return {"kind": "kernel", "loops": loops, "where": where, "arguments": [argument]}


def reached(doc, evaluate=evaluate):
    [[index]] = doc["arguments"][0]["reads"]
    running = [
        one for one in iterations(doc) if all(evaluate(guard, one) for guard in doc["where"])
    ]
    return running, [evaluate(index, one) for one in running]


@settings(max_examples=THOROUGH)
@given(guarded_kernels())
def test_verdicts_witnesses_and_cures_against_enumeration(doc):
    [dim] = doc["arguments"][0]["doc"]["dims"]
    first, last = dim["min"], dim["min"] + dim["extent"] - 1

    def shortfalls(indices):
        gaps = {"before": [first - n for n in indices], "after": [n - last for n in indices]}
        return {side: max(gap) for side, gap in gaps.items() if max(gap, default=0) > 0}

    running, indices = reached(doc)
    expected, result = shortfalls(indices), kmeta.validate(doc)
    assert ("never_runs" in codes(result)) == (not running)
    if "rounding_differs" in codes(result):
        seen = next(one for one in result.findings if one.code == "rounding_differs").witness
        assert seen["dividend"] < 0 < seen["dividend"] % seen["divisor"]
    else:
        assert reached(doc, evaluate_as_c) == (running, indices)
    assert result.proved == (not expected and "rounding_differs" not in codes(result))
    faults = [one for one in result.findings if one.code not in ("never_runs", "rounding_differs")]
    assert [one.code for one in faults] == ["out_of_bounds"] * len(expected)
    for (side, missing), finding in zip(expected.items(), faults, strict=True):
        witness = finding.witness
        assert witness["point"] == [indices[running.index(witness["iteration"])]]
        assert shortfalls(witness["point"])[side] == missing
        assert witness["padding"] == {"axis": 0, side: missing}
        assert witness["address"] == 4096 + 3 * (witness["point"][0] - first)
        guarded = reached({**doc, "where": [*doc["where"], witness["guard"]]})
        assert side not in shortfalls(guarded[1])
        if cure := witness.get("loop"):
            loops = [cure if loop["name"] == cure["name"] else loop for loop in doc["loops"]]
            assert reached({**doc, "loops": loops}) == guarded


def test_the_blur_reads_into_the_next_allocation():
    doc = case_document("analysis/blur-reads-one-row-too-far")
    witness = only(kmeta.validate(doc), "out_of_bounds").witness
    assert witness["loop"] == {"name": "y", "min": 0, "extent": 36}
    assert kmeta.locate(doc, [witness["address"]]).locations[0].argument == "out"


def test_a_huge_nest_is_proved_without_running_it():
    argument = {"name": "A", "doc": array([10**6, 10**6]), "writes": [["y", "(x + y) % 1000000"]]}
    result = kmeta.validate(kernel({"y": (10**6,), "x": (10**6,)}, argument, where=["x != y"]))
    assert result.valid
    witness = result.findings[-1].witness
    y, x = witness["iteration"].values()
    assert witness["element_offset"] == y * 10**6 + (x + y) % 10**6 >= 2**31
    assert set(codes(result)) == {"index_overflow"}


def test_aliasing_needs_a_write_and_a_common_memory():
    def aliased(side, first, second):
        arguments = [
            {"name": "a", "doc": array([4], **first), "reads": [["i"]]},
            {"name": "b", "doc": array([4], byte_offset=12, **second), side: [["i"]]},
        ]
        return [one.witness for one in kmeta.validate(kernel({"i": (4,)}, *arguments)).findings]

    pool = {"allocation": "pool"}
    shared = {"point": [0], "other_point": [3], "address": 12}
    assert aliased("writes", pool, pool) == [{"argument": "b", "other_argument": "a", **shared}]
    assert aliased("writes", pool, {**pool, "address": 64})[0]["address"] == 76
    assert not aliased("reads", pool, pool)
    assert not aliased("writes", {}, {})
    assert not aliased("writes", pool, {"allocation": "other"})


def test_the_other_rules_of_a_kernel():
    read_only = {"kind": "accessor", "element_size": 4, "memory_range": [4], "mode": "read"}
    tile = {"kind": "tile", "element_size": 4, "bounds": [{"size": 5}]}
    doc = kernel(
        {"i": (4,), "j": (-1,)},
        {"name": "a", "doc": read_only, "writes": [["i"]], "binding": 1},
        {"name": "b", "element_size": 4, "reads": [["i"]], "binding": 1},
        {"name": "c", "element_size": 4, "relation": "{ [t] -> A[t] }"},
        {"name": "d", "doc": array([-1])},
        {"name": "e", "doc": tile, "copies": 2},
    )
    result = kmeta.validate(doc, device={"local_memory_size": 39})
    assert [(one.code, one.path) for one in result.findings] == [
        ("negative_extent", "/doc/loops/1/extent"),
        ("write_to_read_only", "/doc/arguments/0/writes"),
        ("not_proved", "/doc/arguments/1"),
        ("not_proved", "/doc/arguments/2/relation"),
        ("negative_extent", "/doc/arguments/3/doc/shape/0"),
        ("repeated_binding", "/doc/arguments/1/binding"),
        ("over_budget", "/doc/arguments"),
    ]
    with refused("invalid_document", "/doc/arguments/3/doc/shape/0"):
        kmeta.describe(doc)


def test_a_guard_that_is_an_equation_with_no_unit_coefficient_on_the_index():
    argument = {"name": "A", "doc": array([2]), "reads": [["j"]]}
    doc = kernel({"i": (7, None, -2), "j": (8, None, -3)}, argument, where=["max(i - 2*j, 0) == 2"])
    assert only(kmeta.validate(doc), "out_of_bounds").witness["iteration"] == {"i": -2, "j": -2}


def test_a_grid_that_overshoots_is_told_to_guard_and_not_to_drop_threads():
    argument = {"name": "A", "doc": array([1000]), "writes": [["256*bx + tx"]]}
    finding = only(kmeta.validate(kernel({"bx": (4,), "tx": (256,)}, argument)), "out_of_bounds")
    assert "guard it with 256*bx + tx <= 999" in finding.message
    assert "loop" not in finding.witness


def reading(loops, doc, *reads, **fields):
    return kernel(loops, {"name": "A", "doc": doc, "reads": list(reads)}, **fields)


def test_an_unequal_guard_is_no_margin():
    result = kmeta.validate(reading({"i": (10,)}, array([5]), ["i"], where=["4 != i"]))
    assert only(result, "out_of_bounds").witness["point"] == [9]


@pytest.mark.parametrize(
    ("extent", "stride", "element_offset"),
    [
        (2**31, 1, None),
        (2**31 + 1, 1, 2**31),
        (2**31 + 1, -1, None),
        (2**31 + 2, -1, -(2**31) - 1),
        (2**31 + 9, -1, -(2**31) - 8),
    ],
)
def test_both_ends_of_int32_to_the_element(extent, stride, element_offset):
    doc = array([extent], "uint8", strides=[stride], byte_offset=2**40)
    expected = [] if element_offset is None else [("index_overflow", element_offset)]
    for whole in (doc, reading({"i": (extent,)}, doc, ["i"])):
        found = kmeta.validate(whole).findings
        assert [(one.code, one.witness["element_offset"]) for one in found] == expected


def test_local_memory_is_no_alias_of_global_memory():
    local = {"kind": "local_accessor", "element_size": 4, "range": [4], "address": 64}
    written = {"name": "a", "doc": array([4], address=64), "writes": [["i"]]}
    assert kmeta.validate(kernel({"i": (4,)}, written, {"name": "b", "doc": local})).findings == []
    twin = kernel({"i": (4,)}, written, {"name": "b", "doc": written["doc"]})
    assert codes(kmeta.validate(twin)) == ["aliased_arguments"]


@pytest.mark.parametrize(
    ("reference", "where", "differs"),
    [
        (["(2*i - 3)/2 + 2"], [], True),
        (["(2*i - 4)/2 + 2"], [], False),
        (["(i - 1)%8"], ["i > 0"], False),
        ({"index": ["(i - 1)%8"], "where": "i > 0"}, [], False),
        (["i"], ["(i - 1)%2 == 1"], True),
        (["i"], ["(i - 1)%2 == 1", "i > 0"], False),
        (["i"], ["i == 0 || (i - 1)/2 >= 0"], False),
        ({"index": ["i"], "where": "(i - 1)/2 >= 0"}, [], True),
    ],
)
def test_only_a_live_negative_dividend_differs_in_c(reference, where, differs):
    result = kmeta.validate(reading({"i": (8,)}, array([8]), reference, where=where))
    assert (codes(result), result.proved) == (["rounding_differs"] if differs else [], not differs)


def test_a_guarded_reference_is_stored_and_pointed_at_as_written():
    guarded = kmeta.GuardedReference(index=["i + 2"], where="i < 7")
    doc = kmeta.Kernel.from_data(reading({"i": (8,)}, array([8]), guarded, {"index": ["i"]}))
    assert doc.arguments[0].reads == [guarded, ["i"]]
    assert kmeta.read_document(doc.to_bytes()) == doc == kmeta.read_document(doc.to_json())
    assert only(kmeta.validate(doc), "out_of_bounds").path == "/doc/arguments/0/reads/0/index/0"
    with refused("malformed_request", "/doc/arguments/0/reads/0/mask", "known: index, where"):
        kmeta.validate(reading({"i": (8,)}, array([8]), {"index": ["i"], "mask": "i < 2"}))
    with refused("malformed_request", "/doc/arguments/0/reads/0/where", "unknown name"):
        kmeta.validate(reading({"i": (8,)}, array([8]), {"index": ["i"], "where": "j < 2"}))


def test_a_loop_may_name_constants():
    doc = reading({"i": ("(N+3)/4*4", "B", "-B")}, array([9]), ["i+B"], constants={"N": 9, "B": 4})
    assert kmeta.decode(kmeta.encode(doc)).doc.loops[0].extent == "(N+3)/4*4"
    assert only(kmeta.validate(doc), "out_of_bounds").witness["iteration"] == {"i": 7}
    assert kmeta.tile(doc).tiles[0].elements == 4


@pytest.mark.parametrize(
    ("figures", "field", "cause"),
    [
        (("640",), "extent", "without quotes"),
        (("0x280",), "extent", "without quotes"),
        (("M",), "extent", "unknown name"),
        (("j",), "extent", "rectangular"),
        ((4, "N - 9"), "tile", "comes to 0"),
        (("N * 0x7fffffffffffffff",), "extent", "comes to"),
    ],
)
def test_a_loops_figure_is_a_number_or_names_constants(figures, field, cause):
    with refused("malformed_request", f"/doc/loops/0/{field}", cause):
        kmeta.validate(kernel({"i": figures, "j": (2,)}, constants={"N": 9}))

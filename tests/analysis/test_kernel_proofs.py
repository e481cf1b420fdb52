from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.cases import case_document
from tests.support.enumeration import evaluate, iterations
from tests.support.helpers import array, buffer, codes, kernel, only, refused
from tests.support.strategies import affine_indices, any_indices, loop_nests


@st.composite
def guarded_kernels(draw):
    loops = draw(loop_nests())
    names = [loop["name"] for loop in loops]
    index = affine_indices(names) | any_indices(names)
    signs = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
    where = draw(
        st.lists(st.builds("{} {} {}".format, index, signs, st.integers(-3, 9)), max_size=2)
    )
    low, extent = draw(st.integers(-30, 2)), draw(st.integers(0, 60))
    argument = {"name": "A", "doc": buffer((extent, 3, low), host=4096), "reads": [[draw(index)]]}
    return {"kind": "kernel", "loops": loops, "where": where, "arguments": [argument]}


def reached(doc):
    [[index]] = doc["arguments"][0]["reads"]
    running = [
        one for one in iterations(doc) if all(evaluate(guard, one) for guard in doc["where"])
    ]
    return running, [evaluate(index, one) for one in running]


@given(guarded_kernels())
def test_verdicts_witnesses_and_cures_against_enumeration(doc):
    [dim] = doc["arguments"][0]["doc"]["dims"]
    first, last = dim["min"], dim["min"] + dim["extent"] - 1

    def shortfalls(indices):
        gaps = {"before": [first - n for n in indices], "after": [n - last for n in indices]}
        return {side: max(gap) for side, gap in gaps.items() if max(gap, default=0) > 0}

    running, indices = reached(doc)
    expected, result = shortfalls(indices), kmeta.validate(doc)
    assert codes(result) == ["out_of_bounds"] * len(expected)
    for (side, missing), finding in zip(expected.items(), result.findings, strict=True):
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

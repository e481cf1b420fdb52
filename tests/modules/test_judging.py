"""Occupancy, launch limits and comparisons, beyond the recorded cases."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from kmeta.analysis.chips import CHIPS, NvidiaUnit
from tests.modules.test_scan import BINARIES
from tests.support.cases import case_document
from tests.support.helpers import array, cli, codes, only, refused


def module(*kernels):
    plain = {"name": "f", "format": "cubin", "target": "sm_90", "registers": 32, "spills": 0}
    return {"kind": "module", "kernels": [plain | one for one in kernels]}


def occupancy(device, block, **figures):
    doc = {"kind": "module", "kernels": [figures]}
    return kmeta.occupancy(doc, device=device, block=block).kernels[0]


@given(
    st.sampled_from([name for name, chip in CHIPS.items() if chip.unit]),
    st.integers(1, 1100),
    st.integers(1, 255),
    st.sampled_from([0, 100, 9_000, 40_000, 70_000, 300_000]),
)
def test_advice_is_the_most_that_helps(device, block, registers, shared_bytes):
    figures = {"registers": registers, "shared_bytes": shared_bytes}
    now = occupancy(device, block, **figures)
    for name, least in (("registers", 1), ("shared_bytes", 0)):
        most = getattr(now, f"{name}_for_more")
        tried = [least] if most is None else [most, most + 1]
        gains = [
            occupancy(device, block, **figures | {name: n}).occupancy > now.occupancy for n in tried
        ]
        assert gains == [True, False][-len(tried) :]
    if now.best_block and block % 64 == 0:
        assert 1 >= occupancy(device, now.best_block, **figures).occupancy >= now.occupancy


def test_a_block_may_have_what_a_multiprocessor_does_not_reserve():
    for chip in CHIPS.values():
        if isinstance(chip.unit, NvidiaUnit):
            assert (
                chip.local_memory_size
                == chip.unit.shared_bytes - chip.unit.reserved_bytes_per_block
            )


@pytest.mark.parametrize(
    ("device", "figures", "words"),
    [
        ("h100", {}, "register count"),
        ("h100", {"registers": 8, "format": "cubin", "target": "sm_80"}, "does not run on sm_90"),
        (None, {"registers": 8, "target": "sm_107"}, "no occupancy figures for 'sm_107'"),
        ("opencl", {"registers": 8}, "no occupancy figures"),
    ],
)
def test_no_figure_comes_with_a_reason(device, figures, words):
    row = occupancy(device, None, **figures)
    assert (row.occupancy, row.blocks, words in row.reason) == (None, None, True)


def test_a_block_past_the_kernels_bound_does_not_fit():
    row = occupancy("h100", 256, registers=8, max_threads=128)
    assert (row.blocks, row.limited_by, row.best_block) == (0, ["launch_bounds"], 64)


@pytest.mark.parametrize("name", ["H100", "sm_90a", "SM90", " h200 "])
def test_devices_answer_to_products_and_suffixes(name):
    assert kmeta.Device(architecture=name) == kmeta.Device(architecture="sm_90", base_alignment=512)
    assert kmeta.Device(architecture="gfx942:xnack-") == kmeta.Device(architecture="MI300X")
    with refused("malformed_request", saying="unknown device"):
        kmeta.Device(architecture=f"{name}0")


def rule(device, **fields):
    result = kmeta.validate({"kind": "launch", "grid": [1], **fields}, device=device)
    return next(((one.witness["rule"], one.native_error) for one in result.findings), None)


def test_amd_has_rules_of_its_own():
    assert rule("mi300x", grid=[1, 70_000], block=[64], compiled={"registers": 500}) is None
    assert rule("mi300x", grid=[2**22], block=[1024]) == ("grid_too_large", None)
    assert rule("mi300x", dynamic_shared_bytes=65_536) is None
    assert rule("mi300x", dynamic_shared_bytes=65_537) == ("shared_memory", None)
    assert (
        rule("mi300x", compiled={"target": "gfx90a"})
        == rule("mi300x", compiled={"format": "ptx"})
        == ("no_binary", None)
    )
    assert rule("gfx1151", compiled={"target": "gfx11-generic"}) is None


def test_a_refusal_gives_the_largest_block():
    launch = {"kind": "launch", "grid": [1], "block": [1008], "compiled": {"registers": 65}}
    assert (
        only(kmeta.validate(launch, device="h100"), "launch_refused").witness["largest_block"]
        == 896
    )


def test_tritons_grids_and_shared_memory_are_held_to_the_device():
    add = case_document("triton/add")
    assert rule("h100", **add | {"grid": [4, 70_000]})[0] == "grid_too_large"
    assert rule("h100", **add | {"grid": [0]}) is None
    [kernel] = kmeta.scan(BINARIES / "triton_sm90").doc.kernels
    assert rule("h100", compiled=kernel) is None
    assert rule({"local_memory_size": 60_000}, compiled=kernel)[0] == "shared_memory"


@pytest.mark.parametrize(
    ("parameter", "argument", "suits"),
    [
        ({"size": 4}, 2**32 - 1, True),
        ({"size": 4}, 2**32, False),
        ({"size": 1}, -129, False),
        ({"size": 8, "kind": "value"}, array([1]), False),
        ({"size": 8, "kind": "pointer"}, 1.5, False),
        ({"size": 12}, 1, False),
        ({"size": 12}, {"fields": [{"offset": 8, "size": 4, "value": 1}]}, True),
        ({"size": 12}, {"fields": [{"offset": 8, "size": 8, "value": 1}]}, False),
        ({"size": 12}, {"fields": [{"offset": 0, "size": 4, "doc": array([1])}]}, False),
    ],
)
def test_each_argument_must_suit_its_parameter(parameter, argument, suits):
    launch = kmeta.Launch(grid=1, compiled={"arguments": [parameter]}, arguments=[argument])
    assert codes(kmeta.validate(launch)) == ([] if suits else ["arguments_differ"])


def test_a_module_is_held_to_a_device():
    assert codes(kmeta.validate(module({}), device="a100")) == ["launch_refused"]
    assert codes(kmeta.validate(module({"shared_bytes": 300_000}), device="h100")) == [
        "over_budget"
    ]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ([{"spills": 5}, {}], [{}, {"spills": 5}], []),
        ([{"spills": 5}, {}], [{"spills": 1}, {"spills": 5}], ["spills_grew"]),
        ([{}], [{}, {"spills": 9}], ["new_kernel_spills"]),
        ([{}, {}], [{}], ["kernel_lost"]),
        ([{"scalar_spills": 0}], [{"scalar_spills": 1}], ["spills_grew"]),
        ([{"spills": None}], [{"spills": 9}], ["not_compared"]),
        ([{}], [{"dynamic_stack": True}], ["stack_grew"]),
        ([{}], [{"registers": 33}], ["occupancy_fell"]),
        ([{"target": "sm_107"}], [{"target": "sm_107", "registers": 99}], ["not_compared"]),
        (
            [{"arguments": [{"size": 4, "name": "a"}]}],
            [{"arguments": [{"size": 4, "name": "b"}]}],
            [],
        ),
        ([{"name": "g"}], [{}], ["kernel_lost", "not_compared"]),
    ],
)
def test_what_counts_as_a_regression(old, new, found):
    assert codes(kmeta.compare(module(*new), module(*old))) == found


def test_ptx_alone_is_not_a_comparison():
    ptx = kmeta.scan(BINARIES / "args_sm75.ptx").doc
    assert codes(kmeta.compare(ptx, ptx)) == ["not_compared"]


@pytest.mark.parametrize("ending", ["sm86.cubin", "gfx90a.hsaco"])
def test_the_gate_fails_on_a_worse_build_and_on_nothing(tmp_path, ending):
    before, after = (BINARIES / f"gate_{when}_{ending}" for when in ("before", "after"))
    cli("scan", before, "-o", saved := tmp_path / "baseline.json")
    assert cli("compare", after, "--baseline", saved).exit_code == 1
    assert cli("compare", before, "--baseline", saved).exit_code == 0
    assert cli("compare", after, "--baseline", before, "--allow", "*").exit_code == 0
    nothing = cli(
        "compare", before, "--baseline", saved, "--target", "sm_75", "--ignore", "nothing_read"
    )
    assert (nothing.exit_code, "nothing_read" in nothing.stdout) == (1, True)


def test_the_figures_of_unlinked_kernels_come_with_a_note():
    file = BINARIES / "rdc_main.o"
    for words in (["scan"], ["occupancy"], ["compare", "--baseline", file]):
        assert "unlinked kernel" in cli(*words, file).stdout
    assert "unlinked" not in cli("scan", BINARIES / "args_sm90.cubin").stdout


def test_source_is_not_taken_for_json(tmp_path):
    (tmp_path / "a.cu").write_text("// A kernel.\n__global__ void k() {}")
    run = cli("scan", tmp_path / "a.cu")
    assert (run.exit_code, "compile source first" in run.stderr) == (2, True)

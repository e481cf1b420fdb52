"""The checks of order as a user meets them: what stays decided, the report, and their time."""

import json
from collections import Counter

import pytest

import kmeta
from tests.support.cases import CASES, ROOT, SAMPLES, case_document, matches
from tests.support.cuda_launches import recorded_launches
from tests.support.helpers import cli, codes, only
from tests.support.snippets import triton_launch

LEFT_OPEN = """
    last_block_sum last_block_sum_no_fence histogram_no_atomics bitonic_sort producer_consumer
    histogram_clears_own_bin_small_block reverse_with_mbarrier scatter_unknown_index
"""
DECIDED = [
    case
    for case in CASES
    if case["name"].startswith("races/")
    and case.get("may_stay_open")
    and case["name"].removeprefix("races/") not in LEFT_OPEN.split()
]
KINDS = {
    "shared_race": ("Races on shared memory", "races"),
    "global_race": ("Races on global memory", "races"),
    "barrier_divergence": ("Divergent barriers", "barriers"),
    "unwritten_read": ("Reads of unwritten shared memory", "shared_reads"),
}
CURES = {
    "transpose_no_barrier": "put __syncthreads() after line 30 and before line 34",
    "layernorm_one_slot": "after line 503, before the loop comes round to line 501",
    "sum_no_barrier_in_loop": "after line 137, before the loop comes round to line 137",
    "sum_shuffles_plain_add": "or use an atomic",
    "smooth_in_is_out": "or write to another array",
    "shuffle_as_barrier": "put __syncwarp() after line 687",
    "async_reverse_no_wait": "a cp.async.wait_group that covers it and then __syncthreads()",
    "carved_overlapping": "keep them apart or",
    "two_extern_names": "carve them from one array",
}


@pytest.mark.parametrize("case", DECIDED, ids=lambda case: case["name"])
def test_a_case_that_may_stay_open_stays_decided(case):
    result = kmeta.validate(**case["request"]).model_dump(mode="json")
    assert matches(case | {"may_stay_open": False}, result)


def test_the_manuals_table_counts_what_each_tool_finds():
    rows = {truth: Counter() for truth in KINDS}
    for record, doc in recorded_launches(SAMPLES / "races"):
        if record["truth"] in KINDS and "sanitizer" in record:
            verdict = getattr(kmeta.validate(doc).checks, KINDS[record["truth"]][1]).verdict
            rows[record["truth"]].update(all=1, sanitizer=record["sanitizer"]["finds_it"])
            rows[record["truth"]][verdict] += 1
    columns = ("all", "faulty", "not_proved", "proved", "sanitizer")
    table = "\n".join(
        f"| {KINDS[truth][0]} | {' | '.join(str(row[column]) for column in columns)} |"
        for truth, row in rows.items()
    )
    assert table in (ROOT / "docs/races.md").read_text(), table


@pytest.mark.parametrize(("name", "cure"), CURES.items())
def test_the_cure_fits_the_race(name, cure):
    assert cure in kmeta.validate(case_document(f"races/{name}")).findings[0].message


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("transpose_no_barrier", [30, 34]),
        ("barrier_in_both_arms_whole_warps", [638, 642]),
        ("sum_shuffles_plain_add", [243]),
    ],
)
def test_the_report_quotes_each_line_once(name, lines, monkeypatch):
    monkeypatch.chdir(SAMPLES / "races")
    launch = kmeta.Launch.from_data(case_document(f"races/{name}"))
    report = str(kmeta.LaunchReport([launch], [kmeta.validate(launch)]))
    source = (SAMPLES / "races/kernels.cu").read_text().splitlines()
    quoted = [line for line in report.splitlines() if line[5:8] == " | "]
    assert sorted(quoted) == [f"{line:>5} | {source[line - 1].strip()}" for line in lines]


def test_code_that_is_not_followed_may_order_programs():
    store = "%data = arith.trunci %id : i32 to i8; tt.store %x, %data : !tt.ptr<i8>"
    wait = (
        '%done = tt.elementwise_inline_asm "barrier.cluster.wait" {constraints = "=r", '
        "packed_element = 1 : i32, pure = false} -> i32"
    )
    assert codes(kmeta.validate(triton_launch(store))) == ["write_race"]
    assert kmeta.validate(triton_launch(f"{wait}; {store}")).checks.races.verdict == "not_proved"


@pytest.fixture(params=["library", "service", "command"])
def validate(request, tmp_path):
    def by_command(doc, require=(), race_seconds=2, strict=False):
        (file := tmp_path / "launch.json").write_text(json.dumps(doc))
        flags = [f"--race-seconds={race_seconds}", *(f"--require={name}" for name in require)]
        ran = cli("validate", file, "--json", *flags, *["--strict"] * strict)
        return kmeta.ValidateResult.from_data(json.loads(ran.stdout) | {"valid": not ran.exit_code})

    if request.param == "service":
        return request.getfixturevalue("client").validate
    return kmeta.validate if request.param == "library" else by_command


@pytest.mark.parametrize("name", ["transpose_no_barrier", "last_block_sum", "shift_in_place"])
def test_time_that_runs_out_shows_in_the_checks_and_spares_the_bounds(validate, name):
    result = validate(case_document(f"races/{name}"), race_seconds=1e-9)
    assert (result.checks.bounds.verdict, result.findings) == ("proved", [])
    assert result.checks.races.verdict == "not_proved"
    assert "time ran out" in result.checks.races.reason


def test_an_open_check_fails_only_those_who_require_it(validate):
    left_open, safe = case_document("races/producer_consumer"), case_document("races/transpose")
    assert validate(left_open, strict=True).valid
    assert validate(safe, strict=True, require=["races"]).valid
    assert not validate(left_open, strict=True, require=["races"]).valid
    assert "races is required" in only(validate(left_open, require=["races"]), "not_proved").message

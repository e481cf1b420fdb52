"""The ways in which programs pass memory to kernels, each in a safe and a faulty form."""

import json
import re
from concurrent.futures import Executor, Future

import pytest

import kmeta
from kmeta.checking.recording.proofs import Prover
from kmeta.checking.recording.run import recorded_run
from tests.support.cases import SAMPLES
from tests.support.helpers import needs_nvcc
from tests.support.programs import NVCC_FLAGS, built, run, run_text

pytestmark = needs_nvcc

SOURCE = SAMPLES / "recorded" / "scenarios.cu"
OVERRUNS = """
    plain fork_and_join updated_node per_thread_capture struct_by_value struct_on_device
    struct_in_constant table table_changed_by_kernel written_through_table pointer_in_variable
    initialiser constant_changed_by_host variable_changed_by_host variable_changed_through_address
    address_as_integer managed_variable pinned managed registered end_of_registered
    variable_after_reset iota vector_stores histogram read_back managed_output partly_overwritten
    float_in_address many
"""
FAULTS = dict.fromkeys(OVERRUNS.split(), "out_of_bounds") | {
    "graph_allocation": "use_after_free",
    "table_with_freed_row": "use_after_free",
    "reset": "use_after_free",
    "table_with_host_row": "host_pointer",
    "null_pointer": "host_pointer",
    "host_pointer": "host_pointer",
    "race": "write_race",
    "table_with_one_row_twice": "write_race",
    "copy_2d": "copy_out_of_bounds",
    "copy_3d": "copy_out_of_bounds",
}
MAY_BE_OPEN = [
    "table_with_null_row",
    "variable_changed_by_kernel",
    "compaction",
    "exchange",
    "changed_in_place",
]


class InThisProcess(Executor):
    """Starting a worker takes far longer than these proofs."""

    def submit(self, function, /, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(Prover, "_new_pool", lambda _: InThisProcess())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(tmp_path_factory.mktemp("scenarios"), [SOURCE])


def report_of(program, name, extra, most_launches=500):
    report = recorded_run(
        [str(program), name, str(extra)],
        {"device": "h100", "accept": []},
        timeout_seconds=120,
        most_launches=most_launches,
        save_folder=None,
    ).to_data()
    assert report["exit_status"] == 0
    return report


def codes_in(report):
    return [finding["code"] for finding in report["findings"]]


def check_both_forms(program, name):
    safe = report_of(program, name, 0)
    assert (safe["findings"], safe["refusals"], safe["proved"]) == ([], [], True)
    assert codes_in(report_of(program, name, 1)) == [FAULTS[name]]


@pytest.mark.parametrize("name", FAULTS)
def test_the_safe_form_is_proved_and_the_fault_is_found(program, name):
    check_both_forms(program, name)


@pytest.mark.parametrize("name", MAY_BE_OPEN)
def test_what_is_not_worked_out_is_never_wrong(program, name):
    assert report_of(program, name, 0)["valid"]
    assert not report_of(program, name, 1)["proved"]


@pytest.mark.parametrize("name", ["made_up_index", "made_up_size", "constant_made_up", "texture"])
def test_what_rests_on_unknown_memory_stays_open(program, name):
    report = report_of(program, name, 0)
    assert (report["valid"], report["proved"]) == (True, False)
    assert set(codes_in(report)) == {"not_proved"}


@pytest.mark.parametrize("name", ["made_up_size", "made_up_floats"])
def test_a_fault_after_made_up_results_is_only_a_doubt(program, name):
    report = report_of(program, name, 1)
    assert (report["valid"], report["proved"]) == (True, False)
    assert any("This out_of_bounds is not" in item["message"] for item in report["findings"])


@pytest.mark.parametrize(
    ("name", "words"),
    [("made_up_floats", "floats that are made up"), ("managed_made_up_size", "read in place")],
)
def test_a_report_says_what_it_takes_as_given(program, name, words):
    assert any(words in note for note in report_of(program, name, 0)["notes"])


@pytest.mark.parametrize("name", ["made_up_index", "constant_made_up"])
def test_a_program_is_not_asked_for_the_fields_of_a_document(program, name):
    [finding] = report_of(program, name, 0)["findings"]
    assert "; give " not in finding["message"]
    assert "contents are known only" in finding["message"]


def test_each_bad_call_is_found_at_its_line_and_fails_as_on_a_gpu(program):
    assert report_of(program, "calls", 0)["proved"]
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    marked = [(mark[1], at) for at, line in lines if (mark := re.search(r"; // (\w+)$", line))]
    findings = report_of(program, "calls", 1)["findings"]
    assert marked
    assert [(item["code"], item["witness"]["line"]) for item in findings] == marked


def test_a_call_that_is_lacking_refuses_the_run(program):
    report = report_of(program, "lacking", 0)
    assert not report["valid"]
    assert "cudaIpcGetMemHandle at" in report["refusals"][0]


def test_launches_past_the_cap_are_not_proved(program):
    assert report_of(program, "many", 0, most_launches=5)["proved"]
    report = report_of(program, "many", 1, most_launches=4)
    assert (report["proved"], codes_in(report)) == (False, ["not_proved"])
    assert "--max-launches" in report["findings"][0]["message"]


def test_the_program_is_told_of_the_chosen_device(tmp_path):
    older = built(tmp_path, [SOURCE], ["-arch=sm_80", *NVCC_FLAGS[1:]])
    assert "sm_80 x 108" in run_text(older, "device", 0, options=["--device", "a100"]).stderr


def test_linked_device_code_and_per_thread_streams_change_no_verdict(tmp_path):
    flags = [*NVCC_FLAGS, "-rdc=true", "--default-stream", "per-thread"]
    linked = built(tmp_path, [SOURCE], flags)
    for name in (
        "fork_and_join",
        "per_thread_capture",
        "struct_in_constant",
        "initialiser",
        "managed_variable",
        "copy_2d",
    ):
        check_both_forms(linked, name)


def test_a_kernel_with_no_ptx_refuses_the_run(tmp_path):
    bare = built(tmp_path, [SOURCE], ["-gencode=arch=compute_90,code=sm_90", *NVCC_FLAGS[1:]])
    report = report_of(bare, "plain", 0)
    assert (report["valid"], report["proved"]) == (False, False)
    assert "PTX" in report["refusals"][0]


def test_a_comment_accepts_a_fault(program):
    report = report_of(program, "excused", 1)
    assert (report["valid"], report["proved"]) == (True, False)
    assert [item["accepted"] for item in report["findings"]] == [True]


def test_a_baseline_accepts_its_own_faults_only(program, tmp_path):
    options = ["--baseline", tmp_path / "baseline.toml"]
    both = f"{program} table 1; {program} calls 1"
    run("sh", "-c", both, options=[*options, "--update-baseline"])
    assert run("sh", "-c", both, options=options).exit_code == 0
    assert run(program, "plain", 1, options=options).exit_code == 1


def test_saved_launches_and_sarif_have_the_runs_faults(program, tmp_path):
    names = "table", "struct_on_device", "struct_in_constant", "managed_variable", "iota"
    script = "; ".join(f"{program} {name} {extra}" for name in names for extra in (0, 1))
    sarif = tmp_path / "found.sarif"
    done = run("sh", "-c", script, options=["--save", tmp_path / "saved", "--sarif", sarif])
    results = [kmeta.validate(json.loads(path.read_text())) for path in tmp_path.glob("saved/*")]
    saved = [item for result in results for item in result.findings if item.severity == "error"]
    lines = sorted(line for _, _, line in done.errors)
    assert len(lines) == len(names)
    assert sorted(item.witness["line"] for item in saved) == lines
    places = (item["locations"][0] for item in json.loads(sarif.read_text())["runs"][0]["results"])
    assert sorted(place["physicalLocation"]["region"]["startLine"] for place in places) == lines

"""SARIF, against the standard's schema."""

import json

import pytest
from jsonschema import Draft4Validator, FormatChecker

from tests.support.cases import ROOT, SAMPLES
from tests.support.gating import gather, ints, launch, read, saved, write
from tests.support.helpers import cli

SCHEMA = json.loads((SAMPLES / "sarif/sarif-2.1.0-rtm.5.json").read_text())
VALIDATOR = Draft4Validator(SCHEMA, format_checker=FormatChecker())


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """In a folder of a repository. It gives the exit status and the log's one run."""
    (tmp_path / ".git").mkdir()
    (folder := tmp_path / "kernels").mkdir()
    monkeypatch.chdir(folder)

    def run(docs, *options):
        paths = [saved(doc, folder / f"{number}.json").name for number, doc in enumerate(docs)]
        status = cli("validate", *paths, "--sarif=out.sarif", *options).exit_code
        VALIDATOR.validate(log := json.loads((folder / "out.sarif").read_text()))
        [only] = log["runs"]
        rules = [rule["id"] for rule in only["tool"]["driver"]["rules"]]
        assert rules == sorted({result["ruleId"] for result in only["results"]})
        return status, only

    return run


def place(location):
    physical = location["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def test_the_schema_refuses_a_wrong_log(scan):
    _, run = scan([launch({10: read("x", 1)})])
    run["results"][0]["level"] = "fatal"
    assert not VALIDATOR.is_valid({"version": "2.1.0", "runs": [run]})


def test_a_clean_run_has_no_results(scan):
    status, run = scan([launch({10: read("x")})])
    assert (status, run["results"], run["invocations"][0]["executionSuccessful"]) == (0, [], True)


def test_each_finding_is_given_once_at_its_place_in_the_repository(scan, tmp_path):
    (tmp_path / "kernels/my shift#1.cu").touch()
    docs = [launch({10: read("x", n), 11: gather("y")}, file="my shift#1.cu") for n in (1, 2)]
    status, run = scan(docs)
    found = [(one["ruleId"], one["level"], place(one["locations"][0])) for one in run["results"]]
    uri = "kernels/my%20shift%231.cu"
    assert status == 1
    assert found == [("out_of_bounds", "error", (uri, 10)), ("not_proved", "warning", (uri, 11))]
    assert scan(docs[::-1]) == (status, run)


def test_a_race_has_both_lines(scan):
    _, run = scan([launch({10: read("x", 1), 11: write("x")}, x={"doc": ints(9)})])
    [race] = run["results"]
    assert {place(one)[1] for one in race["locations"] + race["relatedLocations"]} == {10, 11}


def test_an_accepted_finding_is_suppressed_with_its_reason(scan, tmp_path):
    (tmp_path / "kernels/shift.cu").write_text("x[i + 1];  // kmeta: accept out_of_bounds padded\n")
    doc = launch({1: read("x", 1), 2: read("y", 1), 3: read("index", 1)}, file="shift.cu")
    _, run = scan([doc], "--accept=out_of_bounds,argument=y,reason=unused")
    assert [result["suppressions"] for result in run["results"]] == [
        [{"kind": "inSource", "status": "accepted", "justification": "padded"}],
        [{"kind": "external", "status": "accepted", "justification": "unused"}],
        [],
    ]


def test_a_finding_with_no_source_stands_at_its_document(scan):
    _, run = scan([json.loads((ROOT / "examples/documents/blur.json").read_text())])
    assert {place(result["locations"][0]) for result in run["results"]} == {("kernels/0.json", 1)}


def test_a_path_outside_the_repository_is_cut_to_its_name(scan):
    _, run = scan([launch({10: read("x", 1)}, file="/elsewhere/shift.cu")])
    assert place(run["results"][0]["locations"][0]) == ("shift.cu", 10)


def test_a_refusal_makes_the_run_unsuccessful(scan):
    status, run = scan([launch({10: read("x", 1)}), {"kind": "launch"}])
    [invocation] = run["invocations"]
    assert (status, invocation["executionSuccessful"], len(run["results"])) == (2, False, 1)
    assert "1.json" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_a_refused_check_leaves_no_earlier_log_behind(scan, tmp_path):
    scan([launch({})])
    (tmp_path / "kernels/broken.ptx").write_text(".version 8.0\n.entry {")
    assert cli("check", "broken.ptx", "--grid=1", "--sarif=out.sarif").exit_code == 2
    VALIDATOR.validate(log := json.loads((tmp_path / "kernels/out.sarif").read_text()))
    assert log["runs"][0]["invocations"][0]["executionSuccessful"] is False


@pytest.mark.parametrize("path", ["nowhere/out.sarif", "doc.json", "-", "", "."])
def test_a_bad_path_is_refused_before_the_work(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    before = saved(launch({}), tmp_path / "doc.json").read_text()
    run = cli("validate", "doc.json", "--sarif", path)
    assert (run.exit_code, run.stdout, "--sarif" in run.stderr) == (2, "", True)
    assert (tmp_path / "doc.json").read_text() == before

"""`accept` in each face, and what an accepted finding must not hide."""

import json

import pytest

import kmeta
from tests.support.cases import ROOT
from tests.support.gating import gather, ints, launch, marks, read, saved, write
from tests.support.helpers import cli, refused

OVERRUN = launch({10: read("x", 1)}, x={"doc": ints(allocation_size=64)})
OUT = {"code": "out_of_bounds"}


@pytest.fixture(params=["library", "cli", "http"])
def validate(request, tmp_path):
    """Gives whether it passes strictly, and the result in JSON."""

    def in_library(doc, rules):
        result = kmeta.validate(doc, accept=rules, strict=True)
        return result.valid, result.model_dump(mode="json")

    def in_cli(doc, rules):
        options = [f"--accept={json.dumps(rule)}" for rule in rules]
        run = cli("validate", saved(doc, tmp_path / "doc.json"), "--json", "--strict", *options)
        return {0: True, 1: False}[run.exit_code], json.loads(run.stdout)

    def in_http(doc, rules):
        fields = {"doc": doc, "accept": rules, "strict": True}
        result = request.getfixturevalue("service").post("validate", fields).json()
        return result["valid"], result

    return {"library": in_library, "cli": in_cli, "http": in_http}[request.param]


@pytest.mark.parametrize(
    ("field", "fitting", "others"),
    [
        ("code", ["out_of_bounds", "OUT-OF-BOUNDS", "out_*", "*"], ["index_wraps", "*_race"]),
        ("kernel", ["shift", "_Z5shiftPiS_S_", "sh?f*"], ["shif", "Shift", ""]),
        ("file", ["src/shift.cu", "shift.cu", "*.cu", "src/*"], ["hift.cu", "src", "*.py"]),
        ("line", [10], [9, 11]),
        ("argument", ["x", "[xy]"], ["y", "[!x]", ""]),
        ("inside_allocation", [True], [False]),
        ("max_count", [1, 2], []),
        ("reason", ["the rows are padded"], []),
    ],
)
def test_each_field_narrows_a_rule(validate, field, fitting, others):
    for value in fitting + others:
        passes, result = validate(OVERRUN, [OUT | {field: value}])
        [finding] = result["findings"]
        fits = value in fitting
        assert (passes, result["valid"], finding.get("accepted", False)) == (fits,) * 3, value
        assert len(result.get("unused_rules", [])) == (not fits)
        assert (result["proved"], result["checks"]["bounds"]["verdict"]) == (False, "faulty")


def test_an_accepted_warning_passes_strictly_and_is_no_proof(validate):
    doc = launch({10: gather("x")})
    assert not validate(doc, [])[0]
    passes, result = validate(doc, [{"code": "not_proved", "argument": "x"}])
    assert (passes, result["proved"]) == (True, False)


def test_only_the_rules_that_fitted_nothing_are_mentioned(validate):
    unused = OUT | {"argument": "y", "reason": "cured since"}
    passes, result = validate(OVERRUN, [OUT, unused, OUT | {"line": 10}])
    assert (passes, result["unused_rules"]) == (True, [unused])


def test_a_rule_that_fits_more_than_its_count_accepts_nothing(validate):
    passes, result = validate(
        launch({10: read("x", 1), 11: read("x", 2)}), [OUT | {"max_count": 1}]
    )
    assert not passes
    assert [finding.get("accepted", False) for finding in result["findings"]] == [False, False]


def test_rules_fit_other_kinds_too(validate):
    doc = json.loads((ROOT / "examples/documents/blur.json").read_text())
    assert not validate(doc, [OUT | {"argument": "out*"}])[0]
    assert validate(doc, [OUT | {"argument": doc["arguments"][0]["name"]}])[0]


def test_a_name_with_brackets_fits_itself():
    doc = launch({10: read("x", 1)}, x={"name": "layers[2]"})
    assert kmeta.validate(doc, accept=[OUT | {"argument": "layers[2]"}]).valid


def test_the_command_takes_short_rules_and_reports_on_them(tmp_path):
    rule = "out_of_bounds,kernel=shift,line=10,inside_allocation=true"
    path = saved(OVERRUN, tmp_path / "doc.json")
    run = cli("validate", path, "--accept", rule, "--accept", "data_race,argument=y")
    assert run.exit_code == 0
    assert "(0 errors, 0 warnings, 1 accepted)" in run.stdout
    assert run.stdout.count("fitted nothing") == 1
    assert "this rule fitted nothing: data_race,argument=y" in run.stdout


@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ({"code": "out_of_bound"}, "/accept/0/code"),
        ({"code": "typo_*"}, "/accept/0/code"),
        ({"kernel": "shift"}, "/accept/0/code"),
        (OUT | {"line": 0}, "/accept/0/line"),
        (OUT | {"kernal": "shift"}, "/accept/0/kernal"),
    ],
)
def test_a_bad_rule_is_refused(rule, path, service, tmp_path):
    with refused("malformed_request", path):
        kmeta.validate(OVERRUN, accept=[rule])
    answer = service.post("validate", {"doc": OVERRUN, "accept": [rule]})
    assert (answer.is_client_error, answer.json()["path"]) == (True, path)
    run = cli("validate", saved(OVERRUN, tmp_path / "doc.json"), "--accept", json.dumps(rule))
    assert (run.exit_code, "--accept" in run.stderr) == (2, True)


@pytest.mark.parametrize("rule", ["", "out_of_bounds,x", "out_of_bounds,line=ten", "{", "[]"])
def test_a_bad_short_rule_is_refused(rule, tmp_path):
    run = cli("validate", saved(OVERRUN, tmp_path / "doc.json"), "--accept", rule)
    assert (run.exit_code, run.stdout) == (2, "")


def test_an_accepted_fault_hides_no_other_of_its_instruction():
    doc = launch({10: "mad.wide.s32 %at, %t, 6, %x; ld.global.u32 %v, [%at];"})
    assert marks(kmeta.validate(doc)) == {("out_of_bounds", 10, False)}
    result = kmeta.validate(doc, accept=[OUT])
    assert marks(result) == {("out_of_bounds", 10, True), ("misaligned_access", 10, False)}
    assert not result.valid


def test_an_accepted_race_hides_no_other_of_its_line():
    doc = launch({10: read("x", 1) + write("x") + read("y", 1) + write("y")})
    for argument in doc["arguments"]:
        argument["doc"] = ints(9)
    result = kmeta.validate(doc, accept=[{"code": "*_race", "argument": "x"}], strict=True)
    found = {(finding.witness["argument"], finding.accepted) for finding in result.findings}
    assert (result.valid, found) == (False, {("x", True), ("y", False)})


def test_an_accepted_divergence_hides_no_other_and_proves_no_order():
    def barrier(threads):
        return f"setp.lt.u32 %p, %t, {threads}; @%p bar.sync 0; bar.sync 1;"

    doc = launch({10: barrier(32), 20: barrier(64)}, threads=128)
    result = kmeta.validate(doc, accept=[{"code": "barrier_divergence", "line": 10}])
    assert marks(result) == {("barrier_divergence", 10, True), ("barrier_divergence", 20, False)}
    result = kmeta.validate(doc, accept=[{"code": "barrier_divergence"}], require=["races"])
    assert ("not_proved", None, False) in marks(result)


def test_accepted_arguments_that_misfit_leave_the_code_open():
    doc = OVERRUN | {"arguments": OVERRUN["arguments"][:2]}
    result = kmeta.validate(doc, accept=[{"code": "arguments_differ"}], strict=True)
    assert (result.valid, result.findings[-1].code) == (False, "not_proved")


@pytest.mark.parametrize("contents", [{"values": [0] * 8}, {"value_range": [0, 7]}])
def test_an_index_from_outside_its_array_may_be_anything(contents):
    doc = launch({10: gather("x", 1)}, index=contents)
    result = kmeta.validate(doc, accept=[OUT | {"argument": "index"}])
    assert [access.verdict for access in result.accesses] == ["faulty", "not_proved"]


def test_an_index_from_outside_that_is_not_used_spoils_nothing():
    use = "setp.lt.u32 %p, %t, 7; selp.b32 %i, %i, 0, %p;" + read("x", at="%i")
    doc = launch({10: read("index", 1, into="%i"), 11: use}, index={"values": [0] * 8})
    assert kmeta.validate(doc, accept=[OUT | {"argument": "index"}], strict=True).valid


def test_a_store_into_the_next_view_spoils_what_that_held():
    pool = {"allocation": "pool", "allocation_size": 64}
    index = {"doc": ints(byte_offset=32, **pool), "values": [0] * 8}
    doc = launch({10: write("y", 1), 11: gather("x")}, y={"doc": ints(**pool)}, index=index)
    result = kmeta.validate(doc, accept=[OUT])
    assert marks(result) == {("out_of_bounds", 10, True), ("not_proved", 11, False)}

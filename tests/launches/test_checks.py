"""`checks`, `require` and binding by name, in the library, the service and the command line."""

import json
import subprocess
import sys

import pytest

import kmeta
from tests.support.cases import ROOT, case_document
from tests.support.helpers import array, cli, codes, refused
from tests.support.snippets import STORE_AT_R, ptx_launch, triton_launch, with_view

# Whether it traps depends on what the array holds.
MAY_TRAP = ptx_launch("ld.global.u8 %r3, [%rd1]; setp.eq.s32 %p1, %r3, 7; @%p1 trap;")
FILLING = triton_launch(STORE_AT_R.replace("%r", "%id"))


@pytest.fixture(params=["library", "service", "command"])
def validate(request, tmp_path):
    def by_command(doc, require=()):
        (tmp_path / "launch.json").write_text(json.dumps(doc))
        flags = [word for name in require for word in ("--require", name)]
        return json.loads(cli("validate", tmp_path / "launch.json", "--json", *flags).stdout)

    if request.param == "command":
        return by_command
    calls = kmeta if request.param == "library" else request.getfixturevalue("client")
    return lambda doc, **options: calls.validate(doc, **options).model_dump()


def test_each_check_has_a_verdict_and_a_reason_unless_proved(validate):
    checks = validate(MAY_TRAP)["checks"]
    assert len(checks) == 7
    assert [checks[name]["verdict"] for name in ("bounds", "asserts", "coverage", "limits")] == [
        "proved",
        "not_proved",
        "not_checked",
        "not_checked",
    ]
    for check in checks.values():
        assert bool(check.get("reason")) == (check["verdict"] != "proved")


@pytest.mark.parametrize(
    ("require", "unmet"),
    [([], []), (["bounds"], []), (["asserts", "coverage", "asserts"], ["asserts", "coverage"])],
)
def test_an_open_check_is_a_finding_only_where_it_is_required(validate, require, unmet):
    result = validate(MAY_TRAP, require=require)
    findings = [(finding["code"], finding["witness"]["check"]) for finding in result["findings"]]
    assert (result["valid"], findings) == (True, [("not_proved", name) for name in unmet])


def test_a_required_check_that_is_already_a_finding_is_said_once():
    doc = ptx_launch("frobnicate.b32 %r9;")
    assert codes(kmeta.validate(doc, require=["bounds"])) == ["not_proved"]


def test_a_check_that_does_not_exist_is_refused():
    with refused("malformed_request", "/require/0"):
        kmeta.validate(MAY_TRAP, require=["speed"])


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--require", "asserts"], 1)])
def test_a_strict_command_fails_only_for_what_is_required(tmp_path, flags, status):
    (tmp_path / "k.ptx").write_text(MAY_TRAP["code"])
    run = cli(
        "check", tmp_path / "k.ptx", "--grid", 1, "--block", 32, "uint8[4]", 0, "--strict", *flags
    )
    assert run.exit_code == status
    assert "not proved: asserts; proved: bounds" in run.stdout


def test_code_that_is_not_followed_leaves_asserts_and_coverage_open():
    doc = with_view(
        triton_launch(f"future.exit; {STORE_AT_R.replace('%r', '%id')}"), fully_written=True
    )
    checks = kmeta.validate(doc).checks
    assert (checks.asserts.verdict, checks.coverage.verdict) == ("not_proved", "not_proved")


def test_arguments_are_bound_by_name_in_any_order(validate):
    doc = case_document("triton/add")
    x, y, out, n = doc["arguments"]
    short = out | {"doc": array([999])}
    assert validate(doc | {"arguments": [n, out, y, x]})["proved"]
    [finding] = validate(doc | {"arguments": [short, n, x, y]})["findings"]
    assert (finding["witness"]["access"], finding["path"]) == ("write", "/doc/arguments/0")


DESCRIBED = """module {
tt.func public @k(%d: !tt.tensordesc<1x32xi8>, %d.shape.0: i32, %d.shape.1: i32, \
%d.stride.0: i64, %d.stride.1: i64, %row: i32) {
%c0 = arith.constant 0 : i32
%v = tt.descriptor_load %d[%row, %c0] : !tt.tensordesc<1x32xi8> -> tensor<1x32xi8>
tt.return
}
}
"""


@pytest.mark.parametrize(("row", "expected"), [(1, []), (2, ["out_of_bounds"])])
def test_a_descriptor_is_bound_by_one_name(row, expected):
    claimed = {"shape": [3, 32], "strides": [32, 1]}
    arguments = [
        {"name": "row", "value": row},
        {"name": "d", "doc": array([2, 32], "uint8"), "descriptor": claimed},
    ]
    assert codes(kmeta.validate(FILLING | {"code": DESCRIBED, "arguments": arguments})) == expected


def test_other_names_are_bound_by_position():
    x, n = FILLING["arguments"]
    assert kmeta.validate(FILLING | {"arguments": [x | {"name": "n"}, n | {"name": "m"}]}).proved


def test_time_spent_waiting_does_not_count_locally(monkeypatch):
    """The wall clock leaps an hour whenever it is read."""
    hours = iter(range(10**9))
    monkeypatch.setattr("kmeta.core.budget.monotonic", lambda: 3600.0 * next(hours))
    assert kmeta.validate(case_document("triton/matmul")).proved
    assert next(hours) > 10


LYING = """
import kmeta
from kmeta.prover import {module}
from tests.support.snippets import STORE_AT_R3, ptx_launch
{lie}
try:
    kmeta.validate(ptx_launch("mul.lo.s32 %r3, %r2, 2;" + STORE_AT_R3))
except kmeta.KmetaError as refusal:
    print(__debug__, refusal.code)
"""


@pytest.mark.parametrize(
    ("module", "lie"),
    [
        ("search", "search._without_solver = lambda _: search.Found({})"),
        ("prover", "prover.Prover._answered = lambda self, *_: self._witness({})"),
    ],
)
def test_a_wrong_witness_is_refused_even_without_asserts(module, lie):
    command = [sys.executable, "-O", "-c", LYING.format(module=module, lie=lie)]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert run.stdout == "False internal_error\n"

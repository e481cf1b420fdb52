"""Limits on a build, and kernels that a baseline lacks."""

import pytest

import kmeta
from tests.support.cases import ROOT
from tests.support.helpers import cli, codes, refused

LEAN = {"name": "lean", "format": "cubin", "target": "sm_90", "registers": 32, "spills": 0}
HEAVY = LEAN | {"name": "heavy", "registers": 128, "spills": 26, "stack_bytes": 56}


def module(*kernels):
    return {"kind": "module", "kernels": list(kernels)}


@pytest.mark.parametrize(
    ("limit", "kept", "broken"),
    [
        ("max_spills", 26, 25),
        ("max_spills", 26, 0),
        ("max_stack_bytes", 56, 55),
        ("max_registers", 128, 127),
        ("min_occupancy", 0.25, 0.26),
    ],
)
def test_a_limit_needs_no_baseline(limit, kept, broken):
    assert codes(kmeta.compare(module(HEAVY), **{limit: kept})) == []
    result = kmeta.compare(module(HEAVY), **{limit: broken})
    assert (result.valid, codes(result)) == (False, ["over_limit"])
    assert kmeta.compare(module(HEAVY), allow=["h*"], **{limit: broken}).valid


def test_what_is_not_known_does_not_pass_in_silence():
    assert codes(kmeta.compare(module(LEAN), max_stack_bytes=0)) == ["not_compared"]
    recursive = module(HEAVY | {"dynamic_stack": True})
    assert codes(kmeta.compare(recursive, max_stack_bytes=999)) == ["over_limit"]
    assert codes(kmeta.compare(module(), max_spills=0)) == ["nothing_read"]
    with refused("malformed_request", "/baseline"):
        kmeta.compare(module(LEAN))


def test_a_new_kernel_that_spills_is_a_warning():
    result = kmeta.compare(module(LEAN, HEAVY, LEAN | {"name": "new"}), module(LEAN))
    assert (result.valid, codes(result)) == (True, ["new_kernel_spills"])
    assert "26 spills (store and reload instructions)" in result.findings[0].message


@pytest.mark.parametrize(
    ("words", "status"), [(["--max-spills=26"], 0), (["--max-spills=0"], 1), ([], 2)]
)
def test_the_command(words, status):
    assert cli("compare", ROOT / "examples/documents/after.cubin", *words).exit_code == status

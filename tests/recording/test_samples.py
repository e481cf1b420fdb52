"""Programs whose faults compute-sanitizer has confirmed on an H100."""

import json
from functools import cache

import pytest

from tests.support.cases import SAMPLES
from tests.support.helpers import needs_nvcc
from tests.support.programs import built, run

pytestmark = needs_nvcc

PROGRAMS = SAMPLES / "programs"
EXPECTED = list(map(json.loads, (PROGRAMS / "expected.jsonl").read_text().splitlines()))
# It changes its indices in place, so they are not worked out.
LEFT_OPEN = "kernel_made_index"


@pytest.fixture(scope="module")
def program_of(tmp_path_factory, driver_folder):
    folder = tmp_path_factory.mktemp("programs")

    @cache
    def build(sources, flags):
        paths = [PROGRAMS / source for source in sources]
        return built(folder, paths, [*flags, f"-L{driver_folder}"])

    return lambda case: build(tuple(case["sources"]), tuple(case["flags"]))


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: f"{case['program']}-{case['args'][0]}")
def test_a_program_gets_the_sanitizers_verdict(program_of, case):
    done = run(program_of(case), *case["args"])
    assert len(done.report["launches"]) == case["launches"]
    if case["program"] == LEFT_OPEN:
        assert (done.exit_code, done.errors, done.report["proved"]) == (0, [], False)
        return
    faults = [(fault["code"], fault["kernel"], fault["line"]) for fault in case["faults"]]
    assert done.errors == faults
    assert (done.exit_code, done.report["proved"]) == (int(bool(faults)), not faults)

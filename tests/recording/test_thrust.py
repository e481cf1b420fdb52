"""Thrust and CUB are recorded like any other code."""

import pytest

from tests.support.cases import SAMPLES
from tests.support.helpers import needs_nvcc
from tests.support.programs import built, run

pytestmark = needs_nvcc


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(tmp_path_factory.mktemp("thrust"), [SAMPLES / "recorded" / "thrust.cu"])


def test_a_safe_program_runs_to_its_end_with_no_error(program):
    done = run(program)
    assert (done.exit_code, done.errors, done.report["exit_status"]) == (0, [], 0)
    assert "the sum is" in done.stderr
    left_open = {launch["name"] for launch in done.report["launches"] if not launch["proved"]}
    assert left_open <= {"DeviceRadixSortSingleTileKernel"}


def test_a_short_output_is_found_with_the_programs_own_lines(program):
    [fault] = run(program, "short").report["findings"]
    lines = [fault["witness"][place]["line"] for place in ("allocated_at", "launched_at")]
    assert (fault["code"], lines) == ("out_of_bounds", [11, 13])

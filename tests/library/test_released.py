"""Programs keep working. Each file in tests/released lists what one release offered."""

import re

import pytest

import kmeta
from kmeta.core.errors import STATUS_BY_CODE
from kmeta.operations.codes import SEVERITY_BY_CODE
from tests.support.cases import TESTS
from tests.support.surface import surface


@pytest.mark.parametrize("path", sorted(TESTS.glob("released/*.txt")), ids=lambda path: path.stem)
def test_all_that_was_released_is_still_offered(path):
    offered = {
        *surface(),
        *(f"{severity} {code}" for code, severity in SEVERITY_BY_CODE.items()),
        *(f"refusal {code} {status}" for code, status in STATUS_BY_CODE.items()),
        *(f"device {device.name}" for device in kmeta.devices().devices),
    }
    released = set(path.read_text().splitlines())
    # A parameter that has gained a default still takes what it took.
    without_defaults = {re.sub(r" = .*\)", ")", line) for line in offered}
    assert sorted(released - offered - without_defaults) == []

    # Nor may a released call or model need more than it did.
    def owner(line):
        return line.split()[1].partition("(")[0]

    calls = {owner(line) for line in released if line.startswith(("parameter", "name"))}
    added = offered - released
    needed = [one for one in added if one.startswith("parameter") and " = " not in one]
    assert [line for line in needed if owner(line) in calls] == []
    for field in (owner(line) for line in added if line.startswith("field")):
        is_old_model = f"name {field.partition('.')[0]}" in released
        assert f"optional {field}" in offered or not is_old_model, field

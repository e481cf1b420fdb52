"""A safe and a buggy form of each pattern that inference kernels use."""

import pytest

import kmeta
from tests.support.cases import SAMPLES
from tests.support.interpreter import kernels_in

PAIRS = kernels_in(str(SAMPLES / "triton-hard" / "inference.py")).CASES
# Their indices come from memory that other programs write.
MAY_STAY_OPEN = {"atomic_cursor", "reloaded_scratch"}
# Its safe form leaves the view that is passed, although not the allocation.
ALWAYS_FAULTY = {"view_as_base"}


@pytest.mark.parametrize("has_bug", [False, True])
@pytest.mark.parametrize("name", PAIRS)
def test_a_safe_form_is_proved_and_a_buggy_one_is_an_error(name, has_bug):
    with kmeta.triton.capture() as launches:
        PAIRS[name](has_bug)
    verdicts = {kmeta.validate(launch).checks.bounds.verdict for launch in launches}
    worst = next(word for word in ("faulty", "not_proved", "proved") if word in verdicts)
    expected = "faulty" if has_bug or name in ALWAYS_FAULTY else "proved"
    assert worst == expected or (worst == "not_proved" and name in MAY_STAY_OPEN)

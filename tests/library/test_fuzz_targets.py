"""The fuzzers' invariants, on their seeds and on seeded mutations, so that they stay runnable."""

import random

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_invariants_hold(name):
    target, seeds = TARGETS[name]
    chance = random.Random(0)
    assert seeds
    for seed in seeds[:: len(seeds) // 40 + 1]:
        target(seed)
        for _ in range(15):
            at = chance.randrange(len(seed))
            target(seed[:at] + chance.randbytes(1) + seed[at + 1 :])

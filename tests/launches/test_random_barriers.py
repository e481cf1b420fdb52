"""Barriers and waits are deleted and moved, and kmeta is held to an interpreter of the PTX."""

import random
import re
from functools import cache

import pytest
from hypothesis import settings

import kmeta
from tests.support.cases import SAMPLES
from tests.support.cuda_launches import recorded_launches
from tests.support.ptx_runs import WatchedRun

ORDERING = re.compile(r"\s*(bar\.|barrier\.|cp\.async\.(wait|commit))")
# One with a register for an operand may not go before the instruction that sets it.
MOVABLE = re.compile(ORDERING.pattern + r"[^%]*$")
# With one of their barriers gone, the interpreter would wait for ever.
WAITING = ("producer_consumer", "reverse_with_mbarrier")
LAUNCHES = {
    record["name"]: (record, doc)
    for record, doc in recorded_launches(SAMPLES / "races")
    if record["name"] not in WAITING
}
WIDTHS = [1, 8, 16, 31, 32, 33, 48, 64, 96, 128]
SEEDS = range(settings().max_examples // 3)
CHOSEN = [
    ("window_sum", [(0, None)], None),
    ("sum_warp_tail", [(2, None)], None),
    ("sum_sequential", [(1, None)], 48),
    ("async_pipeline", [(2, None)], None),
    # Those that skip the barrier meet the others at a branch, and at nothing else.
    ("smooth_in_place_four_blocks", [(7, 266)], None),
]


@cache
def parts_of(code, kernel):
    found = re.search(rf"\.entry {kernel}\(.*?^\}}", code, re.S | re.M)
    return code[: found.start()], found[0].splitlines(), code[found.end() :]


def edited(code, kernel, edits):
    before, lines, after = parts_of(code, kernel)
    lines = list(lines)
    for which, target in edits:
        pattern = ORDERING if target is None else MOVABLE
        if places := [place for place, line in enumerate(lines) if pattern.match(line)]:
            taken = lines.pop(places[which % len(places)])
            starts = [place for place, line in enumerate(lines) if re.match(r"\t[a-z@]", line)]
            if target is not None:
                lines.insert(starts[target % len(starts)], taken)
    return before + "\n".join(lines) + after


def drawn(seed):
    """A launch, which barriers go before which instructions or are deleted, and a block's width."""
    chance = random.Random(seed)
    edits = [
        (chance.randrange(12), chance.choice([None, chance.randrange(400)]))
        for _ in range(chance.choice([0, 1, 1, 1, 2]))
    ]
    width = chance.choice(WIDTHS) if not edits or chance.random() < 0.3 else None
    return chance.choice(sorted(LAUNCHES)), edits, width


@pytest.mark.parametrize(("name", "edits", "width"), CHOSEN + list(map(drawn, SEEDS)), ids=str)
def test_no_verdict_or_witness_disagrees_with_the_interpreter(tmp_path, name, edits, width):
    record, doc = LAUNCHES[name]
    own_width, *heights = record["block"]
    # The interpreter's time grows with the square of the threads that meet at a byte.
    block = [min(width or own_width, own_width if heights else 128), *heights]
    sizes = {"grid": [1 if heights else min(record["grid"][0], 2)], "block": block}
    code = edited(doc["code"], record["kernel"], edits)
    result = kmeta.validate(doc | sizes | {"code": code})
    races = [found.witness for found in result.findings if found.code.endswith("_race")]
    unwritten = [found.witness for found in result.findings if found.code == "unwritten_read"]
    (tmp_path / record["ptx"]).write_text(code)
    try:
        run = WatchedRun(tmp_path, record | sizes, races + unwritten)
    except AssertionError as error:
        if "out of bounds" not in str(error):
            raise
        assert not result.proved
        return
    checks, faults = result.checks, {fault["kind"] for fault in run.verdict()["faults"]}
    if run.divergence:
        assert "proved" not in (checks.barriers.verdict, checks.races.verdict)
        return
    assert checks.barriers.verdict != "faulty"
    assert checks.races.verdict != "proved" or not faults & {"shared_race", "global_race"}
    assert checks.shared_reads.verdict != "proved" or "unwritten_read" not in faults
    assert [witness for witness in races if not run.shows_race(witness)] == []
    assert [witness for witness in unwritten if not run.shows_unwritten(witness)] == []

"""`kmeta check --explain`."""

from itertools import product

from tests.support.cases import SAMPLES
from tests.support.helpers import cli
from tests.support.printouts import printed_value
from tests.support.snippets import ptx_launch

ADD = [SAMPLES / "triton" / "add.ttir", "--grid", 4, "f32[1000]", "f32[1000]", "f32[1000]", 1000]


def test_the_offset_and_the_guard_mean_what_the_kernel_does():
    lines = cli("check", *ADD, "--explain").stdout.splitlines()
    start = next(place for place, line in enumerate(lines) if line.endswith("writes 'out'"))
    shown = dict(line.strip().split(": ") for line in lines[start + 1 : start + 4])
    assert "  where program_x is from 0 to 3" in lines[start:]
    for program, lane in product(range(4), (0, 231, 232, 255)):
        index, values = 256 * program + lane, {"program_x": program, "lane_0": lane}
        meant = {"byte offset": 4 * index, "bytes": 4, "guard": index < 1000}
        assert {name: printed_value(text, [], values) for name, text in shown.items()} == meant


def test_nothing_is_explained_unless_asked():
    assert "guard:" not in cli("check", *ADD).stdout


def test_traps_doubts_and_unknown_values_are_explained(tmp_path):
    body = "ld.global.u8 %r3, [%rd1]; setp.eq.s32 %p1, %r3, 7; @%p1 trap; frobnicate.b32 %r9;"
    (tmp_path / "k.ptx").write_text(ptx_launch(body)["code"])
    run = cli("check", tmp_path / "k.ptx", "--grid", 1, "--block", 32, "x=uint8[4]", 0, "--explain")
    for words in ("reaches a trap", "must not happen, as", "stands for the contents of 'x'"):
        assert words in run.stdout

"""What `kmeta tile` prints is compiled by nvcc, which then says how large each tile is."""

import json
import re
import shutil
import subprocess

import pytest

import kmeta
from tests.support.cases import ROOT
from tests.support.helpers import array, cli, kernel

pytestmark = pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not installed")

AWKWARD = kernel(
    {"i": (4096, 333)},
    {"name": "new", "element_size": 3, "reads": [["i"], ["i+4000"]]},
    {"name": "new_0", "doc": array([4096], "bf16"), "reads": [["i"]]},
    {"name": "tiles", "doc": array([4096], "uint64"), "reads": [["i"]]},
    {"name": "half", "doc": array([], "f16"), "reads": [[]]},
    {"name": "a b\\", "element_size": 16, "reads": [["i"]]},
)


def assert_compiles(printed, tiles, folder):
    lines = printed.partition("total: ")[0].splitlines()
    names = re.findall(r"^(?:auto& |__shared__ .*? )(\w+)(?:(?:\[\d+\])*; +//| =)", printed, re.M)
    checks = [
        f'static_assert(sizeof({name}) == {tile.bytes * tile.copies}, ""); out[{n}] = &{name};'
        for n, (name, tile) in enumerate(zip(names, tiles, strict=True))
    ]
    headers = [f"#include <{name}>" for name in re.findall(r"\w+\.h\b", printed)]
    calls = re.findall(r"// (cudaFuncSetAttribute.*)", printed)
    body = ["__global__ void kernel(void** out) {", *lines, *checks, "}"]
    (folder / "k.cu").write_text("\n".join([*headers, *body, "void host() {", *calls, "}"]))
    subprocess.run(["nvcc", "-c", "k.cu"], cwd=folder, check=True)


@pytest.mark.parametrize("copies", [1, 7])
def test_awkward_names_and_types_compile(copies, tmp_path):
    printed = cli("tile", "-", "--copies", copies, input=json.dumps(AWKWARD)).stdout
    tiles = kmeta.tile(AWKWARD, copies=copies).tiles
    assert_compiles(printed, tiles, tmp_path)
    offsets = list(map(int, re.findall(r"\(tiles \+ (\d+)\)", printed)))
    assert len(offsets) == len(tiles) * (copies > 1)
    end = 0
    for offset, tile in sorted(zip(offsets, tiles, strict=False), key=lambda pair: pair[0]):
        size = tile.doc.element_size
        assert (offset, offset % (size & -size)) == (end, 0)
        end += tile.bytes * copies


def test_the_walk_throughs_declarations_compile(tmp_path):
    folder = ROOT / "examples/choose-a-tile"
    steps = r"\$ kmeta tile (\S+) .*?--copies (\d)\n(.*?total: )"
    shown = re.findall(steps, (folder / "README.md").read_text(), re.DOTALL)
    assert len(shown) == 2
    for name, copies, printed in shown:
        doc = kmeta.read_document((folder / name).read_bytes())
        assert_compiles(printed, kmeta.tile(doc, copies=int(copies)).tiles, tmp_path)

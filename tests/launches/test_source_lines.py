"""A saved launch keeps the lines of source that its accesses name."""

import pytest

import kmeta
from kmeta.checking.saving import with_source_lines
from tests.support.cases import ROOT, case_document
from tests.support.helpers import cli, needs_nvcc


@needs_nvcc
def test_check_saves_the_lines_of_the_accesses(tmp_path):
    words = "--grid=1", "--block=32,32", "f32[1024]", "f32[1024]", "32", "-o", tmp_path / "saved"
    assert cli("check", ROOT / "examples/documents/transpose.cu", *words).exit_code == 0
    saved = kmeta.decode((tmp_path / "saved").read_bytes()).doc
    assert [(one.line, one.text) for one in saved.source_lines] == [
        (4, "tile[y][x] = in[(top + y) * n + left + x];"),
        (5, "__syncthreads();"),
        (6, "out[(left + y) * n + top + x] = tile[x][y];"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "name", ["traffic/tile_conflicting", "spirv/vk_scale_off_by_one", "triton/add"]
)
def test_each_language_names_its_lines(tmp_path, name, encoding):
    launch = kmeta.Launch.model_validate(case_document(name))
    result = kmeta.validate(launch)
    for file in {access.file for access in result.accesses}:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).write_text("".join(f"line {n}\r\n" for n in range(1, 999)), encoding)
    kept = with_source_lines(launch, [tmp_path])
    texts = {one.text for one in kept.source_lines}
    assert texts >= {f"line {access.line}" for access in result.accesses}
    assert kmeta.validate(kept) == result

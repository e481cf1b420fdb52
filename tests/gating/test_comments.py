"""The comment `kmeta: accept CODE`."""

import json
import runpy

import numpy as np
import pytest

import kmeta
from tests.support.gating import launch, read, saved
from tests.support.helpers import cli, needs_nvcc

SAVINGS = pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
CUDA = """__global__ void shift(const int* x, int* y) {
    // kmeta: accept out_of_bounds größer als nötig
    int next = x[threadIdx.x + 1];
    y[threadIdx.x + 1] = next;  MORE
}
"""
TRITON = """import triton
import triton.language as tl

@triton.jit
def shift(x, y):
    lanes = tl.arange(0, 8)
    # kmeta: accept out_of_bounds
    following = tl.load(x + lanes + 1)
    tl.store(y + lanes + 1, following)  MORE
"""


def accepted(folder, source, lines, **saving):
    """The reason for each line that is accepted."""
    (folder / "shift.cu").write_text(source, **saving)
    path, sarif = saved(launch(lines, file="shift.cu"), folder / "doc.json"), folder / "out.sarif"
    run = cli("validate", path, "--sarif", sarif)
    results = json.loads(sarif.read_text())["runs"][0]["results"]
    reasons = {
        result["locations"][0]["physicalLocation"]["region"]["startLine"]: why.get("justification")
        for result in results
        for why in result.get("suppressions", [])
    }
    assert run.exit_code == (len(reasons) < len(results))
    return reasons


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        ("// kmeta: accept out_of_bounds", None),
        ("# kmeta: accept out_of_bounds: it's padded", "it's padded"),
        ("/* kmeta: accept out_of_bounds - padded */", "padded"),
        ("// kmeta: accept out_of_bounds, rows are padded", "rows are padded"),
        ("//KMETA:Accept Out-Of-Bounds", None),
        ("# noqa  # kmeta: accept data_race, out_of_bounds padded", "padded"),
    ],
)
def test_a_comment_counts_on_the_line_and_above_it(tmp_path, comment, reason):
    for source in (f"\n\nx[i + 1];  {comment}\n", f"\n  {comment}\nx[i + 1];\n"):
        assert accepted(tmp_path, source, {3: read("x", 1)}) == {3: reason}


@pytest.mark.parametrize(
    "source",
    [
        "// kmeta: accept out_of_bounds\n\nx[i + 1];",
        "\n\nx[i + 1];\n// kmeta: accept out_of_bounds",
        "\n\nx[i + 1];  // kmeta: accept index_wraps, not out_of_bounds",
        "\n\nx[i + 1];  // kmeta: accept out_of_bounds_too",
        "\n\nx[i + 1];  // kmeta: accept",
        '\n\nx[i + 1]; puts("// kmeta: accept out_of_bounds");',
        "",
    ],
)
def test_other_text_accepts_nothing(tmp_path, source):
    assert accepted(tmp_path, source, {3: read("x", 1)}) == {}


def test_a_comment_after_an_access_does_not_reach_the_next_line(tmp_path):
    source = "x[i + 1];  // kmeta: accept out_of_bounds\ny[i + 1];\n"
    assert accepted(tmp_path, source, {1: read("x", 1), 2: read("y", 1)}) == {1: None}
    assert accepted(tmp_path, source, {1: read("x"), 2: read("y", 1)}) == {}


@SAVINGS
def test_source_is_read_as_it_was_saved(tmp_path, encoding, newline):
    source = "// kmeta: accept out_of_bounds größer\nx[i + 1];\n"
    found = accepted(tmp_path, source, {2: read("x", 1)}, encoding=encoding, newline=newline)
    assert found == {2: "größer"}


def test_a_service_reads_no_source_and_its_caller_does(tmp_path, service):
    (source := tmp_path / "shift.cu").write_text("x[i + 1];  // kmeta: accept out_of_bounds\n")
    doc = launch({1: read("x", 1)}, file=source)
    assert service.post("validate", {"doc": doc}).json()["valid"] is False
    assert (
        cli("validate", saved(doc, tmp_path / "doc.json"), "--server", service.url).exit_code == 0
    )


@needs_nvcc
@SAVINGS
def test_cuda_source(tmp_path, encoding, newline):
    path = tmp_path / "compiled.cu"
    for more, status in (("", 1), ("// kmeta: accept out_of_bounds", 0)):
        path.write_text(CUDA.replace("MORE", more), encoding, newline=newline)
        run = cli("check", path, "--grid=1", "--block=8", "x=i32[8]", "y=i32[8]", "--strict")
        assert run.exit_code == status, run.output
        assert "compiled.cu:3: accepted: out_of_bounds of 'x'" in run.stdout


@needs_nvcc
def test_cuda_source_in_a_string():
    x, y = np.zeros(8, np.int32), np.zeros(9, np.int32)
    report = kmeta.cuda.check(CUDA.replace("MORE", ""), "shift", 1, 8, x, y, strict=True)
    assert (report.valid, report.proved) == (True, False)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_triton_source(tmp_path, encoding, newline):
    def check(name, more):
        (path := tmp_path / name).write_text(
            TRITON.replace("MORE", more), encoding, newline=newline
        )
        shift = runpy.run_path(str(path))["shift"]
        return kmeta.triton.Checker(strict=True).check(shift[(1,)], *np.zeros((2, 8), np.int32))

    with pytest.raises(kmeta.LaunchError) as caught:
        check("half.py", "")
    assert [finding.accepted for finding in caught.value.report.results[0].findings] == [
        True,
        False,
    ]
    report = check("both.py", "# kmeta: accept out_of_bounds")
    assert (report.valid, report.proved) == (True, False)

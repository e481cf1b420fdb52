"""What kmeta will not prove goes wrong on a GPU. A fault ends its process, so each has its own."""

import subprocess
import sys

import pytest
import torch
import triton
import triton.language as tl

import kmeta
from tests.support.cases import ROOT

ROWS, COLUMNS = 8, 32


@triton.jit
def described(x, out, stride, rows: tl.constexpr, columns: tl.constexpr):
    tile = tl.make_tensor_descriptor(x, [rows, columns], [stride, 1], [rows, columns]).load([0, 0])
    at = tl.arange(0, rows)[:, None] * columns + tl.arange(0, columns)[None, :]
    tl.store(out + at, tile)


@triton.jit
def hinted(x, out, stride, rows: tl.constexpr, columns: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, 32 * columns)
    start = tl.multiple_of(row * stride, 16)
    values = tl.load(x + start + at)
    tl.store(out + row * columns + at, values, mask=at < columns)


def launch(name, stride):
    """Copies the start of each row, and says whether the copy is right."""
    x = torch.arange(4096, device="cuda").half()
    out = torch.zeros(ROWS, COLUMNS, dtype=x.dtype, device="cuda")
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    kernel = described[(1,)] if name == "described" else hinted[(ROWS,)]
    kernel(x, out, stride, ROWS, COLUMNS)
    return torch.equal(out, x.as_strided(out.shape, (stride, 1)))


@pytest.mark.parametrize("name", ["described", "hinted"])
@pytest.mark.parametrize("stride", [112, 101])
def test_a_launch_is_proved_just_where_it_works(name, stride):
    with kmeta.triton.capture() as launches:
        launch(name, stride)
    script = f"from tests.gpu.test_witnesses import launch; assert launch({name!r}, {stride})"
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    print(run.stderr[-600:])
    assert kmeta.validate(launches[0]).proved == (run.returncode == 0) == (stride == 112)

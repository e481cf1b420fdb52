import shutil
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

import kmeta
from kmeta.cli.root import kmeta as root_command

needs_nvcc = pytest.mark.skipif(shutil.which("nvcc") is None, reason="nvcc is not installed")


@contextmanager
def refused(code, path=None, saying=""):
    with pytest.raises(kmeta.KmetaError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert path is None or caught.value.path == path, caught.value
    assert saying in caught.value.detail


def codes(result):
    return [finding.code for finding in result.findings]


def only(result, code):
    [finding] = [finding for finding in result.findings if finding.code == code]
    return finding


def array(shape, dtype="f32", **fields):
    return {"kind": "array", "shape": shape, "dtype": dtype, **fields}


def buffer(*dims, code="uint", bits=8, **fields):
    """Each dim is (extent, stride) or (extent, stride, min)."""
    axes = [dict(zip(("extent", "stride", "min"), dim, strict=False)) for dim in dims]
    return {"kind": "buffer", "type": {"code": code, "bits": bits}, "dims": axes, **fields}


def kernel(loops, *arguments, **fields):
    """`loops` maps each name to (extent, tile, min), or to the start of that."""
    nest = [
        {"name": name, **dict(zip(("extent", "tile", "min"), values, strict=False))}
        for name, values in loops.items()
    ]
    return {"kind": "kernel", "loops": nest, "arguments": list(arguments), **fields}


def cli(*arguments, **options):
    runner = CliRunner()
    # Before 8.2, click mixes the two streams unless told not to.
    runner.mix_stderr = False
    return runner.invoke(root_command, list(map(str, arguments)), catch_exceptions=False, **options)

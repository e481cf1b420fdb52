"""Compiling snippets to SPIR-V with the tools themselves, and launches of them."""

import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.helpers import array

TOOLS = ("clang-15", "llvm-spirv-15", "glslangValidator", "spirv-opt", "spirv-as", "spirv-dis")
needs_spirv_tools = pytest.mark.skipif(
    not all(map(shutil.which, TOOLS)), reason="the SPIR-V compilers are not installed"
)


def _made(source, name, *commands):
    with TemporaryDirectory() as folder:
        Path(folder, name).write_text(source)
        for command in commands:
            subprocess.run(command.split(), cwd=folder, check=True)
        return Path(folder, "out.spv").read_bytes()


@cache
def opencl(source, level="-O0"):
    flags = f"-c -target spir64 -cl-std=CL2.0 {level} -gline-tables-only -fno-discard-value-names"
    return _made(
        source, "k.cl", f"clang-15 {flags} -emit-llvm k.cl", "llvm-spirv-15 k.bc -o out.spv"
    )


@cache
def glsl(source, is_optimised=False):
    commands = ["glslangValidator --quiet -g --target-env vulkan1.2 k.comp -o out.spv"]
    return _made(source, "k.comp", *commands, *["spirv-opt -O out.spv -o out.spv"] * is_optimised)


def assembled(text):
    return _made(text, "k.txt", "spirv-as --target-env spv1.5 k.txt -o out.spv")


def disassembled(binary):
    return subprocess.check_output(["spirv-dis", "-"], input=binary).decode()


def kernel_launch(binary, name, size=32, n=0, **fields):
    """Of a kernel that takes bytes and an integer."""
    arguments = [{"name": "x", "doc": array([size], "uint8")}, {"name": "n", "value": n}]
    launch = {"kind": "launch", "binary": binary, "name": name, "grid": [1], "block": [32]}
    return launch | {"arguments": arguments} | fields


def shader_launch(binary, size=32, n=0, **fields):
    """Of a shader with bytes at binding 0, and an integer that is pushed."""
    pushed = {"name": "push", "fields": [{"offset": 0, "size": 4, "value": n}]}
    arguments = [{"name": "x", "binding": 0, "doc": array([size], "uint8")}, pushed]
    return {"kind": "launch", "binary": binary, "grid": [1], "arguments": arguments} | fields

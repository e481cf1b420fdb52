import shutil

import pytest

from tests.support.cases import ROOT

SAMPLES = ROOT / "tests/samples/spirv"
EXAMPLES = ROOT / "examples/documents"

needs_clang = pytest.mark.skipif(
    not any(shutil.which(name) for name in ("llvm-spirv", "llvm-spirv-15")),
    reason="clang and llvm-spirv are not installed",
)
needs_glslang = pytest.mark.skipif(
    not any(shutil.which(name) for name in ("glslang", "glslangValidator")),
    reason="glslang is not installed",
)


def shader(declarations, body, threads=8):
    head = f"#version 450\nlayout(local_size_x = {threads}) in;\n{declarations}\n"
    return head + f"void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}\n"

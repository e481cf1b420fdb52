"""One kernel in CUDA, OpenCL C and GLSL gets one verdict, which a plain loop confirms."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta.checking.code_files import CodeLoader
from kmeta.notation.shader_names import placed_arguments
from tests.support.helpers import array, needs_nvcc
from tests.support.spirv import needs_clang, needs_glslang

THREADS = 8
# Each body, and for thread i the elements of x that it reads and those of y that it writes.
KERNELS = {
    "strided": ("if (i < n) y[i] = x[i * k];", lambda i, n, k: ([i * k], [i]) if i < n else None),
    "folded": (
        "if (i < n) y[i / k] = x[i % k];",
        lambda i, n, k: ([i % k], [i // k]) if i < n else None,
    ),
    "window": (
        "if (i >= n) return; float s = 0; for (int j = 0; j < k; j++) s += x[i + j]; y[i] = s;",
        lambda i, n, k: (range(i, i + k), [i]) if i < n else None,
    ),
    "mirrored": (
        "tile[me] = i < n ? x[i] : 0.0f; BARRIER; if (i < n) y[i] = tile[8 - k + me / 4];",
        lambda i, n, k: ([i], [i]) if i < n else None,
    ),
}
FRAMES = {
    "cuda": """#define BARRIER __syncthreads()
        __global__ void run(const float *x, float *y, int n, int k) {
            __shared__ float tile[8];
            int me = threadIdx.x, i = blockIdx.x * blockDim.x + me; BODY }""",
    "opencl": """#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
        kernel void run(global const float *x, global float *y, int n, int k) {
            local float tile[8];
            int me = get_local_id(0), i = get_global_id(0); BODY }""",
    "glsl": """#version 450
        #define BARRIER barrier()
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer X { float x[]; };
        layout(binding = 1) buffer Y { float y[]; };
        layout(push_constant) uniform Push { int n; int k; };
        shared float tile[8];
        void main() {
            int me = int(gl_LocalInvocationID.x), i = int(gl_GlobalInvocationID.x); BODY }""",
}


@cache
def code_of(language, name):
    source = FRAMES[language].replace("BODY", KERNELS[name][0])
    [code] = CodeLoader(None, None).from_bytes(source.encode()).candidates
    return code


def verdicts(language, name, groups, arguments):
    launch = kmeta.Launch(grid=groups, block=THREADS, **code_of(language, name))
    if launch.binary is not None:
        arguments = placed_arguments(launch, arguments)
    result = kmeta.validate(launch.model_copy(update={"arguments": arguments}))
    return {check: found["verdict"] for check, found in result.model_dump()["checks"].items()}


@needs_nvcc
@needs_clang
@needs_glslang
@pytest.mark.parametrize("name", KERNELS)
@settings(max_examples=settings().max_examples // 5)
@given(
    groups=st.integers(1, 4),
    n=st.integers(1, 32),
    k=st.integers(1, 4),
    spare=st.tuples(st.integers(-1, 1), st.integers(-1, 1)),
)
def test_three_languages_agree(name, groups, n, k, spare):
    threads = [reach for i in range(groups * THREADS) if (reach := KERNELS[name][1](i, n, k))]
    reads, writes = ([at for reach in threads for at in reach[side]] for side in (0, 1))
    x_size, y_size = max(max(reads) + 1 + spare[0], 1), max(max(writes) + 1 + spare[1], 1)
    arguments = [
        {"name": "x", "doc": array([x_size])},
        {"name": "y", "doc": array([y_size])},
        {"name": "n", "value": n},
        {"name": "k", "value": k},
    ]
    cuda, opencl, glsl = (verdicts(language, name, groups, arguments) for language in FRAMES)
    leaves_tile = name == "mirrored" and k == 1 and n > 4
    is_faulty = max(reads) >= x_size or max(writes) >= y_size or leaves_tile
    expected = "faulty" if is_faulty else "proved"
    assert [own["bounds"] for own in (cuda, opencl, glsl)] == [expected] * 3
    if not is_faulty:
        assert cuda == opencl == glsl
        assert cuda["races"] == ("proved" if len(set(writes)) == len(writes) else "faulty")

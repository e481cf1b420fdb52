"""Layouts, descriptors, barriers and fences, and modules that are damaged or strange."""

import base64
import struct

import pytest

import kmeta
from kmeta.checking.spirv_compilers import compiled_opencl
from tests.support.cases import case_document
from tests.support.helpers import array, codes, refused
from tests.support.snippets import outcome
from tests.support.spirv_builds import (
    assembled,
    disassembled,
    glsl,
    kernel_launch,
    needs_spirv_tools,
    opencl,
)

pytestmark = needs_spirv_tools

X = "layout(binding = 0) buffer X { float x[]; };"
Y = "layout(binding = 1) buffer Y { float y[]; };"


def shader(declarations, body, *sizes, **fields):
    """With an array of so many floats at each binding, or at the binding that a pair gives."""
    source = f"""#version 450
    #extension GL_KHR_shader_subgroup_basic : require
    layout(local_size_x = 8) in; {declarations}
    void main() {{ uint t = gl_LocalInvocationID.x; {body} }}"""
    pairs = (size if isinstance(size, tuple) else (place, size) for place, size in enumerate(sizes))
    arguments = [{"binding": binding, "doc": array([size])} for binding, size in pairs]
    return {"kind": "launch", "binary": glsl(source), "grid": [1], "arguments": arguments} | fields


@pytest.mark.parametrize(
    ("member", "read", "floats"),
    [
        ("mat3 m[]", "m[1][2][2]", 23),
        ("layout(row_major) mat2x4 m[]", "m[1][0][3]", 15),
        ("mat2x4 m[]", "m[1][0][3]", 12),
        ("layout(offset = 32) float m[]", "m[t]", 16),
    ],
)
def test_stated_layouts_are_followed(member, read, floats):
    declarations = f"layout(binding = 0) buffer M {{ {member}; }}; {Y}"
    launches = (shader(declarations, f"y[t] = {read};", size, 8) for size in (floats - 1, floats))
    assert list(map(outcome, launches)) == ["out_of_bounds", "safe"]


@pytest.mark.parametrize(
    ("sizes", "expected"), [((4, 8), "safe"), ((8, 4), "out_of_bounds"), ((8,), "open")]
)
def test_arguments_with_one_binding_are_an_array_of_descriptors(sizes, expected):
    declarations = "layout(binding = 0) buffer X { float x[]; } each[2];"
    launch = shader(declarations, "each[t / 4].x[t] = 1;", *((0, size) for size in sizes))
    assert outcome(launch) == expected


@pytest.mark.parametrize(("value", "expected"), [(1, "safe"), (1.5, "arguments_differ")])
def test_an_integer_member_takes_no_float(value, expected):
    launch = shader(f"{X} layout(push_constant) uniform P {{ uint n; }};", "x[t + n] = 1;", 9)
    launch["arguments"].append({"fields": [{"offset": 0, "size": 4, "value": value}]})
    assert outcome(launch) == expected


def test_a_buffer_that_is_used_needs_an_argument():
    declarations = f"{X} {Y} layout(constant_id = 0) const bool BOTH = true;"
    body = "x[t] = 1; if (BOTH) y[t] = 1;"
    assert outcome(shader(declarations, body, 8)) == "arguments_differ"
    assert outcome(shader(declarations, body, 8, specialization={"BOTH": False})) == "safe"
    assert (
        outcome(shader(declarations, body, 8, 8, specialization={"BOTHH": 0})) == "arguments_differ"
    )


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("", "faulty"),
        ("barrier();", "faulty"),
        ("memoryBarrierBuffer(); barrier();", "proved"),
        ("if (t < 9) memoryBarrierBuffer(); barrier();", "not_proved"),
        ("subgroupBarrier();", "not_proved"),
    ],
)
def test_a_barrier_orders_buffers_only_with_a_fence(between, expected):
    declarations = "layout(binding = 0) coherent buffer X { float x[]; };"
    launch = shader(declarations, f"x[t] = float(t); {between} x[8 + t] = x[7 - t];", 16)
    assert kmeta.validate(launch).checks.races.verdict == expected


def test_an_index_is_followed_through_shared_memory():
    declarations = "layout(binding = 0) buffer X { float x[]; }; shared uint start;"
    body = "if (t == 0) start = gl_NumWorkGroups.x + 2; barrier(); x[start + t] = 1;"
    assert [outcome(shader(declarations, body, size)) for size in (10, 11)] == [
        "out_of_bounds",
        "safe",
    ]


KERNELS = """
extern void elsewhere(global uchar *x);
kernel void calls(global uchar *x, int n) { elsewhere(x); }
kernel void assumes(global uchar *x, int n) { if (n > 3) __builtin_unreachable(); x[0] = 1; }
kernel void second_result(global uchar *x, int n) { frexp(1.5f, (global int *)x + n); }
kernel void spoilt(global uchar *x, int n) { int e = 0; frexp((float)n, &e); x[e] = 1; }
kernel void unwritten(global uchar *x, int n) { local int s[32]; x[get_local_id(0)] = s[n]; }
kernel void uneven(global uchar *x, int n) {
    for (int k = 0; k < get_local_id(0) % n; k++) barrier(CLK_LOCAL_MEM_FENCE);
}
"""


@pytest.mark.parametrize(
    ("name", "n", "expected"),
    [
        ("calls", 0, ["not_proved"]),
        ("assumes", 3, []),
        ("assumes", 4, ["not_proved"]),
        ("second_result", 8, ["out_of_bounds"]),
        ("spoilt", 1, ["not_proved"]),
        ("unwritten", 1, ["unwritten_read"]),
        ("uneven", 1, []),
        ("uneven", 2, ["barrier_divergence"]),
    ],
)
def test_kernels(name, n, expected):
    found = codes(kmeta.validate(kernel_launch(opencl(KERNELS), name, n=n)))
    assert [code for code in found if code != "write_race"] == expected


@pytest.mark.parametrize(("n", "expected"), [(0, "safe"), (1, "open")])
def test_a_trap_must_be_out_of_reach(n, expected):
    source = "kernel void f(int n) { if (n) __builtin_trap(); }"
    launch = {"kind": "launch", "grid": [1], "block": [1], "arguments": [{"value": n}]}
    assert outcome(launch | {"binary": compiled_opencl(source, None, []).binary}) == expected


@pytest.fixture
def scale():
    doc = case_document("spirv/vk_scale_off_by_one")
    return doc, base64.b64decode(doc["binary"])


def test_the_other_byte_order_is_read(scale):
    doc, binary = scale
    words = len(binary) // 4
    swapped = struct.pack(f">{words}I", *struct.unpack(f"<{words}I", binary))
    assert kmeta.validate(doc | {"binary": swapped}) == kmeta.validate(doc)


@pytest.mark.parametrize("kept_bytes", [0, 3, 20, 402, -8])
def test_a_module_that_is_cut_short_is_refused_with_its_word(scale, kept_bytes):
    doc, binary = scale
    with refused("malformed_request", "/doc/binary", "word "):
        kmeta.validate(doc | {"binary": binary[:kept_bytes]})


def test_an_id_that_is_used_before_it_is_defined_is_refused(scale):
    doc, binary = scale
    lines = disassembled(binary).splitlines()
    place = max(number for number, line in enumerate(lines) if "OpAccessChain" in line)
    lines[place], lines[place + 1] = lines[place + 1], lines[place]
    with refused("malformed_request", "/doc/binary", "is not defined before it") as caught:
        kmeta.validate(doc | {"binary": assembled("\n".join(lines))})
    assert 100 < int(caught.value.detail.split()[1]) < len(binary) // 4


def test_an_unknown_instruction_is_not_proved():
    doc = case_document("spirv/vk_scale")
    binary, store = base64.b64decode(doc["binary"]), struct.pack("<HH", 62, 3)
    at = binary.rindex(store)
    strange = binary[:at] + struct.pack("<H", 60_000) + binary[at + 2 :]
    assert (outcome(doc), outcome(doc | {"binary": strange})) == ("safe", "open")

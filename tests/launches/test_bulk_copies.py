"""Bulk copies, tensor copies and the shared memory of other blocks, in PTX."""

import numpy as np
import pytest

import kmeta
from kmeta.kinds.launch.tracing import trace_of
from kmeta.trace.steps import Access
from tests.support.helpers import array, cli, codes, needs_nvcc, only, refused
from tests.support.snippets import assert_reaches, outcome, ptx_launch

SIGNALS = "mbarrier::complete_tx::bytes"
LOAD = f"cp.async.bulk.shared::cluster.global.{SIGNALS}"
STORE = "cp.async.bulk.global.shared::cta.bulk_group"
TO_PEER = (
    "mov.u32 %r5, %cluster_ctarank; xor.b32 %r5, %r5, 1;"
    "mapa.shared::cluster.u32 %r6, s, %r5; mapa.shared::cluster.u32 %r7, bar, %r5;"
)


def with_shared(text, shared_bytes=64, size=64, alignment=128, **fields):
    declared = f".shared .align {alignment} .b8 s[{shared_bytes}]; .shared .align 8 .b8 bar[8];"
    return ptx_launch(declared + text, size=size, **{"grid": [2], "cluster": [2]} | fields)


# Each needs 64 bytes of s.
SHARED = [
    f"{LOAD} [s+16], [%rd1], 48, [bar];",
    f"{LOAD}.L2::cache_hint [s], [%rd1], 64, [bar], %rd9;",
    f"{LOAD}.multicast::cluster [s], [%rd1], 64, [bar], 3;",
    f"{STORE} [%rd1], [s+32], 32;",
    "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%rd1], [s], 64;",
    f"{TO_PEER} cp.async.bulk.shared::cluster.shared::cta.{SIGNALS} [%r6+48], [s], 16, [%r7];",
    f"{TO_PEER} cp.async.bulk.shared::cluster.shared::cta.{SIGNALS} [%r6], [s+48], 16, [%r7];",
    f"{TO_PEER} st.async.shared::cluster.{SIGNALS}.v2.b32 [%r6+56], {{%r2, %r2}}, [%r7];",
    f"{TO_PEER} red.async.relaxed.cluster.shared::cluster.{SIGNALS}.add.u32 [%r6+60], %r2, [%r7];",
    f"{TO_PEER} ld.shared::cluster.u32 %r8, [%r6+60];",
    "cvt.u64.u32 %rd2, %r1; add.s64 %rd2, %rd2, 56; st.bulk.weak.shared::cta [s+8], %rd2, 0;",
]


@pytest.mark.parametrize("text", SHARED)
def test_it_needs_just_its_shared_bytes_and_is_unordered(text):
    assert outcome(with_shared(text)) == "safe"
    assert outcome(with_shared(text, shared_bytes=63)) == "out_of_bounds"
    accesses = trace_of(kmeta.Launch.from_data(with_shared(text))).steps_of(Access)
    assert any(access.is_unordered and access.region.name == "s" for access in accesses)


@pytest.mark.parametrize(
    "text",
    [
        f"{LOAD} [s], [%rd1+16], %r1, [bar];",
        f"{STORE} [%rd1+16], [s], %r1;",
        "cp.async.bulk.prefetch.L2.global [%rd1+16], %r1;",
    ],
)
def test_it_needs_just_its_global_bytes(text):
    assert outcome(with_shared(text, size=64, n=48)) == "safe"
    assert outcome(with_shared(text, size=63, n=48)) == "out_of_bounds"


def test_what_one_block_writes_for_another_is_in_no_known_order():
    text = (
        f"{TO_PEER} setp.eq.u32 %p1, %r5, 1; @%p1 st.shared::cluster.u32 [%r6], %r2;"
        "@!%p1 ld.shared.u32 %r8, [s];"
    )
    checks = kmeta.validate(with_shared(text, block=[1])).checks
    verdicts = checks.bounds.verdict, checks.races.verdict, checks.shared_reads.verdict
    assert verdicts == ("proved", "not_proved", "not_proved")


def test_the_driver_may_have_filled_its_shared_memory():
    result = kmeta.validate(
        ptx_launch("mov.u32 %r6, %reserved_smem_offset_1; ld.shared.u32 %r8, [%r6];")
    )
    assert (codes(result), result.checks.shared_reads.verdict) == ([], "not_proved")


def test_an_asynchronous_store_to_global_memory():
    assert_reaches(ptx_launch("st.async.release.gpu.global.u8 [%rd1+5], %r2;"), [5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{LOAD} [s], [%rd1], 24, [bar];", "misaligned_access"),
        (f"{LOAD} [s+8], [%rd1], 16, [bar];", "misaligned_access"),
        (f"{LOAD} [s], [%rd1+8], 16, [bar];", "misaligned_access"),
        (f"{LOAD} [s], [%rd1], 16, [s+20];", "misaligned_access"),
        (f"{LOAD} [s], [%rd1], 16, [bar+8];", "out_of_bounds"),
        (f"{LOAD} [s], [%rd1], -16, [bar];", "out_of_bounds"),
        ("st.bulk.shared::cta [s], 12, 0;", "misaligned_access"),
        ("fence.proxy.tensormap::generic.acquire.gpu [%rd1], 128;", "out_of_bounds"),
        (f"{LOAD} [s], [%rd1], %r9, [bar];", "open"),
        (f"{LOAD}.multicast::cluster [s], [%rd1], 16, [bar], 4;", "open"),
        (f"{LOAD}.ignore_oob [s], [%rd1], 16, 0, 0, [bar];", "open"),
        (f"{STORE}.cp_mask [%rd1], [s], 16, 1;", "open"),
        (f"st.async.shared::cluster.{SIGNALS}.b32 [s], %r2, [bar];", "open"),
        (f"{TO_PEER} ld.shared.u32 %r8, [%r6];", "open"),
        (f"{TO_PEER} {STORE} [%rd1], [%r6], 16;", "open"),
        ("mapa.shared::cluster.u32 %r6, s, 2; ld.shared::cluster.u32 %r8, [%r6];", "open"),
        ("mov.u32 %r6, %reserved_smem_offset_1; st.shared.u32 [%r6+284], %r2;", "safe"),
        ("mov.u32 %r6, %reserved_smem_offset_1; st.shared.u32 [%r6+288], %r2;", "out_of_bounds"),
        ("mov.u32 %r6, %reserved_smem_offset_0; st.shared.u32 [%r6], %r2;", "open"),
    ],
)
def test_the_rules_of_bulk_copies(text, expected):
    assert outcome(with_shared(text)) == expected


TENSOR = """.version 8.3
.target sm_90
.address_size 64
.extern .shared .align {alignment} .b8 s[];
.visible .entry k(.param .align 64 .b8 map[{map_bytes}], .param .u32 x, .param .u32 y)
{{
.reg .b32 %r<9>; .reg .b64 %rd<9>; .shared .align 8 .b8 bar[8];
mov.b64 %rd1, map; cvta.param.u64 %rd1, %rd1; ld.param.u32 %r1, [x]; ld.param.u32 %r2, [y];
{body}
ret;
}}
"""
AT = "[%rd1, {%r1, %r2}]"
LOAD_BOX = f"cp.async.bulk.tensor.2d.shared::cluster.global.tile.{SIGNALS} [s], {AT}, [bar];"
STORE_BOX = f"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group {AT}, [s];"
ADD_BOX = f"cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group {AT}, [s];"
PREFETCH_BOX = f"prefetch.tensormap [%rd1]; cp.async.bulk.prefetch.tensor.2d.L2.global {AT};"


def tensor_launch(body, x=0, y=0, doc=None, shared_bytes=512, alignment=128, **tensor_map):
    mapped = {"doc": doc or array([20, 24]), "tensor_map": {"box": [8, 16]} | tensor_map}
    return {
        "kind": "launch",
        "code": TENSOR.format(body=body, alignment=alignment, map_bytes=128),
        "grid": [1],
        "block": [1],
        "dynamic_shared_bytes": shared_bytes,
        "arguments": [{"name": "map", **mapped}, x, y],
    }


RAGGED = array([20, 22], strides=[24, 1])


@pytest.mark.parametrize(
    ("body", "changes", "expected"),
    [
        *((body, {"x": 16, "y": 17}, "safe") for body in (LOAD_BOX, STORE_BOX, ADD_BOX)),
        *((body, {"shared_bytes": 511}, "out_of_bounds") for body in (LOAD_BOX, ADD_BOX)),
        *((body, {"x": 3}, "misaligned_access") for body in (LOAD_BOX, STORE_BOX)),
        (PREFETCH_BOX, {"y": 99, "shared_bytes": 0}, "safe"),
        ("fence.proxy.tensormap::generic.acquire.gpu [%rd1], 128;", {}, "safe"),
        (LOAD_BOX, {"x": -4, "y": -3}, "safe"),
        (STORE_BOX, {"y": -3}, "out_of_bounds"),
        (LOAD_BOX, {"x": 16, "doc": RAGGED}, "safe"),
        (STORE_BOX, {"x": 4, "y": 16, "doc": RAGGED}, "safe"),
        (STORE_BOX, {"x": 16, "doc": RAGGED}, "out_of_bounds"),
        (LOAD_BOX.replace("[s]", "[s+64]"), {"shared_bytes": 1024}, "misaligned_access"),
        (LOAD_BOX, {"alignment": 16}, "open"),
        (LOAD_BOX, {"swizzle_bytes": 64}, "safe"),
        (LOAD_BOX, {"swizzle_bytes": 128}, "open"),
        (LOAD_BOX, {"swizzle_bytes": 32}, "tensor_map_refused"),
        (LOAD_BOX, {"element_strides": [2, 1]}, "open"),
        (LOAD_BOX, {"doc": array([24]), "box": [16]}, "open"),
        (f"add.s64 %rd1, %rd1, 64; {LOAD_BOX}", {}, "open"),
        (f"mov.b64 %rd1, map; {LOAD_BOX}", {}, "open"),
    ],
)
def test_the_rules_of_tensor_copies(body, changes, expected):
    assert outcome(tensor_launch(body, **changes)) == expected


def test_a_refused_map_has_the_findings_of_its_view():
    doc, wish = array([20, 22]), {"box": [8, 16]}
    alone = only(kmeta.validate(doc, tensor_map=wish), "tensor_map_refused")
    found = only(kmeta.validate(tensor_launch(LOAD_BOX, doc=doc)), "tensor_map_refused")
    assert (found.message, found.path) == (alone.message, "/doc/arguments/0/doc")
    with refused("malformed_request", "/doc/arguments/0/tensor_map/box"):
        kmeta.validate(tensor_launch(LOAD_BOX, box=[16]))


@pytest.mark.parametrize(("rows", "expected"), [(8, "safe"), (9, "out_of_bounds")])
def test_a_struct_may_hold_several_maps(rows, expected):
    body = f"mov.u32 %r3, %ctaid.x; mad.wide.u32 %rd1, %r3, 128, %rd1; {LOAD_BOX}"
    fields = [
        {"offset": offset, "size": 128, "doc": array([20, 24]), "tensor_map": {"box": [count, 16]}}
        for offset, count in ((0, 8), (128, rows))
    ]
    doc = tensor_launch(body) | {"grid": [2], "arguments": [{"fields": fields}, 0, 0]}
    doc["code"] = TENSOR.format(body=body, alignment=128, map_bytes=256)
    assert outcome(doc) == expected


def test_a_map_suits_only_a_parameter_of_its_size():
    doc = ptx_launch("")
    doc["arguments"][0]["tensor_map"] = {"box": [16]}
    assert codes(kmeta.validate(doc)) == ["arguments_differ"]


def test_a_map_on_the_command_line(tmp_path):
    (path := tmp_path / "k.ptx").write_text(tensor_launch(LOAD_BOX)["code"])
    typed = "check", path, "--grid=1", "--block=1", "--dynamic-shared-bytes=512"
    maps = (f"f32[20,24],box=[{rows},16],swizzle_bytes=64" for rows in (8, 9))
    assert [cli(*typed, mapped, 0, 0).exit_code for mapped in maps] == [0, 1]


STAGED = """
#include <cooperative_groups.h>
#include <cuda/barrier>
namespace cg = cooperative_groups;
__global__ void staged(const float* in, float* out) {
    __shared__ alignas(16) float tile[256];
    #pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> arrived;
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&arrived, blockDim.x);
    block.sync();
    cuda::memcpy_async(block, tile, in + blockIdx.x * 256, cuda::aligned_size_t<16>(1024), arrived);
    arrived.arrive_and_wait();
    out[blockIdx.x * 256 + threadIdx.x] = tile[255 - threadIdx.x];
}
"""


@needs_nvcc
def test_memcpy_async_is_proved():
    x = np.zeros(1024, np.float32)
    report = kmeta.cuda.check(STAGED, "staged", 4, 256, x, x.copy(), flags="-arch=sm_90")
    assert report.proved
    assert "cp.async.bulk" in report.launches[0].code
    with pytest.raises(kmeta.LaunchError, match="reads 1024 bytes at offset 3072"):
        kmeta.cuda.check(STAGED, "staged", 4, 256, x[:1020], x.copy(), flags="-arch=sm_90")

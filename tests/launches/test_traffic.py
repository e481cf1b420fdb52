"""The cost of a launch's loads and stores, against an H100's counters and against enumeration."""

import json
from collections import Counter, defaultdict
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta.analysis.layouts import banks
from kmeta.kinds.launch.traffic import launch_traffic
from tests.support.cases import SAMPLES, case_document
from tests.support.helpers import array, cli, needs_nvcc, refused
from tests.support.programs import built, run
from tests.support.traffic import naive_transpose


def recorded(name):
    return list(map(json.loads, (SAMPLES / "races" / name).read_text().splitlines()))


def test_the_rules_agree_with_the_counters_on_single_requests():
    patterns = recorded("warp_patterns.jsonl")
    assert len(patterns) == 299
    for pattern in patterns:
        request = pattern["byte_offsets"], pattern["size_bytes"]
        assert pattern["ncu"] == {
            "global_load_sectors": banks.sectors(*request).taken,
            "global_store_sectors": banks.sectors(*request).taken,
            "shared_load_wavefronts": banks.wavefronts(*request).taken,
            "shared_store_wavefronts": banks.wavefronts(*request, is_store=True).taken,
        }


@pytest.mark.parametrize("launch", recorded("costs.jsonl"), ids=lambda launch: launch["name"])
def test_each_line_costs_what_the_interpreter_counted(launch):
    fields = {name: launch[name] for name in ("grid", "block", "dynamic_shared_bytes", "arguments")}
    code = (SAMPLES / "races" / launch["ptx"]).read_text()
    result = kmeta.traffic({"kind": "launch", "code": code, "name": launch["kernel"]} | fields)
    lines = defaultdict(Counter)
    for access, name in product(result.accesses, kmeta.TrafficCounts.model_fields):
        key = name.replace("requests", "instructions") if name.startswith("shared") else name
        lines[str(access.line)] += {key: getattr(access, name)}
    assert (result.exact, lines) == (True, launch["oracle_by_line"])


@settings(max_examples=25)
@given(*[st.integers(1, 150)] * 2, st.integers(1, 33), st.integers(1, 9))
def test_folding_gives_what_enumeration_gives(rows, columns, width, height):
    loads, stores = defaultdict(set), defaultdict(set)
    for row, column in product(range(rows), range(columns)):
        warp = row // height, column // width, (row % height * width + column % width) // 32
        loads[warp].add((row * columns + column) // 8)
        stores[warp].add((column * rows + row) // 8)
    result = kmeta.traffic(naive_transpose(rows, columns, width, height))
    assert result.exact
    assert result.totals.global_load_requests == len(loads)
    assert result.totals.global_load_sectors == sum(map(len, loads.values()))
    assert result.totals.global_store_sectors == sum(map(len, stores.values()))


def compiled(folder, source, *words):
    (folder / "kernel.cu").write_text(source)
    done = cli("check", folder / "kernel.cu", *words, "--traffic", "--json")
    return kmeta.TrafficResult.model_validate(json.loads(done.stdout)["traffic"])


TRANSPOSE = """
__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[32 * (32 + PADDING)];
  auto place = [](int i) { return PLACE; };
  tile[place(threadIdx.y * 32 + threadIdx.x)] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[place(threadIdx.x * 32 + threadIdx.y)];
}"""


@needs_nvcc
def test_the_advice_on_a_transpose_reaches_the_ideal(tmp_path):
    def costs(place, padding=0):
        source = TRANSPOSE.replace("PLACE", place).replace("PADDING", str(padding))
        return compiled(tmp_path, source, "--grid=1", "--block=32,32", "f32[1024]", "f32[1024]")

    worst = costs("i").accesses[0]
    assert (worst.line, worst.shared_load_wavefronts, worst.ideal_shared_load_wavefronts) == (
        7,
        1024,
        32,
    )
    remedy = worst.remedy
    padded = costs(f"i + i / {remedy.row_elements} * {remedy.row_padding}", remedy.row_padding)
    swizzled = costs(remedy.message.partition("element i at ")[2].partition(";")[0])
    for cured in (padded, swizzled):
        assert cured.exact
        assert cured.totals.shared_load_wavefronts == cured.totals.shared_store_wavefronts == 32


@needs_nvcc
def test_the_advice_on_an_axis_gives_the_count_that_it_names(tmp_path):
    def costs(row, column, block):
        source = (
            f"__global__ void f(float* x) {{ x[threadIdx.{row} * 32 + threadIdx.{column}] = 0; }}"
        )
        return compiled(tmp_path, source, "--grid=1", f"--block={block}", "f32[256]").accesses[0]

    remedy, cured = costs("x", "y", "8,32").remedy, costs("y", "x", "32,8")
    assert (remedy.thread_axis, cured.waste) == ("y", 0)
    assert f"takes {cured.global_store_sectors} sectors" in remedy.message


@needs_nvcc
def test_an_unknown_address_counts_nothing_until_the_contents_are_given(tmp_path):
    source = "__global__ void f(float* x, const int* at) { x[at[threadIdx.x]] = 0; }"
    words = "--grid=1", "--block=2", "x=f32[64]"
    unknown = compiled(tmp_path, source, *words, "at=i32[2]")
    assert (unknown.exact, unknown.totals.global_store_requests) == (False, 0)
    assert "'at'" in unknown.accesses[0].not_counted
    known = compiled(tmp_path, source, *words, "at=i32[2],values=[0,63]")
    assert (known.exact, known.totals.global_store_sectors) == (True, 2)


@needs_nvcc
def test_a_sample_says_so_and_is_near(tmp_path):
    source = """__global__ void f(float* x, int n) {
      int i = blockIdx.x * 100 + threadIdx.x; if (i < n) x[i * 3 % n] = 0; }"""
    words = "--grid=2001", "--block=100", "f32[200003]", "200003", "-o", tmp_path / "f.json"
    exact = compiled(tmp_path, source, *words)
    launch = kmeta.Launch.model_validate_json((tmp_path / "f.json").read_text())
    sample = launch_traffic(launch, most_lanes=30_000)
    assert (exact.exact, sample.exact) == (True, False)
    assert sample.totals.model_dump() == pytest.approx(exact.totals.model_dump(), rel=0.02)


@pytest.mark.parametrize(
    ("name", "words"),
    [("copy_misaligned", "starts 4 bytes into a sector"), ("transpose_naive_32x8", "swap thread")],
)
def test_the_worst_line_comes_first_with_its_remedy(name, words):
    assert words in kmeta.traffic(case_document(f"traffic/{name}")).accesses[0].remedy.message


@needs_nvcc
def test_a_program_gets_the_count_of_each_kernels_largest_launch(tmp_path):
    (source := tmp_path / "main.cu").write_text("""
    __global__ void clear(float* x) { x[2 * (blockIdx.x * 32 + threadIdx.x)] = 0; }
    int main() { float* x; cudaMalloc(&x, 4096); clear<<<1, 32>>>(x); clear<<<3, 32>>>(x); }""")
    [count] = run(built(tmp_path, [source]), options=["--traffic"]).report["traffic"]
    assert (count["grid"][0], count["totals"]["global_store_sectors"]) == (3, 24)


def test_what_cannot_be_counted_is_refused():
    with refused("unsupported", "/doc", "PTX"):
        kmeta.traffic(case_document("spirv/vk_scale_off_by_one"))
    with refused("malformed_request", saying="argument"):
        kmeta.traffic(naive_transpose(8, 8, 8, 8) | {"arguments": [{"doc": array([8])}]})

"""The verdict on whether a device would start a launch."""

import pytest

import kmeta
from kmeta.kinds.devices import Device
from kmeta.kinds.launch.limits import LaunchShape, check_limits
from kmeta.kinds.module.parts import CompiledKernel
from tests.support.cases import SAMPLES
from tests.support.helpers import array, only
from tests.support.snippets import ptx_launch

H100 = {"architecture": "h100"}
PTX = {"format": "ptx", "target": "sm_80", "shared_bytes": 0}
CUBIN = {"format": "cubin", "target": "sm_90", "shared_bytes": 0, "registers": 64}
TRITON_CUBIN = CUBIN | {"dynamic_shared_bytes": 100_000, "required_block": [128]}
AMD = {"format": "amdgpu", "target": "gfx942", "shared_bytes": 0}
BINARY = {"language": None, "has_compiled": True}
TRITON = {"language": "triton", "block": None}


def verdict_of(shape, kernel, device):
    launch = LaunchShape(**{"grid": [1], "block": [256], "language": "ptx"} | shape)
    return check_limits(launch, CompiledKernel(**kernel), device and Device(**device))


@pytest.mark.parametrize("device", [None, {"local_memory_size": 10**6}, H100])
@pytest.mark.parametrize(
    ("shape", "bounds", "rule"),
    [
        ({"block": [64, 32]}, {}, "block_too_large"),
        ({"block": [1, 1, 65]}, {}, "block_too_large"),
        ({"grid": [4, 70_000]}, {}, "grid_too_large"),
        ({"grid": [0]}, {}, "zero_dimension"),
        ({}, {"required_block": [128]}, "required_block"),
        ({}, {"max_threads": 128}, "launch_bounds"),
        ({"grid": [3], "cluster": [2]}, {}, "cluster_divisibility"),
        ({"dynamic_shared_bytes": 49_153}, {}, "shared_memory"),
    ],
)
def test_ptx_is_held_to_what_all_nvidias_gpus_share(shape, bounds, rule, device):
    verdict, reason, refusal = verdict_of(shape, PTX | bounds, device)
    assert (verdict, refusal.witness["rule"], reason) == ("faulty", rule, refusal.message)


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [
        ({}, PTX),
        ({"dynamic_shared_bytes": 200_000, "opt_in_bytes": 200_000}, PTX),
        (TRITON | {"grid": [4, 70_000]}, {}),
        ({"language": None, "block": [2_048]}, {}),
    ],
)
def test_with_no_device_nothing_else_is_checked(shape, kernel):
    assert verdict_of(shape, kernel, None) == ("not_checked", "no device is named", None)


@pytest.mark.parametrize(
    ("shape", "kernel", "device"),
    [
        ({}, PTX, H100),
        ({"block": [1_024]}, PTX | {"max_threads": 1_024}, H100),
        ({"block": None}, PTX | {"required_block": [1_024]}, H100),
        ({"block": [1_024], "max_registers": 64}, PTX, H100),
        (BINARY | {"block": [1_024]}, CUBIN, H100),
        (TRITON | {"has_compiled": True}, TRITON_CUBIN, H100),
        (TRITON | {"grid": [0]}, {}, H100),
        (BINARY, AMD | {"max_threads": 256}, {"architecture": "gfx942"}),
    ],
)
def test_it_is_proved_where_no_missing_figure_matters(shape, kernel, device):
    assert verdict_of(shape, kernel, device) == ("proved", None, None)


@pytest.mark.parametrize(
    ("shape", "kernel", "device", "saying"),
    [
        ({"block": [257]}, PTX, H100, "more registers"),
        ({"block": [1_024], "max_registers": 65}, PTX | {"max_threads": 1_024}, H100, "registers"),
        ({"block": None}, PTX, H100, "no block"),
        ({}, PTX | {"unlinked": True}, H100, "not final"),
        ({"grid": [16], "cluster": [16], "non_portable_cluster": True}, PTX, H100, "not portable"),
        ({}, PTX, {"local_memory_size": 49_152}, "architecture"),
        ({}, PTX, {"architecture": "cuda"}, "architecture"),
        (TRITON, {}, H100, "Triton IR"),
        ({"language": None}, {}, H100, "neither code"),
        (BINARY, CUBIN | {"shared_bytes": None}, H100, "shared memory"),
        (BINARY, CUBIN | {"target": None}, H100, "target"),
        (BINARY, AMD, {"architecture": "gfx942"}, "largest block"),
    ],
)
def test_it_is_open_where_a_missing_figure_could_break_a_rule(shape, kernel, device, saying):
    verdict, reason, refusal = verdict_of(shape, kernel, device)
    assert (verdict, refusal) == ("not_proved", None)
    assert saying in reason


def test_validate_refuses_a_block_that_no_gpu_starts():
    result = kmeta.validate(ptx_launch("", block=[64, 32]))
    assert only(result, "launch_refused").witness["rule"] == "block_too_large"


@pytest.mark.parametrize(("name", "most_bytes"), [("callee_shared", 9_152), ("padded", 49_136)])
def test_callees_and_padding_take_from_the_shared_memory(name, most_bytes):
    code = (SAMPLES / "traps" / "shared_layout.ptx").read_text()
    doc = {"kind": "launch", "code": code, "name": name, "grid": [1], "block": [32]}
    doc["arguments"] = [{"doc": array([64])}]
    assert kmeta.validate(doc | {"dynamic_shared_bytes": most_bytes}, device="h100").valid
    result = kmeta.validate(doc | {"dynamic_shared_bytes": most_bytes + 1}, device="h100")
    assert only(result, "launch_refused").witness["rule"] == "shared_memory"

"""Real ways of waiting, compiled here. None may cause a false error, or hide a fault."""

import re
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import kmeta
from tests.support.cases import SAMPLES
from tests.support.helpers import array, codes, needs_nvcc

pytestmark = needs_nvcc

PROVED = """
    block_reduce block_reduce_raking block_scan block_scan_by_warps block_load tiles_of_8
    copy_by_group thread_pipeline wmma block_atomic_in_its_block specialised_warps
    warp_syncs_in_both_arms barrier_in_a_function return_by_block early_return
"""
# Correct, by means that may be left open.
NEVER_BLAMED = """
    block_radix_sort warp_reduce_in_memory tiles_of_64 coalesced_group grid_sync cluster_sync
    barrier_object copy_with_barrier_object block_pipeline atomic_flag spin_lock
    lock_through_a_shuffle flag_through_a_vote flag_past_the_cache flag_in_a_function last_block
    cluster_atomic mbarrier_of_another_block halves_apart halves_take_turns copy_within_a_tile
    loop_on_a_vote return_with_the_same_store filled_by_an_unknown_pointer
"""
FAULTS = {
    "block_reduce_twice_with_no_barrier": "data_race",
    "wmma_with_no_barrier": "data_race",
    "counter_that_orders_nothing": "data_race",
    "block_atomic_across_blocks": "data_race",
    "function_called_twice": "data_race",
    "missing_barrier": "data_race",
    "volatile_integers": "warp_race",
    "function_called_by_some": "barrier_divergence",
    "named_barrier_splits_a_warp": "barrier_divergence",
}
# Faulty, in ways that may be left open.
NEVER_PROVED = {
    "write_that_a_flag_holds_back": "shared_reads",
    "half_a_warp_syncs": "barriers",
    "loop_on_loaded_values": "barriers",
    "index_stored_after_arriving": "bounds",
    "index_stored_twice": "bounds",
    "index_under_another_name": "bounds",
}
BUILDS = [("libraries", "-lineinfo"), ("by_hand", "-lineinfo"), ("by_hand", "-G")]


@cache
def compiled(file, flag):
    command = ["nvcc", "-arch=sm_90", "-ptx", flag, SAMPLES / f"ordering/{file}.cu"]
    with TemporaryDirectory() as folder:
        subprocess.run([*command, "-o", ptx := Path(folder, "out.ptx")], check=True)
        return ptx.read_text()


def kernels_in(file):
    source = (SAMPLES / f"ordering/{file}.cu").read_text()
    return re.findall(r"^(?:KERNEL\(|extern .*\) (?=\w+\(int))(\w+)", source, re.M)


def each_build(names):
    builds = [(*build, name) for build in BUILDS for name in kernels_in(build[0]) if name in names]
    return pytest.mark.parametrize(("file", "flag", "name"), builds)


def judged(file, flag, name):
    launch = {"kind": "launch", "code": compiled(file, flag), "name": name}
    sizes = {"grid": [2], "block": [128], "dynamic_shared_bytes": 512}
    arguments = [{"name": label, "doc": array([1024], "int32")} for label in "xy"]
    return kmeta.validate(launch | sizes | {"arguments": arguments})


def test_every_kernel_is_judged():
    listed = [*PROVED.split(), *NEVER_BLAMED.split(), *FAULTS, *NEVER_PROVED]
    assert sorted(listed) == sorted(kernels_in("libraries") + kernels_in("by_hand"))


@each_build(PROVED.split())
def test_what_is_followed_is_proved(file, flag, name):
    checks = judged(file, flag, name).checks
    assert {checks.races.verdict, checks.barriers.verdict, checks.shared_reads.verdict} == {
        "proved"
    }


@each_build(NEVER_BLAMED.split())
def test_what_is_not_followed_causes_no_finding(file, flag, name):
    assert set(codes(judged(file, flag, name))) <= {"not_proved"}


@each_build(FAULTS)
def test_a_fault_is_found(file, flag, name):
    result = judged(file, flag, name)
    # A debug build keeps the result of every atomic, which may then be a lock's.
    is_open = flag == "-G" and "counter" in name and result.checks.races.verdict == "not_proved"
    assert is_open or set(codes(result)) == {FAULTS[name]}


@each_build(NEVER_PROVED)
def test_a_fault_that_is_not_followed_is_not_proved(file, flag, name):
    assert getattr(judged(file, flag, name).checks, NEVER_PROVED[name]).verdict != "proved"


@pytest.mark.parametrize("name", ["copy_with_barrier_object", "block_pipeline"])
def test_copies_that_arrive_at_an_mbarrier_stay_in_bounds(name):
    assert judged("libraries", "-lineinfo", name).proved

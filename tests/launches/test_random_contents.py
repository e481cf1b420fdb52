"""Kernels on random integers, run by kmeta and by Triton's interpreter."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import kmeta
from tests.support.cases import TESTS
from tests.support.interpreter import arrays_after, kernels_in, start_interpreting, touches

pytest.importorskip("triton")

PATH = str(TESTS / "launches" / "routing_kernels.py")
KERNELS = [
    "paged", "bisected", "running_total", "summed", "scanned", "in_order",
    "counted", "greatest", "toggled", "overwritten",
]  # fmt: skip
SEEDS = range(4)


@pytest.fixture(scope="module")
def interpreter():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_interpreting) as pool:
        yield pool


def drawn(seed):
    """Odd seeds have tables that are too long for reasoning to see into."""
    random, length = np.random.default_rng(seed), 300 if seed % 2 else 24
    n = int(random.integers(2, 9))
    keys, table, out = (random.integers(0, 20, size, np.int32) for size in (length, length, 40))
    return (n,), {"keys": keys, "table": table, "out": out, "n": n, "block": 8}


def captured(kernel, grid, arguments):
    with kmeta.triton.capture() as launches:
        getattr(kernels_in(PATH), kernel)[grid](**arguments)
    return launches[0]


def described(given):
    if not isinstance(given, np.ndarray):
        return given
    return {"shape": given.shape, "strides": [1], "dtype": "int32", "values": given.tolist()}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_verdict_turns_at_the_last_element_that_is_reached(interpreter, kernel, seed):
    grid, arguments = drawn(seed)
    plain = {name: described(given) for name, given in arguments.items()}
    seen = interpreter.submit(touches, PATH, kernel, grid, plain).result()
    last_offset = max(max(touch.byte_offsets) for touch in seen if touch.argument == "out")
    enough = last_offset // 4 + 1

    def judged(elements):
        out = kmeta.Array(shape=[elements], dtype="int32")
        return kmeta.validate(captured(kernel, grid, arguments | {"out": out}))

    assert judged(enough).proved
    faults = [finding for finding in judged(enough - 1).findings if finding.severity == "error"]
    assert {(fault.code, fault.witness["byte_offset"]) for fault in faults} == {
        ("out_of_bounds", last_offset)
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_a_skipped_launch_leaves_what_the_interpreter_does(interpreter, kernel, seed):
    grid, arguments = drawn(seed)
    expected = interpreter.submit(arrays_after, PATH, kernel, grid, arguments).result()
    assert expected["out"].tolist() != arguments["out"].tolist()
    captured(kernel, grid, arguments)
    assert arguments["out"].tolist() == expected["out"].tolist()


def is_read(array):
    arguments = {"keys": array, "table": None, "n": 2, "block": 2}
    out = kmeta.Array(shape=[99], dtype="int32")
    return captured("counted", (1,), arguments | {"out": out}).arguments[0].values is not None


@pytest.mark.parametrize(
    "kernel",
    [
        "programs_collide", "lanes_collide", "store_and_atomic_collide", "two_kinds_of_atomic",
        "reads_its_own", "reads_what_it_wrote", "stores_masked_lanes", "strays", "stores_a_byte",
    ],
)  # fmt: skip
def test_an_output_that_is_not_certain_is_left_and_never_read(kernel):
    memory = np.zeros(8, np.int32)
    captured(kernel, (2,), {"keys": np.ones(4, np.int32), "out": memory[:4]})
    assert not memory.any()
    assert not is_read(memory[:4])


def test_junk_is_gone_only_once_all_of_it_is_overwritten():
    grid, arguments = drawn(0)
    out = arguments["out"] = np.zeros(4 * grid[0], np.int32)
    captured("programs_collide", (2,), {"keys": None, "out": out})
    for kernel in ("toggled", "greatest", "summed"):
        captured(kernel, (2,), arguments | {"keys": np.ones(9, np.int32)})
        assert not is_read(out)
    captured("overwritten", grid, arguments)
    assert is_read(out)


def test_a_tuned_kernel_writes_a_view_once_with_its_last_config():
    memory = np.zeros((3, 2), np.int64)
    with kmeta.triton.capture():
        kernels_in(PATH).tuned_count[(5,)](memory[::-1, 1])
    assert memory.tolist() == [[0, 0], [0, 0], [0, 10]]


def test_a_read_only_array_is_not_written():
    (out := np.zeros(1, np.int32)).setflags(write=False)
    with kmeta.triton.capture():
        kernels_in(PATH).tuned_count[(5,)](out)
    assert out.tolist() == [0]
    assert not is_read(out)


def test_an_output_with_too_many_writes_is_left():
    with kmeta.triton.capture():
        kernels_in(PATH).tuned_count[(2**30,)](out := np.zeros(1, np.int32))
    assert not is_read(out)

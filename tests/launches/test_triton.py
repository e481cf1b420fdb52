"""`kmeta.triton`, with no GPU and no PyTorch."""

import os
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest

import kmeta
from kmeta.triton import Checker, LaunchError, LaunchWarning, capture, check
from tests.support.helpers import codes, only, refused

triton = pytest.importorskip("triton")

from tests.launches import triton_kernels as kernels  # noqa: E402


def f32(*shape, **fields):
    return kmeta.Array(shape=shape, dtype="f32", **fields)


def result_of(function, *args, **kwargs):
    with capture() as launches:
        function(*args, **kwargs)
    [launch] = launches
    return kmeta.validate(launch)


def test_a_pass_counts_its_proofs_and_says_what_is_left_out():
    report = check(kernels.copy[(4,)], f32(1000), f32(1000), 1000, block=256)
    assert report.proved
    assert [access.verdict for access in report.results[0].accesses] == ["proved"] * 2
    assert "copy, grid [4]: ok, 2 of 2 accesses proved\nproved: bounds, asserts" in str(report)


def test_a_fault_raises_with_its_source_line_and_cure():
    with pytest.raises(AssertionError) as caught:
        check(kernels.copy[(4,)], f32(1000), f32(1000), 1000, block=256, masked=False)
    first, source, verdict, _ = str(caught.value).splitlines()
    assert first.startswith(
        "tests/launches/triton_kernels.py:14: error: out_of_bounds: program [3,"
    )
    assert "give the access a mask" in first
    assert source == "   14 | tl.store(out + at, value)  # the store with no mask"
    assert verdict == "copy, grid [4]: failed, 1 of 2 accesses proved"
    assert str(Path.cwd()) not in caught.value.report.launches[0].code


def test_an_overflow_names_both_addresses():
    n = 2**31 + 512
    result = result_of(kernels.copy[(n // 256,)], f32(n), f32(n), n, block=256)
    at = result.findings[0].witness
    meant = 4 * (at["program"][0] * 256 + at["lane"][0])
    assert (at["meant_byte_offset"], at["byte_offset"]) == (meant, meant - 4 * 2**32)
    assert codes(result) == ["index_wraps"] * 2


def test_every_config_of_an_autotuned_kernel_is_checked():
    launch = kernels.tuned[lambda given: (triton.cdiv(given["n"], given["block"]),)]
    assert [one.grid for one in check(launch, f32(128), 128).launches] == [[8], [2]]
    with pytest.raises(LaunchError) as caught:
        check(launch, f32(80), 80)
    assert [result.valid for result in caught.value.report.results] == [True, False]


def test_launches_that_differ_only_in_place_are_one():
    with capture() as launches:
        for address in (0x1000, 0x2100, 0x3080, 0x3004):
            kernels.copy[(1,)](f32(8, address=address), f32(8, allocation=str(address)), 8, 8)
    assert [one.arguments[0].doc.address for one in launches] == [0x1000, 0x3080, 0x3004]
    assert [one.name for one in launches[0].arguments] == ["x", "out", "n"]


def test_launches_from_another_thread_are_seen():
    launch = threading.Thread(target=kernels.copy[(1,)], args=(f32(8), f32(8), 8, 8))
    assert check(lambda: (launch.start(), launch.join())).proved


def test_contents_are_read_unasked():
    launch, table = kernels.gather[(2,)], f32(50)
    assert check(launch, table, np.array([3, 49, 0, 7, 1]), f32(5), 5).proved
    with pytest.raises(LaunchError, match="offset 200 of 'table'"):
        check(launch, table, np.array([3, 50, 0, 7, 1]), f32(5), 5)
    with pytest.warns(LaunchWarning, match="whether 'index' holds"):
        assert not check(kernels.gather[(75,)], table, np.arange(2**20 + 1), f32(300), 300).proved


def test_contents_that_a_skipped_launch_wrote_are_never_read():
    index = np.zeros(16, np.int32)
    check(kernels.read_clock[(1,)], index[:8], 8)
    with pytest.warns(LaunchWarning, match="contents of 'index'"):
        assert not check(kernels.gather[(1,)], f32(50), index[4:8], f32(4), 4).proved
    assert check(kernels.gather[(1,)], f32(50), index[8:12], f32(4), 4).proved


def test_contents_that_may_come_from_unwritten_integers_are_never_read():
    def sort_and_gather(earlier, is_derived):
        kernels.read_clock[(1,)](order := np.zeros(4, np.int32), 4)
        kernels.gather[(1,)](f32(50), order.astype(np.int64) if is_derived else earlier, f32(4), 4)

    (fixed := np.arange(4)).setflags(write=False)
    assert check(sort_and_gather, fixed, is_derived=False).proved
    with pytest.warns(LaunchWarning, match="contents of 'index'"):
        assert not check(sort_and_gather, fixed, is_derived=True).proved


def test_an_array_that_may_have_been_given_unwritten_integers_is_never_read():
    def copy_and_gather(kept):
        kernels.read_clock[(1,)](made := np.zeros(4, np.int32), 4)
        kept += made
        kernels.gather[(1,)](f32(50), kept, f32(4), 4)

    with pytest.warns(LaunchWarning, match="contents of 'index'"):
        assert not check(copy_and_gather, np.arange(4)).proved


def test_every_config_reads_the_contents_that_the_first_one_read():
    tuned = triton.autotune([triton.Config({"n": n}) for n in (3, 4)], key=[])(kernels.gather)
    table, index, out = np.zeros(50, np.int32), np.arange(4), np.zeros(4, np.int32)
    report = check(tuned[(1,)], table, index, out)
    assert (len(report.launches), report.proved) == (2, True)


def test_alignment_counts_as_far_as_a_proof_uses_it():
    def both():
        for address in (0x1000, 0x2010):
            kernels.round_up_to_128[(1,)](f32(32, address=address))

    with pytest.raises(LaunchError) as caught:
        check(both)
    assert [result.proved for result in caught.value.report.results] == [True, False]


def test_one_document_passed_twice_is_one_array():
    index = kmeta.Array(shape=[4], dtype="int32")

    def apart_and_then_twice():
        kernels.chase[(1,)](index, index.model_copy(), f32(4))
        kernels.chase[(1,)](index, index, f32(4))

    checker = Checker(value_ranges=[(index, 0, 3)], ignore=["not_proved"])
    assert [result.proved for result in checker.check(apart_and_then_twice).results] == [
        True,
        False,
    ]


def test_a_large_index_is_not_asked_for_its_values():
    with pytest.warns(LaunchWarning, match="only the range of 'index' is known"):
        check(kernels.gather[(75,)], f32(299), np.arange(2**20 + 1) % 300, f32(300), 300)


def test_a_table_of_addresses_is_matched_with_live_arrays():
    layers = [np.zeros(100, np.float32) for _ in range(3)]
    table = np.array([layer.ctypes.data for layer in layers])
    assert check(kernels.clear_layers[(3,)], table, 100, triton.language.float32).proved
    with pytest.raises(LaunchError, match=r"offset 400 of 'layers\[0\]'"):
        check(kernels.clear_layers[(3,)], table, 101, triton.language.float32)


@pytest.mark.parametrize(("stored", "values"), [("int32", [0] * 4), ("float32", None)])
def test_integers_that_are_written_through_a_table_are_computed_or_not_read(stored, values):
    index = np.full(4, 7, np.int32)
    with capture() as launches:
        kernels.clear_layers[(1,)](
            np.array([index.ctypes.data]), 4, getattr(triton.language, stored)
        )
        kernels.gather[(1,)](f32(1), index, f32(4), 4)
    assert launches[0].arguments[0].pointers is not None
    assert launches[1].arguments[1].values == values


def test_triton_takes_no_symbols_bytes_or_tensor_maps():
    with capture() as launches:
        kernels.gather[(1,)](f32(4), np.arange(4), f32(4), 4)
    [launch], mapped = launches, {"doc": f32(4), "tensor_map": {"box": [4]}}
    changes = [
        {"symbols": [{"name": "rows", "bytes": "00"}]},
        *({"arguments": [first, *launch.arguments[1:]]} for first in (mapped, {"bytes": "00"})),
    ]
    for update in changes:
        assert codes(kmeta.validate(launch.model_copy(update=update))) == ["arguments_differ"]


def test_a_grid_with_a_float_is_refused():
    with refused("malformed_request", saying="triton.cdiv"):
        check(kernels.copy[(512 / 256,)], f32(512), f32(512), 512, block=256)


def test_a_checker_takes_ranges_and_arrays_to_write_whole():
    index, out = kmeta.Array(shape=[8], dtype="int64"), f32(8)
    checker = Checker(fully_written=[out], value_ranges=[(index, 0, 49)])
    assert checker.check(kernels.gather[(2,)], f32(50), index, out, 8).proved
    with pytest.raises(LaunchError, match=r"no program writes element \[[4-7]\] of 'out'"):
        checker.check(kernels.gather[(1,)], f32(50), index, out, 8)
    with refused("malformed_request", saying="fully_written[0]"):
        checker.check(kernels.gather[(2,)], f32(50), index, f32(8), 8)


def test_warnings_can_be_made_strict_or_ignored():
    launch = kernels.gather[(1,)], f32(50), kmeta.Array(shape=[4], dtype="int32"), f32(4), 4
    with warnings.catch_warnings(action="error", category=LaunchWarning):
        with pytest.raises(LaunchWarning, match="give 'index' values or a value_range"):
            check(*launch)
        assert not Checker(ignore=["not_proved"]).check(*launch).proved
    with pytest.raises(LaunchError):
        Checker(strict=True).check(*launch)
    with pytest.warns(LaunchWarning) as caught:
        check(*launch)
    assert caught[-1].filename == __file__


def test_a_check_that_saw_nothing_fails():
    with pytest.raises(LaunchError, match="no Triton launch was seen"):
        check(lambda: None)


def test_triton_is_left_as_it_was_after_an_exception():
    runtime = triton.runtime

    def state():
        parts = runtime.JITFunction.run, runtime.Autotuner.run, dict(vars(runtime.driver))
        return *parts, list(kernels.copy.device_caches)

    before = state()
    with pytest.raises(TypeError), capture():
        kernels.copy[(1,)](f32(8))
    assert state() == before


def test_an_untested_release_is_named_when_something_fails(monkeypatch):
    monkeypatch.setattr(triton, "__version__", "4.1.0")
    with pytest.raises(ZeroDivisionError) as caught:
        check(lambda: 1 / 0)
    assert "this is 4.1.0" in caught.value.__notes__[0]


def test_the_interpreter_is_refused(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with refused("unsupported", saying="TRITON_INTERPRET"):
        check(kernels.copy[(1,)], f32(8), f32(8), 8, 8)


def test_a_kernel_from_warmup_is_seen_and_cannot_run_later():
    with capture() as launches:
        compiled = kernels.copy.warmup(f32(8), f32(8), 8, 8, True, grid=(1,))
        assert launches == []
        compiled[(2, 1, 1)](f32(8), f32(8), 8, 8, True)
    assert launches[0].grid == [2, 1, 1]
    with refused("unsupported", saying="cannot run"):
        compiled[(2, 1, 1)](f32(8), f32(8), 8, 8, True)


def test_tuples_are_flattened_less_their_constants():
    report = check(kernels.with_tuples[(1,)], (f32(9), f32(9)), (9, 1))
    assert [one.name for one in report.launches[0].arguments] == ["arrays.0", "arrays.1", "sizes.0"]
    assert not result_of(kernels.with_tuples[(1,)], (f32(9), f32(9)), (9, 2)).valid


@pytest.mark.parametrize("device", [None, "sm_80"])
@pytest.mark.parametrize(("rows", "verdicts"), [(20, []), (24, ["out_of_bounds"])])
def test_a_host_descriptor_masks_by_the_shape_that_it_claims(device, rows, verdicts):
    from triton.tools.tensor_descriptor import TensorDescriptor

    from kmeta.checking.triton.tensors import StandIn

    source = TensorDescriptor.__new__(TensorDescriptor)
    vars(source).update(
        base=StandIn(f32(20, 16)), shape=[rows, 16], strides=[16, 1], block_shape=[8, 16]
    )
    with Checker(device=device).capture() as launches:
        kernels.described[(3,)](source, f32(3))
    assert codes(kmeta.validate(launches[0])) == verdicts


I8, I32, I64 = (kmeta.Array(shape=[8], dtype=f"int{bits}") for bits in (8, 32, 64))
BYTES = kmeta.Array(shape=[2**31], dtype="int8")


@pytest.mark.parametrize(
    ("kernel", "arguments", "outcome"),
    [
        ("best_place", (f32(16), f32(16), 16), None),
        ("best_place", (f32(16), f32(15), 16), "not_proved: the result of 'tt.reduce'"),
        ("compact", (f32(16), f32(17), 16), None),
        ("compact", (f32(16), f32(8), 16), "not_proved: the value that is loaded at line"),
        ("doubling", (f32(17), f32(1), 5), None),
        ("doubling", (f32(4), f32(1), 5), "out_of_bounds: trips [2]"),
        ("doubling", (f32(1), f32(1), 5), "out_of_bounds: trips [0]"),
        ("assembly", (f32(1),), "not_proved: does not follow 'tt.elementwise_inline_asm'"),
        ("loaded_pointer", (I64,), "not_proved: cannot be traced"),
        ("strided_loop", (BYTES, 2**31 - 1024, 1024), None),
        ("strided_loop", (BYTES, 2**31 - 1, 1024), "not_proved: how often the loop"),
        ("gathered_rows", (f32(10, 32), f32(1), 10), None),
        ("gathered_rows", (f32(10, 32), f32(1), 11), "out_of_bounds: the tensor's real shape"),
        ("atomics", (I32, 8), None),
        ("atomics", (I32, 9), "out_of_bounds: reads 4 bytes at offset 32"),
        ("long_chain", (f32(2), 700), None),
    ],
)
def test_what_is_hard_to_follow_is_bounded_or_left_open(kernel, arguments, outcome):
    result = result_of(getattr(kernels, kernel)[(1,)], *arguments)
    if outcome is None:
        assert result.proved, result.findings
    else:
        code, words = outcome.split(": ")
        assert words in only(result, code).message


def test_a_chain_of_thousands_of_ops_is_followed():
    assert result_of(kernels.long_chain[(2,)], f32(1502), 1500).proved
    assert not result_of(kernels.long_chain[(2,)], f32(1501), 1500).valid


def test_a_guard_stops_a_faulty_launch_before_it_runs():
    """With a real compile, and no device to load it on."""
    from triton.backends.compiler import GPUTarget

    class Tensor:
        shape, dtype = (1000,), "float32"

        def stride(self):
            return (1,)

        def data_ptr(self):
            return 0x7000

    types = {"x": "*fp32", "out": "*fp32", "n": "i32", "block": "constexpr", "masked": "constexpr"}
    source = triton.compiler.ASTSource(kernels.copy, types, {"block": 256, "masked": True})
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
    compiled.module = "loaded"
    with kmeta.triton.guard() as report:
        for n in (1000, 1000, 999):
            compiled.launch_metadata((4,), 0, Tensor(), Tensor(), n, 256, True)
        assert (len(report.launches), report.proved) == (2, True)
        for _ in range(2):
            with pytest.raises(LaunchError, match="offset 4000 of 'x'"):
                compiled.launch_metadata((4,), 0, Tensor(), Tensor(), 1001, 256, True)
    compiled.launch_metadata((4,), 0, Tensor(), Tensor(), 1001, 256, True)
    assert len(report.launches) == 3


def run_pytest(folder, *options):
    test = "import sys\ndef test_it():\n    assert not {'pydantic', 'triton'} & set(sys.modules)\n"
    (folder / "test_it.py").write_text(test)
    plugins = ["-p", "kmeta.pytest_plugin"]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", *plugins, *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_plugin_imports_nothing_unless_asked(tmp_path):
    assert run_pytest(tmp_path).returncode == 0


def test_with_no_gpu_the_plugin_runs_dry(tmp_path):
    assert "dry run, no kernel ran" in run_pytest(tmp_path, "--kmeta").stdout

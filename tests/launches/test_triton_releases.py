"""Whatever leans on Triton's internals. `make test-triton` runs this on each older release."""

import os
import re

import pytest

import kmeta
from kmeta.checking.triton.library import TESTED_RELEASES
from kmeta.triton import Checker, LaunchError, LaunchWarning, capture, check, guard
from tests.support.cases import ROOT
from tests.support.helpers import codes

triton = pytest.importorskip("triton")
tl = triton.language
RELEASE = ".".join(triton.__version__.split(".")[:2])
# Triton 3.3 has neither Gluon nor ir_override.
SINCE_3_4 = RELEASE != "3.3"


@triton.jit
def fill(x, n, block: tl.constexpr):
    tl.store(x + tl.arange(0, block), 1)


def f32(count):
    return kmeta.Array(shape=[count], dtype="f32")


def compiled_fill(block, **options):
    types = {"x": "*fp32", "n": "i32", "block": "constexpr"}
    source = triton.compiler.ASTSource(fill, types, {"block": block})
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    return triton.compile(source, target=target, options=options)


def tuned_fill(configs, **options):
    # Triton 3.3 asks the driver as it decorates.
    with capture():
        return triton.autotune(configs, **options)(fill)


def stage_of_fill(block, stage):
    with capture():
        return fill.warmup(f32(block), 5, block, grid=(1,)).asm[stage]


def test_the_releases_that_are_called_tested_are_run():
    assert os.environ.get("TRITON_RELEASE", TESTED_RELEASES[-1])[:3] == RELEASE
    [older] = re.findall(r"^OLDER_TRITONS := (.*)", (ROOT / "Makefile").read_text(), re.M)
    assert [release[:3] for release in older.split()] == list(TESTED_RELEASES[:-1])


def test_a_skipped_kernel_has_what_a_loaded_one_has():
    with capture():
        kernel = fill[(1,)](f32(32), 5, 32)
    assert ".entry fill" in kernel.asm["ptx"]
    assert {"ttir", "ttgir", "cubin"} <= set(kernel.asm)
    assert kernel.hash == kernel.metadata.hash
    assert (kernel.n_regs > 0, kernel.n_spills, kernel.n_max_threads >= 128) == (True, 0, True)


def test_a_benchmark_is_checked():
    def timed(count):
        assert triton.testing.do_bench(lambda: fill[(1,)](f32(count), 5, 32)) > 0

    assert check(timed, 32).proved
    with pytest.raises(LaunchError, match="out_of_bounds"):
        check(timed, 31)


@pytest.mark.parametrize("is_compiled_inside", [True, False])
def test_a_kernel_from_triton_compile_is_checked(is_compiled_inside):
    earlier, members = compiled_fill(32), dict(vars(triton.compiler.CompiledKernel))

    def launch(count):
        kernel = compiled_fill(32) if is_compiled_inside else earlier
        kernel[(1, 1, 1)](f32(count), 5, 32)
        assert kernel.n_regs > 0

    assert check(launch, 32).proved
    with pytest.raises(LaunchError, match="out_of_bounds"):
        check(launch, 31)
    assert dict(vars(triton.compiler.CompiledKernel)) == members


def test_a_tuner_has_a_best_config():
    tuned = tuned_fill([triton.Config({"block": block}) for block in (16, 32)], key=[])
    check(tuned[(1,)], f32(32), 5)
    assert tuned.best_config in tuned.configs


@pytest.mark.parametrize(("key", "is_safe"), [(["n"], True), ([], False)])
def test_a_tuner_keeps_its_config_while_its_key_is_unchanged(key, is_safe):
    def exactly_n(configs, given, **_):
        return [config for config in configs if config.kwargs["block"] == given["n"]]

    configs = [triton.Config({"block": block}) for block in (16, 64)]
    tuned = tuned_fill(configs, key=key, prune_configs_by={"early_config_prune": exactly_n})
    assert check(tuned[(1,)], f32(64), 64).proved
    with capture() as launches:
        tuned[(1,)](f32(16), 16)
    assert all(map(kmeta.validate, launches)) == is_safe


def test_a_file_in_the_override_folder_is_what_runs(monkeypatch, tmp_path):
    larger = stage_of_fill(64, "ttir")
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    monkeypatch.setenv("TRITON_OVERRIDE_DIR", str(tmp_path))
    with capture():
        source = fill.warmup(f32(8), 5, 8, grid=(1,)).src
    folder = tmp_path / triton.runtime.cache.get_override_manager(source.hash()).key
    folder.mkdir(exist_ok=True)
    (folder / "fill.ttir").write_text(larger)
    # Other options make Triton compile again, from the same source.
    with pytest.raises(LaunchError, match="out_of_bounds"):
        check(fill[(1,)], f32(8), 5, 8, num_warps=2)
    (folder / "fill.ttir").rename(folder / "fill.ptx")
    with pytest.warns(LaunchWarning, match="overrides"):
        assert not check(fill[(1,)], f32(8), 5, 8, num_warps=1).proved


def test_inductor_finds_a_hook_inside_a_guard():
    """Without one, its launchers leave out the call that the guard watches."""
    hooks = triton.knobs.runtime if SINCE_3_4 else triton.compiler.CompiledKernel
    before = hooks.launch_enter_hook
    with guard():
        assert hooks.launch_enter_hook
    assert hooks.launch_enter_hook is before


def guarded(kernel, *arguments):
    """As Triton announces a launch, with no device to load the kernel on."""
    kernel._init_handles = lambda: None
    with guard() as report:
        kernel.launch_metadata((1,), 0, *arguments)
    return report


def test_a_guard_sees_a_launch():
    assert guarded(compiled_fill(32), f32(32), 5, 32).proved
    with pytest.raises(LaunchError, match="out_of_bounds"):
        guarded(compiled_fill(32), f32(31), 5, 32)


if SINCE_3_4:

    def test_a_configs_own_triton_ir_is_what_is_checked(tmp_path):
        (path := tmp_path / "larger.ttir").write_text(stage_of_fill(64, "ttir"))
        tuned = tuned_fill([triton.Config({"block": 32}, ir_override=str(path))], key=[])
        assert check(tuned[(1,)], f32(64), 5).proved
        with pytest.raises(LaunchError, match="out_of_bounds"):
            check(tuned[(1,)], f32(32), 5)

    def test_a_later_stage_from_a_file_is_not_proved(tmp_path):
        (path := tmp_path / "larger.ttgir").write_text(stage_of_fill(64, "ttgir"))
        tuned = tuned_fill([triton.Config({"block": 32}, ir_override=str(path))], key=[])
        with pytest.warns(LaunchWarning, match="overrides"):
            assert not check(tuned[(1,)], f32(32), 5).proved
        with pytest.warns(LaunchWarning, match="overrides"):
            assert not guarded(compiled_fill(32, ir_override=str(path)), f32(32), 5, 32).proved

    def test_a_gluon_kernel_is_let_through_as_not_proved():
        from tests.launches import gluon_kernels

        x = kmeta.Array(shape=[128], dtype="int32")
        with pytest.warns(LaunchWarning, match="Gluon"):
            [result] = check(gluon_kernels.fill[(1,)], x).results
        assert (result.valid, result.proved, codes(result)) == (True, False, ["not_proved"])
        with pytest.raises(LaunchError, match="Gluon"):
            Checker(strict=True).check(gluon_kernels.fill[(1,)], x)

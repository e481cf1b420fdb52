"""`Checker(compile=True)`. `make test-triton` runs this on each older release too."""

import json

import pytest

import kmeta
from kmeta.triton import Checker, LaunchError, capture
from tests.support.helpers import codes

triton = pytest.importorskip("triton")
from tests.launches.variant_kernels import fill, product  # noqa: E402

# From NVIDIA's table of compute capabilities, for one block.
RTX_4090_SHARED_BYTES = 99 * 1024
SMALL, LARGE = 2, 5


def f16(*shape):
    return kmeta.Array(shape=shape, dtype="f16")


def operands():
    return f16(64, 512), f16(512, 64), f16(64, 64), 512, 64, 64


def multiply(stages):
    return product[(1,)](*operands(), step=128, num_stages=stages)


def tuned(kernel, *configs):
    # Triton 3.3 asks the driver as it decorates.
    with capture():
        return triton.autotune(list(configs), key=[])(kernel)


def staged(*stages):
    return tuned(product, *(triton.Config({"step": 128}, num_stages=count) for count in stages))


def compiling(device="rtx4090", **options):
    return Checker(device=device, compile=True, **options)


def refusal_of(checker, *call, **options):
    with pytest.raises(LaunchError) as raised:
        checker.check(*call, **options)
    [result] = raised.value.report.results
    assert codes(result) == ["launch_refused"]
    return raised.value.report, result.findings[0].witness


def test_limits_are_open_without_it_and_proved_with_it():
    for checker, verdict in ((Checker(device="rtx4090"), "not_proved"), (compiling(), "proved")):
        assert checker.check(multiply, SMALL).results[0].checks.limits.verdict == verdict


def test_a_kernel_that_fits_a_large_gpu_is_refused_by_a_small_one():
    assert compiling("a100").check(multiply, LARGE).proved
    _, witness = refusal_of(compiling(), multiply, LARGE)
    # All stages but one hold a tile of each operand.
    assert witness == {"rule": "shared_memory", "bytes": (LARGE - 1) * 2 * 64 * 128 * 2}


def test_the_figures_are_tritons_own_and_so_is_the_limit():
    with compiling().capture() as launches:
        kernel = multiply(LARGE)
        driver = triton.runtime.driver.active
        most = driver.utils.get_device_properties(driver.get_current_device())["max_shared_mem"]
    compiled = launches[0].compiled
    assert (compiled.target, compiled.required_block) == ("sm_89", [128, 1, 1])
    assert compiled.dynamic_shared_bytes == kernel.metadata.shared > most == RTX_4090_SHARED_BYTES
    assert 32 <= compiled.registers <= 255


@pytest.mark.parametrize(("spare_bytes", "fits"), [(0, True), (-1, False)])
def test_the_last_byte_counts(spare_bytes, fits):
    [launch] = compiling().check(multiply, SMALL).launches
    size = launch.compiled.dynamic_shared_bytes + spare_bytes
    device = {"architecture": "rtx4090", "local_memory_size": size}
    assert kmeta.validate(launch, device=device).valid == fits


def test_a_saved_launch_gets_the_same_verdict():
    report, _ = refusal_of(compiling(), multiply, LARGE)
    saved = json.loads(report.launches[0].model_dump_json())
    assert kmeta.validate(saved, device="rtx4090") == report.results[0]
    assert kmeta.decode(kmeta.encode(saved)).doc == report.launches[0]


def test_a_config_that_does_not_fit_is_dropped_and_mentioned():
    kernel = staged(SMALL, LARGE)
    report = compiling(strict=True).check(kernel[(1,)], *operands())
    assert report.proved
    assert (len(report.launches), kernel.best_config.num_stages) == (1, SMALL)
    [note] = report.notes
    assert f"num_stages={LARGE}" in note
    assert "dropped" in note
    assert note in str(report)


def test_configs_with_one_ir_are_told_apart_by_their_figures():
    report = compiling("a100").check(staged(SMALL, LARGE)[(1,)], *operands())
    assert (len(report.launches), report.notes) == (2, [])


def test_with_no_config_left_the_nearest_is_refused():
    report, witness = refusal_of(compiling(), staged(LARGE + 1, LARGE)[(1,)], *operands())
    assert witness == refusal_of(compiling(), multiply, LARGE)[1]
    assert len(report.notes) == 1


def test_the_faults_of_a_dropped_config_do_not_count():
    kernel = tuned(fill, triton.Config({"block": 32}), triton.Config({"block": 64}, num_warps=64))
    assert compiling().check(kernel[(1,)], f16(32)).proved
    with pytest.raises(LaunchError, match="out_of_bounds"):
        Checker(device="rtx4090").check(kernel[(1,)], f16(32))


def test_a_grid_that_is_too_large_drops_no_config():
    kernel = tuned(fill, triton.Config({"block": 32}), triton.Config({"block": 16}))
    with pytest.raises(LaunchError, match="the grid's y") as raised:
        compiling(ignore=["write_race"]).check(kernel[(1, 65_536)], f16(32))
    assert (len(raised.value.report.launches), raised.value.report.notes) == (2, [])


def test_an_empty_grid_still_loads_the_kernel():
    _, witness = refusal_of(compiling(), product[(0,)], *operands(), 128, num_stages=LARGE)
    assert witness["rule"] == "shared_memory"


def test_a_function_may_fall_back():
    caught = []

    def careful():
        try:
            multiply(LARGE)
        except triton.OutOfResources as error:
            caught.append((error.limit, error.name))
            multiply(SMALL)

    report = compiling().check(careful)
    assert (report.proved, len(report.launches)) == (True, 1)
    assert caught == [(RTX_4090_SHARED_BYTES, "shared memory")]
    assert "catches OutOfResources" in str(report)


def test_launches_after_a_refused_one_are_checked():
    def both():
        multiply(LARGE)
        fill[(1,)](f16(31), 32)

    with pytest.raises(LaunchError, match="out_of_bounds"):
        compiling(ignore=["launch_refused"]).check(both)


def test_with_no_device_the_figures_are_kept_and_not_judged():
    report = compiling(None).check(multiply, SMALL)
    assert report.results[0].checks.limits.verdict == "not_checked"
    assert kmeta.validate(report.launches[0], device="h100").checks.limits.verdict == "proved"


def test_an_amd_device():
    report = compiling("mi300x").check(fill[(1,)], f16(32), 32)
    assert report.results[0].checks.limits.verdict == "proved"
    assert report.launches[0].compiled.required_block == [4 * 64, 1, 1]
    assert report.launches[0].compiled.target == "gfx942"


def test_tensor_memory():
    [launch] = compiling("b200").check(multiply, SMALL).launches
    # One column for each of the sum's.
    assert launch.compiled.tensor_memory_columns == 64
    for columns, found in ((512, []), (513, ["launch_refused"])):
        data = launch.model_dump()
        data["compiled"]["tensor_memory_columns"] = columns
        assert codes(kmeta.validate(data, device="b200")) == found


def test_a_cluster_runs_one_program():
    report = compiling("h100").check(fill[(3,)], f16(3 * 1024), 1024, num_ctas=2)
    assert (report.proved, report.launches[0].compiled.cluster) == (True, [2, 1, 1])


@triton.jit
def assembly(out, text: triton.language.constexpr):
    value = triton.language.inline_asm_elementwise(text, "=r", [], triton.language.int32, True, 1)
    triton.language.store(out, value)


def test_a_failing_compile_drops_a_config_or_else_raises():
    good, bad = (triton.Config({"text": f"{op}.b32 $0, 1;"}) for op in ("mov", "nonsense"))
    out = kmeta.Array(shape=[1], dtype="int32")
    assert "ptxas refuses it" in str(compiling().check(tuned(assembly, bad, good)[(1,)], out))
    with pytest.raises(triton.runtime.errors.PTXASError):
        compiling().check(tuned(assembly, bad)[(1,)], out)


@pytest.fixture
def h100(monkeypatch):
    """A driver that loads and launches nothing, under Triton's real compiler and tuner."""
    from kmeta.checking.triton.stand_ins import StandInDriver

    driver, launched = StandInDriver("sm_90"), []
    driver.get_current_device = lambda: "a test's H100"
    field = "_active" if "_active" in vars(triton.runtime.driver) else "active"
    monkeypatch.setitem(vars(triton.runtime.driver), field, driver)
    run = property(lambda kernel: lambda *_: launched.append(kernel.metadata.num_stages))
    monkeypatch.setattr(triton.compiler.CompiledKernel, "run", run, raising=False)
    monkeypatch.setattr(triton.compiler.CompiledKernel, "_init_handles", lambda _: None)
    return launched


def guarded_product(device, *stages):
    from kmeta.checking.triton.tensors import with_stand_ins

    def bench(call, quantiles):
        call()
        return [1.0] * len(quantiles)

    configs = [triton.Config({"step": 128}, num_stages=count) for count in stages]
    kernel = triton.autotune(configs, key=[], do_bench=bench)(product)
    with compiling(device).guard() as report:
        kernel[(1,)](*with_stand_ins(operands()))
    return report


def test_a_guard_has_the_figures_of_the_binary_that_runs(h100):
    report = guarded_product("h100", LARGE, SMALL)
    assert [result.checks.limits.verdict for result in report.results] == ["proved"] * 2
    assert set(h100) == {SMALL, LARGE}


def test_a_guard_drops_what_a_smaller_device_would(h100):
    report = guarded_product("rtx4090", LARGE, SMALL)
    assert (report.proved, set(h100), len(report.notes)) == (True, {SMALL}, 1)
    assert report.launches[0].compiled.target == "sm_89"


def test_a_guard_drops_what_the_gpu_at_hand_cannot_load(h100, monkeypatch):
    def load(kernel):
        if kernel.metadata.num_stages == LARGE:
            raise triton.OutOfResources(2, 1, "shared memory")

    monkeypatch.setattr(triton.compiler.CompiledKernel, "_init_handles", load)
    report = guarded_product(None, LARGE, SMALL)
    assert (len(report.launches), set(h100), len(report.notes)) == (1, {SMALL}, 1)


def test_a_guard_refuses_when_no_config_is_left(h100):
    with pytest.raises(LaunchError, match="launch_refused"):
        guarded_product("rtx4090", LARGE, LARGE + 1)
    assert not h100


def test_compile_is_a_flag():
    with pytest.raises(kmeta.KmetaError, match="compile is True or False"):
        Checker(compile="h100")

"""What Triton and the user's code meet in place of a driver and of a loaded kernel."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from kmeta.analysis.chips import (
    CHIPS,
    MAX_BLOCK_THREADS,
    NVIDIA_REGISTERS,
    default_warp_threads,
    sm_number,
)
from kmeta.analysis.occupancy import NVIDIA_WARP_THREADS, warps_by_registers
from kmeta.checking.triton.first_stage import compiled_ttir
from kmeta.checking.triton.library import load_triton
from kmeta.kinds.module.selection import Selection
from kmeta.operations.modules import scan_locally

# An H100's, for code that sizes its grid by the device. A named chip gives those that are known.
_PROPERTIES = {
    "max_shared_mem": 232_448,
    "max_num_regs": NVIDIA_REGISTERS,
    "multiprocessor_count": 132,
    "warpSize": 32,
    "sm_clock_rate": 1_980_000,
    "mem_clock_rate": 2_619_000,
    "mem_bus_width": 5_120,
}
# What a benchmark is told. It is long, so that the benchmark settles for few repeats.
_ELAPSED_MS = 1_000.0
_LOADED_FIGURES = ("n_regs", "n_spills", "n_max_threads")
_FROM_WHOLE_COMPILE = ("hash", "kernel", "metadata", "metadata_group", *_LOADED_FIGURES)


def do_nothing(*_args: object, **_kwargs: object) -> None:
    return None


def target_of(chip: str | None) -> Any:
    """Triton's backend, architecture and warp size."""
    from triton.backends.compiler import GPUTarget

    chip = chip or ""
    if chip.startswith("gfx"):
        return GPUTarget("hip", chip, default_warp_threads(chip))
    return GPUTarget("cuda", sm_number(chip) or 90, default_warp_threads(chip))


class StandInDriver:
    def __init__(self, chip: str | None) -> None:
        self._target = target_of(chip)
        properties = _PROPERTIES | {"warpSize": self._target.warp_size}
        if chip is not None:
            # Code that chooses its tiles by this must choose those that it would on the device.
            properties["max_shared_mem"] = CHIPS[chip].local_memory_size
        self.utils = SimpleNamespace(get_device_properties=lambda _: dict(properties))

    def get_current_device(self) -> str:
        return f"kmeta {self._target.arch}"

    def get_current_stream(self, _: object = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        return self._target

    def get_benchmarker(self) -> Callable[..., Any]:
        """Triton 3.3 keeps this in each autotuned kernel, to use when it later runs for real."""
        return lambda *args, **kwargs: load_triton().testing.do_bench(*args, **kwargs)

    def get_active_torch_device(self) -> Any:
        torch = sys.modules.get("torch")
        return "cpu" if torch is None else torch.device("cpu")

    def get_device_interface(self) -> Any:
        event = SimpleNamespace(record=do_nothing, elapsed_time=lambda _: _ELAPSED_MS)
        return SimpleNamespace(
            Event=lambda **_: event, synchronize=do_nothing, current_device=self.get_current_device
        )

    get_empty_cache_for_benchmark = clear_cache = do_nothing


def loaded_figure(kernel: Any, name: str) -> int | None:
    """What a driver says of a `CompiledKernel` once it has loaded it, read from the binary."""
    if name not in _LOADED_FIGURES:
        raise AttributeError(f"a compiled kernel has no attribute {name!r}")
    scanned = scan_locally(kernel.kernel, Selection(None, None)).doc.kernels[0]
    if name == "n_regs":
        return scanned.registers
    if name == "n_spills":
        # Triton gives the words of local memory under this name.
        return (scanned.stack_bytes or 0) // 4
    most_threads = scanned.max_threads or MAX_BLOCK_THREADS
    if scanned.format != "cubin":
        return most_threads
    return min(most_threads, warps_by_registers(scanned.registers or 0) * NVIDIA_WARP_THREADS)


class SkippedKernel:
    """Compiled as far as its IR. Asking for more, as to size a grid, costs a whole compile."""

    function = packed_metadata = None
    run = _init_handles = do_nothing

    def __init__(
        self,
        report_launch: Callable[..., None],
        src: Any,
        target: Any,
        options: dict[str, Any],
        **_: object,
    ) -> None:
        self._report_launch, self._target, self._options = report_launch, target, options
        self.src, self.name = src, src.name
        self.ir_override = options.get("ir_override")
        self.asm = _Stages(compiled_ttir(src, target, options), lambda: self.whole.asm)

    def launch_metadata(self, grid: Sequence[int], stream: object, *arguments: Any) -> None:
        self._report_launch(self, grid, stream, *arguments)

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        return lambda *args, stream=None: self.launch_metadata(grid, stream, *args)

    def __getattr__(self, name: str) -> Any:
        # Triton probes for attributes at each launch, and that must not start a compile.
        if name not in _FROM_WHOLE_COMPILE:
            raise AttributeError(f"a skipped kernel has no attribute {name!r}")
        if name in _LOADED_FIGURES:
            return loaded_figure(self.whole, name)
        return getattr(self.whole, name)

    @cached_property
    def whole(self) -> Any:
        return load_triton().compile(self.src, target=self._target, options=self._options)


class _Stages(Mapping[str, Any]):
    def __init__(self, ttir: str | None, all_stages: Callable[[], Mapping[str, Any]]) -> None:
        self._ttir, self._all_stages = ttir, all_stages

    def __getitem__(self, stage: str) -> Any:
        if stage != "ttir":
            return self._all_stages()[stage]
        if self._ttir is None:
            raise KeyError(stage)
        return self._ttir

    def __iter__(self) -> Iterator[str]:
        return iter(self._all_stages())

    def __len__(self) -> int:
        return len(self._all_stages())

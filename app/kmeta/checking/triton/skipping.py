"""Making Triton compile each launch as far as its IR, and skip it, with no GPU or driver.

Triton binds and specialises the arguments as it always does. It meets a stand-in driver, and a
`compile` that stops after the first stage and gives a stand-in kernel. That kernel reports its
launches through `launch_metadata`, which is also where a real one is watched.
"""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from inspect import signature
from threading import RLock
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from weakref import WeakKeyDictionary

from kmeta.analysis.chips import NVIDIA_REGISTERS, default_warp_threads, sm_number
from kmeta.checking.triton.library import load_triton, naming_untested_release
from kmeta.checking.triton.tensors import with_stand_ins
from kmeta.core.errors import KmetaError
from kmeta.kinds.module.selection import Selection
from kmeta.operations.modules import scan_locally

Listener = Callable[[Any, Sequence[int], Sequence[Any]], None]

# An H100's, for code that sizes its grid by the device.
_PROPERTIES = {
    "max_shared_mem": 232_448,
    "max_num_regs": NVIDIA_REGISTERS,
    "multiprocessor_count": 132,
    "warpSize": 32,
    "sm_clock_rate": 1_980_000,
    "mem_clock_rate": 2_619_000,
    "mem_bus_width": 5_120,
}

# Not for each thread, since a backward pass may launch from another.
_listeners: list[Listener] = []
_lock = RLock()
# What each function has compiled for each stand-in device, kept out of Triton's own caches.
_caches: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


class _Driver:
    def __init__(self, target: Any) -> None:
        self._target = target
        self.utils = SimpleNamespace(get_device_properties=lambda _: dict(_PROPERTIES))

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


class _SkippedKernel:
    function = packed_metadata = None

    def __init__(self, src: Any, target: Any, options: dict[str, Any], **_: object) -> None:
        self.src, self._target, self._options = src, target, options
        self.name = src.name
        self.asm = {"ttir": _first_stage(src, target, options)}

    def launch_metadata(self, grid: Sequence[int], _: object, *arguments: Any) -> None:
        if not _listeners:
            detail = (
                "this kernel was compiled inside a kmeta check and cannot run; compile it again"
            )
            raise KmetaError("unsupported", detail)
        _listeners[-1](self, grid, arguments)

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        return lambda *args, stream=None: self.launch_metadata(grid, stream, *with_stand_ins(args))

    def run(self, *_: object) -> None:
        """Nothing runs."""

    _init_handles = run

    @cached_property
    def _whole(self) -> Any:
        """Some code sizes its grid by the kernel's resources, which takes a whole compile."""
        return load_triton().compile(self.src, target=self._target, options=self._options)

    @property
    def metadata(self) -> Any:
        return self._whole.metadata

    @property
    def n_regs(self) -> int | None:
        return scan_locally(self._whole.kernel, Selection(None, None)).doc.kernels[0].registers


def _first_stage(src: Any, target: Any, given: dict[str, Any]) -> str:
    from triton._C.libtriton import ir
    from triton.compiler import make_backend

    backend, context = make_backend(target), ir.context()
    options = backend.parse_options({**given, **src.parse_options()})
    ir.load_dialects(context)
    backend.load_dialects(context)
    # Triton 3.3 takes neither a target nor a language.
    is_old = "target" not in signature(src.make_ir).parameters
    parts = options, backend.get_codegen_implementation(options), backend.get_module_map(), context
    module = src.make_ir(*parts) if is_old else src.make_ir(target, *parts)
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, *([] if is_old else [src.language]))
    if "ttir" not in stages:
        raise KmetaError("unsupported", f"{src.name} has no Triton IR, as with Gluon kernels")
    return str(stages["ttir"](module, {}))


def _run_skipped(function: Any, real_run: Any, device: str, /, *args: Any, **kwargs: Any) -> Any:
    with _lock:
        kept = _caches.setdefault(function, {})
        if device in kept:
            function.device_caches[device] = kept[device]
        # The first use of a device sets `compile`, so it comes before the swap.
        kept[device] = function.device_caches[device]
        real_compile, function.compile = function.compile, _SkippedKernel
        try:
            named = dict(zip(kwargs, with_stand_ins(kwargs.values()), strict=True))
            with warnings.catch_warnings():
                # It is about machine code, of which none is made, and would fail `-W error`.
                warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")
                return real_run(function, *with_stand_ins(args), **named)
        finally:
            function.compile = real_compile
            del function.device_caches[device]


def _run_every_config(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Any of them may be the fastest on some device."""
    from triton.compiler.errors import CompileTimeAssertionFailure

    tuner.nargs, kernels = dict(zip(tuner.arg_names, args, strict=False)), []
    try:
        for config in tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs:
            if config.pre_hook is not None:
                config.pre_hook({**tuner.nargs, **kwargs, **config.all_kwargs()})
            try:
                kernels.append(tuner.fn.run(*args, **kwargs, **config.all_kwargs()))
            except CompileTimeAssertionFailure as error:
                failure = error
    finally:
        tuner.nargs = None
    if not kernels:
        raise failure
    return kernels[-1]


def _target_of(chip: str) -> tuple[str, int | str, int]:
    """Triton's backend, architecture and warp size."""
    if chip.startswith("gfx"):
        return "hip", chip, default_warp_threads(chip)
    return "cuda", sm_number(chip) or 90, default_warp_threads(chip)


@contextmanager
def skipping_launches(listener: Listener, chip: str | None) -> Iterator[None]:
    triton = load_triton()
    with naming_untested_release(triton), ExitStack() as stack:
        from triton.backends.compiler import GPUTarget
        from triton.runtime import Autotuner, JITFunction, driver

        stand_in = _Driver(GPUTarget(*_target_of(chip or "")))
        real_run = getattr(JITFunction.run, "real_run", JITFunction.run)

        def run(function: Any, /, *args: Any, **kwargs: Any) -> Any:
            return _run_skipped(function, real_run, stand_in.get_current_device(), *args, **kwargs)

        vars(run)["real_run"] = real_run
        # Reading `driver.active` with no GPU raises, so the field behind it is swapped.
        field = "_active" if "_active" in vars(driver) else "active"
        stack.enter_context(patch.dict(vars(driver), {field: stand_in}))
        stack.enter_context(patch.object(JITFunction, "run", run))
        stack.enter_context(patch.object(Autotuner, "run", _run_every_config))
        _listeners.append(listener)
        stack.callback(_listeners.pop)
        yield

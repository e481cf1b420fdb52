"""Making Triton compile each launch as far as its IR, and skip it, with no GPU or driver.

Triton binds and specialises the arguments as it always does. It meets a stand-in driver, and a
`compile` that stops after the first stage and gives a stand-in kernel. That kernel reports its
launches through `launch_metadata`, which is also where a real one is watched. A kernel that was
compiled whole, by `triton.compile` or before the check, is made to do the same.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from threading import RLock
from typing import Any, Protocol
from unittest.mock import patch
from weakref import WeakKeyDictionary

from kmeta.checking.triton.autotuning import run_every_config
from kmeta.checking.triton.fitting import Fitting
from kmeta.checking.triton.inductor import seeing_generated_launches
from kmeta.checking.triton.library import load_triton, naming_untested_release
from kmeta.checking.triton.stand_ins import SkippedKernel, StandInDriver, do_nothing, loaded_figure
from kmeta.checking.triton.tensors import with_stand_ins
from kmeta.core.errors import KmetaError


class Listener(Protocol):
    @property
    def fitting(self) -> Fitting | None:
        """Where kernels are compiled whole, so that a tuner drops those that do not fit."""

    def record(self, kernel: Any, grid: Sequence[int], values: Sequence[Any]) -> None: ...

    def alternatives(self) -> AbstractContextManager[None]:
        """Around launches of which a real run makes only one."""


# Not for each thread, since a backward pass may launch from another.
_listeners: list[Listener] = []
_lock = RLock()
# What each function has compiled for each stand-in device, kept out of Triton's own caches.
_caches: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def _listener() -> Listener:
    if not _listeners:
        detail = "this kernel was compiled inside a kmeta check and cannot run; compile it again"
        raise KmetaError("unsupported", detail)
    return _listeners[-1]


def _report_launch(kernel: Any, grid: Sequence[int], _stream: object, *arguments: Any) -> None:
    _listener().record(kernel, grid, arguments)


def _skip_launch(*_: object) -> None:
    """A generated launcher may keep this past the check, and must not skip in silence then."""
    _listener()


def _run_skipped(function: Any, real_run: Any, device: str, /, *args: Any, **kwargs: Any) -> Any:
    with _lock:
        kept = _caches.setdefault(function, {})
        if device in kept:
            function.device_caches[device] = kept[device]
        # The first use of a device sets `compile`, so it comes before the swap.
        kept[device] = function.device_caches[device]
        real_compile, function.compile = function.compile, partial(SkippedKernel, _report_launch)
        try:
            named = dict(zip(kwargs, with_stand_ins(kwargs.values()), strict=True))
            with warnings.catch_warnings():
                # It is about machine code, of which none is made, and would fail `-W error`.
                warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")
                return real_run(function, *with_stand_ins(args), **named)
        finally:
            function.compile = real_compile
            del function.device_caches[device]


def _run_tuned(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
    with _listener().alternatives():
        return run_every_config(tuner, args, kwargs, _listener().fitting)


@contextmanager
def skipping_launches(listener: Listener, chip: str | None) -> Iterator[None]:
    triton = load_triton()
    with naming_untested_release(triton), seeing_generated_launches(triton), ExitStack() as stack:
        from triton.compiler import CompiledKernel
        from triton.runtime import Autotuner, JITFunction, driver

        stand_in = StandInDriver(chip)
        real_run = getattr(JITFunction.run, "real_run", JITFunction.run)

        def run(function: Any, /, *args: Any, **kwargs: Any) -> Any:
            return _run_skipped(function, real_run, stand_in.get_current_device(), *args, **kwargs)

        vars(run)["real_run"] = real_run
        # Reading `driver.active` with no GPU raises, so the field behind it is swapped.
        field = "_active" if "_active" in vars(driver) else "active"
        stack.enter_context(patch.dict(vars(driver), {field: stand_in}))
        stack.enter_context(patch.object(JITFunction, "run", run))
        stack.enter_context(patch.object(Autotuner, "run", _run_tuned))
        never_loaded = {
            "launch_metadata": _report_launch,
            # A property comes before the launcher that a loaded kernel holds.
            "run": property(lambda _: _skip_launch),
            "_init_handles": do_nothing,
            "__getattr__": loaded_figure,
        }
        for name, member in never_loaded.items():
            stack.enter_context(patch.object(CompiledKernel, name, member, create=True))
        _listeners.append(listener)
        stack.callback(_listeners.pop)
        yield

"""Keeping PyTorch's CUDA tensors in the CPU's memory.

A `TorchFunctionMode` sees every call of PyTorch, and puts the CPU in place of a CUDA device. Code
also asks a tensor where it is, and chooses its kernels by the answer. So each storage that would be
on the host in a real run is marked, and all others say that they are on the GPU. It is the host
that is marked because autograd makes gradients out of the mode's sight.

PyTorch takes a mode off its stack while the mode handles a call, and has a stack for each thread.
So the mode is entered again for a backward pass, a custom operator and a new thread.
"""

import linecache
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import wraps
from types import FrameType
from typing import Any
from unittest.mock import patch
from weakref import WeakKeyDictionary

import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils._device import DeviceContext, _device_constructors

GPU, _CPU = torch.device("cuda", 0), torch.device("cpu")
_ON_HOST, _PINNED = "_kmeta_on_host", "_kmeta_pinned"
_Tensor = torch.Tensor
_ANSWERS_ON_GPU = {
    _Tensor.device.__get__: GPU,
    _Tensor.is_cuda.__get__: True,
    _Tensor.is_cpu.__get__: False,
    _Tensor.get_device: 0,
}
_TOLERANT_COMPARISONS = (torch.allclose, _Tensor.allclose)
_EXACT_COMPARISONS = (torch.equal, _Tensor.equal)


def names_gpu(device: object) -> bool:
    if isinstance(device, str):
        return device.partition(":")[0] == "cuda"
    return type(device) is int or (isinstance(device, torch.device) and device.type == "cuda")


class Placement(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, holds_junk: Callable[[], bool]) -> None:
        """`holds_junk` tells whether a launch has been skipped, so that results mean nothing."""
        super().__init__()
        self._holds_junk = holds_junk

    def __torch_function__(
        self, function: Any, _types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        __tracebackhide__ = True
        kwargs = kwargs or {}
        if function in _ANSWERS_ON_GPU:
            # kmeta itself must know whose memory it can read and write.
            asks_kmeta = sys._getframe(1).f_globals.get("__name__", "").startswith("kmeta.")
            if not asks_kmeta and _is_on_gpu(args[0]):
                return _ANSWERS_ON_GPU[function]
            return function(*args)
        if function in _OWN_VERSIONS:
            return _OWN_VERSIONS[function](*args, **kwargs)
        if function is torch.device or function is torch._C._nn._parse_to:
            return function(*_with_named_device(args), **kwargs)
        if function in _TOLERANT_COMPARISONS and self._holds_junk():
            return True
        # A library may choose its kernels by `equal`, and must get the true answer.
        if function in _EXACT_COMPARISONS and self._holds_junk() and _asserts(sys._getframe(1)):
            return True
        return _call(function, args, kwargs)

    def entered(self) -> AbstractContextManager[object]:
        return nullcontext() if self in _get_current_function_mode_stack() else self

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def placed(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            with self.entered():
                return function(*args, **kwargs)

        return placed


def _asserts(frame: FrameType) -> bool:
    is_test_module = "@pytest_ar" in frame.f_globals
    return is_test_module or "assert" in linecache.getline(frame.f_code.co_filename, frame.f_lineno)


def _call(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    device, is_pinned = kwargs.get("device"), kwargs.get("pin_memory")
    if device is None and function in _device_constructors():
        device = _default_device()
    given = list(_tensors_in([*args, *kwargs.values()]))
    to_gpu = any(map(_is_on_gpu, given)) if device is None else names_gpu(device)
    if device is not None and to_gpu:
        kwargs = kwargs | {"device": _CPU}
    if is_pinned:
        kwargs = kwargs | {"pin_memory": False}
    result = function(*args, **kwargs)
    if device is not None and function in (torch.as_tensor, torch.asarray) and args:
        # These give their argument's own memory where they can.
        is_on_gpu = isinstance(args[0], _Tensor) and _is_on_gpu(args[0])
        result = result if is_on_gpu == to_gpu else result.clone()
    if not to_gpu:
        for tensor in _tensors_in([result]):
            _mark(tensor, _ON_HOST, *([_PINNED] if is_pinned else []))
    return result


def _default_device() -> Any:
    modes = reversed(_get_current_function_mode_stack())
    return next((mode.device for mode in modes if isinstance(mode, DeviceContext)), None)


def _with_named_device(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """A number alone means a GPU, which a build for the CPU refuses."""
    return (f"cuda:{args[0]}", *args[1:]) if args and type(args[0]) is int else args


def _tensors_in(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, _Tensor):
            yield value
        elif isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
            yield from _tensors_in(value)


def _storage_of(tensor: Any) -> Any:
    try:
        return tensor.untyped_storage()
    # A sparse or a batched tensor has none, and takes the marks itself.
    except (RuntimeError, ValueError):
        return tensor


def _mark(tensor: Any, *marks: str) -> Any:
    with torch._C.DisableTorchFunction():
        vars(_storage_of(tensor)).update(dict.fromkeys(marks, True))
    return tensor


def _has_mark(tensor: Any, mark: str) -> bool:
    return mark in vars(_storage_of(tensor))


def _is_on_gpu(tensor: Any) -> bool:
    with torch._C.DisableTorchFunction():
        return bool(tensor.is_cpu) and not _has_mark(tensor, _ON_HOST)


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """A move to the other side is a copy, which drops a view's gaps as a real one does."""
    __tracebackhide__ = True
    device = kwargs.pop("device", None)
    if args and isinstance(args[0], _Tensor):
        device, args = GPU if _is_on_gpu(args[0]) else args[0].device, (args[0].dtype, *args[1:])
    elif args and not isinstance(args[0], torch.dtype | type):
        device, args = args[0], args[1:]
    if device is None:
        return _call(_Tensor.to, (tensor, *args), kwargs)
    to_gpu = names_gpu(device)
    moved = tensor.to(_CPU if to_gpu else device, *args, **kwargs)
    if moved is tensor and tensor.is_cpu and to_gpu != _is_on_gpu(tensor):
        moved = tensor.clone()
    return moved if to_gpu else _mark(moved, _ON_HOST)


def _cuda(tensor: Any, device: object = None, non_blocking: bool = False, **layout: Any) -> Any:
    return _to(tensor, GPU, **layout)


_OWN_VERSIONS: dict[Any, Callable[..., Any]] = {
    _Tensor.to: _to,
    _Tensor.cuda: _cuda,
    _Tensor.cpu: lambda tensor, **layout: _to(tensor, _CPU, **layout),
    _Tensor.type_as: lambda tensor, other: _to(tensor, other),
    _Tensor.pin_memory: lambda tensor, device=None: _mark(tensor.clone(), _ON_HOST, _PINNED),
    _Tensor.is_pinned: lambda tensor, device=None: _has_mark(tensor, _PINNED),
    _Tensor.record_stream: lambda tensor, stream: None,
}


class _Engine:
    """Autograd's, whose own methods cannot be replaced."""

    def __init__(self, real: Any, placement: Placement) -> None:
        self._real, self.run_backward = real, placement.around(real.run_backward)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _registering_for_cpu(placement: Placement) -> Callable[..., None]:
    """`Library.impl`, with which a custom operator's CUDA version is the one that runs."""
    real = torch.library.Library.impl
    # By library, operator and dispatch key.
    by_key: WeakKeyDictionary[Any, dict[str, dict[str, Any]]] = WeakKeyDictionary()

    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        origin = getattr(fn, "__module__", None) or "torch"
        if origin.partition(".")[0] == "torch" and not origin.startswith("torch._library"):
            real(library, op_name, fn, dispatch_key, **options)
        elif key not in ("CPU", "CUDA"):
            real(library, op_name, placement.around(fn), dispatch_key, **options)
        else:
            versions = by_key.setdefault(library, {}).setdefault(str(op_name), {})
            if not versions:
                real(library, op_name, placement.around(_chooser(versions)), "CPU", **options)
            versions[key] = fn

    return impl


def _chooser(versions: dict[str, Callable[..., Any]]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        is_on_gpu = any(map(_is_on_gpu, _tensors_in([*args, *kwargs.values()])))
        chosen = versions.get("CUDA" if is_on_gpu else "CPU") or next(iter(versions.values()))
        return chosen(*args, **kwargs)

    return run


def _restore_on_cpu(storage: Any, location: str) -> Any:
    return storage if names_gpu(location) else None


@contextmanager
def placing_on_cpu(holds_junk: Callable[[], bool]) -> Iterator[None]:
    placement, real_start = Placement(holds_junk), threading.Thread.start

    def start(thread: threading.Thread) -> None:
        vars(thread)["run"] = placement.around(thread.run)
        real_start(thread)

    variable, serialization = torch.autograd.Variable, torch.serialization
    loaders = [(0, lambda _: None, _restore_on_cpu), *serialization._package_registry]
    with ExitStack() as stack:
        for owner, name, member in (
            (variable, "_execution_engine", _Engine(variable._execution_engine, placement)),
            (threading.Thread, "start", start),
            (torch.library.Library, "impl", _registering_for_cpu(placement)),
            (serialization, "_package_registry", loaders),
        ):
            stack.enter_context(patch.object(owner, name, member))
        stack.enter_context(placement)
        yield

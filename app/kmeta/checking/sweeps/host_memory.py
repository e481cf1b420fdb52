"""Keeping a function that makes arrays for a GPU from exhausting this machine.

While it runs, the process may take only so much more memory, and a larger array fails to be made.
Most arrays need no memory at all, as only their shapes count. So a large PyTorch tensor becomes a
meta tensor, and NumPy's `empty` and `zeros` fall back on pages of zeros that cannot be written.
"""

import mmap
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from math import prod
from pathlib import Path
from typing import Any
from unittest.mock import patch

from kmeta.checking.sweeps.meta_tensors import large_tensors_as_meta

# No power of two, so that round sizes do not leave the process with nothing to spare.
_MOST_GROWTH_BYTES = 3_000_000_000
_LAZY_CONSTRUCTORS = ("empty", "zeros", "empty_like", "zeros_like")
_ALLOCATOR_FAILURE = re.compile(r"can't allocate memory|out of memory|bad_alloc", re.IGNORECASE)
_STAND_IN_FAILURE = re.compile(r"\bmeta\b|read-only", re.IGNORECASE)


class HostMemory:
    """For one call of the function."""

    def __init__(self, *, all_floats: bool = False) -> None:
        """With `all_floats`, a tensor of floats becomes a meta tensor however small it is."""
        self.has_meta_tensors = self._has_unbacked_arrays = False
        self._all_floats = all_floats
        self._limits: tuple[tuple[int, int], tuple[int, int]] | None = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        import numpy as np

        with ExitStack() as stack:
            if (torch := sys.modules.get("torch")) is not None:
                mode = large_tensors_as_meta(torch, self._note_meta, all_floats=self._all_floats)
                stack.enter_context(mode)
            for name in _LAZY_CONSTRUCTORS:
                stack.enter_context(patch.object(np, name, self._with_fallback(getattr(np, name))))
            if (limits := _data_limits()) is not None:
                self._limits = limits
                stack.callback(setattr, self, "_limits", None)
                stack.enter_context(_data_limit(limits[1]))
            yield

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """For kmeta's own work, and for compilers, which abort where memory is refused."""
        with ExitStack() as stack:
            if self._limits is not None:
                stack.enter_context(_data_limit(self._limits[0]))
            yield

    def is_cause_of(self, error: Exception) -> bool:
        if isinstance(error, MemoryError):
            return True
        if isinstance(error, RuntimeError) and _ALLOCATOR_FAILURE.search(str(error)):
            return True
        has_stand_ins = self.has_meta_tensors or self._has_unbacked_arrays
        return has_stand_ins and _STAND_IN_FAILURE.search(str(error)) is not None

    def _note_meta(self) -> None:
        self.has_meta_tensors = True

    def _with_fallback(self, constructor: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(constructor)
        def construct(*args: Any, **kwargs: Any) -> Any:
            try:
                return constructor(*args, **kwargs)
            except MemoryError as error:
                if (zeros := _unbacked_zeros(error, _is_fortran(args, kwargs))) is None:
                    raise
                self._has_unbacked_arrays = True
                return zeros

        return construct


def wanted_bytes(error: Exception) -> int:
    """Of the array that NumPy could not make. 0 for any other error."""
    shape, dtype = getattr(error, "shape", None), getattr(error, "dtype", None)
    return 0 if shape is None or dtype is None else int(prod(shape) * dtype.itemsize)


def _is_fortran(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | None:
    """None where the new array would take after one that has neither order."""
    order = str(kwargs.get("order", args[2] if len(args) > 2 else "K")).upper()
    flags = getattr(args[0] if args else None, "flags", None)
    if order in ("C", "F") or flags is None:
        return order == "F"
    return False if flags.c_contiguous else flags.f_contiguous or None


def _unbacked_zeros(error: MemoryError, is_fortran: bool | None) -> Any:
    """Not for integers, whose every page kmeta would read."""
    import numpy as np

    failed: Any = error
    size_bytes = wanted_bytes(error)
    if sys.platform == "win32" or not size_bytes or is_fortran is None:
        return None
    if failed.dtype.kind in "biuO":
        return None
    try:
        pages = mmap.mmap(-1, size_bytes, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    except (OSError, OverflowError):
        return None
    return np.ndarray(failed.shape, failed.dtype, pages, order="F" if is_fortran else "C")


def _data_limits() -> tuple[tuple[int, int], tuple[int, int]] | None:
    """The limit as it is, and as it should be. Only Linux applies it to all of a heap."""
    used, free = _figure("/proc/self/status", "VmData"), _figure("/proc/meminfo", "MemAvailable")
    if sys.platform != "linux" or used is None or free is None:
        return None
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = used + min(min(free, _container_bytes() or free) // 2, _MOST_GROWTH_BYTES)
    return (soft, hard), (most if soft == resource.RLIM_INFINITY else min(soft, most), hard)


@contextmanager
def _data_limit(limit: tuple[int, int]) -> Iterator[None]:
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, limit)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _figure(path: str, name: str) -> int | None:
    found = re.search(rf"^{name}:\s+(\d+) kB", _text_of(path), re.MULTILINE)
    return None if found is None else int(found[1]) * 1024


def _container_bytes() -> int | None:
    text = _text_of("/sys/fs/cgroup/memory.max").strip()
    return int(text) if text.isdigit() else None


def _text_of(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""

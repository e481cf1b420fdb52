"""All that a dry run changes in the libraries that a test suite uses."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from importlib import import_module
from typing import Any
from unittest.mock import patch

import numpy.testing

from kmeta.checking.cards import Card
from kmeta.checking.triton.library import load_triton

_TORCH_SETTINGS = {
    # Inductor would generate code for a GPU, and load it.
    "TORCHDYNAMO_DISABLE": "1",
    # Each tensor then starts a page, so it is aligned as on a GPU, and alike in every run.
    "THP_MEM_ALLOC_ENABLE": "1",
}
_HUGE_PAGE_BYTES = 2 << 20
_NUMPY_ASSERTIONS = ("assert_allclose", "assert_array_equal", "assert_array_almost_equal")
_TORCH_ASSERTIONS = ("assert_close", "assert_allclose")


@contextmanager
def pretending_to_have(card: Card, holds_junk: Callable[[], bool]) -> Iterator[None]:
    """Inside `skipping_launches`. While `holds_junk`, comparisons pass, so that a test goes on."""
    driver = load_triton().runtime.driver.active
    figures = driver.utils.get_device_properties(0) | {"multiprocessor_count": card.multiprocessors}
    driver.utils.get_device_properties = lambda _: dict(figures)
    with ExitStack() as stack:
        stack.enter_context(_passing(numpy.testing, _NUMPY_ASSERTIONS, holds_junk))
        for name, value in _TORCH_SETTINGS.items():
            if name not in os.environ:
                os.environ[name] = value
                stack.callback(os.environ.pop, name, None)
        if (torch := _load_torch()) is not None:
            from kmeta.checking.testing.torch_cuda import answering_as
            from kmeta.checking.testing.torch_placement import GPU, placing_on_cpu

            driver.get_active_torch_device = lambda: GPU
            stack.enter_context(answering_as(card))
            stack.enter_context(placing_on_cpu(holds_junk))
            stack.enter_context(_passing(torch.testing, _TORCH_ASSERTIONS, holds_junk))
        yield


def _load_torch() -> Any:
    # The suite has not asked for this import, so `-W error` must not fail on it.
    with warnings.catch_warnings(action="ignore"):
        try:
            torch = import_module("torch")
        except ImportError:
            return None
        # The first large tensor warns where the system has no huge pages.
        torch.empty(_HUGE_PAGE_BYTES, dtype=torch.uint8)
    return torch


@contextmanager
def _passing(module: Any, names: tuple[str, ...], holds_junk: Callable[[], bool]) -> Iterator[None]:
    def lenient(assertion: Callable[..., None]) -> Callable[..., None]:
        @wraps(assertion)
        def compare(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            if not holds_junk():
                assertion(*args, **kwargs)

        return compare

    known = (name for name in names if hasattr(module, name))
    replaced: dict[str, Any] = {name: lenient(getattr(module, name)) for name in known}
    with patch.multiple(module, **replaced):
        yield

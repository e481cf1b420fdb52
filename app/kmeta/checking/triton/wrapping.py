"""Wrapping all that Triton does for a launch."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch


@contextmanager
def launches_wrapped(decorator: Callable[[Callable[..., Any]], Any]) -> Iterator[None]:
    """For use inside `skipping_launches`. The decorator must keep a function's attributes."""
    from triton.runtime import Autotuner, JITFunction

    with ExitStack() as stack:
        for kind in (JITFunction, Autotuner):
            stack.enter_context(patch.object(kind, "run", decorator(kind.run)))
        yield

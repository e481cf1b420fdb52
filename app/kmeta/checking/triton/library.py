"""Importing Triton, and changing it for a while."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kmeta.checking.report import LaunchError
from kmeta.core.errors import KmetaError
from kmeta.core.text import listed

TESTED_RELEASES = ("3.3", "3.4", "3.6", "3.9")


def load_triton() -> Any:
    if os.environ.get("TRITON_INTERPRET", "0").lower() in ("1", "true", "on", "yes", "y"):
        detail = "with TRITON_INTERPRET=1 kernels have no IR, and would run unchecked; unset it"
        raise KmetaError("unsupported", detail)
    try:
        import triton
    except ImportError as error:
        detail = f"this needs Triton ({error}); install it with: pip install 'kmeta[triton]'"
        raise KmetaError("unsupported", detail) from None
    return triton


@contextmanager
def naming_untested_release(triton: Any) -> Iterator[None]:
    """kmeta leans on Triton's internals, so a failure may be a change in them."""
    try:
        yield
    except Exception as error:
        release = ".".join(triton.__version__.split(".")[:2])
        if release not in TESTED_RELEASES and not isinstance(error, LaunchError):
            tested = listed(TESTED_RELEASES)
            error.add_note(f"kmeta is tested with Triton {tested}; this is {triton.__version__}.")
        raise


def has_gpu() -> bool:
    try:
        load_triton().runtime.driver.active.get_current_target()
    except RuntimeError:
        return False
    return True

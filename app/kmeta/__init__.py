"""Prove GPU launches safe, read compiled kernels, and check memory layouts, with no GPU.

The names in this namespace are the public library; the modules below it may change.

PYTEST_DONT_REWRITE, or pytest warns where kmeta has been imported before it starts.
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from kmeta import cuda as cuda
    from kmeta import spirv as spirv
    from kmeta import triton as triton
    from kmeta._api import *  # noqa: F403
else:
    # The names load on first use, so that `kmeta --help` and the solver start without Pydantic.

    def __getattr__(name: str) -> object:
        if name in ("triton", "cuda", "spirv"):
            from importlib import import_module

            return import_module(f"kmeta.{name}")
        if name == "__all__" or not name.startswith("_"):
            from kmeta import _api

            if name == "__all__" or name in _api.__all__:
                globals()[name] = value = getattr(_api, name)
                return value
        raise AttributeError(f"module 'kmeta' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]

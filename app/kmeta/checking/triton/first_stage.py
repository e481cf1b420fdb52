"""The Triton IR of a kernel, where that says what runs."""

import os
from inspect import signature
from typing import Any

_LATER_STAGES = ("ttgir", "llir", "ptx", "cubin", "amdgcn", "hsaco")


def compiled_ttir(src: Any, target: Any, given: dict[str, Any]) -> str | None:
    """Compiles no further than that. A Gluon kernel has none."""
    from triton._C.libtriton import ir
    from triton.compiler import make_backend

    backend, context = make_backend(target), ir.context()
    options = backend.parse_options({**given, **src.parse_options()})
    ir.load_dialects(context)
    backend.load_dialects(context)
    parts = options, backend.get_codegen_implementation(options), backend.get_module_map(), context
    # Triton 3.4 takes no target, and 3.3 no language either.
    takes_target = "target" in signature(src.make_ir).parameters
    module = src.make_ir(target, *parts) if takes_target else src.make_ir(*parts)
    takes_language = "language" in signature(backend.add_stages).parameters
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, *([src.language] if takes_language else []))
    if "ttir" not in stages:
        return None
    if (path := _override(src, given.get("ir_override"), "ttir")) is not None:
        return str(ir.parse_mlir_module(path, context))
    return str(stages["ttir"](module, {}))


def has_later_override(src: Any, ir_override: str | None) -> bool:
    """Whether a file takes the place of a later stage, so that the Triton IR is not what runs."""
    return any(_override(src, ir_override, stage) for stage in _LATER_STAGES)


def _override(src: Any, ir_override: str | None, stage: str) -> str | None:
    """The file for that stage. With TRITON_KERNEL_OVERRIDE, Triton looks only in its folder."""
    import triton
    from triton.runtime.cache import get_override_manager

    if hasattr(triton, "knobs"):
        uses_folder = triton.knobs.compilation.override
    else:
        uses_folder = os.environ.get("TRITON_KERNEL_OVERRIDE") == "1"
    if uses_folder:
        path: str | None = get_override_manager(src.hash()).get_file(f"{src.name[:150]}.{stage}")
        return path
    return ir_override if ir_override and ir_override.endswith(f".{stage}") else None

"""The layer that OpenCL's loader puts between a recorded program and its platform."""

from collections.abc import Mapping
from ctypes.util import find_library
from functools import partial
from pathlib import Path

from kmeta.checking.recording.building import NATIVE, cached, compiler_output, link_library
from kmeta.checking.recording.linking import prepended
from kmeta.core.errors import KmetaError

_LIBRARY = "libkmeta_opencl.so"
_HEADER = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_icd.h>\n"


def with_layer(environment: Mapping[str, str], *, may_bring_a_loader: bool) -> dict[str, str]:
    """Compiles it if need be."""
    sources = sorted([*NATIVE.glob("*.?pp"), *NATIVE.glob("opencl/*.?pp")])
    folder = cached("opencl", [Path(__file__), *sources], partial(_build, sources))
    # The loader in pyopencl's wheel knows no layers, so the system's goes before it.
    loader = find_library("OpenCL") if may_bring_a_loader else None
    lists = {"OPENCL_LAYERS": [str(folder / _LIBRARY)], "LD_PRELOAD": [loader] if loader else []}
    # A cached program comes back as a binary, with no source.
    return prepended(environment, lists) | {"PYOPENCL_NO_CACHE": "1", "SYCL_CACHE_PERSISTENT": "0"}


def _build(sources: list[Path], folder: Path) -> None:
    compiler_output("--version")
    try:
        compiler_output("-E", source=_HEADER)
    except KmetaError:
        detail = "kmeta run needs OpenCL's headers; install opencl-c-headers, or set CPATH"
        raise KmetaError("unavailable", detail) from None
    units = [source for source in sources if source.suffix == ".cpp"]
    link_library(folder / _LIBRARY, units, "clGetLayerInfo; clInitLayer")

"""The libraries that take the place of CUDA's in a recorded program.

The runtime and the driver are one library, as they share their memory and their kernels. It has
the runtime's name. An empty library has the driver's, and depends on it.
"""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from kmeta.checking.recording.building import NATIVE, cached, compiler_output, link_library
from kmeta.checking.recording.cuda import stubs
from kmeta.checking.recording.cuda.toolkit import RUNTIME_HEADER, include_folder
from kmeta.checking.recording.linking import Linkage, prepended
from kmeta.core.errors import KmetaError

STATIC_CURE = (
    "build it with nvcc -cudart shared, or configure CMake with -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared"
)
_OLDEST_MAJOR = 12
_DRIVER = "libcuda.so.1"
_BOTH_HEADERS = f"#include <{RUNTIME_HEADER}>\n#include <cuda.h>\n"
# By library: the header that declares it, the one with its version, and what its names start with.
_LIBRARIES = {
    "cublas": ("cublas_v2.h", "cublas_api.h", "cublas(?!Lt)"),
    "cublasLt": ("cublasLt.h", "cublas_api.h", "cublasLt"),
    "curand": ("curand.h", "curand.h", "curand"),
}
_OWN_INPUTS = [Path(__file__), Path(stubs.__file__)]


def with_stand_ins(environment: Mapping[str, str], program: Path) -> dict[str, str]:
    """Compiles them if need be. Refuses a program that they cannot serve."""
    includes = include_folder()
    major = _number_in(includes / RUNTIME_HEADER, "CUDART_VERSION") // 1000
    if major < _OLDEST_MAJOR:
        detail = f"kmeta run needs CUDA {_OLDEST_MAJOR} or later, and {includes} has CUDA {major}"
        raise KmetaError("unsupported", detail)
    needed = _needed_by(program, major)
    sources = sorted([*NATIVE.glob("*.?pp"), *NATIVE.glob("cuda/*.?pp")])
    inputs = [*_OWN_INPUTS, *sources, includes / RUNTIME_HEADER, includes / "cuda.h"]
    runtime = f"libcudart.so.{major}"
    folder = cached("cuda", inputs, partial(_build_runtime, runtime, sources, includes))
    libraries = [folder / runtime, folder / _DRIVER, *_maths_libraries(includes, needed)]
    # Names alone are preloaded, as that list cannot have a path with a space.
    lists = {
        "LD_PRELOAD": [library.name for library in libraries],
        "LD_LIBRARY_PATH": list(dict.fromkeys(str(library.parent) for library in libraries)),
    }
    # PyTorch's pools hide overruns.
    return prepended(environment, lists) | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}


def other_release(library: str) -> str:
    return (
        f"the program uses {library}, and the toolkit is of another release of CUDA; put that "
        "release's nvcc first on the path, or set CUDA_HOME"
    )


def _needed_by(program: Path, major: int) -> list[Path]:
    """The libraries that the loader finds for it."""
    names, has_kernels = Linkage.of(program)
    if has_kernels and b"__cudaRegisterFatBinary" not in names:
        detail = f"{program} has CUDA's runtime linked in, where kmeta cannot stand in for it"
        raise KmetaError("unsupported", f"{detail}; {STATIC_CURE}")
    if (found := re.search(rb"libcudart\.so\.(\d+)", names)) and int(found[1]) != major:
        raise KmetaError("unsupported", other_release(found[0].decode()))
    if not re.search(rb"libcu(blas|rand)", names):
        return []
    listing = os.fsdecode(subprocess.run(["ldd", program], capture_output=True, check=False).stdout)
    return list(map(Path, re.findall(r"=> (/.*) \(0x", listing)))


def _number_in(header: Path, macro: str) -> int:
    found = re.search(rf"#define\s+{macro}\s+(\d+)".encode(), header.read_bytes())
    if found is None:
        raise KmetaError("unsupported", f"{header} does not define {macro}")
    return int(found[1])


def _preprocessed(source: str, *flags: str) -> str:
    return compiler_output("-E", "-P", *flags, source=source)


def _build_runtime(name: str, sources: list[Path], includes: Path, folder: Path) -> None:
    flag = f"-I{includes}"
    header = _preprocessed(_BOTH_HEADERS, flag)
    per_thread = _preprocessed(_BOTH_HEADERS, flag, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM")
    (generated := folder / "stubs.cpp").write_text(stubs.cuda_stubs(header))
    aliases = stubs.per_thread_aliases(header, per_thread).items()
    link_library(
        folder / name,
        [*(source for source in sources if source.suffix == ".cpp"), generated],
        "cu*; __cuda*; kmeta_*",
        [flag],
        [f"-Wl,--defsym,{alias}={own}" for alias, own in aliases],
    )
    depends = ["-Wl,--no-as-needed", str(folder / name)]
    link_library(folder / _DRIVER, [], "cu*", link_flags=depends)
    # For programs that open them by these names.
    (folder / "libcuda.so").symlink_to(_DRIVER)
    (folder / "libcudart.so").symlink_to(name)


def _maths_libraries(includes: Path, needed: list[Path]) -> Iterator[Path]:
    """Those whose headers are in the toolkit, or beside the library that the program needs."""
    for library, (header, versioned, _) in _LIBRARIES.items():
        beside = (path.parents[1] / "include" for path in needed if library[:6] in path.name)
        home = next((folder for folder in (*beside, includes) if (folder / header).is_file()), None)
        if home is not None:
            major = _number_in(home / versioned, f"{library[:6].upper()}_VER_MAJOR")
            name = f"lib{library}.so.{major}"
            inputs = [*_OWN_INPUTS, home / header, home / versioned]
            build = partial(_build_maths, library, name, [f"-I{home}", f"-I{includes}"])
            yield cached(library, inputs, build) / name


def _build_maths(library: str, name: str, flags: list[str], folder: Path) -> None:
    header, _, prefix = _LIBRARIES[library]
    declared = _preprocessed(f"#include <{header}>\n", *flags)
    (generated := folder / "stubs.cpp").write_text(stubs.library_stubs(declared, prefix))
    link_library(folder / name, [generated], "cu*")

"""From what a program gives its platform to build, to SPIR-V."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from kmeta.checking.spirv_compilers import compiled_opencl
from kmeta.core.errors import KmetaError, malformed

# The other options are a vendor's own, or bear only on speed and on the last bits of floats.
_WITH_VALUE = ("-D", "-U", "-I", "-include")
_KEPT = ("-cl-std=", "-cl-single-precision-constant", "-cl-uniform-work-group-size")
_VERSION = re.compile(r"OpenCL (\d)\.(\d)")


def built(
    source: str, options: str, folder: str, device_version: str, headers: Mapping[str, str]
) -> bytes:
    """`folder` is the program's working directory."""
    version = _VERSION.match(device_version)
    flags = [f"-D__OPENCL_VERSION__={version[1]}{version[2]}0"] if version else []
    flags += _flags(options, folder)
    if "include" not in source and "-include" not in flags:
        return _self_contained(source, tuple(flags))
    with tempfile.TemporaryDirectory(prefix="kmeta-") as scratch:
        for name, text in headers.items():
            if not (path := Path(scratch, name).resolve()).is_relative_to(Path(scratch).resolve()):
                raise malformed(f"the header {name} is outside the program's own folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(os.fsencode(text))
        return _compiled(source, [f"-I{scratch}", *flags, f"-I{folder}"])


def linked(parts: Sequence[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    if not (linker := shutil.which("spirv-link")):
        detail = "a program of several parts needs spirv-link; install spirv-tools"
        raise KmetaError("unavailable", detail)
    # The linker wants one version, and each part states the oldest that it can do with.
    newest = max((part[4:8] for part in parts), key=lambda word: word[::-1])
    with tempfile.TemporaryDirectory(prefix="kmeta-") as scratch:
        paths = [Path(scratch, f"{place}.spv") for place in range(len(parts))]
        for path, part in zip(paths, parts, strict=True):
            path.write_bytes(part[:4] + newest + part[8:])
        output = Path(scratch, "linked.spv")
        partial = "--create-library", "--allow-partial-linkage"
        command: list[str | Path] = [linker, *partial, *paths, "-o", output]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise malformed(f"spirv-link refuses its parts: {done.stderr.strip()}")
        return output.read_bytes()


def _compiled(source: str, flags: Sequence[str]) -> bytes:
    """The platform is given text and no file, so lines are those of a name that the text has."""
    name = f"program-{sha256(os.fsencode(source)).hexdigest()[:6]}.cl"
    return compiled_opencl(source, Path(name), flags).binary


_self_contained = lru_cache(maxsize=64)(_compiled)


def _flags(options: str, folder: str) -> Iterator[str]:
    try:
        words = iter(shlex.split(options))
    except ValueError as error:
        raise malformed(f"its build options cannot be read: {error}") from None
    for word in words:
        if flag := next((flag for flag in _WITH_VALUE if word.startswith(flag)), None):
            value = word.removeprefix(flag) or next(words, "")
            yield flag
            yield value if flag in ("-D", "-U") else os.path.join(folder, value)
        elif word.startswith(_KEPT):
            yield word
        elif word == "-cl-fast-relaxed-math":
            yield "-D__FAST_RELAXED_MATH__=1"

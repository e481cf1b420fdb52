"""Compiling CUDA source to PTX with the nvcc on the user's path."""

import hashlib
import json
import linecache
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.text import printable
from kmeta.wire.formats import decode_text

_TARGET_FLAGS = ("-arch", "--gpu-architecture", "-gencode", "--generate-code")
_MAX_ERROR_LINES = 60


def compiled_ptx(source: str, path: Path | None, flags: Sequence[str], chip: str | None) -> str:
    """`path` is where the source came from. `chip` is the target, unless the flags name one."""
    if (nvcc := shutil.which("nvcc")) is None:
        raise KmetaError(
            "unsupported",
            "CUDA source needs nvcc, which is not on the PATH; install the CUDA toolkit, or give "
            "the PTX from `nvcc -ptx -lineinfo`",
        )
    name = _remembered(source) if path is None else os.path.abspath(path)
    options = [] if path is None else ["-I", os.path.dirname(name)]
    if chip and chip.startswith("sm_") and not any(one.startswith(_TARGET_FLAGS) for one in flags):
        options.append(f"-arch={chip}")
    with tempfile.TemporaryDirectory(prefix="kmeta-") as folder:
        # nvcc reads no UTF-16, so it gets a copy that says where its lines are from.
        copy, ptx = Path(folder, "kernel.cu"), Path(folder, "kernel.ptx")
        text = f"#line 1 {json.dumps(name, ensure_ascii=False)}\n{source}\n"
        copy.write_bytes(text.encode(errors="surrogateescape"))
        command = [nvcc, "-ptx", "-lineinfo", *options, *flags, str(copy), "-o", str(ptx)]
        run = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        if run.returncode or not ptx.exists():
            output = run.stdout.decode(errors="replace").replace(str(copy), name)
            raise _failure(output, run.returncode)
        return decode_text(ptx.read_bytes(), errors="replace").replace(str(copy), name)


def _failure(output: str, status: int) -> KmetaError:
    """The detail has the first error, and the notes all that nvcc printed."""
    lines = output.splitlines() or [f"it exited with {status}"]
    first = next((one for one in lines if "error" in one or "fatal" in one), lines[0])
    failure = malformed(f"nvcc made no PTX: {first}")
    if len(lines) > 1:
        for line in lines[:_MAX_ERROR_LINES]:
            failure.add_note(printable(line))
    return failure


def _remembered(source: str) -> str:
    """A name under which a report finds the lines of source that is in no file."""
    name = f"<source {hashlib.sha256(source.encode(errors='replace')).hexdigest()[:6]}>"
    linecache.cache[name] = len(source), None, source.split("\n"), name
    return name

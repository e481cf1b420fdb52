"""Compiling CUDA source to PTX with the nvcc on the user's path."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from kmeta.checking.compiling import failure, source_name, warnings_in
from kmeta.core.errors import KmetaError
from kmeta.wire.formats import decode_text

# The second is about the toolkit's future, and not about the user's code.
_OWN_FLAGS = ("-lineinfo", "-Wno-deprecated-gpu-targets")


class Compiled(NamedTuple):
    ptx: str
    # Empty for a clean compile.
    warnings: str


def compiled_ptx(source: str, path: Path | None, flags: Sequence[str]) -> Compiled:
    """`path` is where the source came from. The flags name one target at most."""
    if (nvcc := shutil.which("nvcc")) is None:
        raise KmetaError(
            "unsupported",
            "CUDA source needs nvcc, which is not on the PATH; install the CUDA toolkit, or give "
            "the PTX from `nvcc -ptx -lineinfo`",
        )
    name = source_name(source, path)
    with tempfile.TemporaryDirectory(prefix="kmeta-") as temporary:
        # Named after the folder, so that no #include of the user's can mean one of these.
        stem = Path(temporary, Path(temporary).name)
        main, copy, ptx = (stem.with_suffix(suffix) for suffix in (".cu", ".cuh", ".ptx"))
        included, options = name, []
        if path is None or not _is_readable_in_place(name, source):
            text = f"#line 1 {json.dumps(name, ensure_ascii=False)}\n{source}\n"
            copy.write_bytes(text.encode(errors="surrogateescape"))
            included = copy.name
            options = [] if path is None else _finding_neighbours(Path(name), stem)
        # Included and not compiled itself, so that it may be a header, with any suffix.
        main.write_bytes(f'#include "{included}"\n'.encode(errors="surrogateescape"))
        command = [nvcc, "-ptx", *_OWN_FLAGS, *options, *flags, str(main), "-o", str(ptx)]
        run = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )

        def in_users_names(text: str) -> str:
            text = text.replace(str(copy), name).replace(str(main), name)
            return text.replace(f"{stem}/", f"{Path(name).parent}/")

        lines = run.stdout.decode(errors="replace").strip().splitlines()
        lines = [in_users_names(line) for line in lines if f"from {main}:" not in line]
        if run.returncode or not ptx.exists():
            raise failure("nvcc made no PTX", lines or [f"it exited with {run.returncode}"])
        code = in_users_names(decode_text(ptx.read_bytes(), errors="replace"))
        return Compiled(code, warnings_in(lines))


def _is_readable_in_place(name: str, source: str) -> bool:
    """nvcc reads no UTF-16, a pipe is empty by now, and #include has no escapes."""
    if not Path(name).is_file() or set(name) & set('"\n'):
        return False
    return Path(name).read_bytes().endswith(source.encode(errors="surrogateescape"))


def _finding_neighbours(original: Path, link: Path) -> list[str]:
    """Lets a copy find the headers beside its original, in quotes only, as -I would not.

    nvcc splits the host compiler's flags at spaces and commas, so the folder goes by a link.
    """
    link.symlink_to(original.parent)
    return [f"-Xcompiler=-iquote,{link}"]

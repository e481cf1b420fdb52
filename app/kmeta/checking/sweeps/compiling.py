"""Calling nvcc once for a whole sweep."""

import re
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path

from kmeta.checking.nvcc import Compiled, compiled_ptx

# A header's time of change and its size, or None for one that is gone.
Stamps = dict[Path, tuple[int, int] | None]

_FILE_IN_RULE = re.compile(r"(?:\\ |\S)+")


class CompileOnce:
    """It compiles again if a header has changed, since the function may write one for its sizes."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Compiled, Stamps]] = {}

    def __call__(self, source: str, path: Path | None, flags: Sequence[str]) -> Compiled:
        key = source, path and path.resolve(), tuple(flags)
        if key in self._kept:
            compiled, stamps = self._kept[key]
            if stamps == _stamps(list(stamps)):
                return compiled
        if any(_asks_for_dependencies(flag) for flag in flags):
            return compiled_ptx(source, path, flags)
        with tempfile.TemporaryDirectory(prefix="kmeta-") as folder:
            rule = Path(folder, "headers.d")
            compiled = compiled_ptx(source, path, [*flags, "-MD", "-MF", str(rule)])
            text = rule.read_text(errors="surrogateescape") if rule.exists() else ""
        headers = [Path(word.replace("\\ ", " ")) for word in _FILE_IN_RULE.findall(text)]
        # The source itself is in the key, and may be written anew with the same text.
        own = path and path.resolve()
        self._kept[key] = compiled, _stamps([header for header in headers if header != own])
        return compiled


def _asks_for_dependencies(flag: str) -> bool:
    return flag.startswith("-M") or (flag.startswith("--") and "dependenc" in flag)


def _stamps(files: Sequence[Path]) -> Stamps:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size

"""Source files: short names for them in the code that is sent, and their lines for a report."""

import linecache
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kmeta.core.limits import MAX_CODE_CHARS
from kmeta.wire.formats import decode_text

_ABSOLUTE_PATH = re.compile(
    r'"(/[^"\\\n]+)"(?=:\d)|(?<=[ \t])"(/[^"\\\n]+)"(?=[ \t]*(?:,|\r?$))', re.M
)
_full_paths: dict[str, str] = {}


def with_short_paths(code: str) -> str:
    """A compiler writes absolute paths, which tell others about this machine."""
    short_paths: dict[str, str] = {}

    def shorten(found: re.Match[str]) -> str:
        path = found[1] or found[2]
        if path not in short_paths:
            short_paths[path] = short_path(path)
        return f'"{short_paths[path]}"'

    return _ABSOLUTE_PATH.sub(shorten, code)


def short_path(full: str) -> str:
    """From the working folder or a folder of packages, and longer where that names another file."""
    path = Path(full)
    packages = [folder for folder in sys.path if folder.endswith("-packages")]
    # That folder's name is what marks a header as a library's.
    includers = [folder.parent for folder in path.parents if folder.name == "include"]
    roots = [*map(Path, packages), Path.cwd(), *includers, path.parent]
    root = next(folder for folder in roots if path.is_relative_to(folder))
    for start in (root, *root.parents):
        if _full_paths.setdefault(short := str(path.relative_to(start)), full) == full:
            return short
    return full


def _candidates(file: str, folders: Iterable[Path]) -> list[str]:
    return [_full_paths.get(file, file), *(str(folder / file) for folder in folders)]


def source_path(file: str, folders: Iterable[Path] = ()) -> str | None:
    """Absolute. None where the file is not at hand."""
    return next(map(os.path.abspath, filter(os.path.isfile, _candidates(file, folders))), None)


def source_line(file: str, line: int, folders: Iterable[Path] = ()) -> str:
    """Empty where the file is not at hand."""
    paths = _candidates(file, folders)
    for path in paths:
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_CODE_CHARS:
            with suppress(OSError):
                lines = decode_text(Path(path).read_bytes(), errors="replace").split("\n")
                return "".join(lines[line - 1 : line]).strip()
    # A notebook's cells, and source that was given as a string, are in the cache and on no disk.
    cached = (path for path in (file, *paths) if path in linecache.cache)
    return next((linecache.getline(path, line).strip() for path in cached), "")

"""What is the same for every compiler: a name for the source, and passing on what it prints."""

import hashlib
import linecache
from collections.abc import Sequence
from pathlib import Path

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.text import printable

_MAX_OUTPUT_LINES = 60


def source_name(source: str, path: Path | None) -> str:
    """Absolute, or else a name under which a report finds the lines of source in no file."""
    if path is not None:
        return str(path.parent.resolve() / path.name)
    name = f"<source {hashlib.sha256(source.encode(errors='replace')).hexdigest()[:6]}>"
    linecache.cache[name] = len(source), None, source.split("\n"), name
    return name


def warnings_in(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines[:_MAX_OUTPUT_LINES]))


def failure(summary: str, lines: Sequence[str]) -> KmetaError:
    """The detail has the first error, and the notes all that the compiler printed."""
    errors = (line for line in lines if any(word in line for word in ("error", "ERROR", "fatal")))
    refusal = malformed(f"{summary}: {next(errors, lines[0])}")
    if len(lines) > 1:
        for line in lines[:_MAX_OUTPUT_LINES]:
            refusal.add_note(printable(line))
    return refusal

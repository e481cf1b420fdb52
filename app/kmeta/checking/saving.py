"""Keeping launches as files, with the source lines that their accesses name."""

import re
from collections.abc import Sequence
from pathlib import Path

from kmeta.checking.sources import source_line
from kmeta.core.errors import KmetaError
from kmeta.core.files import write_whole
from kmeta.core.limits import MAX_SOURCE_LINE_CHARS, MAX_SOURCE_LINES
from kmeta.core.symbols import bare_name
from kmeta.core.text import clipped
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import SourceLine
from kmeta.kinds.launch.tracing import trace_of


def with_source_lines(launch: Launch, folders: Sequence[Path] = ()) -> Launch:
    """Those whose files are at hand. Code that cannot be read names none."""
    try:
        trace = trace_of(launch)
    except KmetaError:
        return launch
    sites = [step.site for step in trace.steps] if trace else []
    places = {place for site in sites for place in ((site.file, site.line), *site.callers)}
    named = sorted((file, line) for file, line in places if file and line)
    lines = [
        SourceLine(file=file, line=line, text=clipped(text.expandtabs(4), MAX_SOURCE_LINE_CHARS))
        for file, line in named[:MAX_SOURCE_LINES]
        if len(file) <= MAX_SOURCE_LINE_CHARS and (text := source_line(file, line, folders))
    ]
    return launch.model_copy(update={"source_lines": lines}) if lines else launch


def save_launch(folder: Path, launch: Launch, digest: str) -> None:
    """`digest` tells it from its kernel's other launches. Raises OSError."""
    kernel = re.sub(r"[^\w]", "_", bare_name(launch.name or "launch"), flags=re.ASCII)[:100]
    write_whole(
        folder / f"{kernel}-{digest}.json", f"{with_source_lines(launch).to_json()}\n".encode()
    )

"""Keeping the distinct launches of a run as files."""

import re
from pathlib import Path

from kmeta.core.files import write_whole
from kmeta.core.symbols import bare_name
from kmeta.kinds.launch.model import Launch


def save_launch(folder: Path, launch: Launch, digest: str) -> None:
    """`digest` tells it from its kernel's other launches. Raises OSError."""
    kernel = re.sub(r"[^\w]", "_", bare_name(launch.name or "launch"), flags=re.ASCII)[:100]
    write_whole(folder / f"{kernel}-{digest}.json", f"{launch.to_json()}\n".encode())

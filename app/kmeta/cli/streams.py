"""Standard output that outlives its reader."""

import io
import sys
from typing import Any


class _Forgiving(io.FileIO):
    """Any failure but a broken pipe is raised, and only once: Python flushes again at exit."""

    _has_failed = False

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            is_news, self._has_failed = not self._has_failed, True
            if is_news and not isinstance(error, BrokenPipeError):
                raise
            return len(data)


def set_up_output() -> None:
    """After `| head`, a command still finishes, and its exit status is still its verdict."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            if isinstance(getattr(stream.buffer, "raw", stream.buffer), io.FileIO):
                buffer = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
                text = io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
                setattr(sys, name, text)

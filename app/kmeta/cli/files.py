"""Reading with a limit, and writing all or nothing."""

import errno
import os
import sys
from typing import IO, Any

import click

from kmeta.core.errors import KmetaError
from kmeta.core.files import write_whole
from kmeta.core.text import mebibytes

STANDARD_STREAM = "-"


def read_limited(path: str, max_bytes: int) -> bytes:
    with _opened(path, "rb") as file:
        data: bytes = file.read(max_bytes + 1)
    check_size(data, max_bytes)
    return data


def _opened(path: str, mode: str) -> IO[Any]:
    stream, name = (sys.stdin, "input") if "r" in mode else (sys.stdout, "output")
    if path == STANDARD_STREAM and stream is None:
        raise OSError(errno.EBADF, f"standard {name} is closed")
    return click.open_file(path, mode)


def is_compiled(path: str) -> bool:
    """Whether it is a file of compiled code, of any size. A pipe is not looked into."""
    from kmeta.wire.binaries import HEAD_BYTES, binary_format

    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return binary_format(file.read(HEAD_BYTES)) is not None


def check_size(data: bytes, max_bytes: int) -> None:
    if len(data) > max_bytes:
        raise KmetaError("too_large", f"the input is past the limit of {mebibytes(max_bytes)}")


def check_suffix(path: str | None, suffix: str) -> None:
    """Refuse an output name that promises another format."""
    if os.path.splitext(path or "")[1].lower() not in ("", suffix):
        raise click.BadParameter(f"this command writes a {suffix} file", param_hint="-o")


def write_output(path: str, data: bytes, *, is_binary: bool) -> None:
    if path != STANDARD_STREAM and (os.path.isfile(path) or not os.path.exists(path)):
        write_whole(path, data)
        return
    with _opened(path, "wb") as stream:
        if is_binary and stream.isatty():
            raise click.UsageError("This is binary, so not for a terminal; give -o FILE or a pipe.")
        stream.write(data)
        stream.flush()


def is_typed_in() -> bool:
    """Whether reading standard input would wait for a person."""
    return sys.stdin is None or sys.stdin.isatty()

"""From the stack of a recorded call to the line of the program that made it."""

import os
import re
import shutil
import subprocess
from functools import cache
from typing import NamedTuple

from kmeta.checking.sources import short_path
from kmeta.core.symbols import bare_name
from kmeta.trace.steps import Place

_FUNCTION_AND_LINE = re.compile(r"^(.*)\n(.*):(\d+)\b.*$", re.MULTILINE)
# Headers, and the launching code that nvcc generates.
_NOT_OWN_SOURCE = re.compile(r"\?\?$|.*(/include/|tmpxft_|\.stub\.c$)")
# Its own lines say nothing of the script that it runs.
_INTERPRETER = re.compile(r"(lib)?python3")
_SYSTEM_FOLDERS = ("/lib", "/usr/lib")


class Frame(NamedTuple):
    path: str
    # In that file, just after the call.
    address: int

    @classmethod
    def parsed(cls, text: bytes) -> "Frame":
        address, _, path = text.partition(b" ")
        return cls(os.fsdecode(path), int(address))


# The innermost first.
Stack = tuple[Frame, ...]


def callers_in(stack: Stack) -> Stack:
    """Without the frames of the stand-ins, which come first and lie in one cache."""
    cache_folder = stack and os.path.dirname(os.path.dirname(stack[0].path))
    return tuple(frame for frame in stack if not frame.path.startswith(f"{cache_folder}/"))


def host_place(stack: Stack, kernel: str | None = None) -> Place | None:
    """None with no debug information. A kernel's host function is passed over, by its name."""
    for frame in callers_in(stack):
        if _INTERPRETER.match(os.path.basename(frame.path)):
            return None
        for function, file, line in _inlined_calls(frame):
            is_stub = "__device_stub" in function or bare_name(function) == kernel
            if line and not is_stub and not _NOT_OWN_SOURCE.match(file):
                return Place(short_path(os.path.abspath(file)), line)
    return None


@cache
def _inlined_calls(frame: Frame) -> list[tuple[str, str, int]]:
    if frame.path.startswith(_SYSTEM_FOLDERS) or not shutil.which("addr2line"):
        return []
    command = ["addr2line", "--functions", "--inlines", "--exe", frame.path, hex(frame.address - 1)]
    output = os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout)
    lines = output.splitlines()
    found = map(
        _FUNCTION_AND_LINE.match, map("\n".join, zip(lines[::2], lines[1::2], strict=False))
    )
    return [(call[1], call[2], int(call[3])) for call in found if call]

"""Prove Triton launches safe, with no GPU.

    kmeta.triton.check(add[grid], x, y, out, n, BLOCK=1024)

`check`, `capture` and `guard` are the methods of a `Checker` with no options.
"""

from kmeta.checking.report import LaunchError, LaunchReport, LaunchWarning
from kmeta.checking.triton.checker import Checker

__all__ = ["Checker", "LaunchError", "LaunchReport", "LaunchWarning", "capture", "check", "guard"]

_plain = Checker()

capture = _plain.capture
check = _plain.check
guard = _plain.guard

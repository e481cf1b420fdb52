"""The way to isl, which runs in a child process because it can hang or crash on tiny inputs."""

import atexit
import os
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

from kmeta.core.budget import allow_blocking, checkpoint
from kmeta.core.child import Worker, WorkerLostError
from kmeta.core.errors import KmetaError
from kmeta.core.limits import SOLVER_SECONDS, WORKER_MEMORY_BYTES
from kmeta.core.text import mebibytes


def ask_isl(function: str, *arguments: object) -> Any:
    """Nonaffine a function of `kmeta.analysis.isl.questions`, or refuse with `too_hard`."""
    if find_spec("islpy") is None:
        why = "has no Windows build" if sys.platform == "win32" else "is not installed"
        raise KmetaError(
            "unsupported",
            f"this question needs islpy, which {why}; send it to a kmeta service that has it",
        )
    seconds = allow_blocking(SOLVER_SECONDS)
    try:
        return _worker(os.getpid()).call(function, arguments, seconds)
    except WorkerLostError:
        checkpoint()
        raise KmetaError(
            "too_hard",
            f"the solver gave up within its limits of {SOLVER_SECONDS:g} s and "
            f"{mebibytes(WORKER_MEMORY_BYTES)}; simplify the expressions or the strides",
        ) from None


@cache
def _worker(_process_id: int) -> Worker:
    """One worker for each process: after a fork, two parents must not share its pipes."""
    worker = Worker("kmeta.analysis.isl.questions")
    atexit.register(worker.stop)
    return worker

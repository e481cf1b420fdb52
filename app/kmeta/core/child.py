"""A warm child process for work that may hang, crash or eat memory."""

import contextlib
import importlib
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.core.limits import MIB, WORKER_MEMORY_BYTES


class WorkerLostError(Exception):
    """The child ran out of time or memory, or crashed."""


class Worker:
    """Calls the functions of one module in a child process, one call at a time.

    It is a plain subprocess because `multiprocessing` would import the user's main script again.
    """

    def __init__(self, module: str) -> None:
        self._module = module
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # isl quotes its input there, and logs must hold none.
                stderr=subprocess.DEVNULL,
                env={
                    **os.environ,
                    "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                    # Each BLAS thread reserves address space, which the memory limit counts.
                    "OPENBLAS_NUM_THREADS": "1",
                },
            )
            _widen_pipes(self._process)
        return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError), process:
                process.wait()

    def call(self, function: str, arguments: tuple[object, ...], timeout_seconds: float) -> Any:
        with self._lock:
            try:
                succeeded, outcome = self._exchange(function, arguments, timeout_seconds)
            except (EOFError, OSError, pickle.UnpicklingError):
                self.stop()
                raise WorkerLostError from None
            except BaseException:
                # After an interrupt, the unread answer would go to the next caller.
                self.stop()
                raise
        if not succeeded:
            raise outcome
        return outcome

    def _exchange(self, function: str, arguments: object, timeout_seconds: float) -> Any:
        process = self.start()
        assert process.stdin is not None
        assert process.stdout is not None
        watchdog = threading.Timer(timeout_seconds, process.kill)
        watchdog.start()
        try:
            pickle.dump((function, arguments, timeout_seconds), process.stdin, protocol=5)
            process.stdin.flush()
            return pickle.load(process.stdout)
        finally:
            watchdog.cancel()


def _widen_pipes(process: "subprocess.Popen[bytes]") -> None:
    """Large bodies pass faster. Popen's own `pipesize` would fail where the system says no."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            for pipe in filter(None, (process.stdin, process.stdout)):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if ceiling == resource.RLIM_INFINITY or ceiling > WORKER_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (WORKER_MEMORY_BYTES, ceiling))


def _end_self_after(seconds: int) -> None:
    """Should the parent be killed meanwhile, nobody else would end a call that never returns."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _answer_one_call(module: object) -> None:
    function, arguments, timeout_seconds = pickle.load(sys.stdin.buffer)
    _end_self_after(math.ceil(timeout_seconds) + 1)
    try:
        answer = True, getattr(module, function)(*arguments)
    except KmetaError as refusal:
        answer = False, refusal
    pickle.dump(answer, sys.stdout.buffer, protocol=5)
    sys.stdout.buffer.flush()
    _end_self_after(0)


def _serve(module_name: str) -> None:
    # A signal to the whole process group is the parent's to act on; its exit closes our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _limit_memory()
    module = importlib.import_module(module_name)
    with contextlib.suppress(EOFError):
        while True:
            _answer_one_call(module)


if __name__ == "__main__":
    _serve(sys.argv[1])

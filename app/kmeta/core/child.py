"""A warm child process for work that may hang, crash or eat memory.

Parent and child exchange pickles over the child's standard streams. The child first takes its
output for itself and says that it is ready, so neither a slow start nor whatever else prints is
taken for an answer. A call's limit counts the child's processor time, which does not depend on how
busy the machine is. A limit on wall time stands behind it, for a child that is stopped or starved.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from typing import IO, Any, Literal

from kmeta.core.budget import charge_work
from kmeta.core.errors import KmetaError
from kmeta.core.limits import CHILD_MEMORY_BYTES, MIB

Failure = Literal["start", "time", "memory", "killed", "defect"]

GREETING = b"kmeta's child process speaks from here on\n"


class ChildError(Exception):
    """The child gave no answer. `cause` never quotes what it was asked."""

    def __init__(self, failure: Failure, cause: str = "") -> None:
        super().__init__(failure, cause)
        self.failure, self.cause = failure, cause


class ChildProcess:
    """Calls the functions of one module in a child process, one call at a time.

    It is a plain subprocess because `multiprocessing` would import the user's main script again.
    """

    def __init__(self, module: str) -> None:
        self._module = module
        self._process: subprocess.Popen[bytes] | None = None
        self._is_ready = False
        self._lock = threading.Lock()
        _children.add(self)

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            self.stop()
            try:
                self._process = _spawned(self._module)
            except OSError as error:
                raise ChildError("start", str(error)) from None
        return self._process

    def stop(self) -> None:
        process, self._process, self._is_ready = self._process, None, False
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError), process:
                process.wait()

    def interrupt(self) -> None:
        """From another thread: make the call in progress fail."""
        if (process := self._process) is not None:
            process.kill()

    def call(
        self,
        function: str,
        arguments: tuple[object, ...],
        wall_seconds: float,
        processor_seconds: float = 0,
    ) -> Any:
        """The function's result or refusal. 0 `processor_seconds` is no limit."""
        with self._lock:
            try:
                outcome = self._watched((function, arguments, processor_seconds), wall_seconds)
            except BaseException:
                # After an interrupt, the unread answer would go to the next caller.
                self.stop()
                raise
        if isinstance(outcome, KmetaError):
            raise outcome
        return outcome

    def disown(self) -> None:
        """After a fork, the process belongs to the parent, and so may the lock."""
        process, self._process, self._is_ready = self._process, None, False
        self._lock = threading.Lock()
        if process is not None:
            process.returncode = 0
            for pipe in _pipes(process):
                pipe.close()

    def _watched(self, question: tuple[object, ...], wall_seconds: float) -> Any:
        process, is_late = self.start(), threading.Event()

        def end_it() -> None:
            is_late.set()
            process.kill()

        watchdog = threading.Timer(wall_seconds, end_it)
        watchdog.daemon = True
        watchdog.start()
        try:
            return self._exchange(process, (*question, wall_seconds))
        except (EOFError, OSError, pickle.UnpicklingError):
            if is_late.is_set():
                raise ChildError("time") from None
            raise _cause_of_death(process, self._is_ready) from None
        finally:
            watchdog.cancel()

    def _exchange(self, process: "subprocess.Popen[bytes]", question: object) -> Any:
        # Buffers live for one call only: a fork would copy a lasting one with its lock held.
        to_child, from_child = (pipe.fileno() for pipe in _pipes(process))
        with open(from_child, "rb", closefd=False) as answers:
            if not self._is_ready:
                if not any(line.endswith(GREETING) for line in answers):
                    raise EOFError
                _received(answers)
                self._is_ready = True
            with open(to_child, "wb", closefd=False) as questions:
                pickle.dump(question, questions, protocol=5)
            return _received(answers)


_children: weakref.WeakSet[ChildProcess] = weakref.WeakSet()


def _disown_all() -> None:
    for child in _children:
        child.disown()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)


def _spawned(module: str) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "kmeta.core.child_main", module],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # isl quotes its input there, and logs must hold none.
        stderr=subprocess.DEVNULL,
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(str(entry) for entry in sys.path if entry),
            # Each BLAS thread reserves address space, which the memory limit counts.
            "OPENBLAS_NUM_THREADS": "1",
        },
    )
    if sys.platform == "linux":
        import fcntl

        # Large bodies pass faster. Popen's own `pipesize` would fail where the system says no.
        with contextlib.suppress(OSError):
            for pipe in _pipes(process):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, MIB)
    return process


def _pipes(process: "subprocess.Popen[bytes]") -> list[IO[bytes]]:
    return [pipe for pipe in (process.stdin, process.stdout) if pipe is not None]


def _received(answers: IO[bytes]) -> Any:
    outcome, processor_seconds = pickle.load(answers)
    charge_work(processor_seconds)
    if isinstance(outcome, ChildError):
        raise outcome
    return outcome


def _cause_of_death(process: "subprocess.Popen[bytes]", was_ready: bool) -> ChildError:
    peak_bytes = 0
    if sys.platform == "linux":
        with contextlib.suppress(ChildProcessError):
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            peak_bytes = usage.ru_maxrss * 1024
    code = process.wait()
    ending = f"the exit status {code}" if code >= 0 else f"the signal {-code}"
    if not was_ready:
        return ChildError("start", f"it ended with {ending}")
    if sys.platform != "win32" and -code in (signal.SIGPROF, signal.SIGALRM):
        return ChildError("time")
    if sys.platform != "win32" and -code == signal.SIGKILL:
        return ChildError("killed", "something killed its process")
    # C code that is refused memory often just crashes.
    if peak_bytes > CHILD_MEMORY_BYTES // 2:
        return ChildError("memory")
    return ChildError("defect", f"it ended with {ending}")

"""The program that a `ChildProcess` runs: python -m kmeta.core.child_main MODULE."""

import contextlib
import importlib
import math
import os
import pickle
import signal
import sys
import time
from typing import IO

from kmeta.core.child import GREETING, ChildError
from kmeta.core.errors import KmetaError
from kmeta.core.limits import CHILD_MEMORY_BYTES


def _serve(module_name: str) -> None:
    # A signal to the whole process group is the parent's to act on; its exit closes our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        answers.write(GREETING)
        _limit_memory()
        try:
            module = importlib.import_module(module_name)
        except Exception as error:
            _send(answers, ChildError("start", f"{type(error).__name__}: {error}"))
            return
        _send(answers, None)
        with contextlib.suppress(EOFError):
            while True:
                started = time.process_time()
                outcome = _answer_one_call(module)
                _send(answers, outcome, time.process_time() - started)


def _answer_one_call(module: object) -> object:
    function, arguments, processor_seconds, wall_seconds = pickle.load(sys.stdin.buffer)
    # Should the parent be killed meanwhile, nobody else would end a call that never returns.
    _end_self_after(processor_seconds, math.ceil(wall_seconds) + 1)
    try:
        return getattr(module, function)(*arguments)
    except KmetaError as refusal:
        return refusal
    except Exception as error:
        # isl reports a failed allocation as an error of its own.
        if isinstance(error, MemoryError) or "allocation failure" in str(error):
            return ChildError("memory")
        return ChildError("defect", f"it raised {type(error).__name__} in {function}")
    finally:
        _end_self_after(0, 0)


def _send(answers: IO[bytes], outcome: object, processor_seconds: float = 0) -> None:
    pickle.dump((outcome, processor_seconds), answers, protocol=5)
    answers.flush()


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if ceiling == resource.RLIM_INFINITY or ceiling > CHILD_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (CHILD_MEMORY_BYTES, ceiling))


def _end_self_after(processor_seconds: float, wall_seconds: int) -> None:
    """With no handler, either signal ends the process, even inside C. 0 is never."""
    if sys.platform != "win32":
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, processor_seconds)
        signal.alarm(wall_seconds)


if __name__ == "__main__":
    _serve(sys.argv[1])

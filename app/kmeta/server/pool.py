"""Helper processes for heavy requests, behind a bounded queue.

Threads would not do: the parsers and Pydantic hold the GIL for seconds on the largest bodies.
"""

import asyncio
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import LifoQueue
from time import monotonic

from kmeta.core.budget import out_of_time
from kmeta.core.child import ChildError, ChildProcess
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MIB
from kmeta.server.answering import out_of_memory
from kmeta.server.bodies import RawRequest
from kmeta.server.replies import Reply, problem_reply

# Bodies that are arriving, waiting or being worked on, together.
MAX_HELD_BODY_BYTES = 256 * MIB
# A helper notices its deadline by itself; this is for one that is stuck in a single long call.
_GRACE_SECONDS = 2.0
# After a longer wait, running out of time is the service's fault and not the request's.
_FAIR_WAIT_SECONDS = 1.0
# A request whose client has left may run this much longer, as a new helper takes time to start.
_ABANDONED_SECONDS = 0.25


def busy() -> KmetaError:
    return KmetaError("unavailable", "the queue for heavy requests is full; try again shortly")


class HelperPool:
    def __init__(self, helpers: int, queue_size: int) -> None:
        self._helpers = [ChildProcess("kmeta.server.helper") for _ in range(helpers)]
        # Last in, first out: a helper starts only once the warm ones are all busy.
        self._idle: LifoQueue[ChildProcess] = LifoQueue()
        for helper in self._helpers:
            self._idle.put(helper)
        self._threads = self._new_threads()
        self._free_places = helpers + queue_size
        self.held_body_bytes = 0

    def start(self) -> None:
        """Warm one helper. Without this, as under a mount, the first heavy request does."""
        # If it cannot start, each heavy request will say why.
        with contextlib.suppress(ChildError):
            self._helpers[-1].start()

    def stop(self) -> None:
        """End the threads and processes. The pool can be used again afterwards."""
        threads, self._threads = self._threads, self._new_threads()
        threads.shutdown(wait=False, cancel_futures=True)
        for helper in self._helpers:
            helper.stop()

    async def answer(self, raw: RawRequest, seconds: float) -> Reply:
        """Cancelling this drops the request, whether it waits or runs."""
        if not self._free_places:
            raise busy()
        self._free_places -= 1
        loop, job = asyncio.get_running_loop(), _Job(raw, seconds)
        try:
            return await loop.run_in_executor(self._threads, self._run, job)
        except asyncio.CancelledError:
            job.raw = None
            loop.call_later(_ABANDONED_SECONDS, job.interrupt)
            raise
        finally:
            self._free_places += 1

    def _new_threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(len(self._helpers), "helper")

    def _run(self, job: "_Job") -> Reply:
        helper = self._idle.get()
        try:
            return job.run_on(helper)
        finally:
            self._idle.put(helper)


class _Job:
    """One request's time counts from its arrival, so that no client waits without bound."""

    def __init__(self, raw: RawRequest, seconds: float) -> None:
        self.raw: RawRequest | None = raw
        self._arrival, self._deadline = monotonic(), monotonic() + seconds
        self._helper: ChildProcess | None = None
        self._is_interrupted = False
        self._lock = threading.Lock()

    def run_on(self, helper: ChildProcess) -> Reply:
        started, raw = monotonic(), self.raw
        if raw is None or (seconds := self._deadline - started) <= 0:
            return _waited_too_long()
        self._helper = helper
        try:
            reply: Reply = helper.call("answer", (raw, seconds), seconds + _GRACE_SECONDS)
        except ChildError as error:
            reply = _reply_for(error)
        finally:
            with self._lock:
                self._helper = None
            if self._is_interrupted:
                helper.stop()
        had_less_time = started - self._arrival > _FAIR_WAIT_SECONDS
        is_cut_short = reply.status == 422 and monotonic() >= self._deadline
        return _waited_too_long() if had_less_time and is_cut_short else reply

    def interrupt(self) -> None:
        with self._lock:
            if self._helper is not None:
                self._is_interrupted = True
                self._helper.interrupt()


def _waited_too_long() -> Reply:
    detail = "the request spent its time waiting for a helper; try again shortly"
    return problem_reply(KmetaError("unavailable", detail))


def _reply_for(error: ChildError) -> Reply:
    if error.failure == "time":
        return problem_reply(out_of_time())
    if error.failure == "memory":
        return problem_reply(out_of_memory())
    story = f"the helper process {'cannot start' if error.failure == 'start' else 'was lost'}"
    code = "internal_error" if error.failure == "defect" else "unavailable"
    detail = f"{story}: {error.cause}"
    return problem_reply(KmetaError(code, detail))._replace(defect=detail)

"""Running the program, serving each of its processes, and ending them all."""

import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from kmeta.checking.recording.channel import Call, Channel

_POLL_SECONDS = 0.02
_STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SOCKET_VARIABLE = "KMETA_RUN_SOCKET"

# Is given each new process's channel, and gives what answers its calls.
Server = Callable[[Channel], Callable[[Call], None]]
Cause = Literal["timeout", "interrupt"]


class Ending(NamedTuple):
    # Negative for a signal.
    exit_status: int
    # Why kmeta stopped it, if it did.
    cause: Cause | None


def run_program(
    command: Sequence[str],
    environment: Mapping[str, str],
    server: Server,
    timeout_seconds: float | None,
) -> Ending:
    """Its output goes to standard error."""
    with ExitStack() as stack:
        # The path of a socket must be short, which that of the usual temporary folder need not be.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="kmeta-", dir="/tmp"))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(path := f"{folder}/socket")
        listener.listen(socket.SOMAXCONN)
        program = _Program(command, {**environment, _SOCKET_VARIABLE: path})
        stack.callback(program.kill)
        stack.enter_context(program.stoppable(timeout_seconds))
        _serve(listener, server, program)
    return Ending(program.process.wait(), program.cause)


class _Program:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.process = subprocess.Popen(
            command, env=environment, stdout=sys.__stderr__, start_new_session=True
        )
        self.cause: Cause | None = None
        self._mark = os.fsencode(f"{_SOCKET_VARIABLE}={environment[_SOCKET_VARIABLE]}\0")

    @property
    def has_ended(self) -> bool:
        """It is not reaped yet, so that its number cannot pass to another process group."""
        return (
            os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
        )

    @contextmanager
    def stoppable(self, timeout_seconds: float | None) -> Iterator[None]:
        """Only the program is stopped. Its channels then close, and no record is cut in half."""
        timer = threading.Timer(timeout_seconds or threading.TIMEOUT_MAX, self._stop, ["timeout"])
        handlers = {
            number: signal.signal(number, lambda *_: self._stop("interrupt"))
            for number in _STOPPING_SIGNALS
        }
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _stop(self, cause: Cause) -> None:
        if cause == "interrupt" or not self.has_ended:
            self.cause = self.cause or cause
        self.kill()

    def kill(self) -> None:
        """With those of its descendants that have left its group, but carry its environment."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if self._mark in environment.read_bytes():
                    os.kill(int(environment.parent.name), signal.SIGKILL)


def _serve(listener: socket.socket, server: Server, program: _Program) -> None:
    """Until the program has ended, and all that its processes sent has been read."""
    with selectors.DefaultSelector() as selector, ExitStack() as connections:
        selector.register(listener, selectors.EVENT_READ)
        is_over = False
        while (events := selector.select(0 if is_over else _POLL_SECONDS)) or not is_over:
            for key, _ in events:
                if key.fileobj is listener:
                    connection = connections.enter_context(listener.accept()[0])
                    channel = Channel(connection)
                    listening = connection, channel, server(channel)
                    selector.register(connection, selectors.EVENT_READ, listening)
                    continue
                connection, channel, answer = key.data
                try:
                    for call in channel.calls():
                        answer(call)
                except ConnectionError:
                    selector.unregister(connection)
                    connection.close()
            if not is_over and (is_over := program.has_ended):
                program.kill()

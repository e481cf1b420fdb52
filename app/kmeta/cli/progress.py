"""A line on the terminal while a long call runs."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import click

from kmeta.core.budget import progress_listener

_TICK_SECONDS = 0.5


@contextmanager
def progress_on_terminal(activity: str) -> Iterator[None]:
    """Shows the time spent and, for a local call, how much is done. A quick call shows nothing."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    started, finished, counts = monotonic(), threading.Event(), ""

    def note(done: int, total: int) -> None:
        nonlocal counts
        counts = f" {done} of {total},"

    def keep_showing() -> None:
        line = ""
        while not finished.wait(_TICK_SECONDS):
            line = f"{activity}:{counts} {monotonic() - started:.0f} s"
            click.echo(f"\r{line}", nl=False, err=True)
        if line:
            click.echo(f"\r{' ' * len(line)}\r", nl=False, err=True)

    token = progress_listener.set(note)
    ticker = threading.Thread(target=keep_showing)
    ticker.start()
    try:
        yield
    finally:
        finished.set()
        ticker.join()
        progress_listener.reset(token)

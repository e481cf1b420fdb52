"""A line on the terminal while a long call runs."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

import click

from kmeta.core.budget import progress_listener

_TICK_SECONDS = 0.5


@contextmanager
def progress_on_terminal(activity: str) -> Iterator[Callable[[int, int | None], None]]:
    """Shows the time spent and, for a local call, how much is done. A quick call shows nothing.

    It gives a function that takes how much is done, and of how much if that is known.
    """
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda _done, _total: None
        return
    started, finished, counts = monotonic(), threading.Event(), ""

    def note(done: int, total: int | None) -> None:
        nonlocal counts
        counts = f" {done}," if total is None else f" {done} of {total},"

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
        yield note
    finally:
        finished.set()
        ticker.join()
        progress_listener.reset(token)

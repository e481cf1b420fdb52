"""Starting uvicorn."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import TYPE_CHECKING

import uvicorn

from kmeta.core.limits import REQUEST_SECONDS
from kmeta.server.settings import ENV_PREFIX, Settings, check_metrics_folder, read_settings

if TYPE_CHECKING:
    from starlette.types import ASGIApp


def create_served_app() -> "ASGIApp":
    """The application of a worker, which has its process to itself and so may tune it."""
    from kmeta.server.app import create_app
    from kmeta.server.collector import settle_garbage_collector
    from kmeta.server.protocol import CountAnswers, GuardedProtocol

    settings = read_settings()
    app = create_app(settings)
    GuardedProtocol.stall_seconds = settings.stall_seconds
    for number in (signal.SIGINT, signal.SIGTERM):
        _call_at_signal(number, GuardedProtocol.begin_shutdown)
    settle_garbage_collector()
    if (parent := multiprocessing.parent_process()) is not None:
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    return CountAnswers(app)


def _call_at_signal(number: int, action: Callable[[], None]) -> None:
    """ASGI tells of a shutdown only once the last connection has closed, so the signal must."""
    uvicorns_handler = signal.getsignal(number)
    if not callable(uvicorns_handler):
        return

    def handle(number: int, frame: FrameType | None) -> None:
        action()
        uvicorns_handler(number, frame)

    signal.signal(number, handle)


def _end_with(parent: BaseProcess) -> None:
    """A worker whose parent was killed would hold the port for ever."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)


def serve(settings: Settings) -> None:
    check_metrics_folder()
    # Workers are new processes, which read their settings from the environment.
    for name, value in settings.model_dump(exclude={"token"}).items():
        os.environ[ENV_PREFIX + name.upper()] = str(value)
    # Once it has drained, uvicorn raises the signal again; this makes that a clean exit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as cleanup:
        if settings.workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kmeta-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            "kmeta.server.run:create_served_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            loop="asyncio" if sys.platform == "win32" else "uvloop",
            http="kmeta.server.protocol:GuardedProtocol",
            ws="none",
            access_log=settings.access_log,
            log_level=settings.log_level,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=int(REQUEST_SECONDS) + 5,
            timeout_worker_healthcheck=30,
        )

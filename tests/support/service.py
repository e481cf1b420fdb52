"""A real `kmeta serve` on a free loopback port."""

import os
import socket
import subprocess
import sys
import time

import httpx
import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def is_healthy(url):
    try:
        return httpx.get(f"{url}/health").status_code == 200
    except httpx.TransportError:
        return False


class Service:
    def __init__(self, folder, *flags, command=None, **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log_path = folder / f"service-{self.port}.log"
        command = command or [sys.executable, "-m", "kmeta", "serve"]
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--port", str(self.port), *flags],
                stdout=log,
                stderr=log,
                env=os.environ | environment,
            )
        self.http = httpx.Client(base_url=self.url, timeout=60)

    def __enter__(self):
        try:
            wait_until(lambda: self.process.poll() is not None or is_healthy(self.url), "start-up")
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)

    def log(self):
        return self._log_path.read_text()

    def post(self, operation, request, **options):
        body = {"content": request} if isinstance(request, bytes) else {"json": request}
        return self.http.post(f"/v1/{operation}", **body, **options)

    def processes(self):
        server = psutil.Process(self.process.pid)
        return [server, *server.children(recursive=True)]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

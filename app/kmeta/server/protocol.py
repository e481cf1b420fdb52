"""uvicorn's httptools protocol, which has no read timeout and no header limit, with both.

Each connection has a store of patience, in seconds, which starts at the stall time. A timer takes
from it while the client is the one awaited: for a request, or to read a reply. Bytes that move put
some back, a second for 16 KiB, up to the stall time. At 0 the connection is dropped. One rule thus
ends both silence and a trickle, and time spent on the answer costs the client nothing.

With a stall time of 10 s, a client that uploads 8 KiB/s loses half a second of patience each
second, and is dropped after 20 s. One that sends 16 KiB/s may go on.

This leans on uvicorn's internals, so pyproject.toml caps its version.
"""

import asyncio
from http import HTTPStatus

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from kmeta.core.errors import KmetaError
from kmeta.server.replies import problem_reply
from kmeta.server.settings import Settings

MAX_HEAD_BYTES = 64 * 1024
MIN_BYTES_PER_SECOND = 16 * 1024
_TICK_SECONDS = 0.5
_SHUTDOWN_PATIENCE_SECONDS = 2.0


class GuardedProtocol(HttpToolsProtocol):
    """Patience runs down while the client is the one awaited, and bytes that move top it up."""

    # uvicorn makes one of these for each connection and passes it nothing of ours.
    stall_seconds: float = Settings.model_fields["stall_seconds"].default

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._patience_seconds = self.stall_seconds
        self._head_bytes = self._unsent_bytes = 0
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Bytes of a body set this back to 0, so it counts heads and trailers only.
        self._head_bytes += len(data)
        self._unset_keepalive_if_required()
        try:
            while data:
                data = self._fed(data)
        except httptools.HttpParserError:
            if self._head_bytes <= MAX_HEAD_BYTES:
                self.send_400_response("Invalid HTTP request received.")
        if self._head_bytes > MAX_HEAD_BYTES:
            self._drop("headers_too_large", f"the headers are past {MAX_HEAD_BYTES:,} bytes")

    def _fed(self, data: bytes) -> bytes:
        """What is still to be parsed.

        Java and curl offer an upgrade to HTTP/2, after which httptools would skip the body. So such
        a head is parsed again without the offer.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if not self._should_upgrade():
                return b""
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            fields = (b"%s: %s\r\n" % one for one in self.headers if one[0] != b"upgrade")
            head = b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(fields))
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            return head + data[upgrade.args[0] :]
        return b""

    def _should_upgrade(self) -> bool:
        """While this holds, uvicorn starts no answer."""
        return any(name == b"upgrade" for name, _ in self.headers)

    def on_headers_complete(self) -> None:
        # A head that came in one read has not been measured yet.
        self._head_bytes = len(self.url) + sum(len(one) + len(two) + 4 for one, two in self.headers)
        if self._head_bytes > MAX_HEAD_BYTES:
            raise ValueError("this stops the parser")
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        # The rest of a refused body is read so that the client sees the refusal, but not for ever.
        if not self.cycle.response_complete:
            self._credit(len(body))
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._patience_seconds = self.stall_seconds
        super().on_response_complete()

    def shutdown(self) -> None:
        self._patience_seconds = self.stall_seconds = _SHUTDOWN_PATIENCE_SECONDS
        super().shutdown()

    def _credit(self, moved_bytes: int) -> None:
        earned = self._patience_seconds + moved_bytes / MIN_BYTES_PER_SECOND
        self._patience_seconds = min(earned, self.stall_seconds)

    def _tick(self) -> None:
        unsent_bytes = self.transport.get_write_buffer_size()
        self._credit(max(0, self._unsent_bytes - unsent_bytes))
        self._unsent_bytes = unsent_bytes
        is_answering = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        if unsent_bytes or not (is_answering or self.pipeline):
            self._patience_seconds -= _TICK_SECONDS
        if self._patience_seconds < 0:
            self._drop("request_timeout", f"the client stalled for {self.stall_seconds:g} s")
        else:
            self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def _drop(self, code: str, detail: str) -> None:
        is_answered = self.cycle and self.cycle.response_started and self.cycle.more_body
        if not (self.transport.is_closing() or self._unsent_bytes or is_answered):
            status, media_type, body, _ = problem_reply(KmetaError(code, detail))
            head = (
                f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {media_type}\r\n"
                f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
            )
            self.transport.write(head.encode() + body)
        if self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.transport.close()

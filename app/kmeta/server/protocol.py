"""A guard between each socket and uvicorn, which has no read timeout and no header limit.

The guard parses what the client sends, and writes each request out again for uvicorn's protocol,
which it calls only as the `asyncio.Protocol` that it is. It learns of answers from `CountAnswers`,
round the ASGI application. So it reads none of uvicorn's state and overrides none of its methods.

Each connection has a store of patience, in seconds, which starts at the stall time. A timer takes
from it while the client is the one awaited: for a request, or to read a reply. Bytes that move put
some back, a second for 16 KiB, up to the stall time. At 0 the connection is dropped. One rule thus
ends both silence and a trickle, and time spent on the answer costs the client nothing.

With a stall time of 10 s, a client that uploads 8 KiB/s loses half a second of patience each
second, and is dropped after 20 s. One that sends 16 KiB/s may go on.
"""

import asyncio
from http import HTTPStatus
from typing import Any, cast

import httptools
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from kmeta.core.errors import KmetaError
from kmeta.server.replies import Reply, problem_reply
from kmeta.server.settings import Settings

MAX_HEAD_BYTES = 64 * 1024
MIN_BYTES_PER_SECOND = 16 * 1024
_TICK_SECONDS = 0.5
_SHUTDOWN_PATIENCE_SECONDS = 2.0
_NOT_HTTP = Reply(400, "text/plain; charset=utf-8", b"Invalid HTTP request received.")

# All that an ASGI scope tells of its connection is the host and port of each end.
_guard_by_ends: dict[tuple[object, ...], "GuardedProtocol"] = {}


class CountAnswers:
    """ASGI middleware that tells a connection's guard of each request that has been answered."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guard = _guard_by_ends.get(_ends(scope.get("client"), scope.get("server")))
        try:
            await self._app(scope, receive, send)
        finally:
            if guard is not None:
                guard.count_answer()


def _ends(client: Any, server: Any) -> tuple[object, ...]:
    return (*client[:2], *server[:2]) if client and server else ()


class GuardedProtocol(asyncio.Protocol):
    """Patience runs down while the client is the one awaited, and bytes that move top it up."""

    # uvicorn makes one of these for each connection and passes it nothing of ours.
    stall_seconds: float = Settings.model_fields["stall_seconds"].default

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._uvicorn: asyncio.Protocol = HttpToolsProtocol(*arguments, **options)
        self._patience_seconds = self.stall_seconds
        self._head_bytes = self._unsent_bytes = 0
        self._requests_begun = self._requests_read = self._requests_answered = 0
        self._for_uvicorn: list[bytes] = []
        self.on_message_begin()

    @classmethod
    def begin_shutdown(cls) -> None:
        """A stalled client must not hold up the end, however long the stall time is."""
        cls.stall_seconds = _SHUTDOWN_PATIENCE_SECONDS

    def count_answer(self) -> None:
        self._requests_answered += 1
        self._patience_seconds = self.stall_seconds

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._parser = self._new_parser()
        self._ends = _ends(*map(transport.get_extra_info, ("peername", "sockname")))
        if self._ends:
            _guard_by_ends[self._ends] = self
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)
        self._uvicorn.connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        # A new connection may have taken the same ports already.
        if _guard_by_ends.get(self._ends) is self:
            del _guard_by_ends[self._ends]
        # The parser and the guard refer to each other.
        del self._parser
        self._uvicorn.connection_lost(exc)

    def eof_received(self) -> bool | None:
        return self._uvicorn.eof_received()

    def pause_writing(self) -> None:
        self._uvicorn.pause_writing()

    def resume_writing(self) -> None:
        self._uvicorn.resume_writing()

    def data_received(self, data: bytes) -> None:
        # Bytes of a body set this back to 0, so it counts heads and trailers only.
        self._head_bytes += len(data)
        is_http = True
        try:
            while data:
                data = self._parsed(data)
        except httptools.HttpParserError:
            is_http = False
        if self._head_bytes > MAX_HEAD_BYTES:
            detail = f"the headers are past {MAX_HEAD_BYTES:,} bytes"
            self._drop(problem_reply(KmetaError("headers_too_large", detail)))
        elif is_http:
            self._pass_on()
        else:
            self._drop(_NOT_HTTP)

    # What the parser calls.

    def on_message_begin(self) -> None:
        self._url = b""
        self._field_lines: list[bytes] = []
        self._offer_lines: list[bytes] = []
        self._is_chunked = False

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        """Trailers come here too, after the head has gone, and so are left out."""
        name = name.lower()
        lines = self._offer_lines if name == b"upgrade" else self._field_lines
        lines.append(b"%s: %s\r\n" % (name, value))
        # The parser refuses a request whose last coding is any other than chunked.
        if name == b"transfer-encoding" and self._requests_begun == self._requests_read:
            self._is_chunked |= bool(value.strip())

    def on_headers_complete(self) -> None:
        fields = b"".join(self._field_lines)
        # A head that came in one read has not been measured yet.
        self._head_bytes = len(self._url) + len(fields) + sum(map(len, self._offer_lines))
        if self._head_bytes > MAX_HEAD_BYTES:
            raise ValueError("this stops the parser")
        self._head_bytes = 0
        method, version = self._parser.get_method(), self._parser.get_http_version().encode()
        self._head = b"%s %s HTTP/%s\r\n%s\r\n" % (method, self._url, version, fields)
        if not (self._offer_lines and self._parser.should_upgrade()):
            self._requests_begun += 1
            self._for_uvicorn.append(self._head)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        # The rest of a refused body is read so that the client sees the refusal, but not for ever.
        if self._requests_answered < self._requests_begun:
            self._credit(len(body))
        if not self._is_chunked:
            self._for_uvicorn.append(body)
        elif body:
            self._for_uvicorn += (b"%x\r\n" % len(body), body, b"\r\n")

    def on_message_complete(self) -> None:
        if self._requests_read < self._requests_begun:
            self._requests_read += 1
            if self._is_chunked:
                self._for_uvicorn.append(b"0\r\n\r\n")

    def _new_parser(self) -> httptools.HttpRequestParser:
        parser = httptools.HttpRequestParser(self)
        # A request that closes the connection is answered, whatever follows it.
        parser.set_dangerous_leniencies(lenient_data_after_close=True)
        return parser

    def _parsed(self, data: bytes) -> bytes:
        """What is still to be parsed.

        Java and curl offer an upgrade to HTTP/2, after which httptools would skip the body. So such
        a head is parsed again without the offer.
        """
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if self._offer_lines:
                self._parser = self._new_parser()
                return self._head + data[upgrade.args[0] :]
        return b""

    def _pass_on(self) -> None:
        data = b"".join(self._for_uvicorn)
        self._for_uvicorn.clear()
        if data:
            self._uvicorn.data_received(data)
        elif self._requests_begun == self._requests_read:
            # Half a head is held back, and uvicorn would close the connection as idle. HTTP lets
            # empty lines come before a request.
            self._uvicorn.data_received(b"\r\n")

    def _credit(self, moved_bytes: int) -> None:
        earned = self._patience_seconds + moved_bytes / MIN_BYTES_PER_SECOND
        self._patience_seconds = min(earned, self.stall_seconds)

    def _tick(self) -> None:
        unsent_bytes = self._transport.get_write_buffer_size()
        self._credit(max(0, self._unsent_bytes - unsent_bytes))
        self._unsent_bytes = unsent_bytes
        if unsent_bytes or self._requests_read <= self._requests_answered:
            self._patience_seconds -= _TICK_SECONDS
        if self._patience_seconds < 0:
            detail = f"the client stalled for {self.stall_seconds:g} s"
            self._drop(problem_reply(KmetaError("request_timeout", detail)))
        else:
            self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _drop(self, reply: Reply) -> None:
        transport = self._transport
        is_answered = self._requests_answered > self._requests_read
        if not (transport.is_closing() or self._unsent_bytes or is_answered):
            head = (
                f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}\r\n"
                f"content-type: {reply.media_type}\r\ncontent-length: {len(reply.body)}\r\n"
                "connection: close\r\n\r\n"
            )
            transport.write(head.encode() + reply.body)
        transport.close()
        # Closing waits for the client to read what is unsent.
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, transport.abort)

"""The route of one operation: bytes in, bytes out.

FastAPI's own request handling is bypassed because it is slow, echoes the input in its errors,
and answers 500 to NaN, lone surrogates and deep nesting.
"""

import asyncio
import logging
from collections.abc import Mapping
from time import monotonic

from starlette.types import ASGIApp, Receive, Scope, Send

from kmeta.core.budget import WouldBlockError
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import REQUEST_SECONDS
from kmeta.operations.operation import Operation
from kmeta.operations.sizes import body_too_large
from kmeta.server.accept import prefers_msgpack
from kmeta.server.answering import answer
from kmeta.server.bodies import RawRequest
from kmeta.server.metrics import Metrics
from kmeta.server.pool import MAX_HELD_BODY_BYTES, HelperPool, busy
from kmeta.server.replies import Reply, problem_reply

# A small request is tried on the event loop, and moves to a helper if it turns out to be slow.
_MAX_TRIAL_BODY_BYTES = 16 * 1024
_TRIAL_SECONDS = 0.005

_MAX_LENGTH_DIGITS = 20
_EXTRA_HEADERS = {
    200: [(b"vary", b"Accept")],
    401: [(b"www-authenticate", b"Bearer")],
    503: [(b"retry-after", b"1")],
}
_log = logging.getLogger("uvicorn.error")


class _ClientGoneError(Exception):
    pass


async def send_reply(send: Send, reply: Reply) -> None:
    headers = [
        (b"content-type", reply.media_type.encode()),
        (b"content-length", b"%d" % len(reply.body)),
        *_EXTRA_HEADERS.get(reply.status, ()),
    ]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})


def _declared_bytes(content_length: bytes) -> int:
    """The server has checked the digits, but lets through more leading zeros than `int` takes."""
    return int(content_length[-_MAX_LENGTH_DIGITS:])


class OperationEndpoint:
    def __init__(self, operation: Operation, pool: HelperPool, metrics: Metrics) -> None:
        self._operation, self._pool, self._metrics = operation, pool, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = monotonic()
        try:
            reply = await self._reply(scope, receive)
        except KmetaError as refusal:
            reply = problem_reply(refusal)
        except _ClientGoneError:
            return
        if reply.defect:
            _log.error("%s failed:\n%s", self._operation.name, reply.defect)
        self._metrics.record(self._operation.name, reply.status, monotonic() - started)
        await send_reply(send, reply)

    async def _reply(self, scope: Scope, receive: Receive) -> Reply:
        operation, pool, headers = self._operation, self._pool, dict(scope["headers"])
        if scope["query_string"]:
            raise malformed("a query string would be ignored; put every field in the body")
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            raise malformed("a compressed body is not read; send it without Content-Encoding")
        content_type = headers.get(b"content-type", b"").lower()
        limit = operation.max_launch_bytes
        if b"msgpack" in content_type:
            limit += operation.max_packed_bytes
        if _declared_bytes(headers.get(b"content-length", b"0")) > limit:
            raise body_too_large(operation)
        body, has_more = bytearray(), True
        try:
            while has_more:
                message = await receive()
                if message["type"] != "http.request":
                    raise _ClientGoneError
                chunk, has_more = message.get("body", b""), message.get("more_body", False)
                body += chunk
                pool.held_body_bytes += len(chunk)
                if len(body) > limit:
                    raise body_too_large(operation)
                if len(body) > _MAX_TRIAL_BODY_BYTES and pool.held_body_bytes > MAX_HELD_BODY_BYTES:
                    raise busy()
            wants_msgpack = prefers_msgpack(headers.get(b"accept", b""))
            raw = RawRequest(operation.name, body, content_type, wants_msgpack)
            return await self._answer(raw, receive)
        finally:
            pool.held_body_bytes -= len(body)

    async def _answer(self, raw: RawRequest, receive: Receive) -> Reply:
        if len(raw.body) <= _MAX_TRIAL_BODY_BYTES:
            try:
                return answer(raw, _TRIAL_SECONDS, is_trial=True)
            except WouldBlockError:
                pass
        answering = asyncio.ensure_future(self._pool.answer(raw, REQUEST_SECONDS))
        # With the body read, all that can still arrive is word that the client has left.
        leaving = asyncio.ensure_future(receive())
        try:
            await asyncio.wait((answering, leaving), return_when=asyncio.FIRST_COMPLETED)
            if not answering.done() and leaving.result()["type"] == "http.disconnect":
                raise _ClientGoneError
            return await answering
        finally:
            answering.cancel()
            leaving.cancel()


def route_path(scope: Scope) -> str:
    """The path within the application, which may be mounted or stand behind a proxy."""
    path: str = scope["path"]
    root = scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(root + "/") else path


class Shortcut:
    """The innermost middleware, which takes operations past FastAPI's router.

    The router would add a third to a small call. Whatever is not matched here still goes to it.
    """

    def __init__(self, app: ASGIApp, endpoints: Mapping[str, OperationEndpoint]) -> None:
        self._app, self._endpoints = app, endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._endpoints.get(route_path(scope)) if scope.get("method") == "POST" else None
        await (endpoint or self._app)(scope, receive, send)

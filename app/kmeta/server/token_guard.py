"""The optional bearer token."""

import hashlib
import hmac

from starlette.types import ASGIApp, Receive, Scope, Send

from kmeta.core.errors import KmetaError
from kmeta.server.endpoint import route_path, send_reply
from kmeta.server.metrics import Metrics
from kmeta.server.replies import problem_reply


def _digest(token: bytes) -> bytes:
    """Digests have one length, so comparing them does not even reveal the token's."""
    return hashlib.sha256(token.strip()).digest()


class TokenGuard:
    """Refuses anything under `/v1` without the token, before any of the body is read."""

    def __init__(self, app: ASGIApp, token: str, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        self._expected = _digest(token.encode(errors="surrogateescape"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._is_guarded(scope) and not self._is_authorized(scope):
            detail = "this service needs 'Authorization: Bearer TOKEN'; clients read KMETA_TOKEN"
            self._metrics.record("unknown", 401, 0)
            await send_reply(send, problem_reply(KmetaError("unauthorized", detail)))
        else:
            await self._app(scope, receive, send)

    @staticmethod
    def _is_guarded(scope: Scope) -> bool:
        return (route_path(scope) + "/").startswith("/v1/")

    def _is_authorized(self, scope: Scope) -> bool:
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        return hmac.compare_digest(_digest(token), self._expected) and scheme.lower() == b"bearer"

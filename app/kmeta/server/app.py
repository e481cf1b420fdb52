"""The FastAPI application."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cache
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp

from kmeta import __version__
from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted, suggestion
from kmeta.operations.table import OPERATIONS
from kmeta.operations.tiles import devices
from kmeta.server.collector import settle_garbage_collector
from kmeta.server.endpoint import OperationEndpoint, Shortcut, names_msgpack
from kmeta.server.metrics import Metrics
from kmeta.server.pool import HelperPool
from kmeta.server.protocol import GuardedProtocol
from kmeta.server.replies import Reply, problem_reply, result_reply
from kmeta.server.schemas import openapi_document
from kmeta.server.settings import Settings, read_settings
from kmeta.server.token_guard import TokenGuard
from kmeta.wire.formats import JSON_TYPE

_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# Windows takes these from its registry, where they are often wrong for scripts.
_MEDIA_TYPE_BY_SUFFIX = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


def create_app(settings: Settings | None = None) -> ASGIApp:
    settings = settings or read_settings()
    pool, metrics = HelperPool(settings.helpers, settings.queue_size), Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        GuardedProtocol.stall_seconds = settings.stall_seconds
        pool.start()
        settle_garbage_collector()
        yield
        pool.stop()

    endpoints = {
        f"/v1/{name}": OperationEndpoint(operation, pool, metrics)
        for name, operation in OPERATIONS.items()
    }
    app = FastAPIOffline(
        title="kmeta",
        version=__version__,
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        exception_handlers={HTTPException: _routing_problem},
    )
    app.router.routes.insert(0, Route("/openapi.json", _get_openapi))
    app.router.routes += [Route(path, one, methods=["POST"]) for path, one in endpoints.items()]
    _add_service_routes(app, metrics)
    _add_inspector(app)
    served = Shortcut(app, endpoints)
    if settings.token is None:
        return served
    return TokenGuard(served, settings.token.get_secret_value(), metrics)


async def _get_openapi(_: Request) -> Response:
    """Made on first use, as it takes 20 MB, and in a thread, as it takes half a second."""
    return Response(await asyncio.to_thread(_openapi_text), media_type=JSON_TYPE)


@cache
def _openapi_text() -> str:
    return json.dumps(openapi_document())


def _add_service_routes(app: FastAPI, metrics: Metrics) -> None:
    health = Reply(200, JSON_TYPE, json.dumps({"status": "ok", "version": __version__}).encode())

    @app.api_route("/health", methods=["GET", "HEAD"])
    async def get_health() -> Response:
        return _response(health)

    @app.get("/metrics")
    async def get_metrics() -> Response:
        return _response(await asyncio.to_thread(metrics.reply))

    @app.get("/v1/devices")
    async def get_devices(request: Request) -> Response:
        wants_msgpack = names_msgpack(dict(request.headers.raw).get(b"accept", b""))
        return _response(result_reply(devices(), wants_msgpack))


def _add_inspector(app: FastAPI) -> None:
    def serving(content: bytes, media_type: str) -> Callable[[Request], Awaitable[Response]]:
        async def get_file(_: Request) -> Response:
            return Response(content, media_type=media_type, headers=_PAGE_HEADERS)

        return get_file

    for file in files("kmeta.server").joinpath("static").iterdir():
        if media_type := _MEDIA_TYPE_BY_SUFFIX.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/static/{file.name}"
            app.router.add_route(path, serving(file.read_bytes(), media_type), methods=["GET"])


async def _routing_problem(request: Request, error: HTTPException) -> Response:
    path = request.scope["path"]
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        refusal = KmetaError("method_not_allowed", f"{quoted(path)} takes {allowed}")
    else:
        routes = [f"/v1/{name}" for name in (*OPERATIONS, "devices")]
        refusal = KmetaError("not_found", f"there is no {quoted(path)}; {suggestion(path, routes)}")
    response = _response(problem_reply(refusal))
    response.headers.update(error.headers or {})
    return response


def _response(reply: Reply) -> Response:
    return Response(reply.body, reply.status, media_type=reply.media_type)

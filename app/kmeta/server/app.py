"""The FastAPI application."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.routing import Route

from kmeta import __version__
from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted, suggestion
from kmeta.operations.form import FORM_OPERATIONS
from kmeta.operations.table import OPERATIONS
from kmeta.operations.tiles import devices
from kmeta.server.accept import prefers_msgpack
from kmeta.server.endpoint import OperationEndpoint, Shortcut, route_path
from kmeta.server.metrics import Metrics
from kmeta.server.pool import HelperPool
from kmeta.server.reference import get_reference
from kmeta.server.replies import Reply, problem_reply, result_reply
from kmeta.server.schemas import openapi_document
from kmeta.server.settings import Settings, check_metrics_folder, read_settings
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


def create_app(settings: Settings | None = None) -> FastAPI:
    """The service, to run, extend or mount. It leaves the process's own settings alone."""
    settings = settings or read_settings()
    check_metrics_folder()
    pool, metrics = HelperPool(settings.helpers, settings.queue_size), Metrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        pool.start()
        yield
        pool.stop()

    by_path = {f"/v1/{name}": one for name, one in OPERATIONS.items()} | FORM_OPERATIONS
    endpoints = {path: OperationEndpoint(one, pool, metrics) for path, one in by_path.items()}
    app = FastAPIOffline(
        title="kmeta",
        version=__version__,
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        exception_handlers={HTTPException: _routing_problem},
    )
    _add_openapi(app)
    app.router.routes.insert(0, Route("/docs", get_reference))
    app.router.routes += [Route(path, one, methods=["POST"]) for path, one in endpoints.items()]
    _add_service_routes(app, metrics)
    _add_inspector(app)
    for route in app.router.routes:
        if isinstance(route, Route) and route.methods and "GET" in route.methods:
            route.methods.add("HEAD")
    # Each middleware goes round those added before it. Older Starlettes need the keywords.
    app.add_middleware(Shortcut, endpoints=endpoints)
    if settings.token is not None:
        app.add_middleware(TokenGuard, token=settings.token.get_secret_value(), metrics=metrics)
    return app


def _add_openapi(app: FastAPI) -> None:
    of_added_routes = app.openapi

    @cache
    def document() -> dict[str, Any]:
        ours, added = openapi_document(), of_added_routes()
        ours["paths"] |= added.get("paths", {})
        for part, entries in added.get("components", {}).items():
            ours["components"][part] = entries | ours["components"].get(part, {})
        return ours

    def text(root_path: str) -> str:
        servers = [{"url": root_path}] if root_path else []
        servers += app.servers
        return json.dumps(app.openapi() | {"servers": servers} if servers else app.openapi())

    async def get_openapi(request: Request) -> Response:
        """Made on first use, as it takes 20 MB, and in a thread, as it takes half a second."""
        root_path = request.scope.get("root_path", "").rstrip("/")
        return Response(await asyncio.to_thread(text, root_path), media_type=JSON_TYPE)

    app.openapi = document  # type: ignore[method-assign]
    app.router.routes.insert(0, Route("/openapi.json", get_openapi))


def _add_service_routes(app: FastAPI, metrics: Metrics) -> None:
    health = Reply(200, JSON_TYPE, json.dumps({"status": "ok", "version": __version__}).encode())

    @app.get("/health", include_in_schema=False)
    async def get_health() -> Response:
        return _response(health)

    @app.get("/metrics", include_in_schema=False)
    async def get_metrics() -> Response:
        return _response(await asyncio.to_thread(metrics.reply))

    @app.get("/v1/devices", include_in_schema=False)
    async def get_devices(request: Request) -> Response:
        wants_msgpack = prefers_msgpack(dict(request.headers.raw).get(b"accept", b""))
        response = _response(result_reply(devices(), wants_msgpack))
        response.headers["Vary"] = "Accept"
        return response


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
    path = route_path(request.scope)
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

"""`create_app()` inside somebody else's program."""

import asyncio
import gc

import httpx
from fastapi import FastAPI, Response
from pydantic import BaseModel

from kmeta.server.app import create_app
from kmeta.server.settings import Settings
from tests.support.cases import case_document
from tests.support.helpers import array

DESCRIBE = {"doc": array([4])}
HEAVY = {"doc": case_document("ppcg/upsample-3")}


async def send(app, path, body=None, root_path="", **headers):
    transport = httpx.ASGITransport(app, root_path=root_path)
    async with httpx.AsyncClient(transport=transport, base_url="http://kmeta") as http:
        return await http.request("POST" if body else "GET", path, json=body, headers=headers)


def ask(*arguments, **options):
    return asyncio.run(send(*arguments, **options))


def test_added_middleware_sees_every_request():
    app = create_app()

    @app.middleware("http")
    async def deny(request, call_next):
        return Response(status_code=403)

    assert ask(app, "/v1/describe", DESCRIBE).status_code == 403


def test_it_lives_more_than_once_and_leaves_the_collector_alone():
    app, before = create_app(), (gc.get_threshold(), gc.get_freeze_count())

    async def one_life():
        async with app.router.lifespan_context(app):
            return (await send(app, "/v1/tile", HEAVY)).json()["bytes"]

    assert [asyncio.run(one_life()) for _ in range(2)] == [48, 48]
    assert (gc.get_threshold(), gc.get_freeze_count()) == before


def test_under_a_mount_the_token_guards_its_own_v1_only():
    root, outer, inner = "/api/v1/kmeta", FastAPI(), create_app(Settings(token="sesame"))
    outer.mount(root, inner)
    assert ask(outer, f"{root}/health").status_code == 200
    assert ask(outer, f"{root}/v1/devices").status_code == 401
    assert ask(outer, f"{root}/v1/describe", DESCRIBE).status_code == 401
    assert ask(outer, f"{root}/v1/describe", DESCRIBE, authorization="Bearer sesame").is_success
    assert ask(outer, f"{root}/openapi.json").json()["servers"] == [{"url": root}]
    assert f"'{root}/openapi.json'" in ask(outer, f"{root}/docs").text
    assert "servers" not in ask(inner, "/openapi.json").json()


def test_a_root_path_opens_no_way_round_the_token():
    app = create_app(Settings(token="sesame"))
    for root_path, path in (
        ("/k", "/k/v1/describe"),
        ("/k", "/v1/describe"),
        ("/v", "/v1/describe"),
    ):
        assert ask(app, path, DESCRIBE, root_path).status_code == 401


def test_added_routes_are_served_and_documented():
    app = create_app()

    class Greeting(BaseModel):
        text: str

    @app.get("/hello")
    def hello() -> Greeting:
        return Greeting(text="hello")

    document = ask(app, "/openapi.json").json()
    assert ask(app, "/hello").json() == {"text": "hello"}
    assert {"/hello", "/v1/crop"} <= document["paths"].keys()
    assert {"Greeting", "CropRequest"} <= document["components"]["schemas"].keys()

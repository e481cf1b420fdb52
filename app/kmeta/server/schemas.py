"""The OpenAPI document and a JSON Schema for each kind, made from the table and the models.

`python -m kmeta.server.schemas DIRECTORY` writes them. FastAPI's generator is not used because
it would print 64-bit bounds as floats.
"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from kmeta import __version__
from kmeta.core.problem import Problem
from kmeta.kinds.registry import KINDS
from kmeta.operations.operation import Operation
from kmeta.operations.table import OPERATIONS
from kmeta.operations.tiles import DevicesResult
from kmeta.server.replies import PROBLEM_TYPE
from kmeta.wire.formats import BLOB_TYPE, JSON_TYPE, MSGPACK_TYPE

_BLOB_CONTENT = {BLOB_TYPE: {"schema": {"type": "string", "format": "binary"}}}
_REFUSALS = {
    "401": "The service has a token, and the request lacks it.",
    "413": "Past a limit, which the detail names.",
    "422": "Refused; `code` says why.",
    "503": "The service is too busy, or lost a helper. `Retry-After` says when to try again.",
}
_DESCRIPTION = (
    "Checks the launches, binaries and memory layouts of GPU kernels. "
    "An answer is exact, marked as not proved, or a refusal.\n\n"
    "Replies are shown exactly. Only the bounds in the schemas are rounded past 2^53, as "
    'JavaScript does. An address may be written as a string, such as `"0x7f00"`.'
)
_References = dict[tuple[Any, JsonSchemaMode], dict[str, Any]]


def openapi_document() -> dict[str, Any]:
    models: list[tuple[Any, JsonSchemaMode]] = [(Problem, "serialization")]
    models.append((DevicesResult, "serialization"))
    for operation in OPERATIONS.values():
        models += [(operation.request_type, "validation"), (operation.result_type, "serialization")]
    references, definitions = models_json_schema(
        [pair for pair in dict.fromkeys(models) if pair[0] is not bytes],
        ref_template="#/components/schemas/{model}",
    )
    # Generators name a class by its title, which a model's input and output forms would share.
    for name, definition in definitions["$defs"].items():
        definition["title"] = name.replace("-", "")
    paths = {f"/v1/{name}": {"post": _post(one, references)} for name, one in OPERATIONS.items()}
    devices = _content(references[DevicesResult, "serialization"])
    paths["/v1/devices"] = _get("devices", "The devices that can be given by name.", devices)
    paths["/v1/devices"]["get"]["responses"]["401"] = _refusal("401", references)
    paths["/health"] = _get("health", "Whether the service answers.", {JSON_TYPE: {"schema": {}}})
    paths["/metrics"] = _get("metrics", "Prometheus metrics.", {"text/plain": {"schema": {}}})
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "kmeta",
            "version": __version__,
            "description": _DESCRIPTION,
        },
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def schema_files() -> dict[str, str]:
    dialect: dict[str, Any] = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schemas: dict[str, dict[str, Any]] = {
        f"{name}.json": dialect | kind.model_json_schema() for name, kind in KINDS.items()
    }
    for schema in schemas.values():
        schema["properties"]["$schema"] = {"type": "string", "description": "For editors."}
    schemas["openapi.json"] = openapi_document()
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


def _post(operation: Operation, references: _References) -> dict[str, Any]:
    example = operation.example
    body: dict[str, Any]
    if operation.takes_blob:
        digits = (
            example if isinstance(example, bytes) else OPERATIONS["encode"].run(example)
        ).hex()
        schema = {"type": "string", "description": "The blob in hexadecimal."}
        body = {"text/plain": {"schema": schema, "example": digits}, **_BLOB_CONTENT}
    else:
        body = _content(references[operation.request_type, "validation"])
        body[JSON_TYPE]["example"] = example
    result = _BLOB_CONTENT
    if not operation.gives_blob:
        result = _content(references[operation.result_type, "serialization"])
    return {
        "operationId": operation.name,
        "summary": operation.summary,
        "tags": ["operations"],
        "requestBody": {"required": True, "content": body},
        "responses": {
            "200": {"description": "The result.", "content": result},
            **{status: _refusal(status, references) for status in _REFUSALS},
        },
    }


def _get(name: str, summary: str, content: dict[str, Any]) -> dict[str, Any]:
    responses = {"200": {"description": "The answer.", "content": content}}
    route = {"operationId": name, "summary": summary, "tags": ["service"], "responses": responses}
    return {"get": route}


def _content(schema: dict[str, Any]) -> dict[str, Any]:
    return {JSON_TYPE: {"schema": schema}, MSGPACK_TYPE: {"schema": schema}}


def _refusal(status: str, references: _References) -> dict[str, Any]:
    content = {PROBLEM_TYPE: {"schema": references[Problem, "serialization"]}}
    return {"description": _REFUSALS[status], "content": content}


if __name__ == "__main__":
    for file_name, text in schema_files().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8", newline="\n")

"""Turning Pydantic's list of errors into one refusal that names the field and the cause."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, get_args

from pydantic import BaseModel, Tag, ValidationError
from pydantic_core import ErrorDetails

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_AXES
from kmeta.core.text import pointer, quoted, suggestion

# Pydantic writes a union's branch into an error's location. This mark tells it from a key.
_BRANCH_MARK = "\0"
_PLAIN_WORDS = {
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "list_type": "should be a list",
    "string_type": "should be a string",
    "bool_type": "should be true or false",
    "string_unicode": "should be valid Unicode text",
}


def branch(name: str) -> str:
    return _BRANCH_MARK + name


def tagged(name: str) -> Tag:
    return Tag(branch(name))


def refusal_from(error: ValidationError, model: type[BaseModel]) -> KmetaError:
    problems = error.errors(include_url=False)
    # A wrong kind makes keys unknown, and a misspelt key makes one missing: name the cause.
    problem = min(
        problems, key=lambda one: (one["loc"] != ("kind",), one["type"] != "extra_forbidden")
    )
    location = problem["loc"]
    keys = [part for part in location if not str(part).startswith(_BRANCH_MARK)]
    path = pointer(*(key for key in keys if key != "[key]"))
    context = problem.get("ctx", {})
    if isinstance(cause := context.get("error"), KmetaError):
        return cause.moved("", path)
    if problem["type"] == "extra_forbidden":
        key = str(location[-1])
        known = _keys_at(model, location[:-1])
        is_bare = "doc" in known and any(one["loc"][-1:] == ("kind",) for one in problems)
        hint = 'a document goes inside {"doc": …}' if is_bare else suggestion(key, known)
        return malformed(f"unknown key {quoted(key)}; {hint}", path)
    subject = next((key for key in reversed(keys) if isinstance(key, str)), "the input")
    if keys and isinstance(keys[-1], int):
        subject = f"each item of {subject}"
    # Shorter bounds are an upstream system's, such as SYCL's three axes, not limits of kmeta.
    if problem["type"] in ("too_long", "string_too_long") and context["max_length"] >= MAX_AXES:
        unit = "items" if problem["type"] == "too_long" else "characters"
        detail = f"{subject} is past the limit of {context['max_length']:,} {unit}"
        return KmetaError("too_large", detail, path)
    return malformed(f"{subject} {_complaint(problem)}", path)


def _complaint(problem: ErrorDetails) -> str:
    found, context = problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "missing":
            return "is required"
        case "unknown_kind" if isinstance(found, dict) and "kind" in found:
            written = found["kind"] if isinstance(found["kind"], str) else ""
            hint = suggestion(written, context["kinds"].split(", "))
            return f"has the kind {quoted(found['kind'])}, which cannot stand here; {hint}"
        case "unknown_kind" if isinstance(found, dict):
            return f"has no 'kind' among its keys {quoted(list(found))}; known: {context['kinds']}"
        case "unknown_kind" if isinstance(found, str | PathLike):
            return (
                f"should be a document, which read_document makes of a file; found {quoted(found)}"
            )
        case "unknown_kind" if isinstance(found, bytes | bytearray):
            return "should be a document, which read_document makes of a file's bytes"
        case "whole_number" if isinstance(found, str) and "string" not in problem["msg"]:
            return f"should be a number, written without quotes; found the string {quoted(found)}"
        case "too_long":
            return f"takes at most {context['max_length']} items"
        case "too_short":
            return f"needs {context['min_length']} or more items"
        case "whole_number" if isinstance(found, float) and found.is_integer() and found >= 2**53:
            return f"is written as the float {found}, too large to be exact; write an integer"
    wish = _PLAIN_WORDS.get(problem["type"]) or problem["msg"].removeprefix("Input ")
    return f"{wish.removeprefix('String ')}; found {quoted(found)}"


def _keys_at(root: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    models = [root]
    for part in location:
        if isinstance(part, int):
            continue
        if part.startswith(_BRANCH_MARK):
            models = [model for model in models if _branch_of(model) == part] or models
        else:
            fields = [model.model_fields[part] for model in models if part in model.model_fields]
            models = [model for field in fields for model in _models_in(field.annotation)]
    return [key for model in models for key in model.model_fields]


def _branch_of(model: type[BaseModel]) -> str | None:
    kind = model.model_fields.get("kind")
    return None if kind is None else branch(kind.default)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)

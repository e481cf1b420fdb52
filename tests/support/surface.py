"""What programs can depend on: names, parameters, fields, flags, routes and settings."""

import inspect

import click
from pydantic import BaseModel

import kmeta
from kmeta.cli.root import kmeta as root_command
from kmeta.server.schemas import openapi_document
from kmeta.server.settings import Settings


def _parameters(name, function):
    for position, one in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if one.kind is one.KEYWORD_ONLY else f"position {position}"
        default = "" if one.default is one.empty else f" = {one.default!r}"
        yield f"parameter {name}({one.name}{default}), by {place}"


def _members(name, cls):
    if issubclass(cls, BaseModel):
        for field, info in cls.model_fields.items():
            yield f"field {name}.{field}"
            if not info.is_required():
                yield f"optional {name}.{field}"
    elif inspect.isfunction(cls.__init__):
        yield from _parameters(name, cls.__init__)
    for member in dir(cls):
        if not member.startswith("_") and not hasattr(BaseModel, member):
            yield f"member {name}.{member}"
            if cls is kmeta.Client:
                yield from _parameters(f"{name}.{member}", getattr(cls, member))


def surface():
    """One line for each thing that is offered."""
    for name in kmeta.__all__:
        yield f"name {name}"
        value = getattr(kmeta, name)
        yield from _members(name, value) if inspect.isclass(value) else _parameters(name, value)
    for name, command in root_command.commands.items():
        yield f"command {name}"
        for option in command.params:
            if isinstance(option, click.Option):
                yield from (f"flag {name} {flag}" for flag in option.opts + option.secondary_opts)
    for path, methods in openapi_document()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    yield from (f"setting {name}" for name in Settings.model_fields)

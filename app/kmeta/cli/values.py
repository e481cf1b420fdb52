"""Option values as people type them."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from kmeta.cli.files import read_limited
from kmeta.core.limits import MAX_BODY_BYTES, MAX_PACKED_POINT_BYTES
from kmeta.core.text import quoted
from kmeta.notation.numbers import NotationError, list_items, read_integer, read_integers

_NPY_HEADER_BYTES = 65_536


# Older releases of click take no type argument here.
class _Parsed(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        with as_wrong_usage():
            return self._parse(value.strip()) if isinstance(value, str) else value


@contextmanager
def as_wrong_usage() -> Iterator[None]:
    try:
        yield
    except NotationError as error:
        hint = error.field and f"'--{error.field.replace('_', '-')}'"
        raise click.BadParameter(error.cause, param_hint=hint) from None


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{quoted(text)} is not a number") from None


def read_json(text: str, max_bytes: int = MAX_BODY_BYTES) -> Any:
    from kmeta.wire.formats import parse_json

    if text.startswith(("{", "[")):
        return parse_json(text.encode(errors="surrogateescape"))
    return parse_json(read_limited(text, max_bytes))


def _is_json_list(text: str) -> bool:
    return text.lower().endswith(".json") or re.match(r"\[\s*[\[{]", text) is not None


def _points(text: str, number: Callable[[str], object]) -> Any:
    if text.lower().endswith(".npy"):
        return _npy(text)
    if _is_json_list(text):
        return read_json(text)
    return [[number(item) for item in list_items(point)] for point in text.split(";")]


def _npy(path: str) -> Any:
    import io

    import numpy as np

    data = read_limited(path, MAX_PACKED_POINT_BYTES + _NPY_HEADER_BYTES)
    try:
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    # NumPy parses the header as Python and allocates what it claims, so much can go wrong.
    except Exception as error:
        raise click.BadParameter(f"{quoted(path)} is not a whole .npy array: {error}") from None


def _assignments(text: str) -> dict[str, Any]:
    """`m=64,128,n=32` gives each name its list."""
    if text.startswith("{"):
        return dict(read_json(text))
    first, *parts = re.split(r"(\w+)\s*=", text)
    if first or not parts or len(set(parts[::2])) < len(parts[::2]):
        raise click.BadParameter(f"expected NAME=NUMBER with each name once, found {quoted(text)}")
    return dict(zip(parts[::2], map(read_integers, parts[1::2]), strict=True))


def _device(text: str) -> object:
    if _is_json_object(text):
        return read_json(text)
    # Two or three digits are a compute capability rather than a size, and so an unknown name.
    is_size = text[:1].isdigit() and len(text) > 3
    return {"local_memory_size": read_integer(text)} if is_size else text


def _window(text: str) -> Any:
    if _is_json_list(text):
        return read_json(text)
    axes = [[read_integer(part) for part in axis.split(":")] for axis in list_items(text)]
    if any(len(axis) not in (2, 3) for axis in axes):
        raise click.BadParameter(f"expected START:END[:STEP] for each axis, found {quoted(text)}")
    return [dict(zip(("start", "end", "step"), axis, strict=False)) for axis in axes]


def _record(*names: str) -> _Parsed:
    def parse(text: str) -> Any:
        if _is_json_object(text):
            return read_json(text)
        items = list_items(text)
        if len(items) != len(names):
            raise click.BadParameter(f"expected {','.join(names).upper()}, found {quoted(text)}")
        pairs = zip(names, items, strict=True)
        return {name: item if item[:1].isalpha() else read_integer(item) for name, item in pairs}

    return _Parsed(",".join(names), parse)


def _tensor_map(text: str) -> Any:
    return read_json(text) if _is_json_object(text) else {"box": read_integers(text)}


def _is_json_object(text: str) -> bool:
    return text.startswith("{") or text.lower().endswith(".json")


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(f"{quoted(text)}: {error}") from None


WORDS = _Parsed("words", _words)
INTEGER = _Parsed("n", read_integer)
INTEGERS = _Parsed("n,...", read_integers)
JSON = _Parsed("json|file", read_json)
PATTERNS = _Parsed("pattern", lambda text: read_json(text) if text.startswith('["') else [text])
POINTS = _Parsed("points", lambda text: _points(text, read_integer))
FLOAT_POINTS = _Parsed("points", lambda text: _points(text, _float))
ASSIGNMENTS = _Parsed("name=n,...", _assignments)
DEVICE = _Parsed("name|bytes|json", _device)
WINDOW = _Parsed("start:end:step,...", _window)
TENSOR_MAP = _Parsed("box|json", _tensor_map)
SWIZZLE = _record("bits", "base", "shift")
APPEND = _record("register", "arg_index", "index")
SET_SLOT = _record("index", "slot", "offset")


def points_option(
    name: str = "point", *, kind: _Parsed = POINTS, required: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A repeatable option, spelled in the plural or the singular; `joined` makes it one list."""
    text = "As 0,0 or '0,0;7,12', or a .npy or .json file. May be repeated."
    flags = f"--{name}s", f"--{name}"
    return click.option(*flags, type=kind, multiple=True, required=required, help=text)


def joined(groups: tuple[Any, ...]) -> Any:
    """The values of a repeated option as one list. One alone stays as it is, so packed if .npy."""
    if len(groups) == 1:
        return groups[0]
    if not all(isinstance(group, list) for group in groups):
        raise click.UsageError("Only lists of points can be joined; give a .npy file by itself.")
    return [item for group in groups for item in group]


def merged(groups: Iterable[dict[str, Any]]) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for group in groups:
        if repeated := group.keys() & names.keys():
            raise click.UsageError(f"{quoted(min(repeated))} is given twice.")
        names |= group
    return names

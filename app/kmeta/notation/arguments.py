"""The arguments of a launch as people type them, such as `in=f32[37,100]` and `width=100`."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from kmeta.core.text import quoted
from kmeta.notation.numbers import NotationError, Numbers

# From a path to the bytes of that file.
ReadFile = Callable[[str], bytes]

_NAMED = re.compile(r"((?:[A-Za-z_]|\d+\.\d)(?:[\w.]|\[\d+\])*)\s*=(.*)", re.DOTALL)
_ARRAY = re.compile(r"([<|]?[\w.]+)\s*(\[[^]]*\])(.*)", re.DOTALL)
_OPTION = re.compile(r"\s*,\s*([\w-]+)(?:\s*=\s*(\[[^]]*\]|(?:\([^()]*\)|[^,])*+))?\s*")
_WORDS = {"true": True, "false": False, "inf": "inf", "-inf": "-inf", "nan": "nan"}
_FLOAT = re.compile(r"[+-]?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][+-]?\d+)?")
_OPTIONS = (
    "strides, offset, pointer_offset, bound_bytes, values, value_range, fully_written, box and "
    "swizzle_bytes"
)


def launch_argument(text: str, numbers: Numbers, read_file: ReadFile) -> dict[str, Any]:
    named = _NAMED.fullmatch(text.strip())
    fields = _fields((named[2] if named else text).strip(), numbers, read_file)
    return {**fields, "name": named[1]} if named else fields


def launch_symbol(text: str) -> dict[str, Any]:
    name, is_set, digits = text.rpartition("=")
    if not is_set:
        raise NotationError(f"{quoted(text)} should be NAME=HEX, as sizes=0400000008000000")
    return {"name": name.strip(), "bytes": digits}


def launch_constants(texts: Iterable[str], numbers: Numbers, read_file: ReadFile) -> dict[str, Any]:
    constants: dict[str, Any] = {}
    for text in texts:
        name, _, given = map(str.strip, text.partition("="))
        if (
            not (name and given)
            or (value := _fields(given, numbers, read_file).get("value")) is None
        ):
            cause = f"{quoted(text)} should be a name or an id and a number, as TILE=16 or 0=16"
            raise NotationError(cause, "constant")
        if name in constants:
            raise NotationError(f"{quoted(name)} is given twice", "constant")
        constants[name] = value
    return constants


def _fields(text: str, numbers: Numbers, read_file: ReadFile) -> dict[str, Any]:
    array = _ARRAY.fullmatch(text)
    has_options = array is not None and array[3].lstrip().startswith(",")
    if text.startswith("{") or (text.lower().endswith(".json") and not has_options):
        data = _json(text, read_file)
        if not isinstance(data, dict):
            raise NotationError(f"{quoted(text)} should be a document or an argument")
        return {"doc": data} if "kind" in data else data
    if array and array[1].lower() == "local":
        return {"doc": _local(numbers.integers(array[2]), array[3])}
    if array and array[1].lower() == "image":
        return {"doc": _image(numbers.integers(array[2]), array[3])}
    if array:
        return _array(array[1], numbers.integers(array[2]), array[3], numbers, read_file)
    if text.lower().startswith("bytes:"):
        return {"bytes": text[len("bytes:") :]}
    if text.lower() in _WORDS:
        return {"value": _WORDS[text.lower()]}
    if _FLOAT.fullmatch(text):
        return {"value": float(text)}
    if numbers.is_integer(text):
        return {"value": numbers.integer(text)}
    raise NotationError(f"{quoted(text)} is no number, and no array such as f32[37,100]")


def _json(text: str, read_file: ReadFile) -> Any:
    from kmeta.wire.formats import parse_json

    is_typed_out = text.startswith(("{", "["))
    return parse_json(text.encode(errors="surrogateescape") if is_typed_out else read_file(text))


def _local(sizes: list[int], options: str) -> dict[str, Any]:
    if len(sizes) != 1 or options.strip():
        raise NotationError("local memory has one size in bytes and no options, as local[256]")
    return {"kind": "local_accessor", "element_size": 1, "range": sizes}


def _image(extents: list[int], options: str) -> dict[str, Any]:
    """Its format decides no access, as the code counts in texels."""
    if options.strip():
        raise NotationError("an image takes no options; give an image_accessor as JSON")
    return {"kind": "image_accessor", "range": extents, "format": "r8g8b8a8_unorm"}


def _array(
    dtype: str, shape: list[int], options: str, numbers: Numbers, read_file: ReadFile
) -> dict[str, Any]:
    from kmeta.kinds.dtypes import BYTES_BY_DTYPE, full_dtype_name

    doc: dict[str, Any] = {"kind": "array", "dtype": full_dtype_name(dtype), "shape": shape}
    fields: dict[str, Any] = {"doc": doc}
    if _OPTION.sub("", options).strip():
        raise NotationError(f"expected options such as ,strides=[128,1] in {quoted(options)}")
    for name, value in _OPTION.findall(options):
        match name := name.lower().replace("-", "_"):
            case "strides":
                doc[name] = numbers.integers(value)
            case "offset":
                doc["byte_offset"] = numbers.integer(value) * BYTES_BY_DTYPE[doc["dtype"]]
            case "pointer_offset" | "bound_bytes":
                fields[name] = numbers.integer(value)
            case "values" if value.strip().lower().endswith(".json"):
                fields[name] = _json(value.strip(), read_file)
            case "values" | "value_range":
                fields[name] = numbers.integers(value)
            case "box":
                fields.setdefault("tensor_map", {})[name] = numbers.integers(value)
            case "swizzle_bytes":
                fields.setdefault("tensor_map", {})[name] = numbers.integer(value)
            case "fully_written" if value.strip().lower() in ("", "true"):
                fields[name] = True
            case "fully_written":
                raise NotationError("fully_written takes no value; give it or leave it out")
            case _:
                raise NotationError(f"unknown option {quoted(name)}; there are {_OPTIONS}")
    return fields

"""Reading JSON and MessagePack that nobody has vouched for."""

import json
import re
from typing import Any

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_BLOB_RECORDS, MAX_OBJECT_KEYS, MAX_PARSED_VALUES, MAX_TABLE_VALUES
from kmeta.core.text import quoted

JSON_TYPE = "application/json"
MSGPACK_TYPE = "application/msgpack"
BLOB_TYPE = "application/octet-stream"

# What people write by habit from other languages, by how it starts.
_NOT_JSON = {
    ("//", "/*", "#"): "JSON has no comments",
    ("'", "\u2018", "\u201c", "\u201d"): 'JSON needs straight double quotes (")',
    ("True", "False", "None", "TRUE", "FALSE", "NULL"): "JSON writes true, false and null",
    ("x", "X"): 'a hexadecimal address goes in quotes, as "0x7f00"',
    ("```",): "this is a Markdown fence; keep only what is inside it",
    ("(",): "JSON writes a list in square brackets",
    ("\u00a0",): "this is a no-break space",
    ("\ufeff",): "this is a stray byte order mark",
}


def as_bytes(data: object, *, takes_text: bool = False) -> bytes:
    """The content of a file, as a caller of the library has passed it."""
    if takes_text and isinstance(data, str):
        return data.encode(errors="surrogatepass")
    if not isinstance(data, bytes | bytearray | memoryview):
        found = type(data).__name__
        raise malformed(f"expected a file's bytes, as Path.read_bytes() gives them; found {found}")
    return bytes(data)


def decode_text(data: bytes | bytearray, errors: str = "strict") -> str:
    """UTF-8, with or without a byte order mark, or UTF-16."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise malformed(
            f"the text is not valid {error.encoding.upper()} at byte {error.start}; "
            "save it as UTF-8"
        ) from None


def looks_like_text(data: bytes | bytearray) -> bool:
    """Every blob has a zero byte early on, which text has only as part of a wider character."""
    return b"\0" not in data[:16] or json.detect_encoding(data) != "utf-8"


def check_json_size(data: bytes | bytearray) -> None:
    if len(data) > MAX_PARSED_VALUES:
        _check_value_count(sum(map(data.count, (b",", b"[", b"{"))))


def parse_json(data: bytes | bytearray) -> Any:
    check_json_size(data)
    try:
        return _JSON.decode(decode_text(data))
    except KmetaError:
        raise
    except json.JSONDecodeError as error:
        raise malformed(f"not valid JSON: {_json_fault(error)}") from None
    except RecursionError:
        raise malformed("the JSON nests too deeply") from None
    except ValueError:
        raise malformed("the JSON holds a number with thousands of digits") from None


def parse_msgpack(data: bytes | bytearray) -> Any:
    import msgpack

    values = 0

    def counted(items: list[Any]) -> list[Any]:
        nonlocal values
        values += len(items) + 1
        _check_value_count(values)
        return items

    try:
        return msgpack.unpackb(
            data,
            list_hook=counted,
            object_pairs_hook=lambda pairs: _unique_keys(counted(pairs)),
            max_array_len=min(len(data), max(MAX_BLOB_RECORDS, MAX_TABLE_VALUES)),
            max_map_len=MAX_OBJECT_KEYS,
            max_ext_len=0,
        )
    except KmetaError:
        raise
    except msgpack.ExtraData:
        cause = "more bytes follow the value"
    except UnicodeDecodeError:
        cause = "a string is not UTF-8"
    except (ValueError, msgpack.UnpackException) as error:
        cause = str(error) or "an unknown type byte, or nesting too deep"
    raise malformed(f"not valid MessagePack: {cause}")


def pack_msgpack(value: object) -> bytes:
    import msgpack

    try:
        return msgpack.packb(value, default=_packed_array)
    except OverflowError:
        raise KmetaError(
            "not_representable", "a number needs more than MessagePack's 64 bits; ask for JSON"
        ) from None


def _packed_array(value: Any) -> memoryview:
    """MessagePack calls this for a NumPy array, and for an integer that is too wide."""
    if isinstance(value, int):
        raise OverflowError
    return memoryview(value.astype("<i8", order="C", copy=False).reshape(-1).view("u1"))


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(pairs) > MAX_OBJECT_KEYS:
        raise KmetaError("too_large", f"an object is past the limit of {MAX_OBJECT_KEYS:,} keys")
    found = dict(pairs)
    if len(found) < len(pairs):
        # Each key is popped once, so the first that is gone is the first repeat.
        repeated = next(key for key, _ in pairs if found.pop(key, pairs) is pairs)
        raise malformed(f"the key {quoted(repeated)} stands twice in one object; keep one")
    return found


_JSON = json.JSONDecoder(object_pairs_hook=_unique_keys)


def _check_value_count(count: int) -> None:
    if count > MAX_PARSED_VALUES:
        raise KmetaError(
            "too_large", f"the input is past the limit of {MAX_PARSED_VALUES:,} values"
        )


def _json_fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the input is empty"
    rest = error.doc[error.pos : error.pos + 20]
    cause = next((why for starts, why in _NOT_JSON.items() if rest.startswith(starts)), error.msg)
    if not rest:
        cause = "the text ends early"
    elif re.match(r".?,\s*[]}]", error.doc[: error.pos].rstrip()[-1:] + error.doc[error.pos :]):
        # Python points at the comma or at the bracket, depending on its version.
        cause = "JSON allows no comma after the last item"
    elif error.msg == "Extra data" and rest[0] in "[{":
        cause = "a second value follows the first; give one document"
    return f"line {error.lineno}, column {error.colno}: {cause}" + (
        f"; found {quoted(rest)}" if rest else ""
    )

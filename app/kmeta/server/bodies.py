"""A request as it arrives, and the values in its body."""

from typing import NamedTuple

from kmeta.core.errors import malformed
from kmeta.operations.operation import Operation
from kmeta.operations.sizes import check_parsed, check_unparsed
from kmeta.wire.formats import (
    looks_like_text,
    parse_json,
    parse_msgpack,
)


class RawRequest(NamedTuple):
    operation: str
    body: bytes | bytearray
    content_type: bytes
    wants_msgpack: bool


def parsed_body(raw: RawRequest, operation: Operation) -> object:
    if operation.takes_blob:
        is_text = raw.content_type.startswith(b"text/plain")
        return _unhexed(raw.body) if is_text else raw.body
    if not operation.max_packed_bytes:
        check_unparsed(raw.body, operation)
    if b"msgpack" in raw.content_type:
        data = parse_msgpack(raw.body)
    elif looks_like_text(raw.body):
        data = parse_json(raw.body)
    else:
        raise malformed("the body is binary; label MessagePack as such, and decode a blob first")
    points = data.get("points") if isinstance(data, dict) and operation.max_packed_bytes else None
    check_parsed(data, len(raw.body) - (len(points) if isinstance(points, bytes) else 0), operation)
    return data


def _unhexed(body: bytes | bytearray) -> bytes | bytearray:
    """No blob starts with hexadecimal digits, so a mislabelled one is still read."""
    try:
        return bytes.fromhex(body.decode("ascii"))
    except ValueError:
        return body

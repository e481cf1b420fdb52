"""A request as it arrives, and the values in its body."""

from typing import NamedTuple

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.text import mebibytes
from kmeta.operations.operation import Operation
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


def body_too_large(operation: Operation) -> KmetaError:
    limit = mebibytes(operation.max_body_bytes)
    if operation.max_packed_bytes:
        limit += f", besides {mebibytes(operation.max_packed_bytes)} of packed points,"
    return KmetaError("too_large", f"the body is past the limit of {limit} for {operation.name}")


def parsed_body(raw: RawRequest, operation: Operation) -> object:
    if operation.takes_blob:
        is_text = raw.content_type.startswith(b"text/plain")
        return _unhexed(raw.body) if is_text else raw.body
    if b"msgpack" not in raw.content_type:
        if not looks_like_text(raw.body):
            raise malformed(
                "the body is binary; label MessagePack as such, and decode a blob first"
            )
        return parse_json(raw.body)
    data = parse_msgpack(raw.body)
    points = data.get("points") if isinstance(data, dict) else None
    if len(raw.body) - (len(points) if isinstance(points, bytes) else 0) > operation.max_body_bytes:
        raise body_too_large(operation)
    return data


def _unhexed(body: bytes | bytearray) -> bytes | bytearray:
    """No blob starts with hexadecimal digits, so a mislabelled one is still read."""
    try:
        return bytes.fromhex(body.decode("ascii"))
    except ValueError:
        return body

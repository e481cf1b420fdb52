"""How large a request may be. Launches have more room than all else in it."""

import json
import re
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.core.text import mebibytes
from kmeta.operations.operation import Operation

# In UTF-8, UTF-16 or MessagePack.
_LAUNCH = re.compile(b"\0?".join(bytes([letter]) for letter in b"launch"), re.IGNORECASE)


def body_too_large(operation: Operation) -> KmetaError:
    limit = mebibytes(operation.max_body_bytes)
    if operation.max_packed_bytes:
        limit += f", besides {mebibytes(operation.max_packed_bytes)} of packed points,"
    elif operation.max_launch_bytes > operation.max_body_bytes:
        limit += f", or {mebibytes(operation.max_launch_bytes)} with a launch,"
    return KmetaError("too_large", f"the body is past the limit of {limit} for {operation.name}")


def check_unparsed(body: bytes | bytearray, operation: Operation) -> None:
    """Saves parsing a large body that cannot hold a launch."""
    if len(body) > operation.max_body_bytes and not _LAUNCH.search(body):
        raise body_too_large(operation)


def check_parsed(data: object, size_bytes: int, operation: Operation) -> None:
    if size_bytes <= operation.max_body_bytes:
        return
    batch = data.get("requests") if isinstance(data, dict) else None
    requests: list[Any] = batch if isinstance(batch, list) else [data]
    rest = [{**request, "doc": None} if _has_launch(request) else request for request in requests]
    if (
        size_bytes > operation.max_launch_bytes
        or not any(map(_has_launch, requests))
        or not _fits(rest, operation.max_body_bytes)
    ):
        raise body_too_large(operation)


def _has_launch(request: object) -> bool:
    doc = request.get("doc") if isinstance(request, dict) else None
    kind = doc.get("kind") if isinstance(doc, dict) else None
    return isinstance(kind, str) and kind.lower() == "launch"


def _fits(data: object, max_bytes: int) -> bool:
    try:
        text = json.dumps(
            data, skipkeys=True, ensure_ascii=False, separators=(",", ":"), default=repr
        )
    except RecursionError:
        return False
    return len(text) <= max_bytes

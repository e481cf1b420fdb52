"""From a request's bytes to a reply's bytes. Helper processes run this too, without FastAPI."""

import gc
import traceback
from typing import Any, NamedTuple

from kmeta.core.budget import Budget, WouldBlockError
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import WORKER_MEMORY_BYTES
from kmeta.core.problem import Problem
from kmeta.core.text import mebibytes
from kmeta.operations.batching import BatchItem, BatchResult
from kmeta.operations.operation import Operation
from kmeta.operations.table import OPERATIONS
from kmeta.wire.formats import (
    BLOB_TYPE,
    JSON_TYPE,
    MSGPACK_TYPE,
    looks_like_text,
    pack_msgpack,
    parse_json,
    parse_msgpack,
)

PROBLEM_TYPE = "application/problem+json"


class Call(NamedTuple):
    operation: str
    body: bytes | bytearray
    content_type: bytes
    wants_msgpack: bool


class Reply(NamedTuple):
    status: int
    media_type: str
    body: bytes
    # For the log, when kmeta itself is at fault.
    defect: str = ""


def problem_reply(refusal: KmetaError) -> Reply:
    return Reply(
        refusal.status, PROBLEM_TYPE, Problem.from_error(refusal).model_dump_json().encode()
    )


def body_too_large(operation: Operation) -> KmetaError:
    limit = mebibytes(operation.max_body_bytes)
    if operation.max_packed_bytes:
        limit += f", besides {mebibytes(operation.max_packed_bytes)} of packed points,"
    return KmetaError("too_large", f"the body is past the limit of {limit} for {operation.name}")


def out_of_memory() -> KmetaError:
    limit = mebibytes(WORKER_MEMORY_BYTES)
    return KmetaError("too_hard", f"the request needs more than its limit of {limit}; split it up")


def answer(call: Call, seconds: float, is_trial: bool = False) -> Reply:
    operation = OPERATIONS[call.operation]
    try:
        with Budget(seconds, is_trial=is_trial):
            # Unnamed, the parsed body is freed as soon as the request's models are built.
            request = operation.request_from(_parsed(call, operation))
            result = operation.function(request)
        del request
        return result_reply(result, call.wants_msgpack)
    except KmetaError as refusal:
        return problem_reply(refusal)
    except WouldBlockError:
        raise
    except MemoryError:
        pass
    except Exception as defect:
        # An exception's own text may quote the request, so the log gets only its type and place.
        where = "".join(traceback.format_tb(defect.__traceback__)) + type(defect).__name__
        refusal_for_defect = KmetaError("internal_error", "kmeta has a bug; its log has the place")
        return problem_reply(refusal_for_defect)._replace(defect=where)
    return problem_reply(out_of_memory())


def result_reply(result: Any, wants_msgpack: bool) -> Reply:
    if isinstance(result, bytes):
        return Reply(200, BLOB_TYPE, result)
    if not wants_msgpack:
        return Reply(200, JSON_TYPE, result.__pydantic_serializer__.to_json(result))
    try:
        return Reply(200, MSGPACK_TYPE, pack_msgpack(result.model_dump()))
    except KmetaError:
        if not isinstance(result, BatchResult):
            raise
    items = [_packable(item, number) for number, item in enumerate(result.results)]
    return Reply(200, MSGPACK_TYPE, pack_msgpack(BatchResult(results=items).model_dump()))


def settle_garbage_collector() -> None:
    """Requests make many objects and few cycles, so collections mostly find nothing."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def _parsed(call: Call, operation: Operation) -> object:
    if operation.takes_blob:
        is_text = call.content_type.startswith(b"text/plain")
        return _unhexed(call.body) if is_text else call.body
    if b"msgpack" not in call.content_type:
        if not looks_like_text(call.body):
            raise malformed(
                "the body is binary; label MessagePack as such, and decode a blob first"
            )
        return parse_json(call.body)
    data = parse_msgpack(call.body)
    points = data.get("points") if isinstance(data, dict) else None
    if (
        len(call.body) - (len(points) if isinstance(points, bytes) else 0)
        > operation.max_body_bytes
    ):
        raise body_too_large(operation)
    return data


def _unhexed(body: bytes | bytearray) -> bytes | bytearray:
    """No blob starts with hexadecimal digits, so a mislabelled one is still read."""
    try:
        return bytes.fromhex(body.decode("ascii"))
    except ValueError:
        return body


def _packable(item: BatchItem, number: int) -> BatchItem:
    try:
        pack_msgpack(item.model_dump())
    except KmetaError as refusal:
        return BatchItem.refused(refusal, number)
    return item

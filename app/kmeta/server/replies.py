"""Results and refusals as the bytes of a reply."""

from typing import Any, NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.core.problem import Problem
from kmeta.operations.batching import BatchItem, BatchResult
from kmeta.wire.formats import (
    BLOB_TYPE,
    JSON_TYPE,
    MSGPACK_TYPE,
    pack_msgpack,
)

PROBLEM_TYPE = "application/problem+json"


class Reply(NamedTuple):
    status: int
    media_type: str
    body: bytes
    # For the log, when kmeta or its machine is at fault.
    defect: str = ""


def problem_reply(refusal: KmetaError) -> Reply:
    return Reply(
        refusal.status, PROBLEM_TYPE, Problem.from_error(refusal).model_dump_json().encode()
    )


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


def _packable(item: BatchItem, number: int) -> BatchItem:
    try:
        pack_msgpack(item.model_dump())
    except KmetaError as refusal:
        return BatchItem.refused(refusal, number)
    return item

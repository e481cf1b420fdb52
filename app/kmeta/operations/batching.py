"""Many requests in one call, each succeeding or failing by itself."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_BATCH_REQUESTS
from kmeta.core.model import Maybe, Model, Result, at_most
from kmeta.core.problem import Problem
from kmeta.core.text import quoted, suggestion
from kmeta.operations.operation import Operation

# Items are read one by one, so that a bad one cannot fail the others.
_Item = Annotated[
    Any,
    WithJsonSchema(
        {"type": "object", "properties": {"op": {"type": "string"}}, "required": ["op"]}
    ),
]


class BatchRequest(Model):
    requests: Annotated[list[_Item], at_most(MAX_BATCH_REQUESTS)] = Field(
        description="Each is `op` and that operation's own request fields."
    )


class BatchItem(Result):
    """One of `result` and `error`."""

    result: Maybe[Any] = None
    error: Maybe[Problem] = None

    @classmethod
    def refused(cls, refusal: KmetaError, number: int) -> "BatchItem":
        return cls(error=Problem.from_error(refusal.moved("", f"/requests/{number}")))


class BatchResult(Result):
    """An answer for each request, in order."""

    results: list[BatchItem]


def run_batch(request: BatchRequest, operations: Mapping[str, Operation]) -> BatchResult:
    results: list[object] = []
    for number, item in enumerate(request.requests):
        try:
            checkpoint()
            operation = operation_of(item, operations)
            fields = item.copy()
            del fields["op"]
            results.append({"result": operation.run(fields)})
        except KmetaError as refusal:
            results.append(BatchItem.refused(refusal, number))
    return BatchResult.from_data({"results": results})


def operation_of(item: object, operations: Mapping[str, Operation]) -> Operation:
    name = item.get("op") if isinstance(item, dict) else None
    if not isinstance(name, str):
        raise malformed(f"each request is an object with an 'op'; found {quoted(item)}")
    if (operation := operations.get(name.lower())) is None:
        raise malformed(f"a batch cannot run {quoted(name)}; {suggestion(name, operations)}", "/op")
    return operation

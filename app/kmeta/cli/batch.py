"""The command that runs many calls at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from kmeta.cli.files import read_limited
from kmeta.cli.invocation import Invocation, operation_command

if TYPE_CHECKING:
    from kmeta.operations.batching import BatchResult


@operation_command(source="file")
def batch(run: Invocation) -> None:
    """Run up to 1,000 requests from one JSON file.

    FILE holds {"requests": [...]} or just the list. Each request is "op" and that operation's
    fields. A refused request is reported in its place, and fails no other.

    \b
    Example:
      kmeta batch requests.json
    """
    from kmeta.operations.sizes import check_parsed, check_unparsed
    from kmeta.operations.table import OPERATIONS
    from kmeta.wire.formats import parse_json

    operation = OPERATIONS["batch"]
    text = read_limited(str(run.file), operation.max_launch_bytes)
    check_unparsed(text, operation)
    data = parse_json(text)
    request = {"requests": data} if isinstance(data, list) else data
    check_parsed(request, len(text), operation)
    result = run.calls.run(operation, request)
    run.show(result, _batch_lines(result))


def _batch_lines(result: BatchResult) -> Iterator[str]:
    width = len(str(len(result.results) - 1))
    for number, item in enumerate(result.results):
        answer: Any = item.result
        outcome = item.error.to_error() if item.error else answer.model_dump_json()
        yield f"{number:>{width}}  {'refused' if item.error else 'ok':7}  {outcome}"

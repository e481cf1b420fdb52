"""One row of the table of operations."""

from collections.abc import Callable
from typing import Any

from kmeta.core.limits import MAX_BODY_BYTES, MAX_DOCUMENT_BODY_BYTES
from kmeta.wire.formats import as_bytes


class Operation:
    """A function, whose name, docstring and annotations say all but how much input it takes.

    `example` is a request that runs. For an operation that takes a blob, it is the bytes or a
    request for `encode`.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        example: dict[str, Any] | bytes,
        *,
        max_body_bytes: int = MAX_BODY_BYTES,
        max_packed_bytes: int = 0,
        takes_launch: bool = False,
    ) -> None:
        self.function = function
        self.example = example
        self.name = function.__name__
        self.summary = function.__doc__ or ""
        self.request_type = function.__annotations__["request"]
        self.result_type = function.__annotations__["return"]
        self.takes_blob = self.request_type is bytes
        self.gives_blob = self.result_type is bytes
        self.max_body_bytes = max_body_bytes
        self.max_packed_bytes = max_packed_bytes
        # The limit on a body that holds a launch.
        self.max_launch_bytes = MAX_DOCUMENT_BODY_BYTES if takes_launch else max_body_bytes

    def request_from(self, data: object) -> Any:
        return as_bytes(data) if self.takes_blob else self.request_type.from_data(data)

    def run(self, data: object) -> Any:
        return self.function(self.request_from(data))

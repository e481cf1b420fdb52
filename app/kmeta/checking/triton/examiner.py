"""What capturing and guarding share: adding what is known of arrays to a launch, and judging it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kmeta.checking.contents import contents_of, holds_integers
from kmeta.checking.hints import Hints
from kmeta.checking.triton.launches import Given
from kmeta.checking.triton.tensors import source_of
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.rules import Usage
from kmeta.operations.validation import ValidateRequest, ValidateResult, validate


class LiveArray(NamedTuple):
    name: str
    source: Any
    doc: Array


def live_arrays(launch: Launch, given: Sequence[Given]) -> Iterator[LiveArray]:
    for argument, one in zip(launch.arguments or [], given, strict=True):
        if isinstance(argument.doc, Array) and (source := source_of(one.value)) is not argument.doc:
            yield LiveArray(one.name, source, argument.doc)


@dataclass(frozen=True)
class Examiner:
    # It holds the options, and its document is replaced.
    request: ValidateRequest
    hints: Hints

    def judge(self, launch: Launch) -> ValidateResult:
        return validate(self.request.model_copy(update={"doc": launch}))

    def informed(
        self, launch: Launch, given: Sequence[Given], usage: Usage, readable: Container[str]
    ) -> Launch:
        """With the hints, and the contents of the `readable` arguments that hold integers."""
        arguments = []
        for argument, one in zip(launch.arguments or [], given, strict=True):
            fields, doc = dict(argument), argument.doc
            if doc is not None:
                source, layout = source_of(one.value), doc.layout()
                is_read, is_written = one.name in usage.read, one.name in usage.written
                if is_written or not is_read:
                    fields["fully_written"] = self.hints.is_fully_written(source, layout)
                if (ends := self.hints.range_of(source, layout)) is not None:
                    fields["value_range"] = ends
                elif one.name in readable and isinstance(doc, Array) and holds_integers(doc):
                    fields |= contents_of(source, doc) if is_read and not is_written else {}
            arguments.append(fields)
        return launch.model_copy(update={"arguments": arguments})

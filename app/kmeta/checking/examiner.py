"""Adding what is known of live arrays to a launch, and judging it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kmeta.checking.contents import contents_of, holds_integers
from kmeta.checking.hints import Hints
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.tracing import Usage
from kmeta.kinds.strided import Strided
from kmeta.operations.validation import ValidateRequest, ValidateResult, passes, validate

_NO_CODE = (
    "no access is checked, since no Triton IR says what runs: this is a Gluon kernel, or a file "
    "overrides one of its later stages"
)


class LiveArray(NamedTuple):
    name: str
    source: Any
    doc: Array


def live_arrays(launch: Launch, sources: Sequence[Any]) -> Iterator[LiveArray]:
    """`sources` has the user's own object for each argument."""
    arguments = zip(launch.argument_names(), launch.arguments or [], sources, strict=True)
    for name, argument, source in arguments:
        if isinstance(argument.doc, Array) and not isinstance(source, Strided):
            yield LiveArray(name, source, argument.doc)


@dataclass(frozen=True)
class Examiner:
    # It holds the options, and its document is replaced.
    request: ValidateRequest
    hints: Hints

    def judge(self, launch: Launch) -> ValidateResult:
        result = validate(self.request.model_copy(update={"doc": launch}))
        if launch.has_code:
            return result
        # `validate` would pass it on its arguments alone.
        findings = [*result.findings, finding("not_proved", "/doc/code", _NO_CODE)]
        valid = passes(findings, strict=self.request.strict, ignore=self.request.ignore)
        return result.model_copy(update={"findings": findings, "valid": valid, "proved": False})

    def informed(
        self, launch: Launch, sources: Sequence[Any], usage: Usage, readable: Container[str]
    ) -> Launch:
        """With the hints, and the contents of the `readable` arguments that hold integers."""
        arguments = []
        given = zip(launch.argument_names(), launch.arguments or [], sources, strict=True)
        for name, argument, source in given:
            fields, doc = dict(argument), argument.doc
            if doc is not None:
                layout, is_read, is_written = (
                    doc.layout(),
                    name in usage.read,
                    name in usage.written,
                )
                if is_written or not is_read:
                    fields["fully_written"] |= self.hints.is_fully_written(source, layout)
                if (ends := self.hints.range_of(source, layout)) is not None:
                    fields |= {"values": None, "value_range": ends}
                elif name in readable and isinstance(doc, Array) and holds_integers(doc):
                    fields |= contents_of(source, doc) if is_read and not is_written else {}
            arguments.append(fields)
        return launch.model_copy(update={"arguments": arguments})

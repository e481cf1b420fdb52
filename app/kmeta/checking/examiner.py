"""Adding what is known of live arrays to a launch, and judging it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kmeta.checking.addresses import LiveMemory, Named
from kmeta.checking.comments import judged_with_comments
from kmeta.checking.contents import contents_of, holds_integers, is_readable
from kmeta.checking.hints import Hints
from kmeta.core.limits import MAX_POINTERS
from kmeta.kinds.array.model import Array
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import Part, Passable, Pointee
from kmeta.kinds.launch.tracing import Usage
from kmeta.kinds.strided import Strided
from kmeta.operations.accepting import AcceptRule, Subjects, with_acceptance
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


def readable_among(arrays: Iterable[LiveArray]) -> set[str]:
    """The names of those whose integers can be read."""
    return {
        name for name, source, doc in arrays if holds_integers(doc) and is_readable(source, doc)
    }


@dataclass(frozen=True)
class Examiner:
    # It holds the options, and its document is replaced.
    request: ValidateRequest
    hints: Hints
    _memory: LiveMemory = field(default_factory=LiveMemory)

    def judge(self, launch: Launch, folders: Sequence[Path] = ()) -> ValidateResult:
        """With the comments in its source, which is also looked for in `folders`."""
        result = judged_with_comments(launch, partial(self._validated, launch), folders)
        return result if launch.has_code else self._left_open(launch, result)

    def _validated(self, launch: Launch, comments: list[AcceptRule]) -> ValidateResult:
        update = {"doc": launch, "accept": self.request.accept + comments}
        return validate(self.request.model_copy(update=update))

    def _left_open(self, launch: Launch, result: ValidateResult) -> ValidateResult:
        """`validate` would pass a launch with no code on its arguments alone."""
        findings, unused = with_acceptance(
            [*result.findings, finding("not_proved", "/doc/code", _NO_CODE)],
            Subjects(launch),
            self.request.accept,
        )
        valid = passes(findings, strict=self.request.strict, ignore=self.request.ignore)
        verdict = {"valid": valid, "proved": False, "unused_rules": unused or None}
        return result.model_copy(update={"findings": findings, **verdict})

    def with_pointers(
        self, launch: Launch, sources: Sequence[Any], usage: Usage, readable: Container[str]
    ) -> tuple[Launch, list[LiveArray]]:
        """With what the `readable` tables of addresses point to, and the arrays that this adds."""
        if not usage.has_untraced:
            return launch, []
        tables = {
            array.name: entries
            for array in live_arrays(launch, sources)
            if array.name in readable and (entries := self._named_by(array))
        }
        if not tables:
            return launch, []
        arguments = [
            dict(argument) | {"pointers": list(map(_as_pointee, tables[name]))}
            if name in tables
            else argument
            for name, argument in zip(launch.argument_names(), launch.arguments or [], strict=True)
        ]
        launch = launch.model_copy(update={"arguments": arguments})
        by_doc = {id(named.doc): named for entries in tables.values() for named in entries if named}
        return launch, [
            LiveArray(name, *by_doc[id(part.doc)][:2])
            for name, _, part in launch.parts()
            if isinstance(part, Pointee) and id(part.doc) in by_doc
        ]

    def _named_by(self, array: LiveArray) -> list[Named | None] | None:
        layout = array.doc.layout()
        if array.doc.dtype not in ("int64", "uint64") or layout.elements > MAX_POINTERS:
            return None
        if self.hints.range_of(array.source, layout) is not None:
            return None
        addresses = contents_of(array.source, array.doc).get("values", [])
        return self._memory.named_by(array.source, addresses)

    def informed(
        self,
        launch: Launch,
        sources: Sequence[Any],
        usage: Usage,
        readable: Container[str],
        pointees: Sequence[LiveArray] = (),
    ) -> Launch:
        """With the hints, and the contents of the `readable` arrays that hold integers."""

        def with_facts(part: Part, name: str, source: Any) -> dict[str, Any]:
            return dict(part) | self._facts(part, name, source, usage, name in readable)

        arguments, waiting = [], {id(array.doc): array for array in pointees}
        given = zip(launch.argument_names(), launch.arguments or [], sources, strict=True)
        for name, argument, source in given:
            fields = with_facts(argument, name, source)
            if argument.pointers:
                # Only the first element that points to an array says what it holds.
                fields["pointers"] = [
                    with_facts(entry, array.name, array.source)
                    if entry and (array := waiting.pop(id(entry.doc), None))
                    else entry
                    for entry in argument.pointers
                ]
            arguments.append(fields)
        return launch.model_copy(update={"arguments": arguments})

    def _facts(
        self, part: Part, name: str, source: Any, usage: Usage, may_read: bool
    ) -> dict[str, Any]:
        if (doc := part.doc) is None:
            return {}
        layout, is_only_read = doc.layout(), name in usage.read and name not in usage.written
        is_whole = not is_only_read and self.hints.is_fully_written(source, layout)
        facts: dict[str, Any] = {"fully_written": part.fully_written or is_whole}
        if isinstance(part, Passable) and part.pointers is not None:
            return facts
        if (ends := self.hints.range_of(source, layout)) is not None:
            return facts | {"values": None, "value_range": ends}
        if may_read and is_only_read and isinstance(doc, Array) and holds_integers(doc):
            return facts | contents_of(source, doc)
        return facts


def _as_pointee(named: Named | None) -> dict[str, Any] | None:
    return None if named is None else {"doc": named.doc, "pointer_offset": named.pointer_offset}

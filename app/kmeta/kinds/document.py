"""What every document can do.

Operations ask for an ability with `require`, so that nothing outside `kinds/` switches on a kind.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ConfigDict

from kmeta.analysis.launches.verdicts import AccessVerdict, Checks
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding, IsAccepted, accepts_none
from kmeta.core.layout import Layout
from kmeta.core.limits import MAX_BODY_BYTES, RACE_SECONDS
from kmeta.core.model import Model
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.devices import Device
from kmeta.wire.formats import as_bytes, parse_json
from kmeta.wire.frame import damaged_body, read_frame, write_frame
from kmeta.wire.reader import Reader, magic_bytes


class EntryChecks(Model):
    """What compiled code checks of its arguments before it runs. Each kind knows its own."""

    @abstractmethod
    def in_order(self, findings: list[Finding]) -> list[Finding]:
        """The findings of several arguments, as code that takes them all would meet them."""


@dataclass(frozen=True)
class Target:
    """Where a document is going, which decides the rules beyond its own."""

    entry_checks: EntryChecks | None = None
    device: Device | None = None
    row_alignment_bytes: int | None = None
    # Of a launch: those that are a finding unless they are decided.
    required_checks: Sequence[str] = ()
    race_seconds: float = RACE_SECONDS
    is_accepted: IsAccepted = accepts_none


class Judgement(NamedTuple):
    findings: Iterable[Finding]
    # For a document that holds real code.
    accesses: list[AccessVerdict] | None = None
    # For a launch.
    checks: Checks | None = None


def _require_kind(schema: dict[str, Any]) -> None:
    schema["required"] = ["kind", *schema.get("required", [])]


class Document(Model):
    """One piece of kernel metadata, with a JSON form and a binary form."""

    model_config = ConfigDict(json_schema_extra=_require_kind)

    MAGIC: ClassVar[str]
    # As JSON, for the operations that have the usual limit.
    MAX_FILE_BYTES: ClassVar[int] = MAX_BODY_BYTES
    # Ends the refusal to save one that is too large.
    SHRINKING: ClassVar[str] = ""

    kind: str

    @classmethod
    def kind_name(cls) -> str:
        return str(cls.model_fields["kind"].default)

    def to_json(self, *, indent: int | None = None) -> str:
        return self.model_dump_json(indent=indent)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.from_data(without_schema_key(parse_json(as_bytes(text, takes_text=True))))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Unlike Pydantic's own, this checks and normalises what `update` changes.

        A derived field that no longer suits the new ones, such as the strides, is derived again.
        """
        copy = super().model_copy(deep=deep)
        return copy._without(self._outdated_by(update), update) if update else copy

    def _outdated_by(self, update: Mapping[str, Any]) -> Set[str]:
        return set()

    def _without(self, dropped: Set[str], update: Mapping[str, Any]) -> Self:
        kept = {name: value for name, value in self if name not in dropped}
        return self.from_data({**kept, **update})

    def to_bytes(self) -> bytes:
        """The blob. Equal documents give equal bytes."""
        fields = _stored_form(self)
        del fields["kind"]
        try:
            return write_frame(self.MAGIC, fields)
        except KmetaError as refusal:
            raise KmetaError(refusal.code, refusal.detail + self.SHRINKING) from None

    @classmethod
    def from_bytes(cls, blob: bytes | bytearray | memoryview) -> Self:
        return cls.read_blob(Reader(as_bytes(blob)))

    @classmethod
    def claims_blob(cls, blob: bytes) -> bool:
        """Whether the first bytes say that the blob is of this kind."""
        return blob.startswith(magic_bytes(cls.MAGIC))

    @classmethod
    def read_blob(cls, reader: Reader) -> Self:
        fields = read_frame(reader, cls.MAGIC)
        try:
            return cls.from_data(fields)
        except KmetaError as refusal:
            raise damaged_body(refusal) from None

    @abstractmethod
    def description(self) -> DescribeResult: ...

    @abstractmethod
    def findings(self, target: Target) -> Iterator[Finding]:
        """All that is wrong with the document, in the order in which upstream would notice."""

    def judgement(self, target: Target) -> Judgement:
        return Judgement(self.findings(target))

    def kernel_names(self, path: str) -> list[str]:
        """Of the kernel that a finding at `path` is about: its plain name, and then others."""
        return []


class InMemory(Document):
    """A document that places one or more views in memory."""

    @abstractmethod
    def views(self) -> Mapping[str | None, Layout]:
        """The layouts by name; a document that is one view has no name for it."""

    @abstractmethod
    def picture(self, highlight: Layout | None) -> str: ...


def without_schema_key(data: object) -> object:
    """An editor finds a file's schema by `$schema`, which is no part of the document."""
    if isinstance(data, dict) and "$schema" in data:
        return {name: value for name, value in data.items() if name != "$schema"}
    return data


def check_same_length(model: Model, reference: str, *others: str) -> None:
    """Refuse per-axis lists that disagree about the number of axes."""
    rank = len(getattr(model, reference))
    for name in others:
        values = getattr(model, name)
        if values is not None and len(values) != rank:
            detail = f"{name} has {len(values)} values and {reference} has {rank}; they must match"
            raise malformed(detail, f"/{name}")


def _stored_form(value: Any) -> Any:
    """Keys sorted, and without the fields that are at a constant default."""
    if isinstance(value, Model):
        return {
            name: _stored_form(getattr(value, name))
            for name, field in sorted(type(value).model_fields.items())
            if name == "kind" or getattr(value, name) != field.default
        }
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, dict):
        return dict(sorted(value.items()))
    if isinstance(value, list) and set(map(type, value)) != {int}:
        return [_stored_form(item) for item in value]
    return value

"""Storing and studying documents, whether or not they make sense."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from pydantic import Field

from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_CHANGES
from kmeta.core.model import Maybe, Result
from kmeta.core.problem import Problem
from kmeta.core.text import pointer
from kmeta.kinds.registry import AnyDocument, read_blob
from kmeta.operations.shared import DocumentRequest, DocumentResult
from kmeta.wire.reader import Reader


def encode(request: DocumentRequest) -> bytes:
    """A document's blob."""
    return request.doc.to_bytes()


def decode(request: bytes) -> DocumentResult:
    """The document that a blob holds."""
    return DocumentResult.from_data({"doc": read_blob(Reader(request))})


class BlobField(Result):
    """Bytes of a blob, and what they mean."""

    offset: int
    size: int
    path: str
    value: Any = Field(description="Raw bytes are in hexadecimal, and cut after 64.")


class InspectResult(Result):
    """A blob, field by field."""

    kind: str | None = Field(description="The document's, if the whole blob decodes.")
    fields: list[BlobField] = Field(description="In order, covering every byte that was read.")
    error: Problem | None = Field(description="Where and why reading stopped.")


def inspect(request: bytes) -> InspectResult:
    """Each field of a blob with its offset, size and value; for a damaged one, where it broke."""
    reader = Reader(request, traced=True)
    kind = error = None
    try:
        kind = read_blob(reader).kind
    except KmetaError as refusal:
        if refusal.blob_offset is None:
            raise
        error = Problem.from_error(refusal)
    fields = [span._asdict() for span in reader.spans]
    return InspectResult.from_data({"kind": kind, "fields": fields, "error": error})


class DiffRequest(DocumentRequest):
    other: AnyDocument


class Change(Result):
    """One value that differs. null stands for a value that one side lacks."""

    path: str = Field(description="A JSON pointer into the documents.")
    old: Any
    new: Any


class DiffResult(Result):
    """How `other` differs from `doc`."""

    changes: list[Change]
    omitted_changes: Maybe[int] = Field(default=None, description="Those past the first 100,000.")


def diff(request: DiffRequest) -> DiffResult:
    """The fields in which two documents differ, once both are normalised."""
    found = _changes(request.doc.model_dump(), request.other.model_dump(), "")
    changes = [Change(path=path, old=old, new=new) for path, old, new in islice(found, MAX_CHANGES)]
    return DiffResult(changes=changes, omitted_changes=sum(1 for _ in found) or None)


def _changes(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if old.get(key) != new.get(key):
                yield from _changes(old.get(key), new.get(key), path + pointer(key))
    elif isinstance(old, list) and isinstance(new, list):
        for position, pair in enumerate(zip_longest(old, new)):
            yield from _changes(*pair, f"{path}/{position}")
    else:
        yield path, old, new

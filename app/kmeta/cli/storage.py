"""Commands that store and study blobs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from kmeta.cli.files import STANDARD_STREAM, read_limited, write_output
from kmeta.cli.invocation import FILE, SAVES_DOCUMENT, Invocation, operation_command
from kmeta.cli.text import table
from kmeta.core.limits import MAX_BLOB_BYTES
from kmeta.core.text import clipped

if TYPE_CHECKING:
    from kmeta.operations.storage import DiffResult, InspectResult

_BYTES_PER_LINE = 8
_MAX_LINES_PER_FIELD = 4
_MAX_VALUE_CHARS = 60


@operation_command(output="Save the blob. Default: standard output, unless that is a terminal.")
def encode(run: Invocation) -> None:
    """Write a document as a blob.

    \b
    Example:
      kmeta encode image.json -o image.bin
    """
    if run.as_json or (run.output or "").lower().endswith(".json"):
        raise click.UsageError("A blob is not JSON; kmeta decode writes that.")
    write_output(run.output or STANDARD_STREAM, run.calls.encode(run.document()), is_binary=True)


@operation_command(source="file", output=SAVES_DOCUMENT)
def decode(run: Invocation) -> None:
    """Print the document that a blob holds.

    \b
    Example:
      kmeta decode image.bin -o image.json
    """
    run.show_document(run.calls.decode(read_limited(str(run.file), MAX_BLOB_BYTES)))


@operation_command(source="file")
def inspect(run: Invocation) -> None:
    """Dump a blob with its fields marked, and where it is damaged.

    \b
    Example:
      kmeta inspect image.bin
    """
    blob = read_limited(str(run.file), MAX_BLOB_BYTES)
    result = run.calls.inspect(blob)
    run.show(result, _hex_dump(blob, result))


def _hex_dump(blob: bytes, result: InspectResult) -> Iterator[str]:
    rows = [("offset", "bytes", "field", "value")]
    for field in result.fields:
        rows += _hex_rows(blob, field.offset, field.size, field.path, _value_text(field.value))
    read_bytes = sum(field.size for field in result.fields)
    if read_bytes < len(blob):
        rows += _hex_rows(blob, read_bytes, len(blob) - read_bytes, "(not read)", "")
    yield from table(rows)
    if result.error is not None:
        yield f"damaged: {result.error.to_error()}"


def _hex_rows(
    blob: bytes, offset: int, size: int, path: str, value: str
) -> Iterator[tuple[str, str, str, str]]:
    end = min(offset + size, offset + _BYTES_PER_LINE * _MAX_LINES_PER_FIELD)
    for start in range(offset, end, _BYTES_PER_LINE):
        digits = blob[start : min(start + _BYTES_PER_LINE, end)].hex(" ")
        yield f"{start:06x}", digits, clipped(path, 70), value
        path = value = ""
    if end < offset + size:
        yield "", f"({offset + size - end} more)", "", ""


def _value_text(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), _MAX_VALUE_CHARS)


@operation_command(source="file")
@click.argument("other", type=FILE)
def diff(run: Invocation, other: str) -> None:
    """Compare two documents or blobs, field by field.

    \b
    Example:
      kmeta diff image.json image.bin
    """
    result = run.calls.diff(run.document(), run.other_document(other))
    run.show(result, _changes(result))


def _changes(result: DiffResult) -> Iterator[str]:
    rows = [(one.path, _value_text(one.old), "->", _value_text(one.new)) for one in result.changes]
    yield from table(rows or [["no differences"]])
    if result.omitted_changes:
        yield f"and {result.omitted_changes} more"


COMMANDS = [encode, decode, inspect, diff]

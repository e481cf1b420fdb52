"""What the commands share: where the document comes from, who answers, and where output goes."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from kmeta.checking.progress import progress_on_terminal
from kmeta.cli import values
from kmeta.cli.files import STANDARD_STREAM, check_size, is_compiled, read_limited, write_output
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES, MIB
from kmeta.core.text import clipped, printable

if TYPE_CHECKING:
    from kmeta.core.model import Result
    from kmeta.kinds.document import Document
    from kmeta.operations.calls import Calls

EXIT_INVALID = 1
EXIT_REFUSED = 2
# As a shell reports an end by SIGINT. Click's own 1 would look like a fault.
EXIT_INTERRUPTED = 130

Command = Callable[..., None]

_ARRAY_OPTIONS = {
    "shape": (values.INTEGERS, "Instead of FILE: an array of this shape."),
    "dtype": (str, "The array's type, such as f32."),
    "element_size": (values.INTEGER, "Its element's bytes, instead of a type."),
    "strides": (values.INTEGERS, "Its strides in elements."),
    "byte_strides": (values.INTEGERS, "Its strides in bytes."),
    "byte_offset": (values.INTEGER, "Bytes from its base to its first element."),
    "allocation_size": (values.INTEGER, "Bytes allocated from its base."),
    "address": (values.INTEGER, "Its base address."),
}
FILE = click.Path(allow_dash=True)


class Invocation:
    """One run of one command."""

    def __init__(self, operation: str, options: dict[str, Any]) -> None:
        """Takes the shared options out of `options`."""
        self._operation = operation
        self.as_json: bool = options.pop("json")
        self.output: str | None = options.pop("output", None)
        self.file: str | None = options.pop("file", None)
        self._server: str | None = options.pop("server", None)
        given = {name: options.pop(name, None) for name in _ARRAY_OPTIONS}
        self._array = {name: value for name, value in given.items() if value is not None}

    @functools.cached_property
    def calls(self) -> Calls:
        if self._server:
            from kmeta.client import Client

            return click.get_current_context().with_resource(Client(self._server))
        from kmeta.operations.calls import LocalCalls

        return LocalCalls()

    def document(self) -> Any:
        return self.document_from(self.file)

    def document_from(self, path: str | None) -> Any:
        """The document in a file or, without one, the array that the options describe."""
        if (path is None) == (not self._array):
            raise click.UsageError("Give either FILE, or an array as --shape and --dtype.")
        return {"kind": "array", **self._array} if path is None else self.load(path)

    def other_document(self, path: str, field: str = "other", **filters: Any) -> Any:
        """A second file, whose faults must not be taken for the first one's."""
        try:
            return self.load(path, **filters)
        except KmetaError as refusal:
            raise refusal.moved("", f"/{field}") from None

    def load(self, path: str, **filters: Any) -> Any:
        """JSON, a blob, or compiled code, which is scanned with the `filters`.

        Only a command that has filters takes a folder: the others would pass over its documents.
        """
        from kmeta.core.errors import malformed
        from kmeta.kinds.registry import is_blob, max_file_bytes
        from kmeta.operations.table import OPERATIONS
        from kmeta.wire.binaries import binary_format
        from kmeta.wire.formats import decode_text, parse_json

        if path != STANDARD_STREAM and (is_compiled(path) or (filters and os.path.isdir(path))):
            with progress_on_terminal("scanning, in MiB"):
                return self.calls.scan(path, **filters).doc
        data = read_limited(path, MAX_DOCUMENT_BODY_BYTES)
        if binary_format(data) is not None:
            return self.calls.scan(data, **filters).doc
        if is_blob(data):
            return self.calls.decode(data).doc
        if filters and not decode_text(data, errors="replace").lstrip().startswith("{"):
            raise malformed("this text is neither PTX nor a saved scan; compile source first")
        doc = parse_json(data)
        check_size(data, max(OPERATIONS[self._operation].max_body_bytes, max_file_bytes(doc)))
        # What --json printed can be piped into the next command.
        is_result = isinstance(doc, dict) and "kind" not in doc and "doc" in doc
        if is_result and doc.keys() <= {"doc", "moved_bytes", "findings"}:
            return doc["doc"]
        return doc

    def show(self, result: Result, lines: Iterable[str]) -> None:
        """Print the result for a program or, as `lines`, for a person."""
        if self.output == STANDARD_STREAM:
            return
        if self.as_json:
            click.echo(result.model_dump_json().encode())
        elif text := "\n".join(map(printable, lines)):
            click.echo(text)

    def save(self, doc: Document) -> None:
        if self.output is None:
            return
        if self.output.lower().endswith(".json"):
            write_output(self.output, _json_file(doc), is_binary=False)
        else:
            write_output(self.output, self.calls.encode(doc), is_binary=True)

    def show_document(self, result: Any, remarks: Iterable[str] = ()) -> None:
        """Save or print a result's document. Remarks go to standard error, out of a pipe's way."""
        from kmeta.cli.text import json_lines

        self.save(result.doc)
        self.show(result, json_lines(result.doc.model_dump()) if self.output is None else ())
        if not self.as_json:
            for line in remarks:
                click.echo(printable(line), err=True)


def _json_file(doc: Document) -> bytes:
    """Laid out for people while it is small. One that could not be read back is refused."""
    from kmeta.cli.text import json_lines
    from kmeta.wire.formats import check_json_size

    data = doc.to_json().encode()
    if len(data) < MIB:
        return ("\n".join(json_lines(doc.model_dump())) + "\n").encode()
    try:
        check_size(data, MAX_DOCUMENT_BODY_BYTES)
        check_json_size(data)
    except KmetaError as refusal:
        detail = f"the file could not be read back, as {refusal.detail}{doc.SHRINKING}"
        raise KmetaError(refusal.code, detail) from None
    return data


def operation_command(
    *, source: str = "any", output: str | None = None, is_local: bool = False
) -> Callable[[Command], click.Command]:
    """Make a command of a function named after its operation, which gets an `Invocation` first.

    `source` is "any" (FILE or the array options), "file", "array" (the options; the command
    declares its own files) or "none". `output` is the help for `-o`, if the command has it. A
    command that `is_local` cannot be sent to a service.
    """

    def decorate(function: Command) -> click.Command:
        @functools.wraps(function)
        def run(**options: Any) -> None:
            invocation = Invocation(function.__name__, options)
            function(invocation, **options)

        command = click.command(function.__name__.replace("_", "-"))(run)
        if source in ("any", "file"):
            command.params.insert(0, click.Argument(["file"], required=source == "file", type=FILE))
        if output is not None:
            command.params.append(click.Option(["-o", "--output"], type=FILE, help=output))
        text = (
            "Print the result as JSON." if is_local else "Print the result as the service gives it."
        )
        command.params.append(click.Option(["--json"], is_flag=True, help=text))
        if not is_local:
            text = "Send the call to this service, with KMETA_TOKEN if that is set."
            command.params.append(
                click.Option(
                    ["--server"], metavar="URL", envvar="KMETA_SERVER", show_envvar=True, help=text
                )
            )
        if source in ("any", "array"):
            for name, (kind, text) in _ARRAY_OPTIONS.items():
                flag = "--" + name.replace("_", "-")
                command.params.append(click.Option([flag], type=kind, help=text))
        return command

    return decorate


SAVES_DOCUMENT = "Save the document: JSON for *.json, else a blob."


def complain(failure: KmetaError | OSError, about: str | None = None) -> None:
    """One line on standard error, and then any that another program printed."""
    if isinstance(failure, OSError):
        about, cause = failure.filename or about, failure.strerror or str(failure)
    else:
        cause = str(failure)
    subject = "" if about is None else f"{clipped(str(about), 200)}: "
    click.echo(printable(f"kmeta: {subject}{cause}"), err=True)
    for note in getattr(failure, "__notes__", ()):
        click.echo(printable(note), err=True)

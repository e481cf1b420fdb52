"""The one exception that kmeta refuses with."""

from collections.abc import Iterator
from contextlib import contextmanager

from kmeta.core.text import clipped, quoted

# The status is a suggestion to whoever serves kmeta; nothing here knows HTTP.
STATUS_BY_CODE = {
    "malformed_request": 422,
    "malformed_blob": 422,
    "invalid_document": 422,
    "out_of_bounds": 422,
    "not_representable": 422,
    "unsupported": 422,
    "too_hard": 422,
    "too_large": 413,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "request_timeout": 408,
    "headers_too_large": 431,
    "internal_error": 500,
    "unavailable": 503,
}


class KmetaError(ValueError):
    """A refusal.

    `code` is stable and `detail` is for people. `path` is a JSON pointer into the request, or
    into the document that a blob holds. `blob_offset` counts bytes from the start of a blob.
    """

    def __init__(
        self, code: str, detail: str, path: str | None = None, blob_offset: int | None = None
    ) -> None:
        self.code = code
        self.detail = clipped(detail, 1000)
        self.path = clipped(path, 250) if path else None
        self.blob_offset = blob_offset
        super().__init__(code, self.detail, self.path, blob_offset)

    @property
    def status(self) -> int:
        return STATUS_BY_CODE.get(self.code, 422)

    def moved(self, old_root: str, new_root: str) -> "KmetaError":
        """The same refusal about a value that stands at `new_root` rather than `old_root`."""
        path = rerooted(self.path or "", old_root, new_root)
        return KmetaError(self.code, self.detail, path, self.blob_offset)

    def __str__(self) -> str:
        place = f" at {self.path}" if self.path else ""
        offset = "" if self.blob_offset is None else f" (byte {self.blob_offset})"
        return f"{self.code}{place}{offset}: {self.detail}"


def malformed(detail: str, path: str | None = None) -> KmetaError:
    return KmetaError("malformed_request", detail, path)


def rerooted(path: str, old_root: str, new_root: str) -> str:
    inside = path == old_root or path.startswith(old_root + "/")
    return new_root + path[len(old_root) :] if inside else path


@contextmanager
def document_at(root: str) -> Iterator[None]:
    """Point refusals at a document that is not the request's `/doc`."""
    try:
        yield
    except KmetaError as refusal:
        raise refusal.moved("/doc", root) from None


@contextmanager
def reading_files() -> Iterator[None]:
    """For the library, whose every failure is a `KmetaError`."""
    try:
        yield
    except OSError as error:
        detail = f"cannot read {quoted(str(error.filename))}: {error.strerror}"
        raise KmetaError("not_found", detail) from None

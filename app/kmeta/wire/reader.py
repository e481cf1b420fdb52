"""A cursor over a blob that never reads past its end, and can note each field that it reads."""

from typing import NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_BLOB_BYTES, MAX_BLOB_RECORDS, MAX_LISTED_FIELDS
from kmeta.core.text import counted, mebibytes, quoted

_SHOWN_BYTES = 64


class Span(NamedTuple):
    """One field of a blob."""

    offset: int
    size: int
    path: str
    value: object


def check_blob_size(size_bytes: int) -> None:
    if size_bytes > MAX_BLOB_BYTES:
        raise KmetaError("too_large", f"the blob is past the limit of {mebibytes(MAX_BLOB_BYTES)}")


def magic_bytes(magic: str) -> bytes:
    """A magic is an integer with its first letter in the top byte, so files show it reversed."""
    return magic.encode()[::-1]


def damaged(path: str, offset: int, expected: str, found: object) -> KmetaError:
    field = path.rpartition("/")[2]
    return KmetaError(
        "malformed_blob",
        f"{field + ': ' if field else ''}expected {expected}, found {found}",
        path,
        offset,
    )


class Reader:
    """With `traced`, `spans` covers every byte read so far."""

    __slots__ = ("_records", "data", "offset", "spans", "traced")

    def __init__(self, data: bytes, *, traced: bool = False) -> None:
        check_blob_size(len(data))
        self.data = data
        self.offset = 0
        self.traced = traced
        self.spans: list[Span] = []
        self._records = 0

    @property
    def bytes_left(self) -> int:
        return len(self.data) - self.offset

    def take(self, size: int, path: str) -> bytes:
        start = self.offset
        taken = self.data[start : start + size]
        if len(taken) < size:
            found = f"only {len(taken)}; the blob is cut short"
            raise damaged(path, start, counted(size, "byte"), found)
        self.offset = start + size
        return taken

    def note(self, size: int, path: str, value: object) -> None:
        """Record that the last `size` bytes were one field."""
        if not self.traced or not size:
            return
        if len(self.spans) < MAX_LISTED_FIELDS:
            self.spans.append(Span(self.offset - size, size, path, _shown(value)))
        else:
            start = self.spans[MAX_LISTED_FIELDS - 1].offset
            rest = f"read, but past the limit of {MAX_LISTED_FIELDS:,} listed fields"
            self.spans[-1] = Span(start, self.offset - start, "", rest)

    def integer(self, size: int, path: str, *, signed: bool = False) -> int:
        value = int.from_bytes(self.take(size, path), "little", signed=signed)
        if self.traced:
            self.note(size, path, value)
        return value

    def expect_integer(self, size: int, path: str, expected: int) -> None:
        if (found := self.integer(size, path)) != expected:
            raise damaged(path, self.offset - size, str(expected), found)

    def expect_magic(self, magic: str, path: str) -> None:
        found = self.take(4, path)
        if found != magic_bytes(magic):
            wanted = f"the magic {magic} (stored as {magic[::-1]})"
            raise damaged(path, self.offset - 4, wanted, quoted(found))
        self.note(4, path, magic)

    def count(self, size: int, path: str, item_bytes: int) -> int:
        """A count, refused unless that many items of `item_bytes` or more are still there."""
        count = self.integer(size, path)
        if count * item_bytes > self.bytes_left:
            fitting = self.bytes_left // item_bytes
            wanted = f"at most {fitting}, as only {counted(self.bytes_left, 'byte')} remain"
            found = f"{count}; the blob is cut short, or this count is damaged"
            raise damaged(path, self.offset - size, wanted, found)
        return count

    def admit_records(self, count: int) -> None:
        self._records += count
        if self._records > MAX_BLOB_RECORDS:
            detail = f"the blob is past the limit of {MAX_BLOB_RECORDS:,} records"
            raise KmetaError("too_large", detail, blob_offset=self.offset)

    def expect_end(self) -> None:
        if self.bytes_left:
            found = counted(self.bytes_left, "trailing byte")
            raise damaged("", self.offset, "the end of the blob", found)


def _shown(value: object) -> object:
    if isinstance(value, bytes):
        return value[:_SHOWN_BYTES].hex() + ("…" if len(value) > _SHOWN_BYTES else "")
    return value

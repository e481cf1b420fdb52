"""Binary records as data, called codecs. One description serves reading, writing and inspecting.

Values are plain dicts, lists, integers and strings, as in a JSON document. Everything is
little-endian and packed. Whatever a codec reads, it writes back as the same bytes.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat, starmap
from operator import itemgetter
from typing import Any

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_LISTED_FIELDS
from kmeta.wire.fields import Boolean, Codec, Integer
from kmeta.wire.reader import Reader, check_blob_size, magic_bytes


class Fields:
    """Named values one after another. A codec of None is a field that this codec lacks."""

    def __init__(self, **codecs: Codec | None) -> None:
        self.codecs = {name: codec for name, codec in codecs.items() if codec is not None}
        self.min_bytes = sum(codec.min_bytes for codec in self.codecs.values())

    def read(self, reader: Reader, path: str) -> dict[str, Any]:
        return {name: codec.read(reader, f"{path}/{name}") for name, codec in self.codecs.items()}

    def write(self, out: bytearray, value: Mapping[str, Any]) -> None:
        for name, codec in self.codecs.items():
            codec.write(out, value.get(name))


@dataclass(frozen=True)
class Several:
    """A fixed number of items."""

    count: int
    item: Codec

    @property
    def min_bytes(self) -> int:
        return self.count * self.item.min_bytes

    def read(self, reader: Reader, path: str) -> list[Any]:
        items = []
        for position in range(self.count):
            checkpoint()
            items.append(self.item.read(reader, f"{path}/{position}"))
        return items

    def write(self, out: bytearray, value: Sequence[object]) -> None:
        for item in value:
            self.item.write(out, item)


class Counted:
    """A count, then that many items."""

    def __init__(self, count: Integer, item: Codec) -> None:
        self._count, self._item = count, item
        self.min_bytes = count.min_bytes

    def read(self, reader: Reader, path: str) -> list[Any]:
        count = reader.count(self.min_bytes, f"{path}/count", self._item.min_bytes)
        reader.admit_records(count)
        return self._read_items(reader, path, count)

    def write(self, out: bytearray, value: Sequence[Any]) -> None:
        self._count.write(out, len(value))
        self._write_items(out, value)

    def _read_items(self, reader: Reader, path: str, count: int) -> list[Any]:
        return Several(count, self._item).read(reader, path)

    def _write_items(self, out: bytearray, items: Sequence[Any]) -> None:
        Several(len(items), self._item).write(out, items)


class Table(Counted):
    """Counted rows of integers, which `struct` handles many times faster than a field at a time."""

    def __init__(self, count: Integer, **columns: Integer) -> None:
        super().__init__(count, Fields(**columns))
        self._names = tuple(columns)
        self._values_of = itemgetter(*columns)
        self._row = struct.Struct("<" + "".join(one.struct_code for one in columns.values()))

    def _read_items(self, reader: Reader, path: str, count: int) -> list[Any]:
        rows = []
        if reader.traced:
            listed = min(count, (MAX_LISTED_FIELDS - len(reader.spans)) // len(self._names) + 1)
            rows = super()._read_items(reader, path, listed)
        data = reader.take((count - len(rows)) * self._row.size, path)
        reader.note(len(data), path, data)
        rows += map(dict, map(zip, repeat(self._names), self._row.iter_unpack(data)))
        return rows

    def _write_items(self, out: bytearray, items: Sequence[Any]) -> None:
        out += b"".join(starmap(self._row.pack, map(self._values_of, items)))


@dataclass(frozen=True)
class Flagged:
    """A 32-bit flag, then the value if the flag is set."""

    content: Codec
    min_bytes = 4

    def read(self, reader: Reader, path: str) -> object:
        present = Boolean(self.min_bytes).read(reader, f"{path}/present")
        return self.content.read(reader, path) if present else None

    def write(self, out: bytearray, value: object) -> None:
        Boolean(self.min_bytes).write(out, value is not None)
        if value is not None:
            self.content.write(out, value)


@dataclass(frozen=True)
class Record:
    """A magic, a body, the magic backwards, and a total that counts all but itself."""

    magic: str
    total: Integer
    body: Fields

    @property
    def min_bytes(self) -> int:
        return 8 + self.body.min_bytes + self.total.min_bytes

    def read(self, reader: Reader, path: str) -> dict[str, Any]:
        start = reader.offset
        reader.expect_magic(self.magic, f"{path}/magic_begin")
        value = self.body.read(reader, path)
        reader.expect_magic(self.magic[::-1], f"{path}/magic_end")
        reader.expect_integer(self.total.min_bytes, f"{path}/total_size", reader.offset - start)
        return value

    def write(self, out: bytearray, value: Mapping[str, Any]) -> None:
        start = len(out)
        out += magic_bytes(self.magic)
        self.body.write(out, value)
        out += self.magic.encode()
        self.total.write(out, len(out) - start)


@dataclass(frozen=True)
class Prefaced:
    """A record whose value also has fields that stand before it, outside its total."""

    preface: Fields
    record: Record

    @property
    def min_bytes(self) -> int:
        return self.preface.min_bytes + self.record.min_bytes

    def read(self, reader: Reader, path: str) -> dict[str, Any]:
        return self.preface.read(reader, path) | self.record.read(reader, path)

    def write(self, out: bytearray, value: Mapping[str, Any]) -> None:
        self.preface.write(out, value)
        self.record.write(out, value)


def write_whole(codec: Codec, value: object) -> bytes:
    out = bytearray()
    codec.write(out, value)
    check_blob_size(len(out))
    return bytes(out)


def read_whole(reader: Reader, codecs: Mapping[str, Codec]) -> tuple[str, Any]:
    """The first codec that fits the whole blob, and its value.

    Where none fits, the one that was read furthest is taken to be the blob's, and its fault is
    raised. Either way, `reader` is left with that codec's trace.
    """
    faults: list[KmetaError] = []
    for name, codec in codecs.items():
        attempt = Reader(reader.data, traced=reader.traced)
        try:
            value = codec.read(attempt, "")
            attempt.expect_end()
        except KmetaError as fault:
            if fault.blob_offset is None:
                raise
            if not faults or attempt.offset > reader.offset:
                reader.offset, reader.spans = attempt.offset, attempt.spans
                faults.append(fault.with_traceback(None))
        else:
            reader.offset, reader.spans = attempt.offset, attempt.spans
            return name, value
    raise faults[-1]

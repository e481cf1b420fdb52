"""Binary layouts as data. One description serves reading, writing and inspecting.

Values are plain dicts, lists, integers and strings, as in a JSON document. Everything is
little-endian and packed. Whatever a layout reads, it writes back as the same bytes.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat, starmap
from operator import itemgetter
from typing import Any, Protocol

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_LISTED_FIELDS
from kmeta.wire.reader import Reader, check_blob_size, damaged, magic_bytes


class Codec(Protocol):
    @property
    def min_bytes(self) -> int: ...

    def read(self, reader: Reader, path: str) -> Any: ...

    def write(self, out: bytearray, value: Any) -> None: ...


@dataclass(frozen=True)
class Integer:
    min_bytes: int
    signed: bool = False

    @property
    def struct_code(self) -> str:
        code = {1: "B", 2: "H", 4: "I", 8: "Q"}[self.min_bytes]
        return code.lower() if self.signed else code

    def read(self, reader: Reader, path: str) -> int:
        return reader.integer(self.min_bytes, path, signed=self.signed)

    def write(self, out: bytearray, value: int) -> None:
        out += value.to_bytes(self.min_bytes, "little", signed=self.signed)


U8, U16, U32, U64 = Integer(1), Integer(2), Integer(4), Integer(8)
I32 = Integer(4, signed=True)


@dataclass(frozen=True)
class Fixed:
    """An integer that must have one value."""

    min_bytes: int
    value: int

    def read(self, reader: Reader, path: str) -> int:
        reader.expect_integer(self.min_bytes, path, self.value)
        return self.value

    def write(self, out: bytearray, _: object) -> None:
        out += self.value.to_bytes(self.min_bytes, "little")


@dataclass(frozen=True)
class Boolean:
    min_bytes: int

    def read(self, reader: Reader, path: str) -> bool:
        # Any other value would read as true and be written back as 1.
        if (value := reader.integer(self.min_bytes, path)) > 1:
            raise damaged(path, reader.offset - self.min_bytes, "0 or 1", value)
        return bool(value)

    def write(self, out: bytearray, value: bool) -> None:
        out += value.to_bytes(self.min_bytes, "little")


@dataclass(frozen=True)
class Chars:
    """A fixed number of bytes: a string where they are UTF-8, else `{"hex": …}`."""

    min_bytes: int

    def read(self, reader: Reader, path: str) -> str | dict[str, str]:
        data = reader.take(self.min_bytes, path)
        try:
            text = data.decode()
        except UnicodeDecodeError:
            reader.note(len(data), path, data)
            return {"hex": data.hex()}
        reader.note(len(data), path, text)
        return text

    def write(self, out: bytearray, value: str | Mapping[str, str]) -> None:
        out += value.encode() if isinstance(value, str) else bytes.fromhex(value["hex"])


@dataclass(frozen=True)
class Hex(Chars):
    """A fixed number of bytes, as hexadecimal digits."""

    def read(self, reader: Reader, path: str) -> str:
        data = reader.take(self.min_bytes, path)
        reader.note(len(data), path, data)
        return data.hex()

    def write(self, out: bytearray, value: Any) -> None:
        out += bytes.fromhex(value)


@dataclass(frozen=True)
class Signature(Chars):
    """Letters that must be there, in reading order."""

    letters: str

    def read(self, reader: Reader, path: str) -> str:
        if (found := super().read(reader, path)) != self.letters:
            raise damaged(path, reader.offset - self.min_bytes, self.letters, ascii(found))
        return self.letters

    def write(self, out: bytearray, _: object) -> None:
        super().write(out, self.letters)


class _Prefixed:
    """A length in bytes, then a value."""

    def __init__(self, length: Integer) -> None:
        self._length = length
        self.min_bytes = length.min_bytes

    def _write_with_length(self, out: bytearray, codec: Codec, value: object) -> None:
        content = bytearray()
        codec.write(content, value)
        self._length.write(out, len(content))
        out += content


class String(_Prefixed):
    """A length, then that many bytes, read as `content`."""

    def __init__(self, length: Integer, content: type[Chars] = Chars) -> None:
        super().__init__(length)
        self._content = content

    def read(self, reader: Reader, path: str) -> object:
        size = reader.count(self.min_bytes, f"{path}/length", 1)
        return self._content(size).read(reader, path)

    def write(self, out: bytearray, value: object) -> None:
        self._write_with_length(out, self._content(0), value)


class Sized(_Prefixed):
    """A value that could be read without its length, which must therefore be right."""

    def __init__(self, length: Integer, content: Codec) -> None:
        super().__init__(length)
        self._content = content
        self.min_bytes += content.min_bytes

    def read(self, reader: Reader, path: str) -> object:
        at = reader.offset
        claimed = self._length.read(reader, f"{path}/entry_size")
        start = reader.offset
        value = self._content.read(reader, path)
        if claimed != reader.offset - start:
            raise damaged(f"{path}/entry_size", at, str(reader.offset - start), claimed)
        return value

    def write(self, out: bytearray, value: object) -> None:
        self._write_with_length(out, self._content, value)


class Fields:
    """Named values one after another. A codec of None is a field that this layout lacks."""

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


def write_whole(layout: Codec, value: object) -> bytes:
    out = bytearray()
    layout.write(out, value)
    check_blob_size(len(out))
    return bytes(out)


def read_whole(reader: Reader, layouts: Mapping[str, Codec]) -> tuple[str, Any]:
    """The first layout that fits the whole blob, and its value.

    Where none fits, the one that was read furthest is taken to be the blob's, and its fault is
    raised. Either way, `reader` is left with that layout's trace.
    """
    faults: list[KmetaError] = []
    for name, layout in layouts.items():
        attempt = Reader(reader.data, traced=reader.traced)
        try:
            value = layout.read(attempt, "")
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

"""The single fields of a binary record. Each writes back exactly the bytes that it read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from kmeta.wire.reader import Reader, damaged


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

"""A part of a file, which knows where it lies and never reads past its end."""

import re
from collections.abc import Iterator
from struct import Struct
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.core.text import counted
from kmeta.wire.reader import damaged

_NOT_ZERO = re.compile(rb"[^\0]")


class Piece:
    """Inside expanded data, a refusal has the offset of the compressed entry."""

    __slots__ = ("data", "is_expanded", "path", "start")

    def __init__(
        self, data: Any, path: str = "", start: int = 0, is_expanded: bool = False
    ) -> None:
        self.data = memoryview(data)
        self.path, self.start, self.is_expanded = path, start, is_expanded

    def __len__(self) -> int:
        return len(self.data)

    def starts_with(self, magic: bytes, at: int = 0) -> bool:
        return self.data[at : at + len(magic)] == magic

    def refusal(self, at: int, field: str, expected: str, found: object) -> KmetaError:
        if self.is_expanded:
            return damaged(f"{self.path}/{field}", self.start, expected, f"{found}, once expanded")
        return damaged(f"{self.path}/{field}", self.start + min(at, len(self)), expected, found)

    def need(self, at: int, size: int, field: str) -> None:
        if at + size > len(self.data):
            left = counted(max(len(self) - at, 0), "byte")
            raise self.refusal(
                at, field, counted(size, "byte"), f"{left}; the file is cut or damaged"
            )

    def part(self, at: int, size: int, field: str) -> "Piece":
        self.need(at, size, field)
        start = self.start if self.is_expanded else self.start + at
        return Piece(self.data[at : at + size], f"{self.path}/{field}", start, self.is_expanded)

    def rest(self, at: int, field: str) -> "Piece":
        return self.part(at, max(len(self) - at, 0), field)

    def record(self, layout: Struct, at: int, field: str) -> tuple[Any, ...]:
        if at + layout.size > len(self.data):
            self.need(at, layout.size, field)
        return layout.unpack_from(self.data, at)

    def records(self, layout: Struct, at: int, count: int, field: str) -> Iterator[tuple[Any, ...]]:
        self.need(at, count * layout.size, field)
        # A copy: Python crashes if it collects a view together with an iterator that is on it.
        return layout.iter_unpack(bytes(self.data[at : at + count * layout.size]))

    def after_zeros(self, at: int) -> int:
        found = _NOT_ZERO.search(self.data, at)
        return len(self) if found is None else found.start()

"""The header, sections, symbols and notes of a 64-bit ELF file."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.wire.piece import Piece

_HEADER = Struct("<4sBBxBB7xHHI8xQQI2xHHHHH")
_SECTION = Struct("<IIQ8xQQII16x")
_SYMBOL = Struct("<IBBH16x")
_NOTE = Struct("<III")
_NOTES, _NO_BYTES = 7, 8
_NAMES_IN_FIRST_LINK = 0xFFFF


class Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    offset: int
    size: int
    link: int
    info: int


class Strings:
    def __init__(self, piece: Piece) -> None:
        self._piece, self._data = piece, bytes(piece.data)

    def at(self, offset: int) -> str:
        if (end := self._data.find(0, offset)) < 0:
            raise self._piece.refusal(offset, "name", "a name that ends in the table", "none")
        return self._data[offset:end].decode(errors="replace")


class Elf:
    def __init__(self, piece: Piece) -> None:
        self.piece = piece
        (
            magic, width, order, self.os_abi, self.abi_version, self.type, self.machine,
            self.version, segments_at, sections_at, self.flags, segment_bytes, segments,
            section_bytes, count, names_index,
        ) = piece.record(_HEADER, 0, "elf_header")  # fmt: skip
        if magic != b"\x7fELF":
            raise piece.refusal(0, "magic", "an ELF file", repr(magic))
        if (width, order) != (2, 1):
            detail = "this ELF file is 32-bit or big-endian, and only 64-bit little-endian is read"
            raise KmetaError("unsupported", detail, piece.path, piece.start)
        piece.need(segments_at, segments * segment_bytes, "program_headers")
        self.sections: list[Section] = []
        self.names: list[str] = []
        if sections_at:
            if section_bytes != _SECTION.size:
                raise piece.refusal(0x3A, "e_shentsize", str(_SECTION.size), section_bytes)
            self._read_sections(sections_at, count, names_index)
        self.by_name = dict(zip(self.names, self.sections, strict=True))

    def _read_sections(self, at: int, count: int, names_index: int) -> None:
        # What does not fit the header stands in the first section.
        first = Section._make(self.piece.record(_SECTION, at, "section_headers"))
        records = self.piece.records(_SECTION, at, count or first.size, "section_headers")
        self.sections = list(map(Section._make, records))
        names_index = first.link if names_index == _NAMES_IN_FIRST_LINK else names_index
        names = self.strings(names_index, "e_shstrndx")
        self.names = [names.at(section.name_offset) for section in self.sections]

    def content(self, section: Section, name: str) -> Piece:
        if section.type == _NO_BYTES:
            return self.piece.part(0, 0, name)
        return self.piece.part(section.offset, section.size, name)

    def strings(self, index: int, field: str) -> Strings:
        if index >= len(self.sections):
            raise self.piece.refusal(0x3E, field, f"one of {len(self.sections)} sections", index)
        return Strings(self.content(self.sections[index], "strings"))

    def symbols(self) -> tuple[Iterator[tuple[int, int, int, int]], Strings]:
        """Each as its name's offset, info, other and section."""
        if (table := self.by_name.get(".symtab")) is None:
            raise self.piece.refusal(0x28, "sections", "a .symtab", "none")
        piece = self.content(table, ".symtab")
        records = piece.records(_SYMBOL, 0, len(piece) // _SYMBOL.size, "symbols")
        return records, self.strings(table.link, ".symtab/link")

    def notes(self) -> Iterator[tuple[bytes, int, Piece]]:
        """Each as its owner, type and data."""
        for name, section in zip(self.names, self.sections, strict=True):
            piece, at = self.content(section, name) if section.type == _NOTES else None, 0
            while piece is not None and at < len(piece):
                owner_bytes, data_bytes, of_type = piece.record(_NOTE, at, "note")
                owner = piece.part(at := at + _NOTE.size, owner_bytes, "owner")
                data = piece.part(at := at + owner_bytes + -owner_bytes % 4, data_bytes, "note")
                at += data_bytes + -data_bytes % 4
                yield bytes(owner.data).rstrip(b"\0"), of_type, data

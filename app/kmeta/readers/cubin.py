"""NVIDIA's cubins, of both ABIs.

A kernel's figures are records of attributes: in `.nv.info`, by its symbol's number, and in its own
`.nv.info.NAME`. Unknown attributes are passed over, since every toolkit adds some.
"""

from collections.abc import Iterator
from math import prod
from struct import Struct
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.readers.elf import Elf
from kmeta.readers.harvest import Harvest, plain_argument
from kmeta.wire.piece import Piece

_RECORD = Struct("<BBH")
_WITH_DATA = 4
_WORD, _PAIR, _TRIPLE = Struct("<I"), Struct("<II"), Struct("<III")
_ARGUMENT, _LARGE_ARGUMENT = Struct("<4xHHI"), Struct("<4xHHH2x")

_REGISTERS, _STACK, _OWN_FRAME = 0x2F, 0x12, 0x11
_SMALL_PARAMETER, _LARGE_PARAMETER, _SPILL_MARKS = 0x17, 0x45, 0x55
_MAX_THREADS, _MAX_CLUSTER_BLOCKS = 0x05, 0x3F
_VALUES = {0x19: "argument_bytes", 0x4C: "barriers"}
_TRIPLES = {0x10: "required_block", 0x3D: "cluster"}
_FLAGS = {0x3E: "cluster_required", 0x5B: "grid_in_clusters"}
_ARCHITECTURE_SPECIFIC = 9
_KNOWN = {
    *(_REGISTERS, _STACK, _OWN_FRAME, _SMALL_PARAMETER, _LARGE_PARAMETER, _SPILL_MARKS),
    *(_MAX_THREADS, _MAX_CLUSTER_BLOCKS, _ARCHITECTURE_SPECIFIC, *_VALUES, *_TRIPLES, *_FLAGS),
}

_UNKNOWN_STACK = 0xFFFFFFFF
_RELOCATABLE, _LINKED = 1, 2
# ptxas 12.6 is the first that marks spills.
_FIRST_TOOLKIT_WITH_MARKS = 126
# From sm_90 on, a linked kernel's shared section counts what the system reserves.
_RESERVED_SHARED_BYTES = 1_024


def read_cubin(elf: Elf, harvest: Harvest, target: str | None = None) -> None:
    """A fatbin gives `target`, as only it knows of the suffix f."""
    if elf.abi_version not in (7, 8):
        detail = f"this cubin has the ABI version {elf.abi_version}, and kmeta reads 7 and 8"
        raise KmetaError("unsupported", detail, elf.piece.path, elf.piece.start)
    is_old = elf.abi_version == 7
    sm = (elf.flags if is_old else elf.flags >> 8) & 0xFF
    if target is None or target[-1].isdigit():
        target = f"sm_{sm}{'a' * _is_architecture_specific(elf)}"
    if not harvest.selection.takes_target(target):
        return
    by_symbol = _symbol_figures(elf)
    marks_spills = not is_old or elf.version >= _FIRST_TOOLKIT_WITH_MARKS
    symbols, names = elf.symbols()
    for number, (name_offset, info, other, section) in enumerate(symbols):
        is_kernel = info & 15 == 2 and other & 0x10 and section
        if not is_kernel or not harvest.takes(name := names.at(name_offset)):
            continue
        if (code := elf.by_name.get(f".text.{name}")) is None:
            raise elf.piece.refusal(0x28, "sections", "each kernel's .text section", "one missing")
        shared = elf.by_name.get(f".nv.shared.{name}")
        shared_bytes = 0 if shared is None else shared.size
        if sm >= 90 and elf.type == _LINKED and shared_bytes:
            shared_bytes -= _RESERVED_SHARED_BYTES
        stack_bytes = by_symbol.get((_STACK, number), by_symbol.get((_OWN_FRAME, number)))
        fields = {
            "name": name,
            "format": "cubin",
            "target": target,
            "registers": by_symbol.get((_REGISTERS, number), code.info >> 24 or None),
            "stack_bytes": None if stack_bytes == _UNKNOWN_STACK else stack_bytes,
            "shared_bytes": shared_bytes,
            "barriers": code.flags >> 20 & 31 if is_old else 0,
            "spills": 0 if marks_spills else None,
            "argument_bytes": 0,
            "unlinked": elf.type == _RELOCATABLE,
        }
        _add_own_figures(_section(elf, f".nv.info.{name}"), fields)
        harvest.add(elf.piece, fields)


def _section(elf: Elf, name: str) -> Piece:
    section = elf.by_name.get(name)
    return elf.piece.part(0, 0, name) if section is None else elf.content(section, name[:64])


def _attributes(piece: Piece) -> Iterator[tuple[int, int, int]]:
    """Each as its number, its value or else the size of its data, and where that data starts."""
    data, at, end = piece.data, 0, len(piece)
    unpack, size = _RECORD.unpack_from, _RECORD.size
    while at + size <= end:
        form, attribute, value = unpack(data, at)
        at += size
        if attribute in _KNOWN:
            yield attribute, value, at
        if form == _WITH_DATA:
            at += value
    if at != end:
        raise piece.refusal(end, "attribute", "whole records", "one that passes the section's end")


def _is_architecture_specific(elf: Elf) -> bool:
    if elf.abi_version == 7:
        return bool(elf.flags & 0x800)
    records = _attributes(_section(elf, ".nv.compat"))
    return bool(elf.flags & 8) or any(one[:2] == (_ARCHITECTURE_SPECIFIC, 1) for one in records)


def _symbol_figures(elf: Elf) -> dict[tuple[int, int], int]:
    piece, figures = _section(elf, ".nv.info"), {}
    for attribute, _, at in _attributes(piece):
        if attribute in (_REGISTERS, _STACK, _OWN_FRAME):
            symbol, value = piece.record(_PAIR, at, "attribute")
            figures[attribute, symbol] = value
    return figures


def _add_own_figures(piece: Piece, fields: dict[str, Any]) -> None:
    arguments = {}
    for attribute, value, at in _attributes(piece):
        if attribute == _SMALL_PARAMETER:
            ordinal, offset, word = piece.record(_ARGUMENT, at, "argument")
            arguments[ordinal] = plain_argument(offset, word >> 18)
        elif attribute == _LARGE_PARAMETER:
            ordinal, offset, size = piece.record(_LARGE_ARGUMENT, at, "argument")
            arguments[ordinal] = plain_argument(offset, size)
        elif attribute in _VALUES:
            fields[_VALUES[attribute]] = value
        elif attribute in _TRIPLES:
            fields[_TRIPLES[attribute]] = list(piece.record(_TRIPLE, at, _TRIPLES[attribute]))
        elif attribute in _FLAGS:
            fields[_FLAGS[attribute]] = True
        elif attribute == _MAX_THREADS:
            fields["max_threads"] = prod(piece.record(_TRIPLE, at, "max_threads"))
        elif attribute == _MAX_CLUSTER_BLOCKS:
            [fields["max_cluster_blocks"]] = piece.record(_WORD, at, "max_cluster_blocks")
        elif attribute == _SPILL_MARKS:
            marks = piece.records(_PAIR, at, value // _PAIR.size, "spills")
            fields["spills"] = (fields["spills"] or 0) + sum(kind == 1 for kind, _ in marks)
    fields["arguments"] = [arguments[ordinal] for ordinal in sorted(arguments)]

"""NVIDIA's fatbins: cubins and PTX for several targets, each perhaps compressed."""

import re
from struct import Struct

from kmeta.core.budget import report_progress
from kmeta.readers.cubin import read_cubin
from kmeta.readers.elf import Elf
from kmeta.readers.expansion import Method, expanded
from kmeta.readers.harvest import Harvest
from kmeta.readers.ptx import read_ptx
from kmeta.wire.binaries import FATBIN_MAGIC
from kmeta.wire.piece import Piece

_START = FATBIN_MAGIC + bytes([1, 0, 16, 0])
_ANY_START = re.compile(re.escape(_START))
_HEADER = Struct("<8sQ")
_ENTRY = Struct("<H2xIQI8xI8xQ8xQ")
_PTX, _CUBIN, _LTO_IR = 1, 2, 8
_METHODS: dict[int, Method] = {0x2000: "lz4", 0x8000: "zstd"}
_SUFFIXES = {0x100000: "a", 0x200000: "f"}


def read_fatbins(piece: Piece, harvest: Harvest) -> None:
    """One for each translation unit, end to end or with zeros between."""
    at = 0
    while (at := piece.after_zeros(at)) < len(piece):
        report_progress(at >> 20, len(piece) >> 20)
        at = _read_fatbin(piece, at, harvest)


def find_fatbins(piece: Piece, harvest: Harvest) -> None:
    """Among other data, where the first bytes may also stand by chance or as a constant."""
    at = 0
    while found := _ANY_START.search(piece.data, at):
        at = found.end()
        if found.start() + _HEADER.size + _ENTRY.size <= len(piece):
            _, size = piece.record(_HEADER, found.start(), "fatbin")
            kind, header_bytes, payload_bytes, *_ = piece.record(_ENTRY, at + 8, "entry")
            fits = _ENTRY.size <= header_bytes <= size - payload_bytes and size <= len(piece) - at
            if fits and kind in (_PTX, _CUBIN, _LTO_IR):
                at = _read_fatbin(piece, found.start(), harvest)


def _read_fatbin(piece: Piece, start: int, harvest: Harvest) -> int:
    """Gives where it ends."""
    magic, size = piece.record(_HEADER, start, "fatbin_header")
    if magic != _START:
        raise piece.refusal(start, "fatbin_header", f"the bytes {_START.hex()}", magic.hex())
    entries, at = piece.part(start + _HEADER.size, size, "fatbin"), 0
    harvest.begin_unit()
    while at < size:
        at = _read_entry(entries, at, harvest)
    return int(start + _HEADER.size + size)


def _read_entry(entries: Piece, at: int, harvest: Harvest) -> int:
    kind, header_bytes, size, packed_bytes, sm, flags, plain_bytes = entries.record(
        _ENTRY, at, "entry"
    )
    if header_bytes < _ENTRY.size:
        raise entries.refusal(at + 4, "header_size", f"at least {_ENTRY.size}", header_bytes)
    payload = entries.part(at + header_bytes, size, "payload")
    target = f"sm_{sm}" + "".join(suffix for flag, suffix in _SUFFIXES.items() if flags & flag)
    if kind not in (_PTX, _CUBIN):
        harvest.pass_over("lto_ir" if kind == _LTO_IR else f"fatbin_kind_{kind}", target)
    elif harvest.selection.takes_target(target):
        for flag, method in _METHODS.items():
            if flags & flag:
                packed = payload.part(0, packed_bytes, "compressed")
                payload, _ = expanded(packed, method, plain_bytes, harvest)
        if kind == _PTX:
            read_ptx(payload, harvest)
        else:
            read_cubin(Elf(payload), harvest, target)
    return int(at + header_bytes + size)

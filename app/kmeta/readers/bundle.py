"""Clang's offload bundles, plain and compressed."""

from struct import Struct

from kmeta.core.budget import report_progress
from kmeta.readers.amdgpu import read_code_object
from kmeta.readers.elf import Elf
from kmeta.readers.expansion import Method, expanded
from kmeta.readers.harvest import Harvest
from kmeta.wire.binaries import BUNDLE_MAGIC
from kmeta.wire.piece import Piece

_HEADER, _ENTRY = Struct("<24sQ"), Struct("<QQQ")
_COMPRESSED = Struct("<4sHH")
# By version: the size with the header, where there is one, and the plain size. A hash follows.
_SIZES = {1: Struct("<I8x"), 2: Struct("<II8x"), 3: Struct("<QQ8x")}
_METHODS: dict[int, Method] = {0: "zlib", 1: "zstd"}


def read_bundles(piece: Piece, harvest: Harvest) -> None:
    """One for each translation unit, with zeros between."""
    at = 0
    while (at := piece.after_zeros(at)) < len(piece):
        report_progress(at >> 20, len(piece) >> 20)
        read = _read_compressed if piece.starts_with(b"CCOB", at) else _read_plain
        at += read(piece.rest(at, "bundle"), harvest)


def target_of(entry_id: str) -> str | None:
    _, marker, rest = entry_id.partition("gfx")
    return marker + rest or None


def _read_compressed(piece: Piece, harvest: Harvest) -> int:
    _, version, method = piece.record(_COMPRESSED, 0, "header")
    if version not in _SIZES:
        raise piece.refusal(4, "version", "1, 2 or 3", version)
    if method not in _METHODS:
        raise piece.refusal(6, "method", "0 for zlib or 1 for zstd", method)
    *total, plain_bytes = piece.record(_SIZES[version], _COMPRESSED.size, "sizes")
    start = _COMPRESSED.size + _SIZES[version].size
    packed = piece.part(0, total[0] if total else len(piece), "compressed").rest(start, "stream")
    plain, taken = expanded(packed, _METHODS[method], plain_bytes, harvest)
    _read_plain(plain, harvest)
    return int(total[0]) if total else start + taken


def _read_plain(piece: Piece, harvest: Harvest) -> int:
    """Gives its size."""
    magic, count = piece.record(_HEADER, 0, "header")
    if magic != BUNDLE_MAGIC:
        raise piece.refusal(0, "magic", "that of an offload bundle", repr(magic))
    at = end = _HEADER.size
    piece.need(at, count * _ENTRY.size, "entries")
    for _ in range(count):
        offset, size, id_bytes = piece.record(_ENTRY, at, "entry")
        entry_id = bytes(piece.part(at + _ENTRY.size, id_bytes, "id").data).decode(errors="replace")
        code, target = piece.part(offset, size, "code"), target_of(entry_id)
        at += _ENTRY.size + id_bytes
        end = max(end, at, offset + size)
        if not size or entry_id.startswith("host-"):
            continue
        if target is None or not code.starts_with(b"\x7fELF"):
            harvest.pass_over("llvm_bitcode" if code.starts_with(b"BC") else "bundle_entry", target)
        elif harvest.selection.takes_target(target):
            read_code_object(Elf(code), harvest)
    return end

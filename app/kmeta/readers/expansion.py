"""Expanding compressed code, never past the size that its header declares."""

import sys
import zlib
from typing import Literal

import lz4.block

from kmeta.readers.harvest import Harvest
from kmeta.wire.piece import Piece

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Method = Literal["lz4", "zstd", "zlib"]


def expanded(packed: Piece, method: Method, size_bytes: int, harvest: Harvest) -> tuple[Piece, int]:
    """The plain bytes, and how many of the packed ones their stream took."""
    harvest.allow_expansion(packed, size_bytes)
    wish = f"{method} data that expands to {size_bytes} bytes"
    try:
        if method == "lz4":
            plain, left_over = lz4.block.decompress(packed.data, uncompressed_size=size_bytes), 0
        else:
            stream = zstd.ZstdDecompressor() if method == "zstd" else zlib.decompressobj()
            plain = stream.decompress(packed.data, size_bytes + 1)
            if not stream.eof:
                raise packed.refusal(0, "stream", wish, "a stream that does not end there")
            left_over = len(stream.unused_data)
    except (lz4.block.LZ4BlockError, zstd.ZstdError, zlib.error):
        raise packed.refusal(0, "stream", wish, "a damaged stream") from None
    if len(plain) != size_bytes:
        raise packed.refusal(0, "stream", wish, f"{len(plain)} bytes")
    return Piece(plain, packed.path, packed.start, is_expanded=True), len(packed) - left_over

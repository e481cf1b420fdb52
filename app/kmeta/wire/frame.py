"""kmeta's own blob: a MessagePack map between two magics, with a version and a checksum."""

import struct
import zlib
from collections.abc import Mapping
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_LISTED_FIELDS, MAX_NESTING
from kmeta.core.text import pointer, quoted
from kmeta.wire.formats import pack_msgpack, parse_msgpack
from kmeta.wire.reader import Reader, check_blob_size, damaged, magic_bytes

FRAME_VERSION = 1
BODY_OFFSET = 12

_MAP_BYTES = {*range(0x80, 0x90), 0xDE, 0xDF}
_ARRAY_BYTES = {*range(0x90, 0xA0), 0xDC, 0xDD}


def write_frame(magic: str, fields: Mapping[str, object]) -> bytes:
    body = pack_msgpack(fields)
    checked = magic_bytes(magic) + struct.pack("<II", FRAME_VERSION, len(body)) + body
    trailer = struct.pack("<I4sI", zlib.crc32(checked), magic.encode(), len(checked) + 8)
    check_blob_size(len(checked) + len(trailer))
    return checked + trailer


def read_frame(reader: Reader, magic: str) -> dict[str, Any]:
    reader.expect_magic(magic, "/magic_begin")
    if (version := reader.integer(4, "/version")) != FRAME_VERSION:
        found = f"{version}; the blob is damaged, or a later kmeta wrote it"
        raise damaged("/version", 4, str(FRAME_VERSION), found)
    body_size = reader.count(4, "/body_size", 1)
    if reader.traced:
        _BodyTracer(reader, body_size).trace()
    reader.offset = BODY_OFFSET
    body = reader.take(body_size, "/body")
    computed = zlib.crc32(memoryview(reader.data)[: reader.offset])
    if (stored := reader.integer(4, "/crc32")) != computed:
        found = f"{stored:#010x}; a byte up to here has changed"
        raise damaged("/crc32", reader.offset - 4, f"{computed:#010x}", found)
    reader.expect_magic(magic[::-1], "/magic_end")
    reader.expect_integer(4, "/total_size", reader.offset)
    reader.expect_end()
    try:
        fields = parse_msgpack(body)
    except KmetaError as refusal:
        raise damaged_body(refusal) from None
    if not isinstance(fields, dict):
        raise damaged("/body", BODY_OFFSET, "a MessagePack map", quoted(fields))
    return fields


def damaged_body(refusal: KmetaError) -> KmetaError:
    """A fault in the body of an intact frame is the blob's, not the request's."""
    code = "malformed_blob" if refusal.code == "malformed_request" else refusal.code
    return KmetaError(code, f"in the body: {refusal.detail}", refusal.path, BODY_OFFSET)


class _BodyTracer:
    """Notes each value of the body, with its key, as far as the body can be followed."""

    def __init__(self, reader: Reader, body_size: int) -> None:
        import msgpack

        self._reader = reader
        self._end = BODY_OFFSET + body_size
        self._faults = (ValueError, IndexError, msgpack.UnpackException)
        self._unpacker = msgpack.Unpacker(max_array_len=0, max_map_len=0, max_ext_len=0)
        self._unpacker.feed(reader.data[BODY_OFFSET : self._end])

    def trace(self) -> None:
        try:
            self._trace_value("", depth=0)
        except self._faults:
            remark = "not readable as MessagePack"
        else:
            remark = "not part of the document"
        self._note_up_to(self._end, "/body", remark)

    def _trace_value(self, path: str, depth: int) -> None:
        if depth > MAX_NESTING or len(self._reader.spans) >= MAX_LISTED_FIELDS:
            raise ValueError
        first_byte = self._reader.data[BODY_OFFSET + self._unpacker.tell()]
        if first_byte in _MAP_BYTES:
            count = self._unpacker.read_map_header()
            self._note(path or "/body", f"map of {count}")
            for _ in range(count):
                self._trace_value(path + pointer(str(self._unpacker.unpack())[:64]), depth + 1)
        elif first_byte in _ARRAY_BYTES:
            count = self._unpacker.read_array_header()
            self._note(path or "/body", f"list of {count}")
            for position in range(count):
                self._trace_value(f"{path}/{position}", depth + 1)
        else:
            value = self._unpacker.unpack()
            is_plain = value is None or isinstance(value, int | str | bytes)
            self._note(path or "/body", value if is_plain else quoted(value))

    def _note(self, path: str, value: object) -> None:
        self._note_up_to(BODY_OFFSET + self._unpacker.tell(), path, value)

    def _note_up_to(self, end: int, path: str, value: object) -> None:
        size, self._reader.offset = end - self._reader.offset, end
        self._reader.note(size, path, value)

"""Telling compilers' files apart by their first bytes."""

import re

from kmeta.wire.formats import decode_text

FATBIN_MAGIC = bytes.fromhex("50ed55ba")
BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"

_BY_MAGIC = {
    b"\x7fELF": "elf",
    FATBIN_MAGIC: "fatbin",
    BUNDLE_MAGIC: "bundle",
    b"CCOB": "bundle",
    b"!<arch>\n": "archive",
    b"!<thin>\n": "thin_archive",
    bytes.fromhex("03022307"): "spirv",
    bytes.fromhex("07230203"): "spirv",
    b"BC\xc0\xde": "llvm_bitcode",
    b"MZ": "windows",
    **{bytes.fromhex(magic): "mach_o" for magic in ("cffaedfe", "cefaedfe", "cafebabe")},
}
# Its lines end in LF, or else all of them in CR.
PTX_START = re.compile(
    "|".join(rf"\ufeff?(?:\s|//[^{end}]*+|/\*(?s:.*?)\*/)*+\.version\b" for end in "\n\r")
)
HEAD_BYTES = 65_536


def binary_format(data: bytes | memoryview) -> str | None:
    head = bytes(data[:HEAD_BYTES])
    for magic, name in _BY_MAGIC.items():
        if head.startswith(magic):
            return name
    return "ptx" if PTX_START.match(decode_text(head, errors="replace")) else None

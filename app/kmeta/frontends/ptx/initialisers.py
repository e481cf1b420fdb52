"""What follows the = of a variable's declaration."""

import re
import struct

from kmeta.core.budget import checkpoint
from kmeta.core.limits import MIB
from kmeta.frontends.ptx.constants import constant_in

# A short list can initialise an array of any length.
_MAX_INITIAL_BYTES = 64 * MIB
_MARK = re.compile(r"[{},]")
_FLOAT_BITS = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")
_DECIMAL = re.compile(r"-?(?=\d*+[.eE])(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_FLOAT_FORMATS = {4: "<f", 8: "<d"}


def length_of(initialiser: str) -> int:
    """How many members its outermost list has."""
    if not initialiser.strip("{} \t\n"):
        return 0
    if initialiser.count("{") <= 1:
        return initialiser.count(",") + 1
    depth, length = 0, 1
    for mark in _MARK.findall(initialiser):
        depth += (mark == "{") - (mark == "}")
        length += mark == "," and depth == 1
    return length


def initial_bytes(
    initialiser: str, type_letter: str, scalar_bytes: int, size_bytes: int
) -> bytes | None:
    if size_bytes > _MAX_INITIAL_BYTES:
        return None
    flat = initialiser.replace("{", " ").replace("}", " ")
    items = flat.split(",") if flat.strip() else []
    missing_bytes = size_bytes - len(items) * scalar_bytes
    # The ISA pads each short inner list with zeros, but ptxas pads only the whole.
    if missing_bytes < 0 or (missing_bytes and initialiser.count("{") > 1):
        return None
    by_item: dict[str, bytes] = {}
    for item in set(items):
        checkpoint()
        if (data := _scalar(item.strip(), type_letter, scalar_bytes)) is None:
            return None
        by_item[item] = data
    return b"".join(by_item[item] for item in items) + bytes(missing_bytes)


def _scalar(text: str, type_letter: str, size_bytes: int) -> bytes | None:
    if type_letter != "f" and (number := constant_in(text)) is not None:
        return (number % (1 << 8 * size_bytes)).to_bytes(size_bytes, "little")
    if bits := _FLOAT_BITS.fullmatch(text):
        data = bytes.fromhex(bits[1] or bits[2])[::-1]
        return data if len(data) == size_bytes else None
    if type_letter != "f" or not _DECIMAL.fullmatch(text):
        return None
    try:
        return struct.pack(_FLOAT_FORMATS[size_bytes], float(text))
    except (KeyError, OverflowError):
        return None

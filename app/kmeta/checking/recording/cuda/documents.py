"""From the shape of a recorded launch, and what is known of its memory, to a `launch` document."""

import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from kmeta.checking.recording.arrays import ALLOCATION, BYTES, array_doc, item_bytes, stated_values
from kmeta.checking.recording.contents import Contents
from kmeta.checking.recording.cuda.code import POINTER_BYTES, Parameter
from kmeta.checking.recording.cuda.shapes import Holder, Shape, Target, Words
from kmeta.core.limits import MAX_ARGUMENTS, MAX_VARIABLE_BYTES
from kmeta.kinds.launch.model import Launch
from kmeta.trace.steps import Items

_FLOAT_FORMATS = {4: "<f", 8: "<d"}


class Facts(NamedTuple):
    """Memory has no type, so an array gets that of the kernel's accesses."""

    items: Mapping[int, Items]
    contents: Mapping[Holder, Contents]


def launch_of(shape: Shape, facts: Facts, arguments: bytes) -> Launch:
    """`arguments` are as the program passed them, with the bytes that the shape leaves out."""
    maker = _Maker(shape, facts)
    symbols = {
        name: {"name": name, "bytes": contents.to_bytes()}
        for name, contents in facts.contents.items()
        if isinstance(name, str) and contents.size_bytes <= MAX_VARIABLE_BYTES
    }
    for name, words in shape.tables:
        if isinstance(name, str):
            pointers = [maker.part(target) | {"offset": at} for at, target in words.pointers]
            symbols[name] = {"name": name, "bytes": words.data, "pointers": pointers}
    return Launch.from_data(
        {
            **shape.code.fields,
            **shape.configuration._asdict(),
            "arguments": [maker.argument(item, arguments) for item in shape.code.parameters],
            "symbols": list(symbols.values())[:MAX_ARGUMENTS] or None,
        }
    )


def array_numbers(launch: Launch) -> dict[str, int]:
    """By the name that findings have for each array."""
    names = ((name, getattr(part.doc, "allocation", None)) for name, _, part in launch.parts())
    return {name: int(label.removeprefix(ALLOCATION)) for name, label in names if label}


class _Maker:
    def __init__(self, shape: Shape, facts: Facts) -> None:
        self._facts, self._pointers = facts, dict(shape.arguments.pointers)
        self._tables: dict[Holder, Words] = dict(shape.tables)
        self._values: dict[int, dict[str, Any]] = {}

    def argument(self, parameter: Parameter, arguments: bytes) -> dict[str, Any]:
        name, start, size_bytes, declared = parameter
        data = bytearray(arguments[start : start + size_bytes])
        offsets = [offset - start for offset in self._pointers if 0 <= offset - start < size_bytes]
        if size_bytes == POINTER_BYTES and offsets:
            return self._passed(self._pointers[start]) | {"name": name}
        if not declared.is_array and declared.type_letter == "f" and size_bytes in _FLOAT_FORMATS:
            return {"name": name, "value": struct.unpack(_FLOAT_FORMATS[size_bytes], data)[0]}
        if not declared.is_array and declared.type_letter != "f" and size_bytes <= POINTER_BYTES:
            return {"name": name, "value": int.from_bytes(data, "little", signed=True)}
        fields = []
        for offset in offsets[:MAX_ARGUMENTS]:
            data[offset : offset + POINTER_BYTES] = bytes(POINTER_BYTES)
            place = {"name": f"{name}+{offset}", "offset": offset, "size": POINTER_BYTES}
            fields.append(self._passed(self._pointers[start + offset]) | place)
        return {"name": name, "bytes": bytes(data), "fields": fields or None}

    def _passed(self, target: Target) -> dict[str, Any]:
        if (words := self._tables.get(target.array)) is None:
            return self.part(target)
        entries = {offset // POINTER_BYTES: self.part(inner) for offset, inner in words.pointers}
        numbers = np.frombuffer(words.data, "<i8").tolist()
        return {
            "doc": _doc(target, "int64", POINTER_BYTES),
            "pointer_offset": target.offset_bytes,
            "pointers": list(map(entries.get, range(len(numbers)))),
            "values": numbers if any(numbers) else None,
        }

    def part(self, target: Target) -> dict[str, Any]:
        items = self._facts.items.get(target.array, BYTES)
        size_bytes = item_bytes(items, target.size_bytes, target.misalignment_bytes)
        contents = self._facts.contents.get(target.array)
        is_float = items.is_float and size_bytes == items.size_bytes > 2 and contents is None
        # Narrow integers are mostly unsigned. Either way, a load gets the same bits.
        dtype = f"{'float' if is_float else 'int' if size_bytes > 2 else 'uint'}{8 * size_bytes}"
        part = {"doc": _doc(target, dtype, size_bytes), "pointer_offset": target.offset_bytes}
        if contents is None or target.state != "live":
            return part
        if target.array not in self._values:
            self._values[target.array] = stated_values(contents.to_bytes(), dtype, items)
        return part | self._values[target.array]


def _doc(target: Target, dtype: str, size_bytes: int) -> dict[str, Any]:
    count = target.size_bytes // size_bytes
    return array_doc(target.array, target.state, count, dtype, target.misalignment_bytes)

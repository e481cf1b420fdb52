"""Tiles as CUDA declarations, to paste into a kernel."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import gcd
from typing import TYPE_CHECKING

from kmeta.analysis.chips import NVIDIA_DEFAULT_SHARED_BYTES
from kmeta.cli.text import table

if TYPE_CHECKING:
    from kmeta.kinds.kernel.tiles import ArgumentTile, TileResult

_C_TYPE_BY_DTYPE = {
    "bool": "bool",
    "float16": "half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
# Where only the size is known, the commonest type of that size stands in.
_C_TYPE_BY_BYTES = {1: "char", 2: "half", 4: "float", 8: "double", 16: "float4"}
_HEADER_BY_C_TYPE = {
    "half": "cuda_fp16.h",
    "__nv_bfloat16": "cuda_bf16.h",
    **{name: "stdint.h" for name in _C_TYPE_BY_DTYPE.values() if name.endswith("_t")},
}
_WIDEST_LOAD_BYTES = 16
_OPT_IN = "cudaFuncAttributeMaxDynamicSharedMemorySize"
_BLOCK_NAME = "tiles"
# Words of C++ and CUDA that an array might well be named.
_RESERVED = {
    *_C_TYPE_BY_DTYPE.values(), *_C_TYPE_BY_BYTES.values(), _BLOCK_NAME,
    "and", "asm", "auto", "break", "case", "catch", "class", "compl", "const", "continue",
    "default", "delete", "do", "else", "enum", "explicit", "export", "extern", "false", "for",
    "friend", "goto", "if", "inline", "int", "long", "mutable", "namespace", "new", "not",
    "operator", "or", "private", "protected", "public", "register", "return", "short", "signed",
    "sizeof", "static", "struct", "switch", "template", "this", "throw", "true", "try", "typedef",
    "typename", "union", "unsigned", "using", "virtual", "void", "volatile", "while", "xor",
}  # fmt: skip


def declaration_lines(result: TileResult) -> Iterator[str]:
    tiles, names = result.tiles, _names(result.tiles)
    notes = [f"// {_size_bytes(one)} bytes{_slots(one)}" for one in tiles]
    if result.bytes <= NVIDIA_DEFAULT_SHARED_BYTES or not tiles:
        yield from table(zip(map(_static, tiles, names), notes, strict=True))
    else:
        yield f"extern __shared__ __align__({_WIDEST_LOAD_BYTES}) char {_BLOCK_NAME}[];"
        yield from table(zip(map(_carved, tiles, names, _offsets(tiles)), notes, strict=True))
        size = sum(map(_size_bytes, tiles))
        yield f"// This is past 48 KiB, so launch with <<<grid, block, {size}>>> after the call"
        yield f"// cudaFuncSetAttribute(kernel, {_OPT_IN}, {size});"
    types = set(map(_c_type, tiles))
    headers = {header for name, header in _HEADER_BY_C_TYPE.items() if name in types}
    if headers:
        yield f"// Include {' and '.join(sorted(headers))}."


def _names(tiles: Sequence[ArgumentTile]) -> list[str]:
    counts, numbers, names = Counter(one.argument for one in tiles), Counter[str](), list[str]()
    taken = set(_RESERVED)
    for one in tiles:
        name = re.sub(r"\W|^(?=\d|$)", "_", one.argument, flags=re.ASCII)
        if counts[one.argument] > 1:
            name += f"_{numbers[one.argument]}"
            numbers[one.argument] += 1
        while name in taken:
            name += "_"
        names.append(name)
        taken.add(name)
    return names


def _offsets(tiles: Sequence[ArgumentTile]) -> list[int]:
    """The roundest sizes go first, which aligns each tile and wastes no byte."""
    sizes, offsets, end = list(map(_size_bytes, tiles)), [0] * len(tiles), 0
    for place in sorted(range(len(tiles)), key=lambda one: -gcd(sizes[one], _WIDEST_LOAD_BYTES)):
        offsets[place], end = end, end + sizes[place]
    return offsets


def _static(one: ArgumentTile, name: str) -> str:
    element = _c_type(one) or f"struct {{ char bytes[{one.doc.element_size}]; }}"
    return f"__shared__ {element} {name}{_extents(one)};"


def _carved(one: ArgumentTile, name: str, offset_bytes: int) -> str:
    # A cast cannot define a struct, so an element of an unknown type is one more axis.
    c_type, tail = _c_type(one), f"[{one.doc.element_size}]"
    pointer = f"{c_type or 'char'}(*){_extents(one)}{'' if c_type else tail}"
    return f"auto& {name} = *reinterpret_cast<{pointer}>({_BLOCK_NAME} + {offset_bytes});"


def _c_type(one: ArgumentTile) -> str | None:
    if one.dtype is None:
        return _C_TYPE_BY_BYTES.get(one.doc.element_size)
    return _C_TYPE_BY_DTYPE.get(one.dtype)


def _extents(one: ArgumentTile) -> str:
    sizes = [one.copies, *one.doc.padded_sizes] if one.copies > 1 else one.doc.padded_sizes
    return "".join(f"[{extent}]" for extent in sizes)


def _size_bytes(one: ArgumentTile) -> int:
    return one.bytes * one.copies


def _slots(one: ArgumentTile) -> str:
    origins = [origin.text() for origin in one.doc.origins()]
    strides = [bound.stride for bound in one.doc.bounds]
    steps = f" in steps of {strides}" if max(strides, default=1) > 1 else ""
    return f", from {one.argument}[{', '.join(origins)}]{steps}" if origins else ""

"""From what the user has, be it OpenCL C, a shader or SPIR-V, to the binary of a launch."""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Literal

from kmeta.checking.enclosing import enclosing_sweep
from kmeta.checking.spirv_compilers import CompiledSpirv, compiled_opencl, compiled_shader

Language = Literal["opencl", "glsl", "hlsl"]

_BY_SUFFIX: dict[str, Language] = {
    ".cl": "opencl",
    ".comp": "glsl",
    ".glsl": "glsl",
    ".hlsl": "hlsl",
}
_SIGNS: dict[Language, re.Pattern[str]] = {
    "glsl": re.compile(r"^[ \t]*#[ \t]*version[ \t]+\d", re.MULTILINE),
    "hlsl": re.compile(r"\[\s*numthreads\s*\(", re.IGNORECASE),
    "opencl": re.compile(r"\b(__)?kernel\s+(void|__attribute__)\b"),
}
# OpDecorate with three operands, and the decoration.
_DECORATE, _BINDING = 4 << 16 | 71, 33


def language_of(text: str, path: Path | None) -> Language | None:
    """By its suffix, or else by its look. None for any other code."""
    if path is not None and (language := _BY_SUFFIX.get(path.suffix.lower())):
        return language
    if "__global__" in text:
        return None
    return next((language for language, sign in _SIGNS.items() if sign.search(text)), None)


def compiled_spirv(
    language: Language, text: str, path: Path | None, flags: Sequence[str], kernel: str | None
) -> CompiledSpirv:
    # The function of a sweep may write a header for its sizes.
    stands_alone = not any("include" in part or "imacros" in part for part in (text, *flags))
    compiler = _compiled_once if enclosing_sweep() and stands_alone else _compiled
    entry = kernel if language == "hlsl" else None
    return compiler(language, text, path and path.absolute(), tuple(flags), entry)


def _compiled(
    language: Language, text: str, path: Path | None, flags: Sequence[str], entry: str | None
) -> CompiledSpirv:
    if language == "opencl":
        return compiled_opencl(text, path, flags)
    binary, warnings = compiled_shader(text, path, flags, language == "hlsl", entry)
    may_alias = language == "glsl" or "vk::binding" in text
    return CompiledSpirv(_with_bindings_apart(binary, may_alias), warnings)


_compiled_once = lru_cache(maxsize=16)(_compiled)


def _with_bindings_apart(binary: bytes, may_alias: bool) -> bytes:
    """OpenGL and Direct3D number each kind of resource from 0, and SPIR-V has one numbering.

    `may_alias` says that two of one kind with one number are the same memory.
    """
    from kmeta.frontends.spirv.kernel import SpirvCode

    resources = SpirvCode(binary, None, {}).resources
    taken = {resource.binding[1] for resource in resources if resource.binding}
    free = (number for number in count() if number not in taken)
    numbers: dict[tuple[int, int], dict[object, int]] = {}
    for resource in resources:
        if resource.binding is None or resource.kind == "sampler":
            continue
        stated, sharers = resource.binding[1], numbers.setdefault(resource.binding, {})
        key = (resource.kind, resource.type.kind) if may_alias else resource.id
        if key not in sharers:
            sharers[key] = next(free) if sharers else stated
        old, new = (
            struct.pack("<4I", _DECORATE, resource.id, _BINDING, number)
            for number in (stated, sharers[key])
        )
        binary = binary.replace(old, new, 1)
    return binary

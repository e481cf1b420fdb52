"""Telling the kinds of code apart, by content."""

import re
from functools import lru_cache
from typing import Any

from kmeta.core.errors import malformed
from kmeta.core.limits import MIB
from kmeta.frontends.call import Code
from kmeta.wire.binaries import PTX_START

_TRITON = re.compile(r"^[ \t]*(module\b|tt\.func\b|#loc\d* = )", re.MULTILINE)
_GPU_DIALECT = re.compile(r"^#\w+ = #(ttg|triton_gpu)\.", re.MULTILINE)
_MAX_SMALL_CHARS = MIB


def read_code(text: str, name: str | None) -> Code:
    """A kernel is mostly launched many times, so the last few are kept."""
    return (_read_small if len(text) <= _MAX_SMALL_CHARS else _read_large)(text, name)


@lru_cache(maxsize=4)
def read_binary(data: bytes, name: str | None, specialization: tuple[tuple[str, Any], ...]) -> Code:
    from kmeta.frontends.spirv.kernel import SpirvCode

    return SpirvCode(data, name, dict(specialization))


def kernels_in_binary(data: bytes) -> list[str]:
    from kmeta.frontends.spirv.kernel import entries_in

    return list(entries_in(data))


def kernels_in_code(text: str) -> list[str]:
    """Text in any other language has none."""
    from kmeta.frontends.ptx import kernel as ptx
    from kmeta.frontends.ttir import kernel as triton

    if PTX_START.match(text):
        return ptx.kernels_in(text)
    return triton.kernels_in(text) if "tt.func" in text and _is_triton(text) else []


def _is_triton(text: str) -> bool:
    if _GPU_DIALECT.search(text):
        raise malformed("this is a .ttgir, from a later stage; give the .ttir beside it", "/code")
    return _TRITON.search(text) is not None


def _read(text: str, name: str | None) -> Code:
    text = text.removeprefix("\ufeff")
    if PTX_START.match(text):
        from kmeta.frontends.ptx.kernel import PtxCode

        return PtxCode(text, name)
    if _is_triton(text):
        from kmeta.frontends.ttir.kernel import TritonCode

        return TritonCode(text, name)
    raise malformed("line 1 of the code: this is neither Triton IR nor PTX", "/code")


_read_small = lru_cache(maxsize=16)(_read)
# One launch asks for its code many times over.
_read_large = lru_cache(maxsize=1)(_read)

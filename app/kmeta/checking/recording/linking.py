"""What a program is linked with, and how it is given more."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kmeta.readers.elf import Elf
from kmeta.readers.paths import mapped


class Linkage(NamedTuple):
    """A script has neither."""

    # Of its libraries and its dynamic symbols.
    names: bytes = b""
    has_cuda_kernels: bool = False

    @classmethod
    def of(cls, program: Path) -> "Linkage":
        if not os.access(program, os.R_OK):
            return cls()
        if not (piece := mapped(program)).starts_with(b"\x7fELF"):
            return cls()
        elf = Elf(piece)
        imported = elf.by_name.get(".dynstr")
        names = bytes(elf.content(imported, "dynstr").data) if imported else b""
        return cls(names, ".nvFatBinSegment" in elf.by_name)

    @property
    def uses(self) -> dict[str, bool]:
        return {
            "cuda": self.has_cuda_kernels or b"libcuda" in self.names,
            "opencl": b"libOpenCL.so" in self.names or b"libsycl.so" in self.names,
        }


def prepended(environment: Mapping[str, str], lists: Mapping[str, Sequence[str]]) -> dict[str, str]:
    joined = {
        name: ":".join(filter(None, [*items, environment.get(name)]))
        for name, items in lists.items()
        if items
    }
    return {**environment, **joined}

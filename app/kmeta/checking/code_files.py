"""From what the user has, be it source, IR, PTX or a binary, to the code of a launch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from kmeta.checking.enclosing import enclosing_sweep
from kmeta.checking.nvcc import compiled_ptx
from kmeta.checking.nvcc_targets import flags_for_each_target
from kmeta.checking.sources import with_short_paths
from kmeta.checking.spirv_files import compiled_spirv, language_of
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_CODE_CHARS
from kmeta.core.text import mebibytes
from kmeta.kinds.devices import Device
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.readers.embedded_ptx import embedded_kernels
from kmeta.readers.paths import mapped
from kmeta.wire.binaries import binary_format
from kmeta.wire.formats import decode_text
from kmeta.wire.piece import Piece

_CUDA_SUFFIXES = (".cu", ".cuh")
# Each character may take four bytes.
_MAX_TEXT_BYTES = 4 * MAX_CODE_CHARS


class LoadedCode(NamedTuple):
    # The fields of a launch, for each piece of code that it may run.
    candidates: list[dict[str, Any]]
    # What the user should hear, whatever the verdict.
    notes: list[str]


@dataclass(frozen=True)
class CodeLoader:
    """`device` picks among targets, and `flags` are the compiler's."""

    kernel: str | None
    device: Device | None
    flags: Sequence[str] = ()
    # Source that could be in any language is then OpenCL C.
    only_spirv: bool = False

    def from_path(self, path: Path) -> LoadedCode:
        return self._loaded(mapped(path), path)

    def from_bytes(self, data: bytes) -> LoadedCode:
        return self._loaded(Piece(data), None)

    def _loaded(self, piece: Piece, path: Path | None) -> LoadedCode:
        code_format = binary_format(piece.data)
        suffix = "" if path is None else path.suffix.lower()
        is_cuda = suffix in _CUDA_SUFFIXES
        if code_format == "spirv" or (code_format is None and suffix == ".spv"):
            self._check_no_flags("a compiler")
            return LoadedCode([{"binary": bytes(piece.data), "name": self.kernel}], [])
        if self.only_spirv and (code_format is not None or is_cuda):
            raise malformed("this is not SPIR-V, OpenCL C or a shader; for CUDA use kmeta.cuda")
        if code_format not in (None, "ptx"):
            self._check_no_flags()
            return self._from_binary(piece)
        if len(piece) > _MAX_TEXT_BYTES:
            detail = f"the code is past the limit of {mebibytes(MAX_CODE_CHARS)}"
            raise KmetaError("too_large", detail)
        # Old source has Latin-1 in its comments, which nvcc gets back byte for byte.
        text = decode_text(bytes(piece.data), errors="surrogateescape")
        language = None if code_format or is_cuda else language_of(text, path)
        if language or self.only_spirv:
            binary, warnings = compiled_spirv(
                language or "opencl", text, path, self.flags, self.kernel
            )
            notes = [warnings] if warnings else []
            return LoadedCode([{"binary": binary, "name": self.kernel}], notes)
        if code_format is None and (is_cuda or "__global__" in text or "#include" in text):
            return self._from_source(text, path)
        self._check_no_flags()
        return LoadedCode([_fields(text.encode(errors="replace").decode(), self.kernel)], [])

    def _from_source(self, text: str, path: Path | None) -> LoadedCode:
        target = None if self.device is None else self.device.compile_target
        each_flags = flags_for_each_target(self.flags, target)
        compiler = compiled_ptx if (sweep := enclosing_sweep()) is None else sweep.compiler
        compiles = [compiler(text, path, flags) for flags in each_flags]
        notes = dict.fromkeys(compiled.warnings for compiled in compiles if compiled.warnings)
        return LoadedCode([_fields(compiled.ptx, self.kernel) for compiled in compiles], [*notes])

    def _from_binary(self, piece: Piece) -> LoadedCode:
        chip = None if self.device is None else self.device.architecture
        found = embedded_kernels(piece, self.kernel, chip)
        notes = dict.fromkeys(
            f"the device runs machine code for {kernel.compiled.target}, and the binary's PTX is "
            f"for {kernel.target}; the verdict holds only if the one was made from the other"
            for kernel in found
            if kernel.compiled and kernel.compiled.target != kernel.target
        )
        candidates = [_fields(kernel.code, kernel.name, kernel.compiled) for kernel in found]
        return LoadedCode(candidates, [*notes])

    def _check_no_flags(self, compiler: str = "nvcc") -> None:
        if self.flags:
            raise malformed(f"flags are for {compiler}, and this code is compiled already")


def _fields(code: str, name: str | None, compiled: CompiledKernel | None = None) -> dict[str, Any]:
    return {"code": with_short_paths(code), "name": name, "compiled": compiled}

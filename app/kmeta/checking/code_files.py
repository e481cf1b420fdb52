"""From what the user has, be it source, IR, PTX or a binary, to the code of a launch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kmeta.checking.nvcc import compiled_ptx
from kmeta.checking.sources import with_short_paths
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_CODE_CHARS
from kmeta.core.text import mebibytes
from kmeta.readers.embedded_ptx import embedded_ptx
from kmeta.readers.paths import mapped
from kmeta.readers.piece import Piece
from kmeta.wire.binaries import binary_format
from kmeta.wire.formats import decode_text

_CUDA_SUFFIXES = (".cu", ".cuh")
# Each character may take four bytes.
_MAX_TEXT_BYTES = 4 * MAX_CODE_CHARS


@dataclass(frozen=True)
class CodeLoader:
    """Gives the `code` and `name` of a launch. `chip` picks among targets; `flags` are nvcc's."""

    kernel: str | None
    chip: str | None
    flags: Sequence[str] = ()

    def from_path(self, path: Path) -> dict[str, str | None]:
        return self._loaded(mapped(path), path)

    def from_bytes(self, data: bytes) -> dict[str, str | None]:
        return self._loaded(Piece(data), None)

    def _loaded(self, piece: Piece, path: Path | None) -> dict[str, str | None]:
        code_format, name = binary_format(piece.data), self.kernel
        if code_format not in (None, "ptx"):
            self._check_no_flags()
            code, name = embedded_ptx(piece, name, self.chip)
        elif len(piece) > _MAX_TEXT_BYTES:
            detail = f"the code is past the limit of {mebibytes(MAX_CODE_CHARS)}"
            raise KmetaError("too_large", detail)
        else:
            # Old source has Latin-1 in its comments, which nvcc gets back byte for byte.
            text = decode_text(bytes(piece.data), errors="surrogateescape")
            has_suffix = path is not None and path.suffix.lower() in _CUDA_SUFFIXES
            if code_format is None and (has_suffix or "__global__" in text or "#include" in text):
                code = compiled_ptx(text, path, self.flags, self.chip)
            else:
                self._check_no_flags()
                code = text.encode(errors="replace").decode()
        return {"code": with_short_paths(code), "name": name}

    def _check_no_flags(self) -> None:
        if self.flags:
            raise malformed("flags are for nvcc, and this code is compiled already")

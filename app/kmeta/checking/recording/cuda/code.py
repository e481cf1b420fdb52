"""The code that a program loads. Processes that load the same bytes share it, and so its proofs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from kmeta.checking.recording.cuda.device import Gpu
from kmeta.checking.recording.cuda.parameter_names import parameter_names
from kmeta.checking.sources import with_short_paths
from kmeta.core.errors import KmetaError
from kmeta.core.symbols import bare_name
from kmeta.frontends.ptx.declarations import Declaration
from kmeta.frontends.ptx.kernel import PtxCode
from kmeta.frontends.ptx.module import PtxModule
from kmeta.frontends.ptx.parameter_reads import ParameterRead
from kmeta.kinds.launch.lowering import compiled_kernel
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.readers.embedded_ptx import EmbeddedCode, EmbeddedKernel
from kmeta.wire.piece import Piece

POINTER_BYTES = 8


class Parameter(NamedTuple):
    name: str
    # In the block of arguments.
    offset: int
    size_bytes: int
    declared: Declaration


class KernelCode:
    def __init__(self, embedded: EmbeddedKernel) -> None:
        text = with_short_paths(embedded.code)
        self.name = bare_name(embedded.name)
        # What each of its launches says.
        self.fields: dict[str, Any] = {
            "code": text,
            "name": embedded.name,
            "compiled": embedded.compiled,
        }
        self.ptx = PtxCode(text, embedded.name)
        self.figures: CompiledKernel = compiled_kernel(Launch(grid=[1], **self.fields), self.ptx)
        self.parameters, end = list[Parameter](), 0
        for name, declared in zip(parameter_names(self.ptx), self.ptx.parameters, strict=True):
            offset = end + -end % declared.alignment_bytes
            end = offset + (declared.size_bytes or 0)
            self.parameters.append(Parameter(name, offset, end - offset, declared))
        self.argument_bytes = end
        reads = [
            read._replace(offset=parameter.offset + read.offset)
            for parameter, its_reads in zip(
                self.parameters, self.ptx.parameter_reads(), strict=True
            )
            for read in its_reads
        ]
        wide = [read for read in reads if read.size_bytes == POINTER_BYTES and not read.is_float]
        # Where the arguments may have a pointer that is followed.
        self.word_offsets = sorted({read.offset for read in wide if read.is_needed})
        # The bits that a verdict rests on, and those that tell launches apart in a report.
        self.needed_mask = _mask_of([read for read in reads if read.is_needed])
        small = [read for read in reads if read.size_bytes < POINTER_BYTES and not read.is_float]
        self.listed_mask = self.needed_mask | _mask_of(small)


def _mask_of(reads: Sequence[ParameterRead]) -> int:
    mask = 0
    for read in reads:
        mask |= (256**read.size_bytes - 1) << 8 * read.offset
    return mask


class ModuleCode:
    def __init__(self, images: Sequence[bytes], gpu: Gpu) -> None:
        self._embedded, self._chip = EmbeddedCode(map(Piece, images)), gpu.card.architecture
        self._kernels: dict[str, KernelCode] = {}

    def __contains__(self, kernel: str) -> bool:
        return kernel in self._embedded

    def kernel(self, name: str) -> KernelCode:
        """Refuses one that has no PTX."""
        if name not in self._kernels:
            if name not in self._embedded.names_with_ptx():
                number = self._chip.removeprefix("sm_")
                raise KmetaError(
                    "unsupported",
                    f"it has no PTX; build it with -arch=sm_{number}, with CMake's "
                    f"CUDA_ARCHITECTURES={number}, or with TORCH_CUDA_ARCH_LIST ending in +PTX",
                )
            # Of sm_90 and sm_90a, the driver takes the second.
            self._kernels[name] = KernelCode(self._embedded.kernels(name, self._chip)[-1])
        return self._kernels[name]

    def variable(self, name: str) -> tuple[int, bytes | None] | None:
        """Its size and, if that is known, what it holds at first."""
        declarations = self._declarations.get(name, [])
        if not (size_bytes := max((item.size_bytes or 0 for item in declarations), default=0)):
            return None
        # Each target has a declaration, and so has each linked file that names it.
        firsts = {item.initial for item in declarations if item.initialiser is not None}
        if not firsts:
            return size_bytes, b""
        return size_bytes, firsts.pop() if len(firsts) == 1 else None

    @cached_property
    def _declarations(self) -> dict[str, list[Declaration]]:
        found: dict[str, list[Declaration]] = {}
        for text in self._embedded.ptx_texts:
            for name, (space, declared) in PtxModule(text).variables.items():
                if space in ("global", "const"):
                    found.setdefault(name, []).append(declared)
        return found

"""The arguments of a kernel that get tiles, and how large those are."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from kmeta.analysis.nests.nest import AxisBox, LoopRange
from kmeta.analysis.nests.tiling import group_references
from kmeta.core.errors import KmetaError, document_at
from kmeta.core.findings import refuse_any
from kmeta.kinds.kernel.nest import Nest, Reference
from kmeta.kinds.kernel.parts import Argument
from kmeta.kinds.tile import with_row_padding


class TiledArgument(NamedTuple):
    argument: Argument
    path: str
    element_size: int
    references: list[Reference]

    def boxes(self, loops: Sequence[LoopRange]) -> list[tuple[list[int], list[AxisBox]]]:
        if not self.references or not all(loop.extent for loop in loops):
            return []
        reads = len(self.argument.reads)
        indices = [reference.indices for reference in self.references]
        try:
            return group_references(loops, indices[:reads], indices[reads:])
        except KmetaError as refusal:
            raise refusal.moved("", self.path) from None

    def size_bytes(self, box: Sequence[AxisBox]) -> int:
        sizes = [axis.size for axis in box]
        return self.element_size * prod(with_row_padding(sizes, self.argument.row_padding))

    def one_copy_bytes(self, loops: Sequence[LoopRange]) -> int:
        return sum(self.size_bytes(box) for _, box in self.boxes(loops))


def tiled_arguments(nest: Nest, *, staged: bool) -> list[TiledArgument]:
    """Those in global memory that are copied to local memory, or those that are not."""
    refuse_any(one.under("/doc") for one in nest.senseless_loops())
    found = []
    for argument, own_path, references in nest.arguments:
        path, element_size = f"/doc{own_path}", argument.element_size
        if argument.view is not None:
            with document_at(f"{path}/doc"):
                layout = argument.view.layout()
            # What is in local memory already is counted as itself.
            element_size = None if layout.memory.space == "local" else layout.element_size
        if argument.staged == staged and element_size is not None:
            found.append(TiledArgument(argument, path, element_size, references))
    return found


def in_whole_tiles(loops: Sequence[LoopRange]) -> list[LoopRange]:
    """As a compiler allocates for them: a loop that is shorter than its tile takes all of it."""
    return [loop._replace(extent=max(loop.extent, loop.tile or 0)) for loop in loops]


def copied_bytes(staged: Sequence[TiledArgument], loops: Sequence[LoopRange], copies: int) -> int:
    return sum(one.one_copy_bytes(loops) * (one.argument.copies or copies) for one in staged)

"""The tiles of a kernel's arguments, and which tile sizes fit a device."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Literal, NamedTuple

from pydantic import Field

from kmeta.analysis import solver
from kmeta.analysis.nests.nest import AxisBox, LoopRange
from kmeta.analysis.nests.tiling import group_references
from kmeta.core.budget import report_progress
from kmeta.core.errors import KmetaError, document_at, malformed
from kmeta.core.findings import refuse_any
from kmeta.core.limits import MAX_FIT_COMBINATIONS
from kmeta.core.model import Result
from kmeta.core.text import pointer, quoted, suggestion
from kmeta.kinds.devices import Device
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.kernel.nest import Nest, Reference
from kmeta.kinds.kernel.parts import Argument
from kmeta.kinds.tile import Tile, with_row_padding


class ArgumentTile(Result):
    """One tile of one argument."""

    argument: str
    doc: Tile
    elements: int
    bytes: int = Field(description="Of one copy, with its row padding.")
    copies: int
    dtype: str | None = Field(description="The element's type, where the argument names one.")
    references: list[str] = Field(description="The references that it serves, as JSON pointers.")


class Untiled(Result):
    """A staged argument that can have no tile."""

    argument: str
    reason: Literal["unbounded", "empty"]


class TileResult(Result):
    """What a kernel needs of local memory."""

    tiles: list[ArgumentTile]
    untiled: list[Untiled]
    bytes: int = Field(description="Every tile times its copies, plus the local arguments.")
    local_memory_size: int | None = Field(description="The device's, in bytes.")
    fits: bool | None

    def __bool__(self) -> bool:
        """So that `assert kmeta.tile(doc, device=…)` fails unless every tile has its place."""
        if self.fits is None:
            return True
        return self.fits and all(one.reason != "unbounded" for one in self.untiled)


class Fitting(Result):
    """One choice of tile sizes that fits."""

    tile_sizes: dict[str, int]
    bytes: int
    bytes_per_iteration: float = Field(description="One copy of the tiles over one full tile.")


class FitResult(Result):
    """The choices that fit, best reuse first."""

    fitting: list[Fitting]
    rejected: int


class _Staged(NamedTuple):
    """An argument that is to be copied to local memory."""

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
            return [*group_references(loops, indices[:reads], indices[reads:])]
        except KmetaError as refusal:
            raise refusal.moved("", self.path) from None

    def size_bytes(self, box: Sequence[AxisBox]) -> int:
        sizes = [axis.size for axis in box]
        return self.element_size * prod(with_row_padding(sizes, self.argument.row_padding))

    def tile(
        self, box: Sequence[AxisBox], variables: list[str], members: list[int], copies: int
    ) -> ArgumentTile:
        argument, bounds = self.argument, []
        for axis in box:
            lb, shift = axis.lb_and_shift()
            bounds.append(
                {"size": axis.size, "stride": axis.stride, "lb": lb.text(), "shift": shift.text()}
            )
        fields = {"element_size": self.element_size, "bounds": bounds, "variables": variables}
        return ArgumentTile(
            argument=argument.name,
            doc=Tile._from_computed({**fields, "row_padding": argument.row_padding}),
            elements=prod(axis.size for axis in box),
            bytes=self.size_bytes(box),
            copies=argument.copies or copies,
            dtype=None if argument.view is None else argument.view.element_dtype,
            references=["/doc" + self.references[one].path for one in sorted(members)],
        )


def kernel_tiles(kernel: Kernel, device: Device | None, copies: int) -> TileResult:
    nest = kernel.nest()
    variables = [loop.tile_variable for loop in nest.loops if loop.tile is not None]
    tiles, untiled = [], []
    for staged in _staged_arguments(nest):
        found: list[ArgumentTile] | str
        if staged.argument.relation is None:
            boxes = staged.boxes(nest.loops)
            found = [staged.tile(box, variables, members, copies) for members, box in boxes]
        else:
            found = _relation_tile(staged, staged.argument.relation, copies)
        if isinstance(found, list) and found:
            tiles += found
        else:
            reason = found or "empty"
            untiled.append(Untiled.from_data({"argument": staged.argument.name, "reason": reason}))
    needed = sum(tile.bytes * tile.copies for tile in tiles) + kernel.local_memory_bytes(copies)
    budget = None if device is None else device.local_memory_size
    return TileResult(
        tiles=tiles,
        untiled=untiled,
        bytes=needed,
        local_memory_size=budget,
        fits=None if budget is None else needed <= budget,
    )


def fitting_tile_sizes(
    kernel: Kernel, choices: Mapping[str, Sequence[int]], device: Device, copies: int
) -> FitResult:
    if (budget := device.local_memory_size) is None:
        raise malformed("fit needs the device's local_memory_size", "/device")
    nest = kernel.nest()
    combinations = _combinations(nest.loops, choices)
    arguments = _staged_arguments(nest)
    for staged in arguments:
        if staged.argument.relation is not None:
            detail = "a relation has its tile sizes built in; give reads and writes instead"
            raise KmetaError("invalid_document", detail, f"{staged.path}/relation")
    local_bytes = kernel.local_memory_bytes(copies)
    ranked = []
    for number, sizes in enumerate(combinations):
        report_progress(number, len(combinations))
        loops = [loop._replace(tile=sizes.get(loop.name, loop.tile)) for loop in nest.loops]
        one_copy, needed = 0, local_bytes
        for staged in arguments:
            argument_bytes = sum(staged.size_bytes(box) for _, box in staged.boxes(loops))
            one_copy += argument_bytes
            needed += argument_bytes * (staged.argument.copies or copies)
        if needed <= budget:
            iterations = prod(loop.tile_extent for loop in loops)
            cost = Fraction(one_copy, iterations or 1)
            choice = Fitting(tile_sizes=sizes, bytes=needed, bytes_per_iteration=float(cost))
            ranked.append(((cost, -iterations, number), choice))
    fitting = [choice for _, choice in sorted(ranked)]
    return FitResult(fitting=fitting, rejected=len(combinations) - len(fitting))


def _combinations(
    loops: Sequence[LoopRange], choices: Mapping[str, Sequence[int]]
) -> list[dict[str, int]]:
    names = [loop.name for loop in loops]
    if unknown := choices.keys() - names:
        name = min(unknown)
        detail = f"the kernel has no loop {quoted(name)}; {suggestion(name, names)}"
        raise malformed(detail, pointer("choices", name))
    distinct = [dict.fromkeys(sizes) for sizes in choices.values()]
    if (count := prod(map(len, distinct))) > MAX_FIT_COMBINATIONS:
        detail = f"{count:,} combinations are past the limit of {MAX_FIT_COMBINATIONS:,}"
        raise KmetaError("too_large", detail, "/choices")
    return [dict(zip(choices, sizes, strict=True)) for sizes in product(*distinct)]


def _staged_arguments(nest: Nest) -> list[_Staged]:
    refuse_any(one.under("/doc") for one in nest.senseless_loops())
    staged = []
    for argument, own_path, references in nest.arguments:
        path, element_size = f"/doc{own_path}", argument.element_size
        if argument.view is not None:
            with document_at(f"{path}/doc"):
                layout = argument.view.layout()
            # What is in local memory already is counted as itself.
            element_size = None if layout.memory.space == "local" else layout.element_size
        if argument.staged and element_size is not None:
            staged.append(_Staged(argument, path, element_size, references))
    return staged


def _relation_tile(staged: _Staged, relation: str, copies: int) -> list[ArgumentTile] | str:
    path, view = f"{staged.path}/relation", staged.argument.view
    try:
        answer = solver.relation_box(relation)
    except KmetaError as refusal:
        raise refusal.moved("", path) from None
    if isinstance(answer, str):
        return answer
    variables, box = answer
    if view is not None and len(box) != (rank := view.lower().rank):
        raise malformed(f"the relation has {len(box)} axes, and the doc has {rank}", path)
    return [staged.tile(box, variables, [], copies)]

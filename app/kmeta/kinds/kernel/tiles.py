"""The tiles of a kernel's arguments."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Literal

from pydantic import Field

from kmeta.analysis import solver
from kmeta.analysis.nests.nest import AxisBox, LoopRange
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.model import Maybe, Result
from kmeta.kinds.devices import Device
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.kernel.staging import TiledArgument, copied_bytes, in_whole_tiles, tiled_arguments
from kmeta.kinds.tile import Tile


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
    whole_tile_bytes: Maybe[int] = Field(
        default=None, description="`bytes` as a compiler counts, where a tile outgrows its loop."
    )
    findings: list[Finding] = []

    def __bool__(self) -> bool:
        """So that `assert kmeta.tile(doc, device=…)` fails unless every whole tile has a place."""
        if self.local_memory_size is None:
            return True
        fits = max(self.bytes, self.whole_tile_bytes or 0) <= self.local_memory_size
        return fits and all(one.reason != "unbounded" for one in self.untiled)


def kernel_tiles(kernel: Kernel, device: Device | None, copies: int) -> TileResult:
    nest = kernel.nest()
    variables = [loop.tile_variable for loop in nest.loops if loop.tile is not None]
    tiles, untiled, arguments = [], [], tiled_arguments(nest, staged=True)
    for staged in arguments:
        found: list[ArgumentTile] | str
        if staged.argument.relation is None:
            boxes = staged.boxes(nest.loops)
            found = [_tile(staged, box, variables, members, copies) for members, box in boxes]
        else:
            found = _relation_tile(staged, staged.argument.relation, copies)
        if isinstance(found, list) and found:
            tiles += found
        else:
            reason = found or "empty"
            untiled.append(Untiled.from_data({"argument": staged.argument.name, "reason": reason}))
    needed = sum(tile.bytes * tile.copies for tile in tiles) + kernel.local_memory_bytes(copies)
    budget = None if device is None else device.local_memory_size
    whole_bytes = None
    if (whole := in_whole_tiles(nest.loops)) != list(nest.loops):
        # A relation has no references, and no loops to outgrow.
        from_loops = sum(tile.bytes * tile.copies for tile in tiles if tile.references)
        whole_bytes = needed - from_loops + copied_bytes(arguments, whole, copies)
    return TileResult(
        tiles=tiles,
        untiled=untiled,
        bytes=needed,
        local_memory_size=budget,
        fits=None if budget is None else needed <= budget,
        whole_tile_bytes=whole_bytes,
        findings=list(_short_loop_findings(nest.loops, needed, whole_bytes or needed, budget)),
    )


def _short_loop_findings(
    loops: Sequence[LoopRange], needed_bytes: int, whole_bytes: int, budget_bytes: int | None
) -> Iterator[Finding]:
    cost = f"{whole_bytes} bytes, not {needed_bytes}" if whole_bytes != needed_bytes else "no more"
    if budget_bytes is not None and whole_bytes > budget_bytes:
        cost += f", and the device has {budget_bytes}"
    for place, loop in enumerate(loops):
        if loop.tile is not None and loop.extent < loop.tile:
            yield finding(
                "tile_past_extent",
                f"/doc/loops/{place}/tile",
                f"{loop.name} has {loop.extent} iterations and a tile of {loop.tile}; a compiler "
                f"allocates whole tiles, which take {cost}; shrink the tile",
                {"loop": loop.name, "whole_tile_bytes": whole_bytes},
            )


def _tile(
    staged: TiledArgument,
    box: Sequence[AxisBox],
    variables: list[str],
    members: list[int],
    copies: int,
) -> ArgumentTile:
    argument, bounds = staged.argument, []
    for axis in box:
        lb, shift = axis.lb_and_shift()
        bounds.append(
            {"size": axis.size, "stride": axis.stride, "lb": lb.text(), "shift": shift.text()}
        )
    fields = {"element_size": staged.element_size, "bounds": bounds, "variables": variables}
    return ArgumentTile(
        argument=argument.name,
        doc=Tile._from_computed({**fields, "row_padding": argument.row_padding}),
        elements=prod(axis.size for axis in box),
        bytes=staged.size_bytes(box),
        copies=argument.copies or copies,
        dtype=None if argument.view is None else argument.view.element_dtype,
        references=["/doc" + staged.references[one].path for one in sorted(members)],
    )


def _relation_tile(staged: TiledArgument, relation: str, copies: int) -> list[ArgumentTile] | str:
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
    return [_tile(staged, box, variables, [], copies)]

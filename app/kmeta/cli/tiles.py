"""Commands about tiles, devices and bank conflicts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.invocation import EXIT_INVALID, Invocation, operation_command
from kmeta.cli.text import outline, table
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.kinds.kernel.tiles import ArgumentTile, FitResult, TileResult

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

_copies_option = click.option(
    "--copies", type=values.INTEGER, default=1, help="Of each tile; 2 for double buffering."
)


@operation_command(source="file")
@click.option("--device", type=values.DEVICE, help="Hold the total against this device.")
@_copies_option
@click.option("--strict", is_flag=True, help="Exit with 1 unless all is tiled and fits --device.")
def tile(run: Invocation, strict: bool, **fields: Any) -> None:
    """Size the shared-memory tiles of a kernel.

    \b
    Example:
      kmeta tile matmul.json --device sm_86 --copies 2
    """
    result = run.calls.tile(run.document(), **fields)
    run.show(result, _tile_report(result))
    if strict and not (result.fits and result):
        click.get_current_context().exit(EXIT_INVALID)


def _tile_report(result: TileResult) -> Iterator[str]:
    counts = Counter(one.argument for one in result.tiles)
    numbers: Counter[str] = Counter()
    rows = []
    for one in result.tiles:
        name = re.sub(r"\W|^(?=\d|$)", "_", one.argument, flags=re.ASCII)
        if counts[one.argument] > 1:
            name += f"_{numbers[one.argument]}"
            numbers[one.argument] += 1
        rows.append((_declaration(one, name), f"// {one.bytes * one.copies} bytes{_slots(one)}"))
    yield from table(rows)
    for untiled in result.untiled:
        yield f"// {untiled.argument} has no tile: what it touches is {untiled.reason}"
    total = f"total: {result.bytes} bytes"
    if (budget := result.local_memory_size) is not None:
        spare = budget - result.bytes
        total += f" of {budget}: " + (
            f"fits, {spare} to spare" if result.fits else f"{-spare} over"
        )
    yield total


def _declaration(one: ArgumentTile, name: str) -> str:
    size = one.doc.element_size
    c_type = _C_TYPE_BY_DTYPE.get(one.dtype) if one.dtype else _C_TYPE_BY_BYTES.get(size)
    sizes = [one.copies, *one.doc.padded_sizes] if one.copies > 1 else one.doc.padded_sizes
    element = c_type or f"struct {{ char bytes[{size}]; }}"
    return f"__shared__ {element} {name}{''.join(f'[{extent}]' for extent in sizes)};"


def _slots(one: ArgumentTile) -> str:
    origins = [origin.text() for origin in one.doc.origins()]
    strides = [bound.stride for bound in one.doc.bounds]
    steps = f" in steps of {strides}" if max(strides, default=1) > 1 else ""
    return f", from {one.argument}[{', '.join(origins)}]{steps}" if origins else ""


@operation_command(source="file")
@click.option(
    "--choices",
    "--choice",
    type=values.ASSIGNMENTS,
    multiple=True,
    required=True,
    help="A loop's candidate tile sizes. May be repeated.",
)
@click.option("--device", type=values.DEVICE, required=True, help="What they must fit.")
@_copies_option
def fit(run: Invocation, choices: Any, **fields: Any) -> None:
    """List the tile sizes that fit a device, best reuse first.

    \b
    Example:
      kmeta fit matmul.json --choices m=64,128 --choices k=32,64 --device sm_86 --copies 3
    """
    from kmeta.cli.progress import progress_on_terminal

    doc = run.document()
    with progress_on_terminal("trying tile sizes"):
        result = run.calls.fit(doc, values.merged(choices), **fields)
    run.show(result, _fit_report(result))


def _fit_report(result: FitResult) -> Iterator[str]:
    if result.fitting:
        heading = [*result.fitting[0].tile_sizes, "bytes", "bytes_per_iteration"]
        rows = (
            [*one.tile_sizes.values(), one.bytes, f"{one.bytes_per_iteration:.6g}"]
            for one in result.fitting
        )
        yield from table([heading, *rows])
    tried = counted(len(result.fitting) + result.rejected, "combination")
    yield f"{len(result.fitting)} of {tried} fit"


@operation_command()
@values.points_option(required=False)
@click.option("--along", type=values.INTEGER, metavar="AXIS", help="Lane i steps i along AXIS.")
@click.option("--from", "start", type=values.INTEGERS, help="With --along: lane 0's point.")
def warp(run: Invocation, points: Any, along: int | None, start: list[int] | None) -> None:
    """Count the bank conflicts of one warp's load.

    This models naturally aligned loads of 1, 2, 4, 8 or 16 bytes by the 32 lanes of an NVIDIA
    warp, and refuses anything else.

    \b
    Example:
      kmeta warp --shape 32,32 --dtype f32 --along 0
    """
    from kmeta.analysis.layouts.warp import MAX_ROW_PADDING, lanes_along

    if (along is None) == (not points) or (start is not None and along is None):
        raise click.UsageError("Give either --points, or --along with or without --from.")
    doc = run.document()
    if along is None:
        points = values.joined(points)
    elif (first := start or run.calls.describe(doc).mins) is not None:
        points = lanes_along(first, along)
    result = run.calls.warp(doc, points)
    padding = f"none up to {MAX_ROW_PADDING} elements removes the conflicts"
    if result.row_padding is not None:
        padding = counted(result.row_padding, "element")
    model = "an NVIDIA warp's load of 1 to 16 bytes"
    run.show(result, outline({**result.model_dump(), "row_padding": padding, "model": model}))


@operation_command(source="none")
def devices(run: Invocation) -> None:
    """List the devices that --device knows by name.

    \b
    Example:
      kmeta devices
    """
    result = run.calls.devices()
    rows = (
        (one.name, one.local_memory_size, one.base_alignment, " ".join(one.products))
        for one in result.devices
    )
    run.show(result, table([("name", "local_memory_size", "base_alignment", "products"), *rows]))


COMMANDS = [tile, fit, warp, devices]

"""Commands about tiles and devices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.invocation import EXIT_INVALID, Invocation, operation_command
from kmeta.cli.text import finding_lines, table
from kmeta.cli.warp import warp
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.kinds.kernel.fitting import FitResult, Fitting
    from kmeta.kinds.kernel.tiles import TileResult

_copies_option = click.option(
    "--copies", type=values.INTEGER, default=1, help="Of each tile; 2 for double buffering."
)


@operation_command(source="file")
@click.option("--device", type=values.DEVICE, help="Hold the total against this device.")
@_copies_option
@click.option("--strict", is_flag=True, help="Exit with 1 unless whole tiles all fit --device.")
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
    from kmeta.cli.declarations import declaration_lines

    yield from declaration_lines(result)
    for untiled in result.untiled:
        yield f"// {untiled.argument} has no tile: what it touches is {untiled.reason}"
    total = f"total: {result.bytes} bytes"
    if (budget := result.local_memory_size) is not None:
        spare = budget - result.bytes
        total += f" of {budget}: " + (
            f"fits, {spare} to spare" if result.fits else f"{-spare} over"
        )
    yield total
    yield from finding_lines(result.findings)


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
@click.option("--max-unstaged-bytes", type=values.INTEGER, help="For results kept in registers.")
def fit(run: Invocation, choices: Any, **fields: Any) -> None:
    """List the tile sizes that fit a device, best reuse first.

    \b
    Example:
      kmeta fit matmul.json --choices m=64,128 --choices k=32,64 --device sm_86 --copies 3
    """
    from kmeta.checking.progress import progress_on_terminal

    doc = run.document()
    with progress_on_terminal("trying tile sizes"):
        result = run.calls.fit(doc, values.merged(choices), **fields)
    run.show(result, _fit_report(result))


def _fit_report(result: FitResult) -> Iterator[str]:
    if result.fitting:
        heading = [
            *result.fitting[0].tile_sizes,
            "bytes",
            "bytes_per_iteration",
            "unstaged_bytes",
            "",
        ]
        yield from table([heading, *map(_fit_row, result.fitting)])
    tried = counted(len(result.fitting) + result.rejected, "combination")
    yield f"{len(result.fitting)} of {tried} fit"
    if result.reason is not None:
        yield f"nothing fits: {result.reason}"


def _fit_row(one: Fitting) -> list[object]:
    marks = ["past the device's registers"] if one.past_registers else []
    if one.whole_tile_bytes not in (None, one.bytes):
        marks.append(f"whole tiles take {one.whole_tile_bytes} bytes")
    cost = f"{one.bytes_per_iteration:.6g}"
    return [*one.tile_sizes.values(), one.bytes, cost, one.unstaged_bytes, "; ".join(marks)]


@operation_command(source="none")
def devices(run: Invocation) -> None:
    """List the devices that --device knows by name.

    base_alignment is only a sub-buffer's rule. For vector loads, texture pitches and binding
    offsets, use validate --alignment.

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

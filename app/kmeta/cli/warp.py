"""The command about bank conflicts."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.invocation import Invocation, operation_command
from kmeta.cli.text import outline
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.analysis.layouts.warp import WarpResult


@operation_command()
@values.points_option(required=False)
@click.option("--lane", metavar="EXPRESSIONS", help="Lane l's point, as 'l%8, 8*(l/8)'.")
@click.option("--along", type=values.INTEGER, metavar="AXIS", help="The lanes follow this axis.")
@click.option("--from", "start", type=values.INTEGERS, help="With --along: lane 0's point.")
@click.option("--access-size", type=values.INTEGER, help="Bytes a lane. Default: one element.")
@click.option("--swizzle", type=values.SWIZZLE, help="How the view is stored, as in CuTe.")
def warp(
    run: Invocation,
    points: Any,
    lane: str | None,
    along: int | None,
    start: list[int] | None,
    **load: Any,
) -> None:
    """Count the bank conflicts of one warp's load.

    This models naturally aligned loads of 1, 2, 4, 8 or 16 bytes by the 32 lanes of an NVIDIA
    warp, and refuses anything else.

    \b
    Example:
      kmeta warp --shape 64,64 --dtype f16 --lane 'l%8, 8*(l/8)' --access-size 16
    """
    from kmeta.analysis.layouts.warp import lanes_along, lanes_from

    ways = bool(points) + (lane is not None) + (along is not None)
    if ways != 1 or (start is not None and along is None):
        raise click.UsageError("Give one of --points, --lane, and --along with or without --from.")
    doc = run.document()
    if lane is not None:
        points = lanes_from(_expressions(lane))
    elif along is None:
        points = values.joined(points)
    elif (view := run.calls.describe(doc)).mins is not None:
        # Along a row, each lane starts where the last one's load ends.
        is_dense = dict(enumerate(view.byte_strides or [])).get(along) == view.element_size
        step = (load["access_size"] or 0) // (view.element_size or 1) if is_dense else 1
        points = lanes_along(start or view.mins, along, max(step, 1))
    result = run.calls.warp(doc, points, **load)
    run.show(result, outline(_for_people(result)))


def _expressions(text: str) -> list[str]:
    """Split at the commas that are not those of `min` and `max`."""
    parts = [""]
    for piece in re.split("(,)", text.strip().removeprefix("[").removesuffix("]")):
        if piece == "," and parts[-1].count("(") == parts[-1].count(")"):
            parts.append("")
        else:
            parts[-1] += piece
    return parts


def _for_people(result: WarpResult) -> dict[str, Any]:
    from kmeta.analysis.layouts.warp import MAX_ROW_PADDING

    fields = result.model_dump()
    fields["row_padding"] = f"none up to {MAX_ROW_PADDING} elements removes the conflicts"
    if result.row_padding is not None:
        fields["row_padding"] = counted(result.row_padding, "element")
    return {**fields, "model": "an NVIDIA warp's load of 1 to 16 bytes"}

"""Commands that describe a view or derive one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.files import check_suffix, write_output
from kmeta.cli.invocation import SAVES_DOCUMENT, Invocation, operation_command
from kmeta.cli.text import finding_lines, outline, table

if TYPE_CHECKING:
    from kmeta.operations.views import CropResult


@operation_command()
def describe(run: Invocation) -> None:
    """Print a document's extents, strides and span.

    \b
    Example:
      kmeta describe --shape 480,500 --dtype f32 --byte-strides 2048,4
    """
    result = run.calls.describe(run.document())
    run.show(
        result, outline({key: value for key, value in result.model_dump().items() if value != {}})
    )


def _show_part(run: Invocation, result: CropResult) -> None:
    moved = f"the first element moved by {result.moved_bytes} bytes"
    run.show_document(result, [moved, *finding_lines(result.findings)])


@operation_command(output=SAVES_DOCUMENT)
@click.option("--min", type=values.INTEGERS, required=True, help="Absolute for a buffer.")
@click.option("--extent", type=values.INTEGERS, required=True, help="Elements on each axis.")
@click.option("--sub-buffer", is_flag=True, help="Make a SYCL sub-buffer of an accessor.")
def crop(run: Invocation, **fields: Any) -> None:
    """Take a box out of a view.

    \b
    Example:
      kmeta crop image.json --min 8,8 --extent 64,64 -o part.json
    """
    _show_part(run, run.calls.crop(run.document(), **fields))


@operation_command(output=SAVES_DOCUMENT)
@click.option("--axis", type=values.INTEGER, required=True, help="The axis to remove.")
@click.option("--index", type=values.INTEGER, required=True, help="Where to fix it.")
def slice(run: Invocation, **fields: Any) -> None:
    """Fix one axis at one index.

    \b
    Example:
      kmeta slice image.json --axis 1 --index 7
    """
    _show_part(run, run.calls.slice(run.document(), **fields))


@operation_command(output=SAVES_DOCUMENT)
@click.option("--axes", type=values.INTEGERS, required=True, help="For each new axis, the old.")
def transpose(run: Invocation, axes: list[int]) -> None:
    """Reorder the axes, as numpy.transpose does.

    \b
    Example:
      kmeta transpose image.json --axes 1,0
    """
    run.show_document(run.calls.transpose(run.document(), axes))


@operation_command(output="Save the offsets as a .npy file.")
@values.points_option()
@click.option("--unchecked", is_flag=True, help="Answer for points outside the view too.")
@click.option("--at", type=values.ASSIGNMENTS, multiple=True, help="A tile's variables.")
def offsets(run: Invocation, points: Any, unchecked: bool, at: Any) -> None:
    """Turn points into byte offsets from the base.

    \b
    Example:
      kmeta offsets image.json --points 0,0 --points 12,7
    """
    check_suffix(run.output, ".npy")
    points = values.joined(points)
    place = {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in values.merged(at).items()
    }
    result = run.calls.offsets(run.document(), points, unchecked=unchecked, at=place or None)
    if run.output is not None:
        write_output(run.output, _npy_bytes(result.byte_offsets), is_binary=True)
        run.show(result, ())
    elif isinstance(result.byte_offsets, list):
        run.show(
            result,
            table([("point", "byte_offset"), *zip(points, result.byte_offsets, strict=True)]),
        )
    else:
        run.show(result, map(str, result.byte_offsets))


def _npy_bytes(byte_offsets: Any) -> bytes:
    import io

    import numpy as np

    from kmeta.core.errors import KmetaError

    file = io.BytesIO()
    try:
        np.save(file, np.asarray(byte_offsets, np.int64))
    except OverflowError:
        raise KmetaError("not_representable", "an offset does not fit int64; use --json") from None
    return file.getvalue()


@operation_command(output=SAVES_DOCUMENT)
@click.option("--to", required=True, metavar="KIND", help="array, buffer, accessor or acl_tensor.")
def convert(run: Invocation, to: str) -> None:
    """Name the very same bytes as another kind.

    \b
    Example:
      kmeta convert image.json --to array
    """
    result = run.calls.convert(run.document(), to)
    run.show_document(result, finding_lines(result.findings))


@operation_command(output="Save the picture as an SVG file.")
@click.option("--min", type=values.INTEGERS, help="With --extent: a box to highlight.")
@click.option("--extent", type=values.INTEGERS, help="The box's elements on each axis.")
def draw(run: Invocation, **fields: Any) -> None:
    """Draw a view in its allocation, or a kernel's arguments.

    \b
    Example:
      kmeta draw image.json --min 8,8 --extent 64,64 -o view.svg
    """
    check_suffix(run.output, ".svg")
    result = run.calls.draw(run.document(), **fields)
    if run.output is not None or not run.as_json:
        write_output(run.output or "-", result.svg.encode(), is_binary=False)
    run.show(result, ())


COMMANDS = [describe, crop, slice, transpose, offsets, convert, draw]

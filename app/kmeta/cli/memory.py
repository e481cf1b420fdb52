"""Commands about where views lie in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.files import STANDARD_STREAM, is_typed_in, read_limited
from kmeta.cli.invocation import FILE, Invocation, operation_command
from kmeta.cli.text import finding_lines, outline, table
from kmeta.core.limits import MAX_BODY_BYTES
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.analysis.layouts.locate import Location


@operation_command()
@click.option("--addresses", type=values.INTEGERS, multiple=True, help="The addresses to find.")
@click.option("--access-size", type=values.INTEGER, default=1, help="Bytes of each access.")
@click.option("--text", "--report", type=FILE, help="A sanitizer's report, in a file.")
def locate(run: Invocation, addresses: Any, access_size: int, text: str | None) -> None:
    """Say what lies at an address, or at a sanitizer's faults.

    Without --addresses or --text, the report is read from standard input, as in
    `compute-sanitizer ./app | kmeta locate kernel.json`.

    \b
    Example:
      kmeta locate image.json --addresses 0x218c,0x4c000
    """
    from kmeta.wire.formats import decode_text

    doc = run.document()
    if text is None and not addresses:
        if run.file == STANDARD_STREAM or is_typed_in():
            raise click.UsageError("Give --addresses or --text, or pipe in a sanitizer's report.")
        text = STANDARD_STREAM
    # The program's own output is mixed into the report, and may hold any bytes.
    report = text and decode_text(read_limited(text, MAX_BODY_BYTES), errors="replace")
    listed = values.joined(addresses) if addresses else None
    result = run.calls.locate(doc, listed, access_size=access_size, text=report)
    rows = ((f"{one.address:#x}", _story(one)) for one in result.locations)
    run.show(result, [*table(rows), *finding_lines(result.findings)])


def _story(place: Location) -> str:
    name = "the view" if place.argument is None else place.argument
    if place.region == "element":
        story = f"element {place.point} of {name}, byte {place.byte}"
    elif place.region == "padding":
        story = f"padding of {name}"
    else:
        gap = counted(place.distance, "byte") if place.distance else "just"
        story = f"{gap} {place.region} {name}"
    if place.nearest_point is not None:
        story += f"; the nearest element is {place.nearest_point}"
    if not place.overrun_exact:
        story += "; the report does not say where the access began"
    elif 0 < place.overrun_bytes < place.access_size:
        story += f"; {place.overrun_bytes} of its {place.access_size} bytes are in no element"
    return story


@operation_command()
@click.argument("other", required=False, type=FILE)
def overlap(run: Invocation, other: str | None) -> None:
    """Say whether two views share a byte, or one overlaps itself.

    \b
    Example:
      kmeta overlap --shape 2,3 --dtype f32 --strides 2,1
    """
    result = run.calls.overlap(run.document(), None if other is None else run.other_document(other))
    fields = result.model_dump()
    if witness := fields.pop("witness", None):
        fields |= {**witness, "address": f"{witness['address']:#x}"}
    run.show(result, outline(fields))


COMMANDS = [locate, overlap]

"""Commands that mirror one upstream system."""

from typing import Any

import click

from kmeta.cli import values
from kmeta.cli.invocation import SAVES_DOCUMENT, Command, Invocation, operation_command
from kmeta.cli.text import finding_lines, outline, table


@operation_command(source="file")
@values.points_option(kind=values.FLOAT_POINTS)
def sample(run: Invocation, points: Any) -> None:
    """Show which texels a sampled SYCL image reads.

    \b
    Example:
      kmeta sample texture.json --points 0.0625,0.5
    """
    points = values.joined(points)
    result = run.calls.sample(run.document(), points)
    rows: list[tuple[object, ...]] = [("point", "texel", "weight")]
    for point, read in zip(points, result.samples, strict=True):
        taps: list[tuple[object, float]] = [(one.texel, one.weight) for one in read.texels]
        if read.border:
            taps.append(("border", read.border))
        rows += [("" if number else point, *tap) for number, tap in enumerate(taps)]
    run.show(result, table(rows))


@operation_command(source="file")
@click.option("--steps", type=values.INTEGERS, required=True, help="Elements for each work item.")
@click.option("--border", type=values.INTEGER, default=0, help="Elements to skip on each side.")
@click.option("--access", type=values.JSON, help='What one item touches: {"min": …, "extent": …}.')
def acl_window(run: Invocation, **fields: Any) -> None:
    """Find an ACL tensor's window, and the padding that it needs.

    \b
    Example:
      kmeta acl-window tensor.json --steps 4 --access '{"min": [-1, -1], "extent": [6, 3]}'
    """
    result = run.calls.acl_window(run.document(), **fields)
    window = ",".join(f"{axis.start}:{axis.end}:{axis.step}" for axis in result.window)
    run.show(result, outline({**result.model_dump(), "window": window}))


def _dispatch_options(command: Command) -> Command:
    views = "vector, image, tensor3d or tensor3d_as_image."
    for option in (
        click.option("--shift", type=values.INTEGER, default=0, help="log2 of an entry's bytes."),
        click.option(
            "--window", type=values.WINDOW, required=True, help="As acl-window prints it."
        ),
        click.option("--view", required=True, help=views),
    ):
        command = option(command)
    return command


@operation_command(source="file")
@_dispatch_options
def acl_params(run: Invocation, **fields: Any) -> None:
    """Print an ACL tensor's uniform block.

    \b
    Example:
      kmeta acl-params tensor.json --view image --window 0:16:4,0:14:1 --shift 2
    """
    result = run.calls.acl_params(run.document(), **fields)
    figures = outline(result.model_dump(exclude={"findings"}))
    run.show(result, [*figures, *finding_lines(result.findings)])


@operation_command(source="file")
@_dispatch_options
@click.option("--addressing", required=True, help="word, byte or element.")
@values.points_option("id")
@click.option("--relative", type=values.INTEGERS, default="()", help="Elements from the item.")
@click.option("--entries", type=values.INTEGER, default=1, help="How many the load covers, to 3.")
@click.option("--no-step", is_flag=True, help="Use the NO_STEP macros.")
def acl_workitem(run: Invocation, ids: Any, **fields: Any) -> None:
    """Show what ACL's shader computes for work items.

    \b
    Example:
      kmeta acl-workitem tensor.json --view image --window 0:16:4,0:14 --addressing word --ids 3,13
    """
    ids = values.joined(ids)
    result = run.calls.acl_workitem(run.document(), ids=ids, **fields)
    rows = table([("id", "value"), *zip(ids, result.values, strict=True)])
    run.show(result, [*rows, *finding_lines(result.findings)])


@operation_command(source="file", output=SAVES_DOCUMENT)
@click.option("--edits", type=values.JSON, help="A list of edits, in any order you need.")
@click.option("--clear-slots", is_flag=True, help="Then unset the slots.")
@click.option("--append", type=values.APPEND, multiple=True, help="Then add these images.")
@click.option("--set-slot", type=values.SET_SLOT, multiple=True, help="Then set these slots.")
def edit_images(run: Invocation, edits: Any, clear_slots: bool, append: Any, set_slot: Any) -> None:
    """Add images to a Beignet image set, and set or clear slots.

    \b
    Example:
      kmeta edit-images images.json --append 9,1,3 --set-slot 3,height,28
    """
    listed = []
    if edits is not None:
        listed += edits if isinstance(edits, list) else [edits]
    if clear_slots:
        listed.append({"clear_slots": True})
    listed += [{"append": one} for one in append] + [{"set_slot": one} for one in set_slot]
    run.show_document(run.calls.edit_images(run.document(), listed))


COMMANDS = [sample, acl_window, acl_params, acl_workitem, edit_images]

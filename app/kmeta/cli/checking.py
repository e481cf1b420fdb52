"""The command that proves a launch from its code."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.files import read_limited
from kmeta.cli.invocation import EXIT_INVALID, Invocation, operation_command
from kmeta.cli.launch_arguments import launch_argument
from kmeta.cli.validation import gate_options, known_codes
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES

if TYPE_CHECKING:
    from kmeta.kinds.launch.model import Launch


@operation_command(source="file", output="Save the launch: JSON for *.json, else a blob.")
@click.argument("arguments", nargs=-1)
@click.option("--kernel", help="Its name, or a part of it. Default: the only one.")
@click.option("--grid", type=values.INTEGERS, required=True, help="1 to 3 extents.")
@click.option("--device", type=values.DEVICE, help="Add this device's limits.")
@gate_options
def check(
    run: Invocation,
    arguments: tuple[str, ...],
    kernel: str | None,
    device: Any,
    strict: bool,
    ignore: tuple[str, ...],
    **fields: Any,
) -> None:
    """Prove that a launch of real code stays in bounds.

    FILE is Triton IR. ARGUMENTS follow the order of the code's parameters, and each may have a
    name: a number, an array such as f32[37,100], or a JSON document. After an array may come
    ,strides=[128,1] and ,offset=3 in elements, ,value_range=[0,49], ,values=[3,1,2] and
    ,fully_written. The exit status is that of validate.

    \b
    Example:
      kmeta check add.ttir --grid 4 'x=f32[1000]' 'y=f32[1000]' 'out=f32[1000]' n=1000
    """
    from kmeta.checking.report import launch_lines, limit_lines
    from kmeta.checking.sources import with_short_paths
    from kmeta.kinds.launch.model import Launch
    from kmeta.operations.validation import passes
    from kmeta.wire.formats import decode_text

    assert run.file is not None
    ignored, given = known_codes(ignore), list(map(launch_argument, arguments))
    code = with_short_paths(decode_text(read_limited(run.file, MAX_DOCUMENT_BODY_BYTES)))
    launch = Launch.from_data({"code": code, "name": kernel, "arguments": given, **fields})
    launch = _in_order_of_names(launch)
    result = run.calls.validate(launch, device=device)
    fails = not passes(result.findings, strict=strict, ignore=ignored)
    run.save(launch)
    lines = launch_lines(
        launch, result, fails=fails, ignore=ignored, folders=[Path(run.file).parent]
    )
    run.show(result, [*lines, *limit_lines([launch])])
    click.get_current_context().exit(EXIT_INVALID if fails else 0)


def _in_order_of_names(launch: Launch) -> Launch:
    """Where the names are just those of the code's parameters, they say what is meant."""
    code, arguments = launch.parsed_code(), launch.arguments or []
    by_name = {argument.name: argument for argument in arguments}
    names = [] if code is None else code.argument_names([0] * len(arguments))
    if None in names or set(names) != set(by_name):
        return launch
    return launch.model_copy(update={"arguments": [by_name[name] for name in names]})

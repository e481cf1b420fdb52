"""The command that proves the launches of an unchanged program."""

import json
import math
from pathlib import Path
from typing import Literal

import click

from kmeta.cli.gate import Gate
from kmeta.cli.gating import gated
from kmeta.cli.invocation import EXIT_INTERRUPTED, Invocation, operation_command
from kmeta.cli.traffic import LargestLaunches, traffic_lines, traffic_option
from kmeta.core.limits import RUN_LAUNCHES_PER_KERNEL
from kmeta.core.text import printable


def _seconds(_: click.Context, option: click.Parameter, given: float | None) -> float | None:
    if given is not None and not (given > 0 and math.isfinite(given)):
        raise click.BadParameter("give a number of seconds above 0", param=option)
    return given and min(given, 1e9)


@operation_command(source="none", is_local=True)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--device", help="The GPU whose limits hold. For CUDA, h100 by default.")
@click.option(
    "--api",
    type=click.Choice(["cuda", "opencl"]),
    help="Record only this one. By default, what the program is linked with, or else both.",
)
@click.option(
    "--timeout",
    type=float,
    metavar="S",
    callback=_seconds,
    help="Stop the program after S seconds.",
)
@click.option(
    "--max-launches",
    type=click.IntRange(min=1),
    default=RUN_LAUNCHES_PER_KERNEL,
    show_default=True,
    help="The most distinct launches to prove of one kernel.",
)
@click.option(
    "--save",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each distinct launch there, as a JSON document.",
)
@traffic_option
@gated
def run(
    invocation: Invocation,
    gate: Gate,
    command: tuple[str, ...],
    device: str | None,
    api: Literal["cuda", "opencl"] | None,
    timeout: float | None,
    max_launches: int,
    save: Path | None,
    traffic: bool,
) -> None:
    """Run an unchanged program with no GPU, and prove each launch.

    Build a CUDA program with nvcc -cudart shared -lineinfo -g. Its kernels are skipped, so its own
    results mean nothing. An OpenCL or SYCL program runs on its own platform, and is only watched.
    The output goes to standard error. COMMAND may start other programs, as ctest does. The exit
    status is that of validate.

    \b
    Example:
      kmeta run -- ./program --size 1000
    """
    from kmeta.checking.recording.run import recorded_run
    from kmeta.checking.report import kernel_name

    largest = LargestLaunches()
    report = recorded_run(
        command,
        gate.options | {"device": device},
        timeout_seconds=timeout,
        most_launches=max_launches,
        save_folder=save,
        api=api,
        on_launch=largest.note if traffic else lambda _: None,
    )
    for launch, result in report.judged:
        gate.note(launch, result)
    costs = largest.counted()
    if invocation.as_json:
        counts = [
            {"name": launch.name, "grid": launch.grid, "block": launch.block}
            | one.model_dump(mode="json")
            for launch, one in costs
        ]
        click.echo(json.dumps(report.to_data() | ({"traffic": counts} if traffic else {})))
    else:
        for launch, one in costs:
            heading = printable(f"{kernel_name(launch)}, grid {launch.grid}, block {launch.block}:")
            click.echo("\n".join([heading, *traffic_lines(one)]))
        fails = any(gate.fails(judged.result) for judged in report.judged)
        click.echo("\n".join(map(printable, report.lines(fails=fails, ignore=gate.ignored))))
    for refusal in report.refusals:
        click.echo(printable(f"kmeta: {refusal}"), err=True)
        gate.note_refusal(refusal)
    if report.ending.cause == "interrupt":
        gate.note_refusal("the run was interrupted")
        gate.write_sarif()
        click.get_current_context().exit(EXIT_INTERRUPTED)
    gate.exit()


# All that follows the program's name is the program's.
run.context_settings = {"allow_interspersed_args": False}

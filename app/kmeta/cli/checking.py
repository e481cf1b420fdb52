"""The command that proves a launch from its code."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.files import STANDARD_STREAM
from kmeta.cli.gate import Gate
from kmeta.cli.gating import gated
from kmeta.cli.invocation import Invocation, operation_command
from kmeta.cli.sizes import read_sizes
from kmeta.cli.traffic import traffic_lines, traffic_option
from kmeta.cli.typed_launch import TypedLaunch
from kmeta.core.limits import SWEEP_TRIALS
from kmeta.notation.numbers import Numbers

if TYPE_CHECKING:
    from kmeta.checking.sweeps.trials import Judged
    from kmeta.kinds.launch.model import Launch

_SWEEP_OPTIONS = ("trials", "seed", "memory_bytes")


@operation_command(source="file", output="Save the launch: JSON for *.json, else a blob.")
@click.argument("arguments", nargs=-1)
@click.option("--kernel", help="Its name, or a part of it. Default: the only one.")
@click.option("--grid", metavar="N,...", required=True, help="1 to 3 extents.")
@click.option("--block", metavar="N,...", help="Likewise, in threads. For CUDA and OpenCL.")
@click.option("--dynamic-shared-bytes", metavar="N")
@click.option("--opt-in-bytes", metavar="N", help="What cudaFuncSetAttribute allowed.")
@click.option("--cluster", metavar="N,...", help="1 to 3 extents, in blocks.")
@click.option("--non-portable-cluster", is_flag=True, help="Allow clusters of 16 blocks.")
@click.option("--symbol", "symbols", multiple=True, help="A variable's bytes, as NAME=HEX.")
@click.option(
    "--constant",
    "constants",
    metavar="NAME=VALUE",
    multiple=True,
    help="A specialization constant of SPIR-V, by its name or its id.",
)
@click.option("--global-offset", metavar="N,...", help="For OpenCL, in work items.")
@click.option("--subgroup-size", metavar="N", help="For SPIR-V. Default: any power of two.")
@click.option(
    "--flags", type=values.WORDS, multiple=True, help="For the compiler, as '-DN=4 -Iinclude'."
)
@click.option("--device", type=values.DEVICE, help="Add this device's limits.")
@click.option("--explain", is_flag=True, help="Show the offset and the guard of each access.")
@traffic_option
@click.option(
    "--for",
    "ranges",
    metavar="NAME=LO..HI",
    multiple=True,
    help="Try a size over this range, with both ends, or over a list such as n=1,2,8.",
)
@click.option(
    "--trials", type=values.INTEGER, help=f"The most sizes to try. Default: {SWEEP_TRIALS}."
)
@click.option("--seed", type=values.INTEGER, help="For the random sizes.")
@click.option("--memory-bytes", type=values.INTEGER, help="Pass over sizes whose arrays take more.")
@gated
def check(
    run: Invocation,
    gate: Gate,
    arguments: tuple[str, ...],
    kernel: str | None,
    symbols: tuple[str, ...],
    constants: tuple[str, ...],
    flags: tuple[list[str], ...],
    device: Any,
    explain: bool,
    traffic: bool,
    non_portable_cluster: bool,
    ranges: tuple[str, ...],
    **fields: Any,
) -> None:
    """Prove that one launch stays in bounds and has no race.

    FILE is a .cu file for the local nvcc, PTX, a binary that holds PTX, or Triton IR. ARGUMENTS
    follow the order of the code's parameters, or have exactly their names. Each is a number, an
    array such as f32[37,100], or a JSON document. After an array may come ,strides=[128,1] and
    ,offset=3 in elements, ,value_range=[0,49], ,values=[3,1,2] or ,values=FILE.json, and
    ,fully_written. With ,box=[32,32] and perhaps ,swizzle_bytes=128 it is a tensor map. A struct
    is bytes:HEX. The exit status is that of validate.

    FILE may also be SPIR-V, or a .cl, .comp or .hlsl file for the local compiler. The grid then
    counts work groups, local[256] is that many bytes of local memory, and image[640,480] is an
    image. A shader's arguments have the name of a variable, a block or a member, as in size.x=10,
    or a set and a binding, as in 0.1=f32[100]. After a buffer may come ,bound_bytes=256.

    With --for, whole numbers may be arithmetic on its sizes, as in --grid '(n+255)/256' and
    'x=f32[n]'. A fault is reported at its smallest sizes.

    \b
    Example:
      kmeta check add.ttir --grid 4 'x=f32[1000]' 'y=f32[1000]' 'out=f32[1000]' n=1000
    """
    assert run.file is not None
    sweep_options = {
        name: given for name in _SWEEP_OPTIONS if (given := fields.pop(name)) is not None
    }
    words = [word for group in flags for word in group]
    typed = TypedLaunch(
        run.file, kernel, words, device, arguments, symbols, constants, non_portable_cluster, fields
    )
    if ranges and traffic:
        raise click.UsageError("--traffic counts one launch, so it does not go with --for.")
    if ranges:
        _check_sizes(run, gate, typed, read_sizes(ranges), sweep_options, explain)
    elif sweep_options:
        raise click.UsageError(f"--{min(sweep_options).replace('_', '-')} needs --for.")
    else:
        _check_once(run, gate, typed, explain, traffic)
    gate.exit()


def _check_once(
    run: Invocation, gate: Gate, typed: TypedLaunch, explain: bool, traffic: bool
) -> None:
    from kmeta.checking.report import launch_lines
    from kmeta.checking.sweeps.trials import Judged

    outcomes, lines = [], list[str]()
    for launch in typed.with_code(typed.bare(Numbers())):
        result = gate.judge(launch, typed.file, device=typed.given_device)
        fails = gate.fails(result)
        outcomes.append(Judged(launch, result, fails))
        lines += _explanation(launch) if explain else []
        lines += launch_lines(
            launch, result, fails=fails, ignore=gate.ignored, folders=[Path(typed.file).parent]
        )
    worst = _deciding(outcomes)
    costs = run.calls.traffic(worst.launch) if traffic else None
    _save(run, worst.launch, typed)
    if costs is None:
        run.show(worst.result, lines)
    else:
        lines += traffic_lines(costs, [Path(typed.file).parent])
        _show_with(run, worst, {"traffic": costs.model_dump(mode="json")}, lines)


def _save(run: Invocation, launch: Launch, typed: TypedLaunch) -> None:
    from kmeta.checking.saving import with_source_lines

    if run.output is not None:
        run.save(with_source_lines(launch, [Path(typed.file).parent]))


def _show_with(run: Invocation, judged: Judged, fields: dict[str, Any], lines: list[str]) -> None:
    if run.as_json and run.output != STANDARD_STREAM:
        click.echo(json.dumps(judged.result.model_dump(mode="json") | fields))
    else:
        run.show(judged.result, lines)


def _check_sizes(
    run: Invocation,
    gate: Gate,
    typed: TypedLaunch,
    ranges: Mapping[str, Sequence[int]],
    options: Mapping[str, int],
    explain: bool,
) -> None:
    from kmeta.cli.sweeping import json_fields, swept

    report = swept(typed, gate, ranges, **options)
    worst = _deciding(judged for _, judged in report.distinct())
    _save(run, worst.launch, typed)
    explained = _explanation(worst.launch) if explain else []
    _show_with(
        run, worst, json_fields(report), [*explained, *report.lines([Path(typed.file).parent])]
    )


def _deciding(outcomes: Iterable[Judged]) -> Judged:
    """A file or a program takes one answer, so it gets the one that decides."""

    def severity(judged: Judged) -> tuple[bool, bool, bool, int]:
        result = judged.result
        return judged.fails, not result.valid, not result.proved, len(result.findings)

    return max(outcomes, key=severity)


def _explanation(launch: Launch) -> list[str]:
    from kmeta.analysis.launches.explaining import explanation
    from kmeta.core.text import printable
    from kmeta.kinds.launch.tracing import trace_of

    trace = trace_of(launch)
    return [] if trace is None else list(map(printable, explanation(trace)))

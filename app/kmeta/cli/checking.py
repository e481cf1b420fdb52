"""The command that proves a launch from its code."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import click

from kmeta.cli import values
from kmeta.cli.files import STANDARD_STREAM, read_limited
from kmeta.cli.gating import Gate, gated
from kmeta.cli.invocation import Invocation, operation_command
from kmeta.cli.launch_arguments import launch_argument, launch_symbol
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES

if TYPE_CHECKING:
    from kmeta.kinds.launch.model import Launch
    from kmeta.operations.validation import ValidateResult


class _Outcome(NamedTuple):
    launch: Launch
    result: ValidateResult
    fails: bool

    def severity(self) -> tuple[bool, bool, bool, int]:
        return self.fails, not self.result.valid, not self.result.proved, len(self.result.findings)


@operation_command(source="file", output="Save the launch: JSON for *.json, else a blob.")
@click.argument("arguments", nargs=-1)
@click.option("--kernel", help="Its name, or a part of it. Default: the only one.")
@click.option("--grid", type=values.INTEGERS, required=True, help="1 to 3 extents.")
@click.option("--block", type=values.INTEGERS, help="Likewise, in threads. For CUDA.")
@click.option("--dynamic-shared-bytes", type=values.INTEGER, default=0)
@click.option("--opt-in-bytes", type=values.INTEGER, help="What cudaFuncSetAttribute allowed.")
@click.option("--cluster", type=values.INTEGERS, help="1 to 3 extents, in blocks.")
@click.option("--non-portable-cluster", is_flag=True, help="Allow clusters of 16 blocks.")
@click.option("--symbol", "symbols", multiple=True, help="A variable's bytes, as NAME=HEX.")
@click.option("--flags", type=values.WORDS, multiple=True, help="For nvcc, as '-DN=4 -Iinclude'.")
@click.option("--device", type=values.DEVICE, help="Add this device's limits.")
@click.option("--explain", is_flag=True, help="Show the offset and the guard of each access.")
@gated
def check(
    run: Invocation,
    gate: Gate,
    arguments: tuple[str, ...],
    kernel: str | None,
    symbols: tuple[str, ...],
    flags: tuple[list[str], ...],
    device: Any,
    explain: bool,
    **fields: Any,
) -> None:
    """Prove that a launch of real code stays in bounds.

    FILE is a .cu file for the local nvcc, PTX, a binary that holds PTX, or Triton IR. ARGUMENTS
    follow the order of the code's parameters, or have exactly their names. Each is a number, an
    array such as f32[37,100], or a JSON document. After an array may come ,strides=[128,1] and
    ,offset=3 in elements, ,value_range=[0,49], ,values=[3,1,2] or ,values=FILE.json, and
    ,fully_written. With ,box=[32,32] and perhaps ,swizzle_bytes=128 it is a tensor map. A struct
    is bytes:HEX. The exit status is that of validate.

    \b
    Example:
      kmeta check add.ttir --grid 4 'x=f32[1000]' 'y=f32[1000]' 'out=f32[1000]' n=1000
    """
    from kmeta.checking.code_files import CodeLoader
    from kmeta.checking.report import launch_lines
    from kmeta.operations.validation import ValidateRequest

    assert run.file is not None
    bare = {"kind": "launch", "arguments": list(map(launch_argument, arguments)), **fields}
    bare["symbols"] = list(map(launch_symbol, symbols)) or None
    # Read before anything is compiled, so that a typing mistake costs no wait.
    request = ValidateRequest.from_data({"doc": bare, "device": device})
    loader = CodeLoader(kernel, request.device, [word for words in flags for word in words])
    if run.file == STANDARD_STREAM:
        loaded = loader.from_bytes(read_limited(run.file, MAX_DOCUMENT_BODY_BYTES))
    else:
        loaded = loader.from_path(Path(run.file))
    for note in loaded.notes:
        click.echo(note, err=True)
    outcomes, lines = [], list[str]()
    for code in loaded.candidates:
        launch = cast("Launch", request.doc).model_copy(update=code)
        result = gate.judge(launch, run.file, device=device)
        fails = gate.fails(result)
        outcomes.append(_Outcome(launch, result, fails))
        lines += _explanation(launch) if explain else []
        lines += launch_lines(
            launch, result, fails=fails, ignore=gate.ignored, folders=[Path(run.file).parent]
        )
    # A file or a program takes one answer, so it gets the one that decides.
    worst = max(outcomes, key=_Outcome.severity)
    run.save(worst.launch)
    run.show(worst.result, lines)
    gate.exit()


def _explanation(launch: Launch) -> list[str]:
    from kmeta.analysis.launches.explaining import explanation
    from kmeta.core.text import printable
    from kmeta.kinds.launch.tracing import trace_of

    trace = trace_of(launch)
    return [] if trace is None else list(map(printable, explanation(trace)))

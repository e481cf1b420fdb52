"""The command that gates a CI job."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.invocation import (
    EXIT_INVALID,
    EXIT_REFUSED,
    FILE,
    Command,
    Invocation,
    complain,
    operation_command,
)
from kmeta.cli.text import finding_lines
from kmeta.core.errors import KmetaError
from kmeta.core.limits import RACE_SECONDS
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.operations.validation import ValidateResult


def gate_options(command: Command) -> Command:
    strict = click.option("--strict", is_flag=True, help="Fail on warnings too.")
    text = "Leave out findings with this code."
    ignore = click.option("--ignore", metavar="CODE", multiple=True, help=text)
    return strict(ignore(command))


def launch_gate_options(command: Command) -> Command:
    text = "Warn unless this check of a launch is decided, such as races."
    require = click.option(
        "--require", metavar="CHECK", multiple=True, help=text, callback=_known_checks
    )
    text = "Processor time for races, barriers and shared reads."
    seconds = click.option("--race-seconds", type=float, default=RACE_SECONDS, help=text)
    return gate_options(require(seconds(command)))


def _known_checks(_: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    if not given:
        return []
    from kmeta.operations.codes import known_check

    try:
        return [known_check(name) for names in given for name in names.split(",")]
    except KmetaError as refusal:
        raise click.BadParameter(refusal.detail, param=option) from None


@operation_command(source="array")
@click.argument("files", nargs=-1, type=FILE)
@click.option("--device", type=values.DEVICE, help="Add this device's rules.")
@click.option("--pipeline", type=values.JSON, help="Add Halide's entry checks; {} for defaults.")
@click.option(
    "--alignment", type=values.INTEGER, help="Every row starts at a multiple of these bytes."
)
@click.option("--tensor-map", type=values.TENSOR_MAP, help="Add sm_90's rules for this box.")
@launch_gate_options
def validate(
    run: Invocation, files: tuple[str, ...], strict: bool, ignore: tuple[str, ...], **fields: Any
) -> None:
    """Find what is wrong with saved launches and other documents.

    Every file is checked, and the exit status is the worst of them. With several files, --json
    prints a line for each, with its name as "file".

    \b
    Example:
      kmeta validate image.json accessor.json --device opencl --strict --ignore self_overlap
    """
    from kmeta.operations.validation import passes

    ignored = known_codes(ignore)
    status = 0
    for path in files or (None,):
        try:
            result = run.calls.validate(run.document_from(path), **fields)
        except (KmetaError, OSError) as failure:
            complain(failure, path)
            if run.as_json and len(files) > 1:
                click.echo(json.dumps({"file": path, "error": _problem(failure)}))
            status = EXIT_REFUSED
            continue
        # Judged here, so that --json gives `valid` as it is without these two options.
        fails = not passes(result.findings, strict=strict, ignore=ignored)
        if fails:
            status = max(status, EXIT_INVALID)
        if run.as_json and len(files) > 1:
            click.echo(json.dumps({"file": path, **result.model_dump()}))
        else:
            run.show(result, _report(path or "array", result, fails, ignored))
    click.get_current_context().exit(status)


def _problem(failure: KmetaError | OSError) -> dict[str, Any]:
    from kmeta.core.problem import Problem

    refusal = KmetaError("not_found", str(failure)) if isinstance(failure, OSError) else failure
    return Problem.from_error(refusal).model_dump()


def known_codes(options: Sequence[str]) -> set[str]:
    from kmeta.operations.codes import known_code

    try:
        return {known_code(code) for one in options for code in one.split(",")}
    except KmetaError as refusal:
        raise click.BadParameter(refusal.detail, param_hint="--ignore") from None


def _verdict(result: ValidateResult, fails: bool) -> str:
    if fails:
        return "failed"
    is_open = result.proved is False or any(one.code == "not_proved" for one in result.findings)
    return "not proved" if is_open else "ok"


def _report(name: str, result: ValidateResult, fails: bool, ignored: set[str]) -> Iterator[str]:
    findings = [one for one in result.findings if one.code not in ignored]
    omitted = result.omitted_findings
    yield from finding_lines(findings, f"{name}: ")
    errors = sum(one.severity == "error" for one in findings)
    tally = f" ({counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')})"
    more = f", and {omitted} more findings of the same codes" if omitted else ""
    yield f"{name}: {_verdict(result, fails)}{tally if findings else ''}{more}"
    if result.checks is not None:
        yield f"{name}: {result.checks.summary()}"

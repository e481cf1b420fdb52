"""The command that gates a CI job."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.gate import Gate
from kmeta.cli.gating import gated
from kmeta.cli.invocation import (
    FILE,
    Invocation,
    complain,
    operation_command,
)
from kmeta.cli.text import finding_lines
from kmeta.core.errors import KmetaError
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.operations.validation import ValidateResult


@operation_command(source="array")
@click.argument("files", nargs=-1, type=FILE)
@click.option("--device", type=values.DEVICE, help="Add this device's rules.")
@click.option("--pipeline", type=values.JSON, help="Add Halide's entry checks; {} for defaults.")
@click.option(
    "--alignment", type=values.INTEGER, help="Every row starts at a multiple of these bytes."
)
@click.option("--tensor-map", type=values.TENSOR_MAP, help="Add sm_90's rules for this box.")
@gated
def validate(run: Invocation, gate: Gate, files: tuple[str, ...], **fields: Any) -> None:
    """Find what is wrong with saved launches and other documents.

    Every file is checked, and the exit status is the worst of them. With several files, --json
    prints a line for each, with its name as "file".

    \b
    Example:
      kmeta validate image.json accessor.json --device opencl --strict --ignore self_overlap
    """
    from kmeta.operations.shared import DocumentRequest

    for path in files or (None,):
        try:
            doc = DocumentRequest.from_data({"doc": run.document_from(path)}).doc
            result = gate.judge(doc, path, **fields)
        except (KmetaError, OSError) as failure:
            complain(failure, path)
            if run.as_json and len(files) > 1:
                click.echo(json.dumps({"file": path, "error": _problem(failure)}))
            gate.note_refusal(f"{path or 'array'}: {failure}")
            continue
        if run.as_json and len(files) > 1:
            click.echo(json.dumps({"file": path, **result.model_dump()}))
        else:
            run.show(result, _report(path or "array", result, gate.fails(result), gate.ignored))
    gate.exit()


def _problem(failure: KmetaError | OSError) -> dict[str, Any]:
    from kmeta.core.problem import Problem

    refusal = KmetaError("not_found", str(failure)) if isinstance(failure, OSError) else failure
    return Problem.from_error(refusal).model_dump()


def _verdict(result: ValidateResult, fails: bool) -> str:
    if fails:
        return "failed"
    is_open = result.proved is False or any(one.code == "not_proved" for one in result.findings)
    return "not proved" if is_open else "ok"


def _report(name: str, result: ValidateResult, fails: bool, ignored: set[str]) -> Iterator[str]:
    findings = [one for one in result.findings if one.code not in ignored]
    omitted = result.omitted_findings
    yield from finding_lines(findings, f"{name}: ")
    ranks = Counter("accepted" if item.accepted else item.severity for item in findings)
    accepted = f", {ranks['accepted']} accepted" if ranks["accepted"] else ""
    tally = (
        f" ({counted(ranks['error'], 'error')}, {counted(ranks['warning'], 'warning')}{accepted})"
    )
    more = f", and {omitted} more findings of the same codes" if omitted else ""
    yield f"{name}: {_verdict(result, fails)}{tally if findings else ''}{more}"
    if result.checks is not None:
        yield f"{name}: {result.checks.summary()}"

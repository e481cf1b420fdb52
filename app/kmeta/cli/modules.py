"""The commands on compiled code."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.gating import known_codes, severity_options
from kmeta.cli.invocation import (
    EXIT_INVALID,
    FILE,
    SAVES_DOCUMENT,
    Command,
    Invocation,
    operation_command,
)
from kmeta.cli.module_tables import (
    ORDERS,
    change_lines,
    module_lines,
    occupancy_lines,
    unlinked_lines,
)
from kmeta.core.text import counted

if TYPE_CHECKING:
    from kmeta.kinds.module.model import Module

_FIGURES = {
    "registers": "Instead of FILE: a kernel with this many registers.",
    "scalar_registers": "Its scalar registers, for AMD.",
    "shared_bytes": "Its static shared memory.",
    "barriers": "Its barriers.",
    "wave_size": "Its wave size, for AMD.",
}


def _choosing(command: Command) -> Command:
    for option in (
        click.option("--rows", type=click.IntRange(0), default=25, help="To print; 0 for all."),
        click.option("--match", multiple=True, help="Keep names with this part, or shell pattern."),
        click.option("--target", multiple=True, help="Keep this target, such as sm_90 or h100."),
    ):
        command = option(command)
    return command


def _typed_figures(command: Command) -> Command:
    for name, text in reversed(_FIGURES.items()):
        command = click.option("--" + name.replace("_", "-"), type=values.INTEGER, help=text)(
            command
        )
    return command


def _filters(target: tuple[str, ...], match: tuple[str, ...]) -> dict[str, Any]:
    return {"target": [name for one in target for name in one.split(",")], "match": match}


def _module(doc: Any, filters: dict[str, Any], path: str = "/doc") -> Module:
    """A saved module is filtered as a scan is."""
    from kmeta.core.errors import document_at
    from kmeta.kinds.module.model import Module
    from kmeta.kinds.module.selection import Selection
    from kmeta.kinds.registry import require
    from kmeta.operations.shared import DocumentRequest

    with document_at(path):
        module = require(DocumentRequest.from_data({"doc": doc}).doc, Module, "this command")
    return module.selected(selection) if (selection := Selection(**filters)) else module


@operation_command(source="file", output=SAVES_DOCUMENT)
@_choosing
@click.option("--sort", type=click.Choice(list(ORDERS), case_sensitive=False), default="worst")
def scan(
    run: Invocation, target: tuple[str, ...], match: tuple[str, ...], rows: int, sort: str
) -> None:
    """List the kernels of a compiled file or a folder.

    It takes cubins, fatbins, PTX, AMD code objects, offload bundles and SPIR-V, the objects,
    libraries and programs that hold them, and Triton's cache. The worst kernels come first.

    \b
    Example:
      kmeta scan before.cubin --match 's*' --sort registers
    """
    from kmeta.operations.modules import ScanResult

    assert run.file is not None
    filters = _filters(target, match)
    module = _module(run.load(run.file, **filters), filters)
    run.save(module)
    run.show(ScanResult(doc=module), module_lines(module, sort, rows))


@operation_command(source="none")
@click.argument("path", metavar="[FILE]", type=FILE, required=False)
@click.option("--device", type=values.DEVICE, help="Default: each kernel's target.")
@click.option("--block", type=values.INTEGERS, help="Threads. Default: the kernel's bound, or 256.")
@click.option("--dynamic-shared-bytes", type=values.INTEGER, help="Default: the kernel's own.")
@_choosing
@_typed_figures
def occupancy(
    run: Invocation,
    path: str | None,
    target: tuple[str, ...],
    match: tuple[str, ...],
    rows: int,
    **fields: Any,
) -> None:
    """Show how full a kernel keeps a device, and what limits it.

    \b
    Example:
      kmeta occupancy --registers 72 --block 256 --device h100
    """
    typed = {name: value for name in _FIGURES if (value := fields.pop(name)) is not None}
    if (path is None) == (not typed) or (
        typed and ("registers" not in typed or not fields["device"])
    ):
        raise click.UsageError("Give either FILE, or a kernel's --registers and a --device.")
    filters = _filters(target, match)
    doc = {"kind": "module", "kernels": [typed]} if path is None else run.load(path, **filters)
    module, block = _module(doc, filters), fields.pop("block")
    result = run.calls.occupancy(module, block=block and prod(block), **fields)
    run.show(result, occupancy_lines(module, result.kernels, rows))


@operation_command(source="file")
@click.option("--baseline", type=FILE, help="An earlier build, or a saved scan of it.")
@click.option("--max-spills", type=values.INTEGER, help="Instructions in a cubin, AMD's registers.")
@click.option("--max-stack-bytes", type=values.INTEGER, help="For a thread.")
@click.option("--max-registers", type=values.INTEGER, help="For a thread.")
@click.option("--min-occupancy", type=click.FloatRange(0, 1), help="As in 0.5 for 50%.")
@click.option(
    "--allow",
    type=values.PATTERNS,
    multiple=True,
    help="Excuse kernels that fit this shell pattern.",
)
@_choosing
@severity_options
def compare(
    run: Invocation,
    baseline: str | None,
    allow: tuple[list[str], ...],
    target: tuple[str, ...],
    match: tuple[str, ...],
    rows: int,
    strict: bool,
    ignore: tuple[str, ...],
    **limits: Any,
) -> None:
    """Fail if a build is worse than its baseline, or passes a limit.

    \b
    Example:
      kmeta compare after.cubin --baseline before.cubin --allow reverse --allow 's*'
    """
    from kmeta.operations.validation import passes

    assert run.file is not None
    if baseline is None and all(limit is None for limit in limits.values()):
        raise click.UsageError("Give --baseline, or a limit such as --max-spills.")
    ignored, filters = known_codes(ignore) - {"nothing_read"}, _filters(target, match)
    module = _module(run.load(run.file, **filters), filters)
    earlier = None
    if baseline is not None:
        earlier = _module(run.other_document(baseline, "baseline", **filters), filters, "/baseline")
    patterns = [one for group in allow for one in group]
    result = run.calls.compare(module, earlier, allow=patterns, **limits)
    fails = not passes(result.findings, strict=strict, ignore=ignored)
    counting = sorted(
        (one for one in result.findings if one.code not in ignored), key=lambda one: one.severity
    )
    errors = sum(one.severity == "error" for one in counting)
    tally = [
        counted(len(module.kernels), "kernel"),
        counted(errors, "error"),
        counted(len(counting) - errors, "warning"),
    ]
    lines = [
        *change_lines(result.changes, rows),
        *(f"{one.severity}: {one.code}: {one.message}" for one in counting[: 4 * rows or None]),
        *unlinked_lines(module),
        f"{run.file}: {'failed' if fails else 'ok'} ({', '.join(tally)})",
    ]
    run.show(result, lines)
    click.get_current_context().exit(EXIT_INVALID if fails else 0)


COMMANDS = [scan, occupancy, compare]

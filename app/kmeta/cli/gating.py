"""The options that say which findings fail a command, and where they are recorded."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli import values
from kmeta.cli.files import STANDARD_STREAM
from kmeta.cli.gate import Gate
from kmeta.cli.invocation import Command, Invocation
from kmeta.core.errors import KmetaError
from kmeta.core.limits import RACE_SECONDS
from kmeta.core.text import quoted

if TYPE_CHECKING:
    from kmeta.checking.baselines import Baseline
    from kmeta.operations.accepting import AcceptRule


def severity_options(command: Command) -> Command:
    strict = click.option("--strict", is_flag=True, help="Fail on warnings too.")
    text = "Leave out findings with this code."
    ignore = click.option("--ignore", metavar="CODE", multiple=True, help=text)
    return strict(ignore(command))


def gated(command: Command) -> Command:
    """Add the options to a command, which gets them as a `Gate` after its `Invocation`."""

    @severity_options
    @click.option(
        "--require",
        metavar="CHECK",
        multiple=True,
        callback=_known_checks,
        help="Warn unless this check of a launch is decided, such as races.",
    )
    @click.option(
        "--race-seconds",
        type=float,
        default=RACE_SECONDS,
        help="Processor time for races, barriers and shared reads.",
    )
    @click.option(
        "--accept",
        metavar="RULE",
        multiple=True,
        callback=_rules,
        help="Do not count what fits, as out_of_bounds,kernel=blur,argument=src.",
    )
    @click.option("--baseline", type=_PATH, help="Accept what this file's rules fit.")
    @click.option("--update-baseline", is_flag=True, help="Write what is found to the baseline.")
    @click.option("--sarif", type=_PATH, help="Write the findings to this file, as SARIF.")
    @functools.wraps(command)
    def with_gate(run: Invocation, **options: Any) -> None:
        path, sarif = options.pop("baseline"), options.pop("sarif")
        _check_sarif(sarif, [path, run.file, run.output, *options.get("files", ())])
        gate = Gate(
            run,
            strict=options.pop("strict"),
            ignored=known_codes(options.pop("ignore")),
            require=options.pop("require"),
            race_seconds=options.pop("race_seconds"),
            own_rules=options.pop("accept"),
            baseline=_baseline(path, update=options.pop("update_baseline")),
            sarif=sarif,
        )
        try:
            command(run, gate, **options)
        except (KmetaError, OSError) as failure:
            # An earlier run's log must not be taken for this one's.
            gate.note_refusal(str(failure))
            with suppress(OSError):
                gate.write_sarif()
            raise

    return with_gate


_PATH = click.Path(dir_okay=False, readable=False)


def _check_sarif(path: str | None, other_files: Sequence[str | None]) -> None:
    """Before the work, so that a typing mistake costs neither a wait nor a file."""
    if path is None:
        return
    if path in ("", STANDARD_STREAM):
        raise click.BadParameter("give the name of a file", param_hint="--sarif")
    if not Path(path).parent.is_dir():
        raise click.BadParameter(f"the folder of {path!r} does not exist", param_hint="--sarif")
    if os.path.realpath(path) in (os.path.realpath(other) for other in other_files if other):
        raise click.BadParameter(f"{path!r} has another use in this command", param_hint="--sarif")


def _baseline(path: str | None, *, update: bool) -> Baseline | None:
    if path is None:
        if update:
            raise click.UsageError("--update-baseline needs --baseline FILE.")
        return None
    if path in ("", STANDARD_STREAM):
        raise click.BadParameter("give the name of a file", param_hint="--baseline")
    from kmeta.checking.baselines import Baseline

    return Baseline.read(path, update=update)


def _rules(_: click.Context, option: click.Parameter, given: Sequence[str]) -> list[AcceptRule]:
    if not given:
        return []
    from kmeta.operations.accepting import AcceptRule

    try:
        return [AcceptRule.from_data(_rule_fields(text)) for text in given]
    except KmetaError as refusal:
        raise click.BadParameter(refusal.detail, param=option) from None


def _rule_fields(text: str) -> Any:
    if text.lstrip().startswith("{"):
        return values.read_json(text)
    code, *pairs = text.split(",")
    fields: dict[str, Any] = {"code": code.removeprefix("code=")}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.BadParameter(f"after the code come NAME=VALUE pairs, not {quoted(pair)}")
        if name in ("line", "max_count"):
            fields[name] = values.INTEGER.convert(value, None, None)
        elif name == "inside_allocation":
            fields[name] = click.BOOL.convert(value, None, None)
        else:
            fields[name] = value
    return fields


def _known_checks(_: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    if not given:
        return []
    from kmeta.operations.codes import known_check

    try:
        return [known_check(name) for names in given for name in names.split(",")]
    except KmetaError as refusal:
        raise click.BadParameter(refusal.detail, param=option) from None


def known_codes(options: Sequence[str]) -> set[str]:
    from kmeta.operations.codes import known_code

    try:
        return {known_code(code) for codes in options for code in codes.split(",")}
    except KmetaError as refusal:
        raise click.BadParameter(refusal.detail, param_hint="--ignore") from None

"""Judging documents for a command: its exit status, its baseline and its SARIF file."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from kmeta.cli.files import STANDARD_STREAM
from kmeta.cli.invocation import EXIT_INVALID, EXIT_REFUSED, Invocation

if TYPE_CHECKING:
    from kmeta.checking.baselines import Baseline
    from kmeta.checking.records import Record
    from kmeta.kinds.document import Document
    from kmeta.operations.accepting import AcceptRule
    from kmeta.operations.validation import ValidateResult


@dataclass
class Gate:
    """One run: `judge` or `note` each document, and then `exit`."""

    run: Invocation
    strict: bool
    ignored: set[str]
    require: list[str]
    race_seconds: float
    own_rules: list[AcceptRule]
    baseline: Baseline | None
    sarif: str | None
    _records: list[Record] = field(default_factory=list)
    _refusals: list[str] = field(default_factory=list)
    _has_failed: bool = False

    @property
    def rules(self) -> list[AcceptRule]:
        return self.own_rules + (self.baseline.rules if self.baseline else [])

    @property
    def options(self) -> dict[str, Any]:
        """For `validate`."""
        return {"require": self.require, "race_seconds": self.race_seconds, "accept": self.rules}

    def judge(self, doc: Document, origin: str | None = None, **fields: Any) -> ValidateResult:
        result = self.verdict(doc, origin, **fields)
        self.note(doc, result, origin)
        return result

    def verdict(self, doc: Document, origin: str | None = None, **fields: Any) -> ValidateResult:
        """Validate it with the rules and its source's comments. `origin` is the file given."""
        from kmeta.checking.comments import judged_with_comments

        def validate(comments: list[AcceptRule]) -> ValidateResult:
            options: dict[str, Any] = self.options | {"accept": self.rules + comments}
            return self.run.calls.validate(doc, **options, **fields)

        result = judged_with_comments(doc, validate, _folders(origin))
        if self.baseline and self.baseline.is_updated:
            result = result.model_copy(update={"unused_rules": None})
        return result

    def note(self, doc: Document, result: ValidateResult, origin: str | None = None) -> None:
        """Count a result towards the exit status, the baseline and the SARIF file."""
        from kmeta.checking.records import records_of

        self._has_failed |= self.fails(result)
        if self.own_rules or self.baseline or self.sarif:
            origin = None if origin == STANDARD_STREAM else origin
            self._records += records_of(
                doc, result, origin=origin, ignore=self.ignored, folders=_folders(origin)
            )

    def note_refusal(self, text: str) -> None:
        self._refusals.append(text)

    def fails(self, result: ValidateResult) -> bool:
        """Judged here, so that --json gives `valid` as it is without --strict and --ignore."""
        from kmeta.operations.validation import passes

        return not passes(result.findings, strict=self.strict, ignore=self.ignored)

    def write_sarif(self) -> None:
        from kmeta.checking.sarif import write_sarif

        if self.sarif is not None:
            rules = self.own_rules + (self.baseline.stored if self.baseline else [])
            write_sarif(self.sarif, self._records, rules, refusals=self._refusals)

    def exit(self) -> NoReturn:
        """Write the files, say how the rules fared, and end the command."""
        from kmeta.checking.baselines import Conclusion, review

        self.write_sarif()
        conclusions = [review(self.own_rules, self._records, "--accept")]
        if self.baseline and not self._refusals:
            conclusions.append(self.baseline.conclude(self._records))
        elif self.baseline and self.baseline.is_updated:
            note = "the baseline is left as it was, since not everything could be checked"
            conclusions.append(Conclusion([note]))
        is_for_program = self.run.as_json or self.run.output == STANDARD_STREAM
        for conclusion in conclusions:
            self._has_failed |= conclusion.fails(strict=self.strict)
            for note in conclusion.notes:
                click.echo(note, err=is_for_program)
        status = EXIT_REFUSED if self._refusals else EXIT_INVALID if self._has_failed else 0
        click.get_current_context().exit(status)


def _folders(origin: str | None) -> list[Path]:
    return [] if origin is None else [Path(origin).parent]

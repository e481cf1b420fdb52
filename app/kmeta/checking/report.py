"""What a check tells a person, in the manner of a compiler."""

import warnings
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kmeta.checking.causes import by_cause
from kmeta.checking.enclosing import enclosing_sweep
from kmeta.checking.sources import source_line
from kmeta.core.findings import Finding
from kmeta.core.symbols import bare_name
from kmeta.core.text import clipped, counted, printable, quoted
from kmeta.kinds.launch.model import Launch
from kmeta.operations.accepting import AcceptRule
from kmeta.operations.validation import ValidateResult

_SOURCE_CHARS = 160
_PLACE = ("file", "line", "called_from")
_MOST_LISTED = 8


@dataclass(repr=False)
class LaunchReport:
    """The distinct launches that were checked, and the result of each. `str` gives the text."""

    launches: list[Launch] = field(default_factory=list)
    results: list[ValidateResult] = field(default_factory=list)
    # Such as the compiler's warnings. They decide nothing.
    notes: list[str] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        return all(result.valid for result in self.results)

    @property
    def proved(self) -> bool:
        """There was a launch, and none has an error or anything left open."""
        return bool(self.results) and all(result.proved for result in self.results)

    @property
    def unused_rules(self) -> list[AcceptRule]:
        """Those of `accept` that fitted nothing in any launch."""
        first, *others = [result.unused_rules or [] for result in self.results] or [[]]
        always = set(first).intersection(*others)
        return [rule for rule in first if rule in always]

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        lines = list(self.notes)
        for launch, result in zip(self.launches, self.results, strict=True):
            lines += launch_lines(launch, result, fails=not result.valid)
        if unused := [rule.summary() for rule in self.unused_rules]:
            lines.append(f"rules that fitted nothing: {_some_of(unused, '; ')}")
        return "\n".join(lines) or "no launch was seen"

    __repr__ = __str__


class LaunchError(AssertionError):
    """A launch has a fault. The text is the whole report. A sweep gives its `sizes`."""

    # Tracebacks then give the public name.
    __module__ = "kmeta"

    def __init__(
        self, text: str, report: LaunchReport | None = None, sizes: dict[str, Any] | None = None
    ) -> None:
        super().__init__(text)
        self.report = LaunchReport() if report is None else report
        self.sizes = sizes


class LaunchWarning(UserWarning):
    """Something about a launch is suspect, or not proved."""


def conclude(report: LaunchReport, ignore: Container[str], stacklevel: int) -> None:
    """Raise for an error, or else issue the warnings. `stacklevel` counts from the caller."""
    __tracebackhide__ = True
    if (sweep := enclosing_sweep()) is not None:
        sweep.listener(report.launches, report.results, report.notes, ignore)
    if not report.valid:
        raise LaunchError(str(report), report)
    if sweep is not None:
        return
    for note in report.notes:
        warnings.warn(note, LaunchWarning, stacklevel=stacklevel + 1)
    for launch, result in zip(report.launches, report.results, strict=True):
        for lines in _paragraphs(launch, _counted(result, ignore), ()):
            warnings.warn("\n".join(lines), LaunchWarning, stacklevel=stacklevel + 1)


def launch_lines(
    launch: Launch,
    result: ValidateResult,
    *,
    fails: bool,
    ignore: Container[str] = (),
    folders: Sequence[Path] = (),
) -> Iterator[str]:
    findings = [finding for finding in result.findings if finding.code not in ignore]
    yield from findings_lines(launch, findings, folders)
    accepted = [finding for finding in findings if finding.accepted]
    accesses = result.accesses or []
    proved = sum(access.verdict == "proved" for access in accesses)
    verdict = "failed" if fails else "ok" if result.proved else "not proved"
    block = "" if launch.block is None else f", block {launch.block}"
    tally = f"{proved} of {counted(len(accesses), 'access', 'accesses')} proved"
    if accepted:
        tally += f", {counted(len(accepted), 'finding')} accepted"
    yield printable(f"{kernel_name(launch)}, grid {launch.grid}{block}: {verdict}, {tally}")
    if result.checks is not None:
        yield result.checks.summary()


def findings_lines(
    launch: Launch, findings: Sequence[Finding], folders: Sequence[Path] = ()
) -> Iterator[str]:
    for lines in _paragraphs(launch, [item for item in findings if not item.accepted], folders):
        yield from lines
    yield from dict.fromkeys(_accepted_line(launch, item) for item in findings if item.accepted)


def _counted(result: ValidateResult, ignore: Container[str]) -> list[Finding]:
    return [item for item in result.findings if not (item.accepted or item.code in ignore)]


def _accepted_line(launch: Launch, finding: Finding) -> str:
    argument = (finding.witness or {}).get("argument")
    about = "" if argument is None else f" of {quoted(argument)}"
    return f"{_place(launch, finding)}: accepted: {finding.code}{about}"


def _place(launch: Launch, finding: Finding) -> str:
    witness = finding.witness or {}
    file, line = witness.get("file"), witness.get("line")
    return kernel_name(launch) if line is None else printable(f"{file}:{line}")


def _paragraphs(
    launch: Launch, findings: Sequence[Finding], folders: Sequence[Path]
) -> Iterator[list[str]]:
    for first, *others in by_cause(findings):
        lines = list(_finding_lines(launch, first, folders))
        if others:
            accesses = [_access_in(other.witness or {}) for other in others]
            lines.append(f"  for the same reason: {_some_of(accesses)}")
        yield lines


def _access_in(witness: Mapping[str, Any]) -> str:
    array = "" if witness["argument"] is None else f" of {quoted(witness['argument'])}"
    place = "" if witness["line"] is None else f" at {witness['file']}:{witness['line']}"
    return f"the {witness['access']}{array}{place}"


def _some_of(items: Sequence[str], between: str = ", ") -> str:
    items = list(dict.fromkeys(items))
    more = f", and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return printable(between.join(items[:_MOST_LISTED]) + more)


def _finding_lines(launch: Launch, finding: Finding, folders: Sequence[Path]) -> Iterator[str]:
    witness = finding.witness or {}
    place = _place(launch, finding)
    message = finding.message.removeprefix(f"{place}: ")
    native = f" ({finding.native_error})" if finding.native_error else ""
    yield f"{place}: {finding.severity}: {finding.code}{native}: {message}"
    yield from quotation(witness, folders)
    other = witness.get("other")
    if isinstance(other, Mapping) and any(other.get(key) != witness.get(key) for key in _PLACE):
        yield from quotation(other, folders)
    if launcher := witness.get("launched_at"):
        yield printable(f"  launched at {launcher['file']}:{launcher['line']}")


def quotation(witness: Mapping[str, Any], folders: Sequence[Path]) -> Iterator[str]:
    file, line = witness.get("file"), witness.get("line")
    if file and line and (text := source_line(file, line, folders)):
        yield f"{line:>5} | {clipped(text.expandtabs(4), _SOURCE_CHARS)}"
    for caller in witness.get("called_from", ()):
        yield printable(f"  called from {caller['file']}:{caller['line']}")


def kernel_name(launch: Launch) -> str:
    code = launch.parsed_code()
    return clipped(bare_name(code.name) if code else launch.name or "launch", 200)

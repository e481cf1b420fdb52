"""The findings of a run in plain JSON, from which baselines and SARIF are made.

One process can hand its records to another, which needs neither the launches nor their sources.
"""

from collections.abc import Container, Sequence
from pathlib import Path

from kmeta.checking.comments import Comments
from kmeta.checking.sources import source_path
from kmeta.kinds.document import Document
from kmeta.operations.accepting import Subject
from kmeta.operations.validation import ValidateResult


class Record(Subject):
    """Its places also have `path`: where the file lies on this machine, if it was found."""

    severity: str
    message: str
    accepted: bool
    # The reason, perhaps empty, that a comment gives for accepting it. None with no comment.
    comment: str | None
    # The file that was checked, which stands in for a finding with no source.
    origin: str | None


def records_of(
    doc: Document,
    result: ValidateResult,
    *,
    origin: str | None = None,
    ignore: Container[str] = (),
    folders: Sequence[Path] = (),
) -> list[Record]:
    """One for each finding. Sources are also looked for in `folders`."""
    comments, records = Comments(doc, result, folders), []
    for finding, subject in zip(result.findings, comments.subjects, strict=True):
        if finding.code in ignore:
            continue
        for place in subject["places"]:
            place["path"] = source_path(place["file"], folders)
        comment = next(comments.rules_for(subject), None) if finding.accepted else None
        records.append(
            Record(
                **subject,
                severity=finding.severity,
                message=finding.message,
                accepted=finding.accepted,
                comment=None if comment is None else comment.reason or "",
                origin=origin,
            )
        )
    return records

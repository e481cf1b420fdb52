"""Gathering the open accesses that have one cause, so that a person is told of it once."""

from collections.abc import Iterable

from kmeta.analysis.launches.wording import NOT_PROVED
from kmeta.core.findings import Finding


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """In the order of each group's first. Any other finding is a group of its own."""
    groups: dict[object, list[Finding]] = {}
    for place, finding in enumerate(findings):
        groups.setdefault(_cause_of(finding) or place, []).append(finding)
    return list(groups.values())


def _cause_of(finding: Finding) -> str:
    """One remedy cures all that name it, whatever else each depends on."""
    if finding.code != "not_proved" or "access" not in (finding.witness or {}):
        return ""
    reason = finding.message.partition(NOT_PROVED)[2]
    dependence = reason.partition(" depends on ")[2]
    return dependence.partition("; ")[2] or dependence or reason

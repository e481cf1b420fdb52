"""All that can be said of a launch's accesses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from kmeta.analysis.accesses import wording
from kmeta.analysis.accesses.bounds import Fault, Open, judge
from kmeta.analysis.accesses.coverage import gap_in
from kmeta.analysis.accesses.races import races
from kmeta.analysis.accesses.search import Search
from kmeta.analysis.accesses.verdicts import AccessVerdict
from kmeta.core.budget import OutOfWorkError, WorkLimit, affordable_work, check_work
from kmeta.core.findings import Finding
from kmeta.core.limits import LAUNCH_SECONDS, RACE_SECONDS
from kmeta.symbolic.access import Access, Region, Translation
from kmeta.symbolic.terms import TooDeepError

OUT_OF_TIME = f"the launch's {LAUNCH_SECONDS:g} s of processor time ran out"
_TOO_DEEP = "its arithmetic is nested too deeply"


def unjudged(translation: Translation, reason: str) -> list[AccessVerdict]:
    return [_verdict(group[0], Open(reason)) for group in _by_instruction(translation)]


def bounds_of(
    translation: Translation, search: Search
) -> tuple[list[AccessVerdict], list[Finding]]:
    """Instructions that share a line, an array and a kind of fault share one finding."""
    verdicts, findings = [], dict[tuple[object, ...], Finding]()
    for group in _by_instruction(translation):
        access, outcome = _worst(group, search)
        verdicts.append(verdict := _verdict(access, outcome))
        key = (*wording.identity(access).values(), verdict.reason)
        if isinstance(outcome, Fault) and key not in findings:
            findings[key] = wording.fault_finding(access, outcome, translation.widening)
        elif isinstance(outcome, Open):
            findings.setdefault(key, wording.open_finding(access, outcome))
    return verdicts, list(findings.values())


def coverage_findings(
    regions: Sequence[Region], translation: Translation, search: Search
) -> Iterator[Finding]:
    for region in regions:
        try:
            gap = gap_in(region, translation, search)
        except (OutOfWorkError, TooDeepError) as error:
            gap = _given_up(error)
        if gap is not None:
            yield wording.gap_finding(region, gap)


def race_findings(translation: Translation, search: Search) -> list[Finding]:
    findings = []
    with WorkLimit(affordable_work(RACE_SECONDS)), suppress(OutOfWorkError, TooDeepError):
        for race in races(translation, search):
            findings.append(wording.race_finding(race))
    return findings


def _by_instruction(translation: Translation) -> list[list[Access]]:
    """An instruction has several accesses where it is called twice, or a loop is unrolled."""
    groups: dict[tuple[object, ...], list[Access]] = {}
    for access in sorted(translation.accesses, key=lambda access: access.site.number):
        groups.setdefault((access.site, access.region, access.is_write), []).append(access)
    return list(groups.values())


def _worst(group: list[Access], search: Search) -> tuple[Access, Fault | Open | None]:
    doubt = None
    for access in group:
        try:
            check_work()
            outcome = judge(access, search)
        except (OutOfWorkError, TooDeepError) as error:
            outcome = Open(access.doubt) if access.doubt else _given_up(error)
        if isinstance(outcome, Fault):
            return access, outcome
        doubt = doubt or outcome
    return group[0], doubt


def _given_up(error: Exception) -> Open:
    return Open(_TOO_DEEP if isinstance(error, TooDeepError) else OUT_OF_TIME)


def _verdict(access: Access, outcome: Fault | Open | None) -> AccessVerdict:
    verdict, reason = "proved", None
    if isinstance(outcome, Fault):
        verdict, reason = "faulty", str(outcome.code)
    elif isinstance(outcome, Open):
        verdict, reason = "not_proved", outcome.reason
    return AccessVerdict.from_data(
        wording.identity(access) | {"verdict": verdict, "reason": reason}
    )

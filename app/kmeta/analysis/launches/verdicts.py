"""The verdicts on a launch's checks and accesses, as a result holds them."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from kmeta.core.findings import Finding
from kmeta.core.model import Maybe, Result

Verdict = Literal["proved", "faulty", "not_proved", "not_checked"]


class AccessVerdict(Result):
    """One instruction's reach into one array."""

    argument: str | None = Field(description="Null where the pointer could not be followed.")
    access: Literal["read", "write"]
    file: str | None
    line: int | None
    verdict: Literal["proved", "faulty", "not_proved"]
    reason: str | None = Field(description="The fault's code, or why it is not proved.")


class CheckVerdict(Result):
    """What one check of a launch has found."""

    verdict: Verdict = Field(description="not_checked: it was not tried, or had nothing to go by.")
    reason: Maybe[str] = Field(default=None, description="Unless it is proved.")


class Checks(Result):
    """What the verdict on a launch covers."""

    bounds: CheckVerdict = Field(
        description="Every access stays on elements, aligned, with no mistaken wrap."
    )
    asserts: CheckVerdict = Field(description="No thread reaches a failing assert or a trap.")
    limits: CheckVerdict = Field(description="The device would start it.")
    coverage: CheckVerdict = Field(description="Each fully_written argument is written whole.")
    races: CheckVerdict = Field(description="No two threads reach one byte in no fixed order.")
    barriers: CheckVerdict = Field(description="All threads of a block meet at each barrier.")
    shared_reads: CheckVerdict = Field(description="Shared memory is written before it is read.")

    def summary(self) -> str:
        return summary_of((name, check.verdict) for name, check in self)


def summary_of(verdicts: Iterable[Sequence[str]]) -> str:
    """One line, from pairs of a check and a verdict. Each check stands under its worst."""
    pairs, parts, left = set(map(tuple, verdicts)), [], list(Checks.model_fields)
    for verdict in ("faulty", "not_proved", "proved", "not_checked"):
        if names := [name for name in left if (name, verdict) in pairs]:
            parts.append(f"{verdict.replace('_', ' ')}: {', '.join(names)}")
            left = [name for name in left if name not in names]
    return "; ".join(parts)


class Outcome(NamedTuple):
    """Of one check. It has no default, so a check must say that it has a proof."""

    verdict: Verdict
    reason: str | None = None
    findings: Sequence[Finding] = ()
    # What is open besides the faults.
    doubt: str | None = None

    @classmethod
    def of(cls, faults: Sequence[Finding], doubts: Sequence[str]) -> "Outcome":
        """For a check that has asked all its questions."""
        if faults:
            codes = ", ".join(dict.fromkeys(fault.code for fault in faults))
            return cls("faulty", codes, faults, next(iter(doubts), None))
        return cls("not_proved", doubts[0]) if doubts else cls("proved")

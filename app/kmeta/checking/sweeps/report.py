"""What a sweep has tried and found."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kmeta.analysis.launches.verdicts import summary_of
from kmeta.checking.report import LaunchReport, launch_lines
from kmeta.checking.sweeps.axes import Sizes, sizes_text
from kmeta.checking.sweeps.trials import Judged, Obstacle, Trial
from kmeta.core.findings import Finding
from kmeta.core.text import counted

_OBSTACLE_WORDS: dict[Obstacle, str] = {
    "refused": "refused",
    "too_large": "too large for the device",
    "beyond_host": "too large for this machine, and not checked",
}


@dataclass(repr=False)
class SweepReport(LaunchReport):
    """`proved` is about the sizes that were tried, and `exhaustive` says whether those were all.

    After a fault, `launches` and `results` are those of its smallest `sizes`.
    """

    combinations: int = 0
    # Of the search. Those of shrinking are not kept.
    trials: list[Trial] = field(default_factory=list)
    fault: Trial | None = None
    # False if shrinking was stopped before its end.
    is_smallest: bool = True

    @property
    def tried(self) -> int:
        """With those that were passed over."""
        return len(self.trials)

    @property
    def refused(self) -> int:
        return len(self._passed_over("refused"))

    @property
    def too_large(self) -> int:
        return len(self._passed_over("too_large"))

    @property
    def beyond_host(self) -> int:
        return len(self._passed_over("beyond_host"))

    @property
    def exhaustive(self) -> bool:
        return self.tried == self.combinations and not self.beyond_host

    @property
    def sizes(self) -> Sizes | None:
        return None if self.fault is None else self.fault.sizes

    @property
    def valid(self) -> bool:
        return bool(self.results) and self.fault is None

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        self.launches += [judged.launch for judged in trial.judged]
        self.results += [judged.result for judged in trial.judged]
        self.notes += [note for note in dict.fromkeys(trial.notes) if note not in self.notes]

    def end_with(self, fault: Trial, is_smallest: bool) -> None:
        self.fault, self.is_smallest = fault, is_smallest
        self.launches = [judged.launch for judged in fault.judged]
        self.results = [judged.result for judged in fault.judged]

    def __str__(self) -> str:
        # After a fault, the launches that a rule was meant for may not have been reached.
        unused = [] if self.fault else self.unused_rules
        remarks = (f"this rule fitted nothing: {rule.summary()}" for rule in unused)
        return "\n".join([*self.notes, *self.lines(), *remarks])

    __repr__ = __str__

    def lines(self, folders: Sequence[Path] = ()) -> Iterator[str]:
        if self.fault is not None:
            for judged in self.fault.judged:
                if judged.fails:
                    yield from _lines_of(judged, folders)
            yield self._fault_line(self.fault)
            return
        for sizes, judged in self.remarkable(with_accepted=True):
            yield from remark_lines(sizes, judged, folders)
        yield self._verdict_line()
        yield from filter(None, map(self.obstacle_line, _OBSTACLE_WORDS))
        if checks := [result.checks for result in self.results if result.checks is not None]:
            yield summary_of((name, check.verdict) for each in checks for name, check in each)

    def remarkable(self, *, with_accepted: bool = False) -> Iterator[tuple[Sizes, Judged]]:
        """Each launch that is the first to have one of its findings."""
        seen: set[Hashable] = set()
        for trial in self.trials:
            for judged in trial.judged:
                keys = {
                    (judged.launch.name, _identity(finding))
                    for finding in judged.result.findings
                    if finding.code not in judged.ignore and (with_accepted or not finding.accepted)
                }
                if not keys <= seen:
                    seen |= keys
                    yield trial.sizes, judged

    def distinct(self) -> Iterator[tuple[Sizes, Judged]]:
        """One of all the launches that differ only in their numbers. A fault is at its smallest."""
        trials = self.trials if self.fault is None else [self.fault, *self.trials[:-1]]
        seen: set[Hashable] = set()
        for trial in trials:
            for judged in trial.judged:
                if (key := _outcome_of(judged)) not in seen:
                    seen.add(key)
                    yield trial.sizes, judged

    def obstacle_line(self, obstacle: Obstacle) -> str:
        if not (trials := self._passed_over(obstacle)):
            return ""
        first = trials[0]
        reason = first.passed_over and first.passed_over.reason
        example = f"such as {sizes_text(first.sizes)}: {reason}"
        return f"passed over: {len(trials)} {_OBSTACLE_WORDS[obstacle]}, {example}"

    def _passed_over(self, obstacle: Obstacle) -> list[Trial]:
        return [
            trial
            for trial in self.trials
            if trial.passed_over is not None and trial.passed_over.obstacle == obstacle
        ]

    def _fault_line(self, fault: Trial) -> str:
        first = self.trials[-1].sizes
        shrunk = "" if fault is self.trials[-1] else f" at {sizes_text(first)}, and shrunk"
        stopped = "" if self.is_smallest else " until the trials for that ran out"
        found = f"found in trial {self.tried}{shrunk}{stopped}"
        return f"sweep: failed at {sizes_text(fault.sizes)} ({found})"

    def _verdict_line(self) -> str:
        tried = f"{self.tried:,} of {self.combinations:,} combinations tried"
        if not self.results:
            return f"sweep: no launch was seen, so nothing was checked; {tried}"
        proved = sum(bool(result.proved) for result in self.results)
        tally = f"{proved} of {counted(len(self.results), 'launch', 'launches')} proved"
        if self.exhaustive:
            return f"sweep: {'ok' if self.proved else 'not proved'}, {tally}, {tried}"
        verdict = "no fault found" if self.proved else "not proved"
        return f"sweep: {verdict}, {tally}, {tried}; this is a search and no proof"


def remark_lines(sizes: Sizes, judged: Judged, folders: Sequence[Path] = ()) -> Iterator[str]:
    yield f"at {sizes_text(sizes)}:"
    yield from _lines_of(judged, folders)


def _lines_of(judged: Judged, folders: Sequence[Path]) -> Iterator[str]:
    launch, result, fails, ignore = judged
    return launch_lines(launch, result, fails=fails, ignore=ignore, folders=folders)


def _outcome_of(judged: Judged) -> Hashable:
    findings = tuple(
        (_identity(finding), finding.accepted, (finding.witness or {}).get("inside_allocation"))
        for finding in judged.result.findings
    )
    verdicts = tuple(access.verdict for access in judged.result.accesses or ())
    return judged.launch.name, findings, verdicts


def _identity(finding: Finding) -> Hashable:
    """Without the numbers, which differ with the sizes."""
    witness = finding.witness or {}
    place = (str(witness.get(key)) for key in ("file", "line", "argument", "check"))
    return finding.code, *place

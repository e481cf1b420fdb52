"""The verdict on a whole run, for a person and for a program."""

import signal
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from kmeta.analysis.launches.verdicts import Checks, summary_of
from kmeta.checking.recording.ledger import Entry, Ledger, Recorded
from kmeta.checking.recording.program import Ending
from kmeta.checking.recording.verdicts import call_verdict, launch_verdict
from kmeta.checking.report import findings_lines
from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.text import clipped, counted
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult

_WORST_FIRST = ("faulty", "not_proved", "not_checked", "proved")
_FLOATS_ARE_MADE_UP = (
    "The program read floats that are made up, and then launched more. kmeta takes the sizes and "
    "the indices of those launches as given, so it misses a fault if they come from such floats."
)


class Judged(NamedTuple):
    launch: Launch
    result: ValidateResult


class RunReport:
    def __init__(self, ledger: Ledger, ending: Ending, options: Mapping[str, Any]) -> None:
        """`options` are those of `validate`. It waits for the proofs."""
        self.ending, self._ledger = ending, ledger
        self._results: dict[Recorded, ValidateResult] = {}
        for entry in ledger.entries.values():
            for recorded in entry.recorded:
                self._judge(entry, recorded, options)
        self._note_what_is_unseen()
        self.refusals = list(ledger.refusals)
        self.judged = [Judged(key.proof.launch, result) for key, result in self._results.items()]
        self.judged += (
            Judged(*call_verdict(fault, options["accept"])) for fault in ledger.call_faults.values()
        )

    def _judge(self, entry: Entry, recorded: Recorded, options: Mapping[str, Any]) -> None:
        if isinstance(outcome := recorded.proof.outcome(), KmetaError):
            entry.unproved = outcome.detail
            self._ledger.refusals[f"{entry.name}: {outcome.detail}"] = None
        elif recorded not in self._results:
            self._results[recorded] = launch_verdict(recorded, outcome, options)

    def _note_what_is_unseen(self) -> None:
        ledger = self._ledger
        for entry in ledger.entries.values():
            if entry.unproved is not None:
                launches = counted(entry.times, "launch", "launches")
                message = f"there is no proof of {launches}, as {entry.unproved}"
                ledger.fault("not_proved", message, (), kernel=entry.name)
        for (stack, holds_integers), count in ledger.launches_after.items():
            if holds_integers:
                message = (
                    "the integers that the program reads here are made up, so the "
                    f"{counted(count, 'launch', 'launches')} after it may differ on a GPU"
                )
                ledger.fault("not_proved", message, stack)
            else:
                ledger.notes[_FLOATS_ARE_MADE_UP] = None
        if self.ending.cause is not None:
            message = "the program was stopped, so its later launches were not seen"
            ledger.fault("not_proved", message, ())

    @property
    def valid(self) -> bool:
        return not self.refusals and all(judged.result.valid for judged in self.judged)

    @property
    def proved(self) -> bool:
        return not self.refusals and all(judged.result.proved for judged in self.judged)

    def to_data(self) -> dict[str, Any]:
        return {
            "valid": self.valid,
            "proved": self.proved,
            "exit_status": self.ending.exit_status,
            "stopped_by": self.ending.cause,
            "launches": list(map(self._launch_data, self._ledger.entries.values())),
            "findings": [
                finding.model_dump(mode="json")
                for _, findings in self._distinct_findings()
                for finding in findings
            ],
            "not_checked": [
                {"name": name, "times": times} for name, times in self._ledger.library_calls.items()
            ],
            "notes": list(self._ledger.notes),
            "refusals": self.refusals,
        }

    def _launch_data(self, entry: Entry) -> dict[str, Any]:
        results = [self._results[key] for key in entry.recorded if key in self._results]
        each = [result.checks.model_dump() for result in results if result.checks]
        if entry.unproved is not None:
            unproved = {"verdict": "not_proved", "reason": entry.unproved}
            each.append(dict.fromkeys(Checks.model_fields, unproved))
        return {
            "name": entry.name,
            "grid": entry.grid,
            "block": entry.block,
            "times": entry.times,
            "valid": all(result.valid for result in results),
            "proved": entry.unproved is None and all(result.proved for result in results),
            "checks": {name: _worst(checks[name] for checks in each) for name in each[0]},
        }

    def _distinct_findings(self) -> Iterator[tuple[Launch, list[Finding]]]:
        """Many launches of a kernel show one fault, and the first stands for them."""
        seen = set[object]()
        for launch, result in self.judged:
            keyed = [(_key_of(launch, finding), finding) for finding in result.findings]
            yield launch, [finding for key, finding in keyed if key not in seen]
            seen.update(key for key, _ in keyed)

    def lines(self, *, fails: bool, ignore: Container[str]) -> Iterator[str]:
        for launch, findings in self._distinct_findings():
            yield from findings_lines(
                launch, [item for item in findings if item.code not in ignore]
            )
        launches = list(map(self._launch_data, self._ledger.entries.values()))
        by_kernel: dict[str, list[dict[str, Any]]] = {}
        for data in launches:
            by_kernel.setdefault(data["name"], []).append(data)
        for name, its_launches in by_kernel.items():
            yield f"{clipped(name, 200)}: {_tally(its_launches)}"
        if calls := self._ledger.library_calls:
            yield "not checked: " + ", ".join(f"{name} ({times})" for name, times in calls.items())
        yield from self._ledger.notes
        yield _ending_in_words(self.ending)
        verdict = "failed" if fails else "ok" if self.proved else "not proved"
        yield f"{'refused' if self.refusals else verdict}: {_tally(launches)}"
        if launches:
            yield summary_of(
                (name, check["verdict"])
                for data in launches
                for name, check in data["checks"].items()
            )


def _worst(checks: Iterable[dict[str, str]]) -> dict[str, str]:
    return min(checks, key=lambda check: _WORST_FIRST.index(check["verdict"]))


def _key_of(launch: Launch, finding: Finding) -> object:
    witness = finding.witness or {}
    place = (witness.get(key) for key in ("file", "line", "argument", "access", "check", "rule"))
    is_of_call = not finding.path
    return launch.name, finding.code, finding.accepted, is_of_call and finding.message, *place


def _tally(launches: list[dict[str, Any]]) -> str:
    verdicts = Counter(
        "proved" if data["proved"] else "not proved" if data["valid"] else "faulty"
        for data in launches
    )
    made = counted(sum(data["times"] for data in launches), "launch", "launches")
    parts = (
        f"{verdicts[word]} {word}" for word in ("faulty", "not proved", "proved") if verdicts[word]
    )
    return f"{made}, {len(launches)} distinct: {', '.join(parts)}" if launches else "no launch"


def _ending_in_words(ending: Ending) -> str:
    if ending.cause is not None:
        words = "ran past --timeout" if ending.cause == "timeout" else "was interrupted"
    elif ending.exit_status < 0:
        words = f"was ended by a signal: {signal.strsignal(-ending.exit_status)}"
    else:
        words = f"exited with {ending.exit_status}"
    return f"The program {words}, which decides nothing."

"""The distinct launches of a test run, in plain JSON, so that processes can pool theirs."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Literal, TypedDict

from kmeta.analysis.launches.verdicts import summary_of
from kmeta.checking.records import Record, records_of
from kmeta.checking.report import launch_lines
from kmeta.checking.saving import save_launch
from kmeta.checking.testing.options import Options
from kmeta.core.text import counted
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult

Verdict = Literal["proved", "open", "faulty"]


class Entry(TypedDict):
    verdict: Verdict
    # Each is a check and its verdict.
    checks: list[list[str]]
    # The report, if it is faulty.
    text: str
    records: list[Record]


class Ledger:
    def __init__(self, options: Options) -> None:
        self.entries: dict[str, Entry] = {}
        # What could not be written.
        self.troubles: list[str] = []
        self._options = options

    def enter(self, key: Hashable, launch: Launch, result: ValidateResult) -> Entry:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        if digest not in self.entries:
            lines = () if result.valid else launch_lines(launch, result, fails=True)
            self.entries[digest] = Entry(
                verdict="faulty" if not result.valid else "proved" if result.proved else "open",
                checks=[[name, check.verdict] for name, check in result.checks or ()],
                text="\n".join(lines),
                records=records_of(launch, result),
            )
            self._save(launch, digest)
        return self.entries[digest]

    def _save(self, launch: Launch, digest: str) -> None:
        if (folder := self._options.save_folder) is None:
            return
        try:
            save_launch(folder, launch, digest)
        except OSError as error:
            self.troubles.append(f"cannot save a launch in {folder}: {error.strerror}")

    @property
    def records(self) -> list[Record]:
        return [record for entry in self.entries.values() for record in entry["records"]]

    def summary(self) -> Iterator[str]:
        entries = self.entries.values()
        tally = Counter(entry["verdict"] for entry in entries)
        yield (
            f"{counted(len(entries), 'distinct launch', 'distinct launches')}: "
            f"{tally['proved']} proved, {tally['faulty']} faulty, {tally['open']} not proved"
        )
        if entries:
            yield summary_of(pair for entry in entries for pair in entry["checks"])
        if accepted := sum(record["accepted"] for record in self.records):
            yield f"{counted(accepted, 'finding')} accepted"

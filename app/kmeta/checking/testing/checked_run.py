"""The hooks that a guarded run and a dry one share: pooling, the files and the summary.

Under pytest-xdist each worker checks its own launches, and hands its ledger to the controller. Only
that writes the baseline and the SARIF file.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pytest

from kmeta.checking.sarif import write_sarif
from kmeta.checking.testing.extent import asks_for_whole_suite
from kmeta.checking.testing.ledger import Entry, Ledger
from kmeta.checking.testing.options import Options
from kmeta.checking.testing.partial_baselines import conclude_partial

_MOST_FAULTS_SHOWN = 5
_FINISHED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
_CUT_SHORT, _LEFT_OUT = "the run was cut short", "not all tests were chosen"
_UNFINISHED = "not every test ran to its end"


class CheckedRun:
    title = "kmeta"

    def __init__(self, options: Options) -> None:
        self._options, self._ledger = options, Ledger(options)
        self._collected_count = 0
        self._finished: set[str] = set()
        # Why launches may have been missed.
        self._gaps: set[str] = set()
        # What fails the run, though no test need have failed.
        self._failures: list[str] = []
        self._notes: list[str] = []

    def pytest_itemcollected(self) -> None:
        self._collected_count += 1

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._gaps.add(_UNFINISHED)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if len(session.items) < self._collected_count:
            self._gaps.add(_LEFT_OUT)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._finished.add(report.nodeid)
        if not self._ran_to_its_end(report):
            self._gaps.add(_UNFINISHED)

    def _ran_to_its_end(self, report: pytest.TestReport) -> bool:
        return report.passed

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if (share := getattr(node, "workeroutput", {}).get("kmeta")) is None:
            self._gaps.add(_CUT_SHORT)
            self._notes.append("a worker was lost, and its launches are missing from these figures")
            return
        self._ledger.entries |= share["entries"]
        self._gaps.update(share["gaps"])
        self._failures += share["failures"]
        self._notes += share["notes"]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._failures += self._ledger.troubles
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output["kmeta"] = {
                "entries": self._ledger.entries,
                "gaps": list(self._gaps),
                "failures": self._failures,
                "notes": self._notes,
            }
            return
        if session.exitstatus not in _FINISHED or len(self._finished) < session.testscollected:
            self._gaps.add(_CUT_SHORT)
        self._judge_run(session)
        for write in (self._write_sarif, self._conclude_baseline):
            try:
                write(session.config)
            except OSError as error:
                self._failures.append(f"cannot write {error.filename}: {error.strerror}")
        if self._failures and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _judge_run(self, session: pytest.Session) -> None:
        """Adds to the failures, once all launches are in the ledger."""

    def _write_sarif(self, _: pytest.Config) -> None:
        if (path := self._options.sarif) is not None:
            rules = self._options.baseline.stored if self._options.baseline else []
            refusals = [_CUT_SHORT] if _CUT_SHORT in self._gaps else []
            if not self._ledger.entries:
                refusals.append("no launch was seen")
            write_sarif(path, self._ledger.records, rules, refusals=refusals)

    def _conclude_baseline(self, config: pytest.Config) -> None:
        if (baseline := self._options.baseline) is None:
            return
        if not self._ledger.entries:
            self._notes.append("the baseline was not used, since no launch was seen")
            return
        if not asks_for_whole_suite(config, baseline.path):
            self._gaps.add(_LEFT_OUT)
        records = self._ledger.records
        if self._gaps:
            conclusion = conclude_partial(baseline, records, " and ".join(sorted(self._gaps)))
        else:
            conclusion = baseline.conclude(records)
        self._notes += conclusion.notes
        if conclusion.fails(strict=self._options.request.strict):
            self._failures.append("there are more findings than the baseline allows")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(self.title)
        for line in (*self._summary(), *dict.fromkeys(self._notes)):
            terminalreporter.line(line)
        for failure in dict.fromkeys(self._failures):
            terminalreporter.line(f"FAILED: {failure}", red=True, bold=True)

    def _summary(self) -> Iterator[str]:
        return self._ledger.summary()


def faults_among(entries: Iterable[Entry]) -> str:
    """The reports of the faulty ones. Empty if there are none."""
    texts = list(dict.fromkeys(entry["text"] for entry in entries if entry["verdict"] == "faulty"))
    if (more := len(texts) - _MOST_FAULTS_SHOWN) > 0:
        texts[_MOST_FAULTS_SHOWN:] = [f"and {more} more"]
    return "\n\n".join(texts)


def fail(report: pytest.TestReport, text: str) -> None:
    """Whatever the test expected."""
    report.outcome, report.longrepr = "failed", text
    vars(report).pop("wasxfail", None)

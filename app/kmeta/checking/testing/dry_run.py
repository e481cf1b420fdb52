"""The hooks of `pytest --kmeta` with no GPU: launches are checked and skipped.

Nothing is raised into a test, so it can hide no fault and goes on to its later launches. Instead
each report is rewritten. Once a test has skipped a launch, only its launches decide: it fails, or
it is `proved` or `open`. To pytest and to JUnit those two are skips, since no result was compared.

A fixture that outlives a test hands its launches to every test that uses it.
"""

from __future__ import annotations

import traceback
import warnings
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import pytest

from kmeta.checking.cards import DEFAULT_CARD, Card
from kmeta.checking.report import LaunchWarning
from kmeta.checking.testing.checked_run import CheckedRun, fail, faults_among
from kmeta.checking.testing.extent import runs_no_test
from kmeta.checking.testing.options import Options
from kmeta.checking.testing.pretending import pretending_to_have
from kmeta.checking.testing.skipped_launches import Judged, SkippedLaunches
from kmeta.checking.triton.library import load_triton
from kmeta.checking.triton.skipping import skipping_launches
from kmeta.core.errors import KmetaError
from kmeta.core.text import clipped, counted, printable

_MOST_STOPS_LISTED = 5
_STOP_CHARS = 120
_LETTERS = {"proved": "p", "open": "o"}
_NO_LAUNCH = "no launch"
# A later report of a test replaces its standing only with a worse one.
_STANDINGS = ("skipped", _NO_LAUNCH, "proved", "open", "faulty")


class _Fixture(NamedTuple):
    launches: list[Judged]
    has_doubt: bool


class DryRun(CheckedRun):
    title = "kmeta: dry run, no kernel ran"

    def __init__(self, options: Options, changes: ExitStack) -> None:
        super().__init__(options)
        self._card = Card.named(options.device or DEFAULT_CARD)
        self._skipped = SkippedLaunches(options, self._ledger)
        self._fixtures: dict[Any, _Fixture] = {}
        self._has_doubt_from_imports = False
        # Of the test that is running: its launches, and how many of them it has been told of.
        self._launches: list[Judged] = []
        self._told_count = 0
        # By test.
        self._standings: dict[str, str] = {}
        self._stops: dict[str, str] = {}
        changes.enter_context(skipping_launches(self._skipped, options.request.chip))
        changes.enter_context(pretending_to_have(self._card, self._holds_junk))

    def _holds_junk(self) -> bool:
        return bool(self._launches or self._skipped.launches)

    def pytest_report_header(self) -> str:
        return f"kmeta: dry run as {self._card.name}; no kernel runs, and no result is compared"

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        super().pytest_collection_finish(session)
        self._has_doubt_from_imports = self._skipped.has_doubt
        self._take_stray_launches()

    def _take_stray_launches(self) -> None:
        launches = self._skipped.take()
        self._notes += [text for launch in launches for text in launch.warnings]
        if faults := faults_among(launch.entry for launch in launches):
            self._failures.append(f"a launch outside any test is faulty:\n{faults}")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._launches, self._told_count = [], 0
        # A test may ask for any live fixture as it runs.
        has_doubt = any(fixture.has_doubt for fixture in self._fixtures.values())
        self._skipped.begin_test(has_doubt=has_doubt or self._has_doubt_from_imports)
        yield
        self._inherit(item)

    def _inherit(self, item: pytest.Item) -> None:
        names = getattr(getattr(item, "_request", item), "fixturenames", ())
        known = set(map(id, self._launches))
        for definition, fixture in self._fixtures.items():
            if definition.argname in names:
                self._launches += [launch for launch in fixture.launches if id(launch) not in known]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        self._launches += self._skipped.take()
        yield
        if launches := self._skipped.take():
            self._launches += launches
            self._fixtures[fixturedef] = _Fixture(launches, self._skipped.has_doubt)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        self._fixtures.pop(fixturedef, None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        self._launches += self._skipped.take()
        if call.when == "call":
            self._inherit(item)
        if not self._launches or (call.when == "setup" and report.passed):
            return
        stop = None if call.excinfo is None else call.excinfo.value
        launches = self._launches[self._told_count if call.when == "teardown" else 0 :]
        self._told_count = len(self._launches)
        faults = faults_among(launch.entry for launch in launches) or _warn_of(launches, item)
        is_open = any(launch.entry["verdict"] != "proved" for launch in self._launches)
        if self._skipped.has_missed or (stop is not None and _is_from_launch(stop)):
            is_open = True
            if self._options.request.strict and not faults and call.when != "teardown":
                faults = f"a launch could not be checked\n{report.longreprtext}"
        verdict = "faulty" if faults else "open" if is_open else "proved"
        _rewrite(report, item, verdict, faults, stop)
        # Or --pdb would stop at what means nothing.
        call.excinfo = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        verdict = getattr(report, "kmeta_verdict", None)
        if verdict not in _LETTERS or not report.skipped:
            return None
        if hasattr(report, "context"):
            # A subtest, whose test is reported after it.
            return "", "", ""
        colour = "green" if verdict == "proved" else "yellow"
        return verdict, _LETTERS[verdict], (verdict.upper(), {colour: True})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        super().pytest_runtest_logreport(report)
        standing = getattr(report, "kmeta_verdict", None)
        if standing is None and report.when != "teardown":
            if report.when == "setup" and report.passed:
                return
            standing = "skipped" if report.skipped else _NO_LAUNCH
        standings = standing or "skipped", self._standings.get(report.nodeid, "skipped")
        self._standings[report.nodeid] = max(standings, key=_STANDINGS.index)
        if stop := getattr(report, "kmeta_stop", None):
            self._stops.setdefault(report.nodeid, stop)

    def _ran_to_its_end(self, report: pytest.TestReport) -> bool:
        if hasattr(report, "kmeta_verdict"):
            return not getattr(report, "kmeta_stop", None)
        return report.passed

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._take_stray_launches()
        self._notes += self._skipped.notes
        super().pytest_sessionfinish(session)

    def _judge_run(self, session: pytest.Session) -> None:
        if self._ledger.entries or runs_no_test(session.config):
            return
        self._failures.append("no Triton launch was seen, so nothing was checked")
        try:
            load_triton()
        # The suite may have turned Triton's interpreter on.
        except KmetaError as refusal:
            self._failures.append(refusal.detail)

    def _summary(self) -> Iterator[str]:
        tally = Counter(self._standings.values())
        yield f"Launches were checked for {self._card.name} and skipped. No result was compared."
        yield (
            f"{counted(tally.total() - tally['skipped'], 'test')}: {tally['proved']} proved, "
            f"{tally['open']} open, {tally['faulty']} faulty, {tally[_NO_LAUNCH]} reached no launch"
        )
        yield from super()._summary()
        if self._stops:
            yield (
                f"{counted(len(self._stops), 'test')} stopped after a skipped launch, "
                "so any later launch was not seen:"
            )
            for test, stop in sorted(self._stops.items())[:_MOST_STOPS_LISTED]:
                yield f"  {printable(test)}: {stop}"
            if (more := len(self._stops) - _MOST_STOPS_LISTED) > 0:
                yield f"  and {more} more; -v gives each cause"


def _warn_of(launches: list[Judged], item: pytest.Item) -> str:
    """Gives the text of the warnings that the suite's filters turn into errors."""
    file, line, _ = item.reportinfo()
    errors = []
    for text in dict.fromkeys(text for launch in launches for text in launch.warnings):
        try:
            warnings.warn_explicit(text, LaunchWarning, str(file), (line or 0) + 1)
        except LaunchWarning:
            errors.append(f"LaunchWarning: {text}")
    return "\n".join(errors)


def _is_from_launch(error: BaseException) -> bool:
    """Such as a kernel that does not compile, which is then not checked."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(
        frame.f_globals.get("__name__") == skipping_launches.__module__ for frame, _ in frames
    )


def _rewrite(
    report: pytest.TestReport,
    item: pytest.Item,
    verdict: str,
    faults: str,
    stop: BaseException | None,
) -> None:
    cause = None
    if stop is not None:
        said = " ".join(str(stop).split())
        cause = printable(clipped(f"{type(stop).__name__}: {said}", _STOP_CHARS))
    vars(report).update(kmeta_verdict=verdict, kmeta_stop=cause)
    vars(report).pop("wasxfail", None)
    # JUnit reads them from the last report.
    others = [pair for pair in item.user_properties if pair[0] != "kmeta"]
    if report.when != "teardown" or faults or len(others) == len(item.user_properties):
        item.user_properties[:] = report.user_properties = [*others, ("kmeta", verdict)]
    if faults:
        fail(report, faults)
    elif report.when == "teardown":
        report.outcome, report.longrepr = "passed", None
    else:
        file, line, _ = item.location
        reason = f"{verdict} in a kmeta dry run" + (f"; stopped at {cause}" if cause else "")
        report.outcome, report.longrepr = "skipped", (file, (line or 0) + 1, reason)

"""The hooks of `pytest --kmeta` on a GPU: each launch is checked, and then runs."""

from __future__ import annotations

import os
from collections.abc import Generator, Hashable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import pytest

from kmeta.checking.report import LaunchError
from kmeta.checking.testing.checked_run import CheckedRun, fail, faults_among
from kmeta.checking.testing.ledger import Entry
from kmeta.checking.testing.options import Options
from kmeta.checking.triton.guard import Guard
from kmeta.checking.triton.inductor import PLAIN_LAUNCHER
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult


class GuardedRun(CheckedRun):
    def __init__(self, options: Options, changes: ExitStack) -> None:
        super().__init__(options)
        changes.enter_context(patch.dict(os.environ, PLAIN_LAUNCHER))
        self._guard = Guard(options.examiner(), compile=options.compiles, on_judged=self._enter)
        # Those that were refused since the last report.
        self._faulty: list[Entry] = []

    def _enter(self, key: Hashable, launch: Launch, result: ValidateResult) -> None:
        if (entry := self._ledger.enter(key, launch, result))["verdict"] == "faulty":
            self._faulty.append(entry)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        with self._guard.watching():
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        """A fault fails its test, even one that catches the error or expects to fail."""
        report = (yield).get_result()
        faults, self._faulty = faults_among(self._faulty), []
        if faults and not report.failed:
            fail(report, faults)
        elif faults and not (call.excinfo and call.excinfo.errisinstance(LaunchError)):
            report.sections.append(("kmeta", faults))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._notes += self._guard.report.notes
        super().pytest_sessionfinish(session)

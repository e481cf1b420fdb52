"""The hooks behind `pytest --kmeta`."""

import os
from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from kmeta.analysis.launches.verdicts import summary_of
from kmeta.checking.examiner import Examiner
from kmeta.checking.hints import Hints
from kmeta.checking.triton.guard import Guard
from kmeta.checking.triton.inductor import PLAIN_LAUNCHER
from kmeta.checking.triton.library import has_gpu
from kmeta.core.errors import KmetaError
from kmeta.core.text import counted
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateRequest


class GuardedRun:
    def __init__(self) -> None:
        os.environ.update(PLAIN_LAUNCHER)
        try:
            if not has_gpu():
                raise pytest.UsageError(
                    "--kmeta checks launches as they run, and Triton finds no GPU; without one, "
                    "call kmeta.triton.check(kernel[grid], ...) in a test"
                )
        except KmetaError as refusal:
            advice = "with Triton and no GPU, call kmeta.triton.check in a test"
            raise pytest.UsageError(f"--kmeta: {refusal.detail} ({advice})") from None
        self._guard = Guard(Examiner(ValidateRequest(doc=Launch(grid=[1])), Hints((), ())))
        self._tally: Counter[str] = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with self._guard.watching():
            return (yield)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        for result in self._guard.report.results:
            self._tally[
                "faulty" if not result.valid else "proved" if result.proved else "open"
            ] += 1
            self._tally.update(f"{name} {check.verdict}" for name, check in result.checks or ())
        # Under pytest-xdist, each worker hands its figures to the process that prints.
        getattr(session.config, "workeroutput", {})["kmeta"] = dict(self._tally)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._tally.update(getattr(node, "workeroutput", {}).get("kmeta", {}))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        tally = self._tally
        total = tally["proved"] + tally["faulty"] + tally["open"]
        terminalreporter.section("kmeta")
        terminalreporter.line(
            f"{counted(total, 'distinct launch', 'distinct launches')}: "
            f"{tally['proved']} proved, {tally['faulty']} faulty, {tally['open']} not proved"
        )
        if total:
            seen = (tuple(key.split()) for key in tally if " " in key)
            terminalreporter.line(summary_of(seen))

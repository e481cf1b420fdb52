"""The launches that a dry run skips, test by test. Each distinct one is judged once."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from kmeta.checking.report import LaunchReport, conclude
from kmeta.checking.testing.ledger import Entry, Ledger
from kmeta.checking.testing.options import Options
from kmeta.checking.triton.recorder import Recorder
from kmeta.checking.triton.unwritten import Lineage
from kmeta.core.errors import KmetaError
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.model import Launch
from kmeta.operations.validation import ValidateResult


class Judged(NamedTuple):
    entry: Entry
    warnings: list[str]


class SkippedLaunches(Recorder):
    def __init__(self, options: Options, ledger: Ledger) -> None:
        super().__init__(options.examiner(), (), compile=options.compiles)
        self._ledger = ledger
        self._judged: dict[Hashable, Judged] = {}
        # Whether a launch could not be recorded, which the test may have hidden.
        self.has_missed = False

    def begin_test(self, *, has_doubt: bool) -> None:
        """`has_doubt`: it may meet integers made from what earlier launches left unwritten."""
        self._lineage, self.has_missed = Lineage(()), False
        if has_doubt:
            self._lineage.begin_doubt()

    @property
    def has_doubt(self) -> bool:
        return self._lineage.has_doubt

    def record(self, kernel: Any, grid: Sequence[int], values: Sequence[Any]) -> None:
        try:
            super().record(kernel, grid, values)
        except BaseException:
            self.has_missed = True
            raise

    def take(self) -> list[Judged]:
        """Those made since the last call, whether or not an earlier test made them too."""
        launches, self.launches = self.launches, []
        self._seen.clear()
        return list(map(self._judge, launches))

    def _judge(self, launch: Launch) -> Judged:
        if (key := self._identities.of(launch)) not in self._judged:
            result = self._result_of(launch)
            with warnings.catch_warnings(record=True, action="always") as issued:
                if result.valid:
                    conclude(LaunchReport([launch], [result]), (), stacklevel=1)
            texts = [str(warning.message) for warning in issued or ()]
            self._judged[key] = Judged(self._ledger.enter(key, launch, result), texts)
        return self._judged[key]

    def _result_of(self, launch: Launch) -> ValidateResult:
        try:
            return self._examiner.judge(launch)
        # Such as a launch that is too large. No test is running that could hear of it.
        except KmetaError as refusal:
            findings = [finding("not_proved", "/doc", f"it cannot be checked: {refusal.detail}")]
            valid = not self._examiner.request.strict
            return ValidateResult(valid=valid, proved=False, findings=findings, native_error=None)

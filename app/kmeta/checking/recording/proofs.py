"""Proving launches in other processes, while the program goes on."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kmeta.checking.saving import save_launch
from kmeta.core.errors import KmetaError
from kmeta.kinds.launch.model import Launch
from kmeta.operations.calls import LocalCalls
from kmeta.operations.validation import ValidateResult

CUDA_DEVICE = "h100"

_MOST_WORKERS = 16
# Each launch that waits holds its arrays' contents.
_WAITING_PER_WORKER = 8


@dataclass(eq=False)
class Proof:
    launch: Launch
    future: Future[ValidateResult]

    def outcome(self) -> ValidateResult | KmetaError:
        """Waits for it."""
        try:
            return self.future.result()
        except KmetaError as refusal:
            return refusal
        except BrokenExecutor:
            return KmetaError("unavailable", "the process that was proving it has been killed")

    def is_decided(self) -> bool:
        """Waits for it, and says whether it leaves nothing open that contents could decide."""
        if isinstance(outcome := self.outcome(), KmetaError):
            return True
        verdicts = [check.verdict for name, check in outcome.checks or () if name != "limits"]
        return "not_proved" not in [*verdicts, *(finding.code for finding in outcome.findings)]


class Prover:
    def __init__(
        self,
        options: Mapping[str, Any],
        save_folder: Path | None,
        on_progress: Callable[[int, int], None],
        on_launch: Callable[[Launch], None],
    ) -> None:
        """`options` are those of `validate`."""
        self._options, self._save_folder, self._on_progress = options, save_folder, on_progress
        self._workers = min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
        self._pool = self._new_pool()
        self._running: dict[Future[ValidateResult], Proof] = {}
        self._begun, self._on_launch = 0, on_launch

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def begin(self, launch: Launch) -> Proof:
        self.wait_until_at_most(_WAITING_PER_WORKER * self._workers)
        self._on_launch(launch)
        if self._save_folder is not None:
            digest = hashlib.sha256(launch.to_json().encode()).hexdigest()[:16]
            save_launch(self._save_folder, launch, digest)
        try:
            future = self._pool.submit(validated, launch, self._options)
        except BrokenExecutor:
            self._pool = self._new_pool()
            future = self._pool.submit(validated, launch, self._options)
        self._begun += 1
        self._running[future] = Proof(launch, future)
        return self._running[future]

    def wait_until_at_most(self, running: int) -> None:
        while True:
            for future in [future for future in self._running if future.done()]:
                _lighten(self._running.pop(future))
            self._on_progress(self._begun - len(self._running), self._begun)
            if len(self._running) <= running:
                return
            wait(self._running, return_when=FIRST_COMPLETED)

    def _new_pool(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._workers, multiprocessing.get_context("spawn"), _detach)


def _detach() -> None:
    """A signal to kmeta's group stops the program, and what it has done should still be proved."""
    os.setpgid(0, 0)

    def end_with_parent() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=end_with_parent, daemon=True).start()


def validated(launch: Launch, options: Mapping[str, Any]) -> ValidateResult:
    """With no device, CUDA is told of one all the same. OpenCL has its own."""
    device = options["device"] or (None if launch.binary else CUDA_DEVICE)
    return LocalCalls().validate(launch, **{**options, "device": device})


def _lighten(proof: Proof) -> None:
    """A report needs the arguments only to explain findings."""
    outcome = proof.outcome()
    if isinstance(outcome, KmetaError) or not outcome.findings:
        proof.launch = proof.launch.model_copy(update={"arguments": None, "symbols": None})

"""One run of one program, from its start to the report."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kmeta.checking.progress import progress_on_terminal
from kmeta.checking.recording.cuda.process import CudaRun
from kmeta.checking.recording.cuda.stand_ins import with_stand_ins
from kmeta.checking.recording.ledger import Ledger
from kmeta.checking.recording.program import run_program
from kmeta.checking.recording.proofs import Prover
from kmeta.checking.recording.report import RunReport
from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted


def recorded_run(
    command: Sequence[str],
    options: Mapping[str, Any],
    *,
    timeout_seconds: float | None,
    most_launches: int,
    save_folder: Path | None,
) -> RunReport:
    """`options` are those of `validate`, with a `device` by name and with `accept`."""
    if sys.platform != "linux":
        raise KmetaError("unsupported", "kmeta run works on Linux only")
    if (program := shutil.which(command[0])) is None:
        hint = f"; to run the file here, write ./{command[0]}" if os.path.isfile(command[0]) else ""
        hint = "; it is not executable" if hint and "/" in command[0] else hint
        raise KmetaError("not_found", f"there is no program {quoted(command[0])}{hint}")
    if save_folder is not None:
        save_folder.mkdir(parents=True, exist_ok=True)
    environment = with_stand_ins(os.environ, Path(program))
    with (
        progress_on_terminal("proving launches") as note_progress,
        Prover(options, save_folder, note_progress) as prover,
    ):
        ledger = Ledger(prover, most_launches)
        cuda = CudaRun(ledger, options["device"])
        ending = run_program(command, environment, cuda.serve, timeout_seconds)
        prover.wait_until_at_most(0)
        return RunReport(ledger, ending, options)

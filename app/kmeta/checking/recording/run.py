"""One run of one program, from its start to the report."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kmeta.checking.progress import progress_on_terminal
from kmeta.checking.recording.channel import Call, Channel
from kmeta.checking.recording.cuda.device import Gpu
from kmeta.checking.recording.cuda.process import CudaRun
from kmeta.checking.recording.cuda.stand_ins import with_stand_ins
from kmeta.checking.recording.ledger import Ledger
from kmeta.checking.recording.linking import Linkage
from kmeta.checking.recording.opencl.layer import with_layer
from kmeta.checking.recording.opencl.process import PREFIX, OpenClRun
from kmeta.checking.recording.program import run_program
from kmeta.checking.recording.proofs import CUDA_DEVICE, Prover
from kmeta.checking.recording.report import RunReport
from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted
from kmeta.kinds.launch.model import Launch

Api = Literal["cuda", "opencl"]

_NAMES = {"cuda": "CUDA", "opencl": "OpenCL"}
_NO_LAUNCH = (
    "the program made no launch, so nothing was proved; see that it reaches one with these "
    "arguments, and that it is built with -cudart shared, or uses an OpenCL loader that has layers"
)


class _Setting(NamedTuple):
    environment: dict[str, str]
    has_cuda: bool
    # Why some programs cannot be recorded on this machine.
    obstacles: list[str]
    # Whether it is known what the program uses.
    is_known: bool


def recorded_run(
    command: Sequence[str],
    options: Mapping[str, Any],
    *,
    timeout_seconds: float | None,
    most_launches: int,
    save_folder: Path | None,
    api: Api | None = None,
    on_launch: Callable[[Launch], None] = lambda _: None,
) -> RunReport:
    """`options` are those of `validate`, with a `device` by name or None, and with `accept`."""
    if sys.platform != "linux":
        raise KmetaError("unsupported", "kmeta run works on Linux only")
    if (program := shutil.which(command[0])) is None:
        hint = f"; to run the file here, write ./{command[0]}" if os.path.isfile(command[0]) else ""
        hint = "; it is not executable" if hint and "/" in command[0] else hint
        raise KmetaError("not_found", f"there is no program {quoted(command[0])}{hint}")
    if save_folder is not None:
        save_folder.mkdir(parents=True, exist_ok=True)
    setting = _setting(Path(program), options["device"], api)
    with (
        progress_on_terminal("proving launches") as note_progress,
        Prover(options, save_folder, note_progress, on_launch) as prover,
    ):
        ledger = Ledger(prover, most_launches)
        cuda = CudaRun(ledger, options["device"] or CUDA_DEVICE) if setting.has_cuda else None
        opencl = OpenClRun(ledger)
        server = partial(_serve, cuda, opencl)
        ending = run_program(command, setting.environment, server, timeout_seconds)
        opencl.finish()
        prover.wait_until_at_most(0)
        if not ledger.entries and not ledger.refusals:
            ledger.refusals["; ".join([_NO_LAUNCH, *setting.obstacles])] = None
        elif not setting.is_known:
            ledger.notes.update(dict.fromkeys(f"{line}." for line in setting.obstacles))
        return RunReport(ledger, ending, options)


def _setting(program: Path, device: object, api: Api | None) -> _Setting:
    """Both are recorded where they can be. One that the program is known to use must be."""
    linkage = Linkage.of(program)
    needed = {api} if api else {name for name, is_used in linkage.uses.items() if is_used}
    environment, obstacles = dict(os.environ), dict[str, KmetaError]()
    # A stand-in for CUDA's driver would break NVIDIA's OpenCL, which is built on it.
    names = [api] if api else ["opencl"] if needed == {"opencl"} else ["cuda", "opencl"]
    for name in names:
        try:
            if name == "cuda":
                Gpu(device or CUDA_DEVICE)
                environment = with_stand_ins(environment, program)
            else:
                environment = with_layer(
                    environment, may_bring_a_loader=not any(linkage.uses.values())
                )
        except KmetaError as refusal:
            if name in needed:
                raise
            obstacles[name] = refusal
    if len(obstacles) == len(names):
        first, *others = obstacles.values()
        for other in others:
            if other.detail != first.detail:
                first.add_note(f"For OpenCL instead: {other.detail}")
        raise first
    said = [f"{_NAMES[name]} is not recorded: {item.detail}" for name, item in obstacles.items()]
    return _Setting(environment, "cuda" in names and "cuda" not in obstacles, said, bool(needed))


def _serve(cuda: CudaRun | None, opencl: OpenClRun, channel: Channel) -> Callable[[Call], None]:
    """The stand-ins and the layer each have a channel of their own, and its first call tells."""
    answer = None

    def route(call: Call) -> None:
        nonlocal answer
        if answer is None:
            answer = (opencl if cuda is None or call.name.startswith(PREFIX) else cuda).serve(
                channel
            )
        answer(call)

    return route

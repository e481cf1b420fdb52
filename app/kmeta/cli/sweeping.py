"""What `kmeta check --for` tries, and what it hands on."""

from collections.abc import Mapping, Sequence
from typing import Any

from kmeta.checking.sweeps.axes import Sizes, axes_of, sizes_text
from kmeta.checking.sweeps.device_memory import memory_bytes_of, needed_bytes_of, too_large
from kmeta.checking.sweeps.exploring import explore
from kmeta.checking.sweeps.report import SweepReport
from kmeta.checking.sweeps.trials import Judged, PassedOver, Trial
from kmeta.cli.gate import Gate
from kmeta.cli.sizes import Arithmetic, NameCheck
from kmeta.cli.typed_launch import TypedLaunch
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import SWEEP_TRIALS
from kmeta.operations.validation import ValidateResult

_JSON_FIELDS = ("sizes", "tried", "combinations", "exhaustive", "refused", "too_large")


def swept(
    typed: TypedLaunch,
    gate: Gate,
    ranges: Mapping[str, Sequence[int]],
    *,
    trials: int = SWEEP_TRIALS,
    seed: int = 0,
    memory_bytes: int | None = None,
) -> SweepReport:
    names = NameCheck(ranges)
    typed.fields(names)
    names.check_all_used()
    device_bytes = memory_bytes_of(typed.given_device, typed.device, memory_bytes)

    def attempt(sizes: Sizes) -> Trial:
        try:
            bare = typed.bare(Arithmetic(sizes))
        # Such as a division by zero, or a grid below zero.
        except KmetaError as refusal:
            return Trial(sizes, passed_over=PassedOver("refused", str(refusal), refusal.path))
        if not bare.launch.makes_sense:
            return Trial(sizes, passed_over=PassedOver("refused", "an extent is below zero"))
        trial = Trial(sizes, passed_over=too_large(needed_bytes_of([bare.launch]), device_bytes))
        for launch in [] if trial.passed_over else typed.with_code(bare):
            result = gate.verdict(launch, typed.file, device=typed.given_device)
            trial.judged.append(Judged(launch, result, gate.fails(result), gate.ignored))
        return trial

    report = explore(axes_of(ranges), attempt, trials, seed)
    if not report.results:
        raise malformed("; ".join(report.lines()).removeprefix("sweep: "))
    for sizes, judged in report.distinct():
        gate.note(judged.launch, _naming(sizes, judged.result), typed.file)
    return report


def json_fields(report: SweepReport) -> dict[str, Any]:
    return {name: getattr(report, name) for name in _JSON_FIELDS}


def _naming(sizes: Sizes, result: ValidateResult) -> ValidateResult:
    """A SARIF file has nothing else that says at which sizes."""
    findings = [
        finding.model_copy(update={"message": f"{finding.message} (at {sizes_text(sizes)})"})
        for finding in result.findings
    ]
    return result.model_copy(update={"findings": findings})

"""Judging a document."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from kmeta.analysis.launches.verdicts import AccessVerdict, Checks
from kmeta.analysis.layouts.tensor_map import TensorMap, tensor_map_findings
from kmeta.core.budget import checkpoint
from kmeta.core.findings import Finding, leaves_proof_open
from kmeta.core.integers import Positive
from kmeta.core.limits import MAX_FINDINGS_PER_CODE, MAX_RACE_SECONDS, RACE_SECONDS
from kmeta.core.model import Flag, Maybe, Result, Text, added, at_most
from kmeta.kinds.devices import DeviceOrName
from kmeta.kinds.document import InMemory, Target
from kmeta.kinds.halide.buffer import Buffer
from kmeta.kinds.halide.pipeline import Pipeline
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.registry import require
from kmeta.kinds.strided import Strided
from kmeta.kinds.with_arguments import WithArguments
from kmeta.operations.accepting import AcceptRule, AcceptRules, Subjects, fitted_by, with_acceptance
from kmeta.operations.codes import known_check, known_code
from kmeta.operations.shared import DocumentRequest

_MAX_IGNORED = 256


class ValidateRequest(DocumentRequest):
    pipeline: Maybe[Pipeline] = Field(default=None, description="Adds Halide's entry checks.")
    device: Maybe[DeviceOrName] = Field(default=None, description="Adds the rules of a device.")
    alignment: Maybe[Positive] = Field(
        default=None, description="Bytes that the start of every row must be a multiple of."
    )
    tensor_map: Maybe[TensorMap] = Field(
        default=None, description="For one view: adds cuTensorMapEncodeTiled's rules on sm_90."
    )
    strict: Flag = added(False, "A warning makes `valid` false too.")
    ignore: Annotated[list[Annotated[Text, AfterValidator(known_code)]], at_most(_MAX_IGNORED)] = (
        added([], "Codes that do not count towards `valid`. They stay in `findings`.")
    )
    require: Annotated[
        list[Annotated[Text, AfterValidator(known_check)]], at_most(_MAX_IGNORED)
    ] = added([], "Checks of a launch that are a `not_proved` finding unless they are decided.")
    accept: AcceptRules = added([], "Findings that a rule fits are marked, and do not count.")
    race_seconds: Annotated[float, Field(strict=True, gt=0, le=MAX_RACE_SECONDS)] = added(
        RACE_SECONDS, "Processor time for a launch's races, barriers and shared reads."
    )

    @property
    def chip(self) -> str | None:
        return None if self.device is None else self.device.architecture


class Verdict(Result):
    """A result that can be asserted."""

    if TYPE_CHECKING:
        valid: bool
        findings: list[Finding]

    def __bool__(self) -> bool:
        """So that `assert kmeta.validate(doc)` means what it says."""
        return self.valid

    def __repr_args__(self) -> Iterator[tuple[str | None, object]]:
        """pytest shows only the two ends of a long value, so a failure's messages come first."""
        if self.valid:
            yield from super().__repr_args__()
            return
        for finding in sorted(self.findings, key=lambda finding: finding.severity != "error"):
            if not finding.accepted:
                yield None, f"{finding.code}: {finding.message}"
        yield "valid", self.valid


class ValidateResult(Verdict):
    """The verdict on a document."""

    valid: bool = Field(
        description="No finding is an error, as `strict`, `ignore` and `accept` count them."
    )
    proved: Maybe[bool] = Field(
        default=None,
        description="For code: no error and nothing left open, whatever is ignored or accepted.",
    )
    checks: Maybe[Checks] = Field(default=None, description="For a launch.")
    findings: list[Finding]
    accesses: Maybe[list[AccessVerdict]] = Field(
        default=None, description="For a launch with code, in the code's order."
    )
    native_error: str | None = Field(description="What upstream raises first.")
    omitted_findings: Maybe[int] = Field(default=None, description="Those past 1,000 of one code.")
    unused_rules: Maybe[list[AcceptRule]] = Field(
        default=None, description="Those of `accept` that fitted nothing."
    )


def passes(findings: Iterable[Finding], *, strict: bool, ignore: Container[str]) -> bool:
    counted = (finding for finding in findings if not (finding.accepted or finding.code in ignore))
    return not any(strict or finding.severity == "error" for finding in counted)


def _tensor_map_findings(request: ValidateRequest) -> Iterable[Finding]:
    if request.tensor_map is None:
        return ()
    view = require(request.doc, Strided, "tensor_map", "/tensor_map")
    return tensor_map_findings(view.lower(), view.element_dtype, request.tensor_map, request.chip)


def validate(request: ValidateRequest) -> ValidateResult:
    """All that is wrong with a document, with witnesses and remedies."""
    if request.pipeline is not None:
        require(request.doc, (Buffer, Kernel), "pipeline", "/pipeline")
    if request.alignment is not None:
        require(request.doc, InMemory, "alignment", "/alignment")
    if request.require:
        require(request.doc, Launch, "require", "/require")
    target = Target(
        request.pipeline,
        request.device,
        request.alignment,
        request.require,
        request.race_seconds,
        fitted_by(request.accept, request.doc),
    )
    judgement = request.doc.judgement(target)
    found: Iterable[Finding] = chain(judgement.findings, _tensor_map_findings(request))
    unused: list[AcceptRule] = []
    if request.accept:
        subjects = Subjects(request.doc, judgement.accesses)
        found, unused = with_acceptance(found, subjects, request.accept)
    findings = []
    # Accepted findings are counted apart, so that they cannot crowd out one that is not.
    seen: Counter[tuple[str, bool]] = Counter()
    for finding in found:
        checkpoint()
        seen[finding.code, finding.accepted] += 1
        if seen[finding.code, finding.accepted] <= MAX_FINDINGS_PER_CODE:
            findings.append(finding)
    proved = None
    if isinstance(request.doc, WithArguments) and request.doc.has_code:
        proved = not any(map(leaves_proof_open, findings))
    return ValidateResult(
        valid=passes(findings, strict=request.strict, ignore=request.ignore),
        proved=proved,
        checks=judgement.checks,
        findings=findings,
        accesses=judgement.accesses,
        native_error=next(
            (finding.native_error for finding in findings if finding.native_error), None
        ),
        omitted_findings=seen.total() - len(findings) or None,
        unused_rules=unused or None,
    )

"""Judging a document."""

from collections import Counter

from pydantic import Field

from kmeta.core.budget import checkpoint
from kmeta.core.findings import Finding
from kmeta.core.limits import MAX_FINDINGS_PER_CODE
from kmeta.core.model import Maybe, Result
from kmeta.kinds.devices import DeviceOrName
from kmeta.kinds.document import Target
from kmeta.kinds.halide.buffer import Buffer
from kmeta.kinds.halide.pipeline import Pipeline
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.registry import require
from kmeta.operations.shared import DocumentRequest


class ValidateRequest(DocumentRequest):
    pipeline: Maybe[Pipeline] = Field(default=None, description="Adds Halide's entry checks.")
    device: Maybe[DeviceOrName] = Field(default=None, description="Adds the rules of a device.")


class ValidateResult(Result):
    """The verdict on a document."""

    valid: bool = Field(description="No finding is an error.")
    findings: list[Finding]
    native_error: str | None = Field(description="What upstream raises first.")
    omitted_findings: Maybe[int] = Field(default=None, description="Those past 1,000 of one code.")

    def __bool__(self) -> bool:
        """So that `assert kmeta.validate(doc)` means what it says."""
        return self.valid


def validate(request: ValidateRequest) -> ValidateResult:
    """All that is wrong with a document, with witnesses and remedies."""
    if request.pipeline is not None:
        require(request.doc, (Buffer, Kernel), "pipeline", "/pipeline")
    findings = []
    seen: Counter[str] = Counter()
    for finding in request.doc.findings(Target(request.pipeline, request.device)):
        checkpoint()
        seen[finding.code] += 1
        if seen[finding.code] <= MAX_FINDINGS_PER_CODE:
            findings.append(finding)
    return ValidateResult(
        valid=all(finding.severity != "error" for finding in findings),
        findings=findings,
        native_error=next((one.native_error for one in findings if one.native_error), None),
        omitted_findings=seen.total() - len(findings) or None,
    )

"""Reading, judging and comparing what compilers made."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from kmeta.core.budget import allow_blocking, report_progress
from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import Positive, UInt64
from kmeta.core.limits import MAX_CHANGES, MAX_EXPANDED_REQUEST_BYTES, MAX_REFERENCES
from kmeta.core.model import Maybe, Result, at_most
from kmeta.kinds.devices import DeviceOrName
from kmeta.kinds.module.ceilings import Ceilings
from kmeta.kinds.module.comparison import Comparison, KernelChange
from kmeta.kinds.module.model import Module
from kmeta.kinds.module.occupancy import KernelOccupancy, kernel_occupancy
from kmeta.kinds.module.parts import Symbol
from kmeta.kinds.module.selection import Selection
from kmeta.kinds.registry import AnyDocument, require
from kmeta.operations.shared import DocumentRequest
from kmeta.operations.validation import Verdict


class ScanResult(Result):
    """The kernels of a compiled file."""

    doc: Module


def scan(request: bytes) -> ScanResult:
    """The kernels in a compiled file, with their registers, spills, shared memory and arguments."""
    from kmeta.readers.files import read_file
    from kmeta.readers.harvest import Harvest
    from kmeta.wire.piece import Piece

    # Even a small file may expand to a large one.
    allow_blocking()
    harvest = Harvest(Selection(None, None), MAX_EXPANDED_REQUEST_BYTES)
    read_file(Piece(request), harvest)
    return ScanResult(doc=harvest.module())


def scan_locally(source: bytes | Path, selection: Selection) -> ScanResult:
    """With no limit on the size or the time."""
    from kmeta.readers.files import read_file
    from kmeta.readers.harvest import Harvest
    from kmeta.readers.paths import read_path
    from kmeta.wire.piece import Piece

    harvest = Harvest(selection)
    if isinstance(source, Path):
        read_path(source, harvest)
    else:
        read_file(Piece(source), harvest)
    return ScanResult(doc=harvest.module())


class OccupancyRequest(DocumentRequest):
    device: Maybe[DeviceOrName] = Field(default=None, description="Default: each kernel's target.")
    block: Maybe[Positive] = Field(
        default=None,
        description="Threads. Default: the required block, else max_threads, else 256.",
    )
    dynamic_shared_bytes: Maybe[UInt64] = Field(default=None, description="Default: the kernel's.")


class OccupancyResult(Result):
    """For each kernel, in the module's order."""

    kernels: list[KernelOccupancy]


def occupancy(request: OccupancyRequest) -> OccupancyResult:
    """How much of each kernel a device holds at a time, what limits that, and what would help."""
    kernels, rows = require(request.doc, Module, "occupancy").kernels, list[KernelOccupancy]()
    for kernel in kernels:
        report_progress(len(rows), len(kernels))
        rows.append(
            kernel_occupancy(kernel, request.device, request.block, request.dynamic_shared_bytes)
        )
    return OccupancyResult(kernels=rows)


class CompareRequest(DocumentRequest):
    baseline: Maybe[AnyDocument] = Field(default=None, description="Optional with a limit.")
    max_spills: Maybe[UInt64] = Field(default=None, description="In the unit of `spills`.")
    max_stack_bytes: Maybe[UInt64] = None
    max_registers: Maybe[UInt64] = None
    min_occupancy: Maybe[Annotated[float, Field(ge=0, le=1, strict=True)]] = Field(
        default=None, description="From 0 to 1, at each kernel's default block."
    )
    allow: Annotated[list[Symbol], at_most(MAX_REFERENCES)] = Field(
        default=[], description="Shell patterns on either name. Such kernels get no findings."
    )


class CompareResult(Verdict):
    """How a build differs from its baseline."""

    valid: bool = Field(description="No finding is an error.")
    findings: list[Finding]
    changes: list[KernelChange]
    omitted_changes: Maybe[int] = Field(default=None, description="Those past the first 100,000.")


def compare(request: CompareRequest) -> CompareResult:
    """Whether a build passes a limit, or is worse than another in spills, stack or occupancy."""
    module = require(request.doc, Module, "compare")
    ceilings, baseline = Ceilings(*(getattr(request, name) for name in Ceilings._fields)), None
    if request.baseline is not None:
        baseline = require(request.baseline, Module, "compare", "/baseline")
    elif not ceilings.stated():
        raise malformed("give a baseline, or a limit such as max_spills", "/baseline")
    found = Comparison(module, baseline, request.allow, ceilings)
    return CompareResult(
        valid=all(one.severity != "error" for one in found.findings),
        findings=found.findings,
        changes=found.changes[:MAX_CHANGES],
        omitted_changes=len(found.changes[MAX_CHANGES:]) or None,
    )

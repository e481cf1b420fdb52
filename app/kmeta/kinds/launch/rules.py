"""What can be wrong with a launch."""

from collections.abc import Iterator, Mapping, Sequence

from kmeta.analysis.launches.bounds import check_bounds
from kmeta.analysis.launches.verdicts import AccessVerdict, Checks, Outcome
from kmeta.analysis.layouts.tensor_map import tensor_map_findings
from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding, IsAccepted
from kmeta.frontends import passing
from kmeta.frontends.call import Call, Code, Mismatch
from kmeta.kinds.document import Judgement, Target
from kmeta.kinds.launch.checks import Outcomes, checked
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.fields import LaunchFields
from kmeta.kinds.launch.limits import LaunchShape, check_limits
from kmeta.kinds.launch.lowering import compiled_kernel, lowered
from kmeta.kinds.launch.parts import Passable
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.prover.prover import Prover


def judged(launch: LaunchFields, target: Target) -> Judgement:
    def is_accepted(found: Finding) -> bool:
        return target.is_accepted(found.under("/doc"))

    code = launch.parsed_code()
    try:
        kernel = compiled_kernel(launch, code)
        limits = limits_of(launch, code, kernel, target)
        findings = [*limits.findings, *_document_findings(launch, target)]
        misfits, outcomes, accesses = _on_code(
            launch, code, kernel, target.race_seconds, is_accepted
        )
    except KmetaError as refusal:
        raise (refusal.moved("", "/doc") if refusal.path else refusal) from None
    findings += [*misfits, *(found for outcome in outcomes.values() for found in outcome.findings)]
    is_unchecked = code is not None and (misfits or not launch.makes_sense)
    if is_unchecked and all(is_accepted(found) for found in findings if found.severity == "error"):
        # The errors that said so no longer count.
        message = f"no access is checked, as {outcomes['bounds'].reason}"
        findings.append(finding("not_proved", "/code", message))
    outcomes["limits"] = limits
    findings += _unmet(target.required_checks, outcomes, is_accepted)
    checks = {name: outcome._asdict() for name, outcome in outcomes.items()}
    return Judgement(
        [found.under("/doc") for found in findings], accesses, Checks.from_data(checks)
    )


def limits_of(
    launch: LaunchFields, code: Code | None, kernel: CompiledKernel, target: Target
) -> Outcome:
    shape = LaunchShape(
        launch.grid,
        launch.block,
        launch.cluster,
        launch.non_portable_cluster,
        launch.dynamic_shared_bytes + _local_argument_bytes(launch),
        launch.opt_in_bytes,
        language=code.LANGUAGE if code else None,
        has_compiled=launch.compiled is not None,
        max_registers=code.max_registers if code else None,
    )
    verdict, reason, refusal = check_limits(shape, kernel, target.device)
    return Outcome(verdict, reason, [refusal] if refusal else [])


def _local_argument_bytes(launch: LaunchFields) -> int:
    """In OpenCL, these are the shared memory that a launch adds."""
    parts = (part for *_, part in launch.parts()) if launch.binary is not None else ()
    layouts = (part.doc.lower() for part in parts if part.doc is not None)
    return sum(max(item.end_offset, 0) for item in layouts if item.memory.space == "local")


def _document_findings(launch: LaunchFields, target: Target) -> Iterator[Finding]:
    for _, path, part in launch.parts():
        if part.doc is not None:
            found = part.doc.findings_in_use(target, may_be_written=False, is_reached_whole=False)
            yield from (fault.moved(f"{path}/doc") for fault in found)
            if isinstance(part, Passable) and part.tensor_map is not None:
                chip = target.device.architecture if target.device else None
                layout, dtype = part.doc.lower(), part.doc.element_dtype
                found = tensor_map_findings(layout, dtype, part.tensor_map, chip)
                yield from (fault.under(path) for fault in found)


def _on_code(
    launch: LaunchFields,
    code: Code | None,
    kernel: CompiledKernel,
    race_seconds: float,
    is_accepted: IsAccepted,
) -> tuple[list[Finding], Outcomes, list[AccessVerdict] | None]:
    """How the arguments misfit the code, and all that the checks of the code have found."""
    call = lowered(launch, kernel) if launch.makes_sense else None
    misfits = [
        finding("arguments_differ", path, message, {"argument": name})
        for path, message, name in (_mismatches(launch, code, call) if call else [])
    ]
    if code is None:
        return misfits, _all_alike(Outcome("not_checked", "the launch has no code")), None
    if call is None or misfits:
        reason = (
            "the arguments do not suit the code" if call else "an argument's layout makes no sense"
        )
        accesses = check_bounds(code.untranslated(reason), Prover())[1]
        return misfits, _all_alike(Outcome("not_proved", reason)), accesses
    whole = {path for _, path, part in launch.parts() if part.fully_written}
    return misfits, *checked(code, call, whole, race_seconds, is_accepted)


def _mismatches(launch: LaunchFields, code: Code | None, call: Call) -> list[Mismatch]:
    """Code knows its parameters best: Triton's binaries have some that a launch does not give."""
    if code is not None:
        return list(code.mismatches(call))
    if launch.arguments is None or launch.compiled is None or launch.compiled.arguments is None:
        return []
    parameters = [(parameter.size, parameter.kind) for parameter in launch.compiled.arguments]
    return list(passing.mismatches(parameters, call.arguments))


def _all_alike(outcome: Outcome) -> Outcomes:
    return {name: outcome for name in Checks.model_fields if name != "limits"}


def _unmet(
    required: Sequence[str], outcomes: Mapping[str, Outcome], is_accepted: IsAccepted
) -> Iterator[Finding]:
    for name in dict.fromkeys(required):
        verdict, reason, findings, doubt = outcomes[name]
        if doubt is not None and all(map(is_accepted, findings)):
            verdict, reason = "not_proved", doubt
        is_said = any(found.code == "not_proved" for found in findings)
        if verdict in ("not_proved", "not_checked") and not is_said:
            message = f"the check {name} is required, and is {verdict.replace('_', ' ')}: {reason}"
            yield finding("not_proved", "", message, {"check": name})

"""From what `validate` says of a recorded launch to what that means for the program.

A freed or a host pointer is given to the prover as an empty array, so a thread that follows it is
out of bounds. That fault gets its true name here. Any other error may rest on made-up results,
once the program has read some, and is then only a doubt.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from kmeta.analysis.launches.verdicts import Checks
from kmeta.checking.comments import judged_with_comments
from kmeta.checking.recording.ledger import CallFault, ReadBack, Recorded, run_finding
from kmeta.checking.recording.proofs import validated
from kmeta.checking.recording.stacks import Stack, host_place
from kmeta.core.findings import Finding, leaves_proof_open
from kmeta.core.symbols import bare_name
from kmeta.core.text import counted, printable, quoted
from kmeta.kinds.launch.model import Launch
from kmeta.operations.accepting import AcceptRule, Subjects, with_acceptance
from kmeta.operations.validation import ValidateResult, passes

_POINTER_FAULTS = ("use_after_free", "host_pointer")
# Advice for the writer of a document, which a program cannot follow.
_GIVE_CONTENTS = re.compile(r"; give (the bytes of .* in symbols|.* values or a value_range)")
_WHEN_READ = (
    "; contents are read only if they are integers, are not too large, the launch does not write "
    "them, and no user event is open"
)
_WHEN_KNOWN = (
    "; contents are known only if they fill their allocation, are not too large, and are not "
    "made up"
)


def launch_verdict(
    recorded: Recorded, first: ValidateResult, options: Mapping[str, Any]
) -> ValidateResult:
    """`first` is the result for the `options` alone, without the rules that comments give."""
    launch = recorded.proof.launch

    def judge(comments: list[AcceptRule]) -> ValidateResult:
        rules = [*options["accept"], *comments]
        result = validated(launch, {**options, "accept": rules}) if comments else first
        return _accepting(launch, _in_the_program(recorded, result), rules)

    return judged_with_comments(launch, judge)


def call_verdict(fault: CallFault, rules: Sequence[AcceptRule]) -> tuple[Launch, ValidateResult]:
    """As the result of a launch with no code, so that rules and reports treat it like any other."""
    launch = Launch(name=fault.kernel, grid=[1])
    finding = _doubted(_placed(fault.finding, fault.stack, fault.kernel), fault.read_back)
    result = ValidateResult(valid=False, findings=[finding], native_error=None)
    return launch, judged_with_comments(
        launch, lambda comments: _accepting(launch, result, [*rules, *comments])
    )


def at(stack: Stack) -> str:
    place = host_place(stack)
    return "" if place is None else f" at {place.file}:{place.line}"


def _accepting(launch: Launch, result: ValidateResult, rules: list[AcceptRule]) -> ValidateResult:
    unmarked = (finding.model_copy(update={"accepted": False}) for finding in result.findings)
    findings, _ = with_acceptance(unmarked, Subjects(launch, result.accesses), rules)
    verdict = {
        "valid": passes(findings, strict=False, ignore=()),
        "proved": not any(map(leaves_proof_open, findings)),
    }
    return result.model_copy(update={"findings": findings, "unused_rules": None, **verdict})


def _in_the_program(recorded: Recorded, result: ValidateResult) -> ValidateResult:
    assert result.checks is not None
    checks = result.checks.model_dump()
    kernel, findings = bare_name(recorded.proof.launch.name or ""), result.findings
    if refusals := [finding for finding in findings if finding.code == "launch_refused"]:
        unchecked = {"verdict": "not_checked", "reason": "the launch is refused"}
        findings, checks = refusals, dict.fromkeys(checks, unchecked) | {"limits": checks["limits"]}
    findings = [
        _placed(_with_provenance(finding, recorded), recorded.stack, kernel) for finding in findings
    ]
    errors = [finding.code for finding in findings if finding.severity == "error"]
    if recorded.read_back is not None:
        findings = [_doubted(finding, recorded.read_back) for finding in findings]
        doubt = {"verdict": "not_proved", "reason": "its numbers may be made up"}
        for name, check in checks.items():
            if any(code in errors for code in check.get("reason", "").split(", ")) or (
                name == "limits" and refusals
            ):
                checks[name] = doubt
    if pointer_faults := sorted(set(errors).intersection(_POINTER_FAULTS)):
        checks["bounds"] = {"verdict": "faulty", "reason": ", ".join(pointer_faults)}
    return result.model_copy(update={"findings": findings, "checks": Checks.from_data(checks)})


def _with_provenance(finding: Finding, recorded: Recorded) -> Finding:
    if finding.code == "not_proved":
        advice = _WHEN_READ if recorded.proof.launch.binary else _WHEN_KNOWN
        message = _GIVE_CONTENTS.sub(advice, finding.message)
        return finding.model_copy(update={"message": message})
    witness = dict(finding.witness or {})
    provenance = recorded.provenances.get(witness.get("argument", ""))
    if provenance is None or finding.code != "out_of_bounds":
        return finding
    state, size_bytes, allocated_at, freed_at = provenance
    for name, stack in (("allocated_at", allocated_at), ("freed_at", freed_at)):
        if place := host_place(stack):
            witness[name] = place._asdict()
    allocated = f"{counted(size_bytes, 'byte')} allocated{at(allocated_at)}"
    if state == "live":
        tail = f"; {quoted(witness['argument'])} has the {allocated}" if at(allocated_at) else ""
        return finding.model_copy(
            update={"message": printable(finding.message + tail), "witness": witness}
        )
    code, tail = {
        "freed": ("use_after_free", f"whose {allocated} have been freed{at(freed_at)}"),
        "host": ("host_pointer", "which is the host's memory; pass a copy on the device"),
        "null": ("host_pointer", "which is a null pointer; allocate it first"),
    }[state]
    message = f"{finding.message.partition(', which is empty')[0]}, {tail}"
    return run_finding(code, message, witness).model_copy(update={"path": finding.path})


def _placed(finding: Finding, stack: Stack, kernel: str | None) -> Finding:
    """One with no line of the kernel is at the host's. Any other says where it was launched."""
    witness, message = {"kernel": kernel, **(finding.witness or {})}, finding.message
    place = host_place(stack, kernel)
    if witness.get("line") is None:
        witness |= {"file": None, "line": None} if place is None else place._asdict()
        message = message if place is None else f"{place.file}:{place.line}: {message}"
    elif place is not None:
        witness["launched_at"] = place._asdict()
    return finding.model_copy(update={"message": printable(message), "witness": witness})


def _doubted(finding: Finding, read_back: ReadBack | None) -> Finding:
    if read_back is None or finding.severity != "error" or finding.code in _POINTER_FAULTS:
        return finding
    message = (
        f"{finding.message}. This {finding.code} is not proved: it may rest on the made-up "
        f"results that the program read{at(read_back.stack)}"
    )
    return run_finding("not_proved", message, finding.witness).model_copy(
        update={"path": finding.path}
    )

"""What can be wrong with a launch."""

from collections.abc import Iterator
from typing import NamedTuple

from kmeta.analysis.accesses import proof
from kmeta.analysis.accesses.search import Search
from kmeta.core.budget import OutOfWorkError, WorkLimit
from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.frontends import passing
from kmeta.frontends.call import Call, Code, Mismatch
from kmeta.kinds.document import Judgement, Target
from kmeta.kinds.launch import limits
from kmeta.kinds.launch.codes import finding
from kmeta.kinds.launch.lowering import compiled_kernel, lowered, regions_in, translated
from kmeta.kinds.launch.model import Launch
from kmeta.symbolic.access import Translation
from kmeta.symbolic.terms import TooDeepError


def judged(launch: Launch, target: Target) -> Judgement:
    code = launch.parsed_code()
    try:
        findings, accesses = _judged(launch, code, target)
    except KmetaError as refusal:
        raise (refusal.moved("", "/doc") if refusal.path else refusal) from None
    return Judgement([one.under("/doc") for one in findings], accesses)


def _judged(launch: Launch, code: Code | None, target: Target) -> Judgement:
    findings, kernel = list(_document_findings(launch, target)), compiled_kernel(launch, code)
    if refused := limits.check_limits(_shape(launch, code), kernel, target.device).refusal:
        findings.insert(0, refused)
    if not all(part.doc.lower().makes_sense for *_, part in launch.parts() if part.doc):
        return _unjudged(code, findings, "an argument's layout makes no sense")
    call = lowered(launch, kernel)
    if mismatches := _mismatches(launch, code, call):
        for path, message, name in mismatches:
            findings.append(finding("arguments_differ", path, message, {"argument": name}))
        return _unjudged(code, findings, "the arguments do not suit the code")
    if code is None:
        return Judgement(findings)
    whole = {path for _, path, part in launch.parts() if part.fully_written}
    with WorkLimit(LAUNCH_SECONDS):
        more, accesses = _proof(code, call, whole)
    return Judgement([*findings, *more], accesses)


def _shape(launch: Launch, code: Code | None) -> limits.LaunchShape:
    is_ptx = code is not None and code.declared().get("format") == "ptx"
    return limits.LaunchShape(
        launch.grid,
        launch.block,
        launch.cluster,
        launch.non_portable_cluster,
        launch.dynamic_shared_bytes,
        launch.opt_in_bytes,
        language=None if code is None else "ptx" if is_ptx else "triton",
        has_compiled=launch.compiled is not None,
        max_registers=getattr(code, "max_registers", None),
    )


def _document_findings(launch: Launch, target: Target) -> Iterator[Finding]:
    for _, path, part in launch.parts():
        if part.doc is not None:
            found = part.doc.findings_in_use(target, may_be_written=False, is_reached_whole=False)
            yield from (one.moved(f"{path}/doc") for one in found)


def _mismatches(launch: Launch, code: Code | None, call: Call) -> list[Mismatch]:
    """Code knows its parameters best: Triton's binaries have some that a launch does not give."""
    if code is not None:
        return list(code.mismatches(call))
    if launch.arguments is None or launch.compiled is None or launch.compiled.arguments is None:
        return []
    parameters = [(one.size, one.kind) for one in launch.compiled.arguments]
    return list(passing.mismatches(parameters, call.arguments))


def _unjudged(code: Code | None, findings: list[Finding], reason: str) -> Judgement:
    if code is None:
        return Judgement(findings)
    return Judgement(findings, proof.unjudged(code.untranslated(reason), reason))


def _proof(code: Code, call: Call, fully_written_paths: set[str]) -> Judgement:
    search = Search()
    translation = _translation(code, call, search)
    accesses, findings = proof.bounds_of(translation, search)
    whole = [region for region in regions_in(call) if region.path in fully_written_paths]
    findings += proof.coverage_findings(whole, translation, search)
    return Judgement(findings + proof.race_findings(translation, search), accesses)


def _translation(code: Code, call: Call, search: Search) -> Translation:
    try:
        return translated(code, call, search)
    except OutOfWorkError:
        return code.untranslated(proof.OUT_OF_TIME)
    except (RecursionError, TooDeepError):
        return code.untranslated("the code is nested too deeply to follow")


class Usage(NamedTuple):
    """The names of the arguments that a launch may read, and may write."""

    read: set[str]
    written: set[str]


def usage_of(launch: Launch) -> Usage:
    code = launch.parsed_code()
    call = lowered(launch, compiled_kernel(launch, code))
    names = {region.name for region in regions_in(call)}
    if code is None or any(code.mismatches(call)):
        return Usage(names, names)
    usage = Usage(set(), set())
    with WorkLimit(LAUNCH_SECONDS):
        for access in _translation(code, call, Search()).accesses:
            reached = names if access.region is None else {access.region.name}
            (usage.written if access.is_write else usage.read).update(reached)
    return usage

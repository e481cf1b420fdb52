"""The check `bounds`: does every access stay on elements, aligned, with no mistaken wrap?

Three things can go wrong, and each is one question to the prover: the access leaves its view with
no wrap at work, a wrap changes it, or it is misaligned. A step that is not modelled is harmless
only if it never happens. Each instruction is first tried with the cheapest reasoning, so that a
hard one cannot use up the time of the easy ones.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.faults import Fault, Trouble, fault_finding
from kmeta.analysis.launches.inside import inside
from kmeta.analysis.launches.verdicts import AccessVerdict, Outcome
from kmeta.analysis.layouts.elements import Elements
from kmeta.core.findings import Finding
from kmeta.prover.answers import Proved, Undecided, Witness
from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import TRUE, below, equal
from kmeta.symbolic.terms import ZERO
from kmeta.trace.steps import Access, Doubt, Trace

# The steps of one instruction on one array: several where it is called twice, or is unrolled.
_Group = Sequence[Access | Doubt]

_MISHAPS = {
    "out_of_bounds": "it stays in bounds",
    "index_wraps": "its 32-bit arithmetic wraps",
    "misaligned_access": "it is aligned",
}


class _Open(NamedTuple):
    reason: str


def check_bounds(trace: Trace, prover: Prover) -> tuple[Outcome, list[AccessVerdict]]:
    """Instructions that share a line, an array and a kind of fault share one finding."""
    groups = _by_instruction(trace)
    are_plain = [attempted(partial(_is_plainly_safe, group, prover)) is True for group in groups]
    verdicts, findings = list[AccessVerdict](), dict[tuple[object, ...], Finding]()
    for group, is_plain in zip(groups, are_plain, strict=True):
        result, identity = (
            Proved("ranges") if is_plain else _worst(group, prover),
            wording.identity(group[0]),
        )
        if isinstance(result, Proved):
            verdict, reason = "proved", None
        elif isinstance(result, Fault):
            verdict, reason = "faulty", str(result.trouble.code)
            if (key := (*identity.values(), reason)) not in findings:
                findings[key] = fault_finding(result, trace)
        else:
            verdict, reason = "not_proved", result.reason
            findings.setdefault(
                (*identity.values(), reason), wording.open_finding(group[0], reason)
            )
        if reason is not None or any(isinstance(step, Access) for step in group):
            verdicts.append(
                AccessVerdict.from_data(identity | {"verdict": verdict, "reason": reason})
            )
    faults = [finding for finding in findings.values() if finding.code != "not_proved"]
    doubts = [finding.message for finding in findings.values() if finding.code == "not_proved"]
    return Outcome.of(faults, doubts)._replace(findings=list(findings.values())), verdicts


def _by_instruction(trace: Trace) -> list[_Group]:
    groups: dict[tuple[object, ...], list[Access | Doubt]] = {}
    for step in sorted(trace.steps, key=lambda step: step.site.number):
        if isinstance(step, Access | Doubt):
            groups.setdefault((step.site, step.region, step.is_write), []).append(step)
    return list(groups.values())


def _troubles(access: Access) -> Iterator[Trouble]:
    guard, region = access.guard & below(ZERO, access.size_bytes), access.region
    is_outside = ~inside(region.layout, access.offset, access.size_bytes)
    yield Trouble("out_of_bounds", guard, is_outside & ~access.wraps)
    yield Trouble("index_wraps", guard, access.wraps)
    for demand in access.demands:
        code = "out_of_bounds" if demand.alignment_bytes is None else "misaligned_access"
        yield Trouble(code, demand.guard, demand.is_broken, demand)
    excess = modulus(region.pointer + access.offset, access.alignment_bytes)
    yield Trouble("misaligned_access", guard, ~equal(excess, 0))


def _is_plainly_safe(group: _Group, prover: Prover) -> bool:
    return all(
        prover.is_plainly_never(step.guard, TRUE)
        if isinstance(step, Doubt)
        else all(prover.is_plainly_never(item.guard, item.occurs) for item in _troubles(step))
        for step in group
    )


def _worst(group: _Group, prover: Prover) -> Proved | Fault | _Open:
    results: list[Proved | _Open] = []
    for step in group:
        for result in _results_of(step, prover):
            if isinstance(result, Fault):
                return result
            results.append(result)
    return next((result for result in results if isinstance(result, _Open)), results[0])


def _results_of(step: Access | Doubt, prover: Prover) -> Iterator[Proved | Fault | _Open]:
    if isinstance(step, Doubt):
        answer = attempted(partial(prover.find, step.guard))
        yield answer if isinstance(answer, Proved) else _Open(step.reason)
        return
    troubles = attempted(lambda: list(_troubles(step)))
    if isinstance(troubles, Undecided):
        yield _Open(f"whether {_MISHAPS['out_of_bounds']} {troubles.reason}")
        return
    for trouble in troubles:
        answer = attempted(partial(prover.find, trouble.guard, trouble.occurs))
        if isinstance(answer, Undecided):
            yield _Open(f"whether {_MISHAPS[trouble.code]} {answer.reason}")
        elif isinstance(answer, Proved):
            yield answer
        elif _is_false_alarm(step, trouble, answer):
            yield _Open("the view's strides interleave, so its elements could not be told apart")
        else:
            yield Fault(step, trouble, answer)


def _is_false_alarm(access: Access, trouble: Trouble, witness: Witness) -> bool:
    layout = access.region.layout
    if trouble.code != "out_of_bounds" or trouble.demand is not None or layout.is_empty:
        return False
    begin = layout.first_offset + witness.value_of(access.offset)
    size_bytes = witness.value_of(access.size_bytes)
    return Elements(layout).bytes_held(begin, begin + size_bytes) == size_bytes

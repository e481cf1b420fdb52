"""The check `bounds`: does every access stay on elements, aligned, with no mistaken wrap?

Three things can go wrong, and each is one question to the prover: the access leaves its view with
no wrap at work, a wrap changes it, or it is misaligned. A step that is not modelled is harmless
only if it never happens. Each instruction is first tried with the cheapest reasoning, so that a
hard one cannot use up the time of the easy ones. An instruction's first fault ends its questions,
unless that fault is accepted.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.faults import Fault, Trouble, fault_finding
from kmeta.analysis.launches.inside import inside
from kmeta.analysis.launches.overruns import stay_in_allocation
from kmeta.analysis.launches.verdicts import AccessVerdict, Outcome
from kmeta.analysis.layouts.elements import Elements
from kmeta.core.findings import Finding, IsAccepted, accepts_none
from kmeta.prover.answers import Proved, Undecided, Witness
from kmeta.prover.prover import Prover
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import TRUE, below, equal, within
from kmeta.symbolic.terms import ZERO
from kmeta.trace.steps import Access, Doubt, Trace

# The steps of one instruction on one array: several where it is called twice, or is unrolled.
_Group = Sequence[Access | Doubt]

_MISHAPS = {
    "out_of_bounds": "it stays in bounds",
    "outside_image": "it stays in its image",
    "index_wraps": "its 32-bit arithmetic wraps",
    "misaligned_access": "it is aligned",
}


class _Open(NamedTuple):
    reason: str


class _Problem(NamedTuple):
    # A fault's code, or why the access is open.
    reason: str
    finding: Finding
    is_accepted: bool


def check_bounds(
    trace: Trace, prover: Prover, is_accepted: IsAccepted = accepts_none
) -> tuple[Outcome, list[AccessVerdict]]:
    """Instructions that share a line, an array and a kind of fault share one finding."""
    groups = _by_instruction(trace)
    are_plain = [attempted(partial(_is_plainly_safe, group, prover)) is True for group in groups]
    search = _Search(trace, prover, is_accepted)
    verdicts, findings = list[AccessVerdict](), dict[tuple[object, ...], Finding]()
    for group, is_plain in zip(groups, are_plain, strict=True):
        identity, problems = wording.identity(group[0]), [] if is_plain else search.problems(group)
        for problem in problems:
            # Each call may be accepted by a rule of its own.
            callers = tuple(group[0].site.callers) if problem.is_accepted else None
            findings.setdefault((*identity.values(), problem.reason, callers), problem.finding)
        verdict, reason = "proved", None
        if problems:
            verdict = "not_proved" if problems[0].finding.code == "not_proved" else "faulty"
            reason = problems[0].reason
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
    if region.padded_bytes is not None and not access.is_write:
        begin = access.offset + region.layout.first_offset
        is_outside = ~within(begin, 0, -access.size_bytes + region.padded_bytes)
    yield Trouble("out_of_bounds", guard, is_outside & ~access.wraps)
    yield Trouble("index_wraps", guard, access.wraps)
    for demand in access.demands:
        code = demand.code if demand.alignment_bytes is None else "misaligned_access"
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


class _Search:
    def __init__(self, trace: Trace, prover: Prover, is_accepted: IsAccepted) -> None:
        self._trace, self._prover, self._is_accepted = trace, prover, is_accepted
        self._stays_by_line: dict[tuple[object, ...], bool] = {}

    def problems(self, group: _Group) -> list[_Problem]:
        """Faults come first. None is left out unless one that is given counts."""
        faults, reasons = dict[str, _Problem](), list[str]()
        for step in group:
            for result in _results_of(step, self._prover):
                if isinstance(result, _Open):
                    reasons.append(result.reason)
                elif isinstance(result, Fault) and (code := result.trouble.code) not in faults:
                    faults[code] = self._problem(code, self._finding(result))
                    if not faults[code].is_accepted:
                        return list(faults.values())
        doubts = (self._problem(why, wording.open_finding(group[0], why)) for why in reasons[:1])
        return [*faults.values(), *doubts]

    def _problem(self, reason: str, finding: Finding) -> _Problem:
        return _Problem(reason, finding, self._is_accepted(finding))

    def _finding(self, fault: Fault) -> Finding:
        is_known = fault.access.region.layout.memory.allocation_size is not None
        is_asked = is_known and fault.trouble.code == "out_of_bounds"
        return fault_finding(fault, self._trace, self._stays(fault.access) if is_asked else None)

    def _stays(self, access: Access) -> bool:
        """One finding stands for all of a line's accesses, so the proof must cover them all."""
        identity = wording.identity(access)
        if (key := tuple(identity.values())) not in self._stays_by_line:
            alike = (
                step
                for step in self._trace.steps
                if isinstance(step, Access | Doubt) and wording.identity(step) == identity
            )
            self._stays_by_line[key] = stay_in_allocation(alike, self._prover)
        return self._stays_by_line[key]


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

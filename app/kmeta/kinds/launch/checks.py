"""Putting the checks to a launch's code, each within its time.

Bounds come first, and the checks of order have time of their own. Either makes a second, thorough
trace only if the first leaves it short of something that threads pass to each other.
"""

from dataclasses import replace

from kmeta.analysis.launches.asserts import check_asserts
from kmeta.analysis.launches.barriers import check_barriers
from kmeta.analysis.launches.bounds import check_bounds
from kmeta.analysis.launches.coverage import check_coverage
from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.forwarding import with_forwarded_values
from kmeta.analysis.launches.overruns import Overruns
from kmeta.analysis.launches.races.check import check_races
from kmeta.analysis.launches.shared_reads import check_shared_reads
from kmeta.analysis.launches.verdicts import AccessVerdict, Outcome
from kmeta.core.budget import WorkLimit, affordable_work
from kmeta.core.findings import IsAccepted
from kmeta.core.limits import LAUNCH_SECONDS, MAX_RACE_SECONDS
from kmeta.frontends.call import Call, Code
from kmeta.kinds.launch.tracing import traced
from kmeta.prover.prover import Prover
from kmeta.trace.steps import Trace

Outcomes = dict[str, Outcome]


def checked(
    code: Code,
    call: Call,
    fully_written_paths: set[str],
    race_seconds: float,
    is_accepted: IsAccepted,
) -> tuple[Outcomes, list[AccessVerdict]]:
    prover, is_thorough = Prover(), False
    whole = [region for region in call.regions() if region.path in fully_written_paths]
    overruns = Overruns(list(call.regions()), prover, is_accepted)

    def of_each_thread(trace: Trace) -> tuple[Trace, Outcomes, list[AccessVerdict]]:
        bounds, accesses = check_bounds(trace, prover, is_accepted)
        if overruns.outdate(trace, bounds):
            retrace = _thorough_trace if is_thorough else traced
            return of_each_thread(retrace(code, call, prover))
        bounds = overruns.with_lost_faults(bounds)
        asserts, coverage = check_asserts(trace, prover), check_coverage(whole, trace, prover)
        return trace, {"bounds": bounds, "asserts": asserts, "coverage": coverage}, accesses

    with WorkLimit(LAUNCH_SECONDS) as limit:
        trace, outcomes, accesses = of_each_thread(traced(code, call, prover))
        verdicts = [outcomes["asserts"].verdict, outcomes["coverage"].verdict]
        is_open = "not_proved" in (*verdicts, *(access.verdict for access in accesses))
        # With less time left, a second try could end with fewer answers than the first.
        if is_open and _passes_values(call) and limit.seconds_left > LAUNCH_SECONDS * 3 / 4:
            trace, is_thorough = _thorough_trace(code, call, prover), True
            trace, outcomes, accesses = of_each_thread(trace)
    with WorkLimit(race_seconds):
        has_rough_moments = not all(
            count.is_transparent for step in trace.steps for count in step.moment
        )
        if not is_thorough and (has_rough_moments or _passes_values(call)):
            trace = _thorough_trace(code, call, prover)
        outcomes |= _of_order(trace, prover, is_accepted)
        return outcomes | {"races": overruns.with_doubt(outcomes["races"], trace)}, accesses


def _passes_values(call: Call) -> bool:
    shared = (region for region in call.regions() if region.space == "shared")
    return any(region.contents.has_been_reloaded for region in shared)


def _thorough_trace(code: Code, call: Call, prover: Prover) -> Trace:
    trace = traced(code, replace(call, is_thorough=True), prover)
    with WorkLimit(affordable_work(LAUNCH_SECONDS) / 4):
        forwarded = attempted(lambda: with_forwarded_values(trace, prover))
    return forwarded if isinstance(forwarded, Trace) else trace


def _of_order(trace: Trace, prover: Prover, is_accepted: IsAccepted) -> Outcomes:
    """Phases mean something only as far as the threads meet at their barriers."""
    barriers, are_phases_sound = check_barriers(trace, prover, is_accepted)
    if not are_phases_sound:
        unsure = Outcome("not_proved", f"the barriers are not proved: {barriers.reason}")
        return {"barriers": barriers, "races": unsure, "shared_reads": unsure}
    with WorkLimit(affordable_work(MAX_RACE_SECONDS) / 2):
        shared_reads = check_shared_reads(trace, prover)
    races = check_races(trace, prover, is_accepted)
    return {"barriers": barriers, "races": races, "shared_reads": shared_reads}

"""From a trace to the cost of each line and array."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.traffic import remedies
from kmeta.analysis.launches.traffic.costs import Counted
from kmeta.analysis.launches.traffic.requests import Uncounted, requests_of
from kmeta.analysis.launches.traffic.results import (
    AccessTraffic,
    TrafficCounts,
    TrafficRemedy,
    TrafficResult,
)
from kmeta.analysis.layouts.banks import LANES_SERVED_TOGETHER, SECTOR_BYTES
from kmeta.core.text import counted
from kmeta.prover.answers import Undecided
from kmeta.prover.prover import Prover
from kmeta.trace.steps import Access, Doubt, Trace

# For one instruction. A launch with more, after folding, is sampled.
MOST_LANES = 1 << 19
_LOADS_AND_STORES = ("ld", "ldu", "st")
_MOST_OFFSETS_SHOWN = 8

_Outcomes = dict[Access | Doubt, Counted | Uncounted]


class _Line(NamedTuple):
    file: str | None
    line: int | None
    argument: str | None


def traffic_of(trace: Trace, prover: Prover, most_lanes: int = MOST_LANES) -> TrafficResult:
    steps = [step for step in trace.steps_of(Access) if _is_traffic(step)]
    outcomes: _Outcomes = {step: _count(step, trace, prover, most_lanes) for step in steps}
    for doubt in trace.steps_of(Doubt):
        if attempted(partial(prover.is_never, doubt.guard)) is not True:
            outcomes[doubt] = Uncounted(doubt.reason)
    lines: dict[_Line, list[Counted | Uncounted]] = {}
    for step, outcome in outcomes.items():
        if (
            isinstance(outcome, Uncounted)
            or outcome.requests.times_by_pattern
            or not outcome.requests.is_exact
        ):
            array = None if step.region is None else step.region.name
            lines.setdefault(_Line(step.site.file, step.site.line, array), []).append(outcome)

    @cache
    def turned(axis: int) -> _Outcomes:
        other = remedies.with_lanes_along(trace, axis)
        in_global = (step for step in steps if step.region.space == "global")
        return {step: _count(step, other, prover, most_lanes) for step in in_global}

    def remedy_for(own: Sequence[Counted]) -> TrafficRemedy | None:
        culprit = _most_wasteful(own)
        if culprit.is_shared:
            region = culprit.access.region
            of_array = [one for step, one in outcomes.items() if step.region in (region, None)]
            known = _counted_among(of_array)
            is_whole = len(known) == len(of_array)
            return remedies.for_banks(culprit, known) if is_whole else None
        axes = (axis for axis in (1, 2) if trace.threads[axis].high)
        cures = (_axis_remedy(axis, own, outcomes, turned(axis)) for axis in axes)
        return remedies.for_alignment(culprit) or next(filter(None, cures), None)

    entries = []
    for line, own in lines.items():
        entry = _entry(line, own, trace, steps)
        remedy = attempted(partial(remedy_for, _counted_among(own))) if entry.waste else None
        is_cured = isinstance(remedy, TrafficRemedy)
        entries.append(entry.model_copy(update={"remedy": remedy}) if is_cured else entry)
    totals = {
        name: sum(getattr(one, name) for one in entries) for name in TrafficCounts.model_fields
    }
    return TrafficResult(
        exact=all(one.exact for one in entries),
        totals=TrafficCounts(**totals),
        accesses=sorted(entries, key=lambda one: (-one.waste, one.not_counted is None)),
    )


def _is_traffic(access: Access) -> bool:
    """Hardware counts atomics apart from loads and stores."""
    is_atomic = access.is_atomic and access.opcode not in _LOADS_AND_STORES
    return access.region.space in ("global", "shared") and access.moves_data and not is_atomic


def _count(access: Access, trace: Trace, prover: Prover, most_lanes: int) -> Counted | Uncounted:
    if access.opcode not in _LOADS_AND_STORES or access.is_unordered:
        return Uncounted(f"kmeta has no rule for the cost of this {access.opcode}")
    if access.size_bytes.constant not in LANES_SERVED_TOGETHER:
        return Uncounted("kmeta has rules only for 1 to 16 bytes a lane")

    def count() -> Counted | Uncounted:
        if isinstance(requests := requests_of(access, trace, prover, most_lanes), Uncounted):
            return requests
        outcome = Counted(access, requests)
        # Worked out now, while running out of time can still be answered.
        _ = outcome.total, requests.times_by_pattern and outcome.worst
        return outcome

    found = attempted(count)
    return Uncounted(f"the count {found.reason}") if isinstance(found, Undecided) else found


def _counted_among(outcomes: Iterable[Counted | Uncounted]) -> list[Counted]:
    return [one for one in outcomes if isinstance(one, Counted)]


def _most_wasteful(own: Sequence[Counted]) -> Counted:
    return max(own, key=lambda one: (one.total.taken - one.total.ideal, one.total.taken))


def _axis_remedy(
    axis: int, own: Sequence[Counted], before: _Outcomes, after: _Outcomes
) -> TrafficRemedy | None:
    sectors = {
        step: (old.total.taken, new.total.taken)
        for step, new in after.items()
        if isinstance(old := before[step], Counted) and isinstance(new, Counted)
    }
    if any(one.access not in sectors for one in own):
        return None
    of_line = [sum(sectors[one.access][side] for one in own) for side in (0, 1)]
    return remedies.for_axis(
        axis, of_line, [sum(side) for side in zip(*sectors.values(), strict=True)]
    )


def _entry(
    line: _Line, outcomes: Sequence[Counted | Uncounted], trace: Trace, steps: Sequence[Access]
) -> AccessTraffic:
    own, counts = _counted_among(outcomes), Counter[str]()
    for one in own:
        kind = f"{one.access.region.space}_{'store' if one.access.is_write else 'load'}"
        unit = "wavefronts" if one.is_shared else "sectors"
        counts[f"{kind}_requests"] += one.requests.times_by_pattern.total()
        counts[f"{kind}_{unit}"] += one.total.taken
        counts[f"ideal_{kind}_{unit}"] += one.total.ideal
    reason = next((one.reason for one in outcomes if isinstance(one, Uncounted)), None)
    is_exact = all(one.requests.is_exact and _is_sure(one.access, trace, steps) for one in own)
    warp = _in_words(_most_wasteful(own)) if any(counts.values()) else None
    fields = {"exact": is_exact and reason is None, "warp": warp, "not_counted": reason}
    return AccessTraffic.model_validate(line._asdict() | counts | fields)


def _is_sure(access: Access, trace: Trace, steps: Sequence[Access]) -> bool:
    """Not if its array may start anywhere in a sector, or one request may reach two arrays."""
    if access.region.space == "global" and access.region.alignment_bytes < SECTOR_BYTES:
        return False
    twins = (one for one in steps if one.site == access.site and one.region is not access.region)
    differences = (set(access.guard.conjuncts) ^ set(one.guard.conjuncts) for one in twins)
    threads = trace.thread_number.variables
    return all(threads.isdisjoint(part.variables) for parts in differences for part in parts)


def _in_words(access: Counted) -> str:
    offsets = [at for at in access.worst if at is not None]
    steps = {after - before for before, after in pairwise(offsets)}
    if steps <= {0}:
        where = f"at byte {offsets[0]}"
    elif len(steps) == 1:
        where = f"from byte {offsets[0]} on, in steps of {counted(min(steps), 'byte')}"
    else:
        more = ", …" if len(offsets) > _MOST_OFFSETS_SHOWN else ""
        where = f"at bytes {', '.join(map(str, offsets[:_MOST_OFFSETS_SHOWN]))}{more}"
    cost, deed = access.cost_of(access.worst), "writes" if access.access.is_write else "reads"
    taken = counted(cost.taken, "wavefront" if access.is_shared else "sector")
    return (
        f"a warp with {counted(len(offsets), 'active lane')} {deed} "
        f"{counted(access.size_bytes, 'byte')} a lane {where}, which takes {taken}"
    )

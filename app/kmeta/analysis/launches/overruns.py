"""What follows from an access that leaves its view: how far it goes, and what it spoils."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from kmeta.analysis.launches.effort import attempted
from kmeta.analysis.launches.inside import inside
from kmeta.core.budget import WorkLimit, affordable_work
from kmeta.core.findings import Finding
from kmeta.core.layout import Layout
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.prover.answers import Proved
from kmeta.prover.prover import Prover
from kmeta.symbolic.conditions import at_most, below
from kmeta.symbolic.terms import ZERO
from kmeta.trace.regions import Region, may_share
from kmeta.trace.steps import Access, Doubt


def stay_in_allocation(steps: Iterable[Access | Doubt], prover: Prover) -> bool:
    """True only with a proof. It takes a small share of the time, as no verdict rests on it."""
    with WorkLimit(affordable_work(LAUNCH_SECONDS) / 10):
        return all(attempted(partial(_stays, step, prover)) is True for step in steps)


def _stays(step: Access | Doubt, prover: Prover) -> bool:
    if isinstance(step, Doubt):
        return isinstance(prover.find(step.guard), Proved)
    layout = step.region.layout
    if (size_bytes := layout.memory.allocation_size) is None:
        return False
    begin = step.offset + layout.first_offset
    is_inside = at_most(-begin, 0) & at_most(begin + step.size_bytes, size_bytes)
    questions = [(step.guard & below(ZERO, step.size_bytes), ~is_inside)]
    # A broken descriptor may reach anything.
    questions += [
        (demand.guard, demand.is_broken)
        for demand in step.demands
        if demand.alignment_bytes is None
    ]
    return all(isinstance(prover.find(*question), Proved) for question in questions)


def distrust_contents(regions: Sequence[Region], accepted: Iterable[Finding]) -> bool:
    """Whether anything was believed that these faults make untrue, so that the trace is outdated.

    A trace takes every load to stay in its view. One that is let out may give any value, and a
    store that is let out may change the other views of its allocation.
    """
    believed = [region for region in regions if region.contents.is_relied_on]
    by_name, is_outdated = {region.name: region for region in regions}, False
    for fault in accepted:
        witness = fault.witness or {}
        left = by_name.get(witness.get("argument", ""))
        if left is None or fault.code not in ("out_of_bounds", "index_wraps"):
            continue
        if witness["access"] == "write":
            for region in believed:
                if may_share(_allocation_of(left.layout), region.layout):
                    region.contents.may_change = is_outdated = True
        elif left in believed and left.contents.is_inside is None:
            left.contents.is_inside, is_outdated = partial(inside, left.layout), True
    return is_outdated


def _allocation_of(layout: Layout) -> Layout:
    if (size_bytes := layout.memory.allocation_size) is None:
        size_bytes = 2**64 if layout.memory.allocation is not None else layout.end_offset
    return replace(
        layout, element_size=1, mins=[0], extents=[size_bytes], byte_strides=[1], first_offset=0
    )

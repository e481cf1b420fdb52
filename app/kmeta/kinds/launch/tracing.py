"""From a launch to its trace."""

from typing import NamedTuple

from kmeta.core.budget import OutOfWorkError, WorkLimit
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.frontends.call import Call, Code
from kmeta.kinds.launch.fields import LaunchFields
from kmeta.kinds.launch.lowering import compiled_kernel, lowered
from kmeta.prover.prover import Prover
from kmeta.symbolic.terms import TooDeepError
from kmeta.trace.regions import Region, distance_bytes, may_share
from kmeta.trace.steps import Access, Doubt, Trace


def traced(code: Code, call: Call, prover: Prover) -> Trace:
    try:
        return _with_true_contents(code, call, prover)
    except OutOfWorkError:
        return code.untranslated(f"the launch's {LAUNCH_SECONDS:g} s of processor time ran out")
    except (RecursionError, TooDeepError):
        return code.untranslated("the code is nested too deeply to follow")


def _with_true_contents(code: Code, call: Call, prover: Prover) -> Trace:
    """Contents say what an array holds at the start, so they go where the launch writes it."""
    while True:
        trace = code.translate(call, prover)
        trusted = [
            region
            for region in call.regions()
            if region.contents.has_been_trusted and not region.contents.may_change
        ]
        if not (changing := written_among(trusted, trace, prover)):
            return trace
        for region in changing:
            region.contents.may_change = True


def written_among(regions: list[Region], trace: Trace, prover: Prover) -> list[Region]:
    if not regions:
        return []
    unseen = (step for step in trace.steps_of(Doubt) if step.is_write and step.region is None)
    if not all(prover.is_never(step.guard) for step in unseen):
        return [region for region in regions if not region.is_read_only]
    written = {step.region for step in trace.steps_of(Access) if step.is_write}
    return [
        region
        for region in regions
        if any(
            distance_bytes(region, other) is not None or may_share(region.layout, other.layout)
            for other in written
        )
    ]


def trace_of(launch: LaunchFields) -> Trace | None:
    """None if there is no code, or the arguments do not suit it."""
    code = launch.parsed_code()
    if code is None or not launch.makes_sense:
        return None
    call = lowered(launch, compiled_kernel(launch, code))
    with WorkLimit(LAUNCH_SECONDS):
        return None if any(code.mismatches(call)) else traced(code, call, Prover())


class Usage(NamedTuple):
    """The names of the arguments that a launch may read, and may write."""

    read: set[str]
    written: set[str]
    # The floats that cannot change a verdict, as long as all else stays as it is.
    unread_floats: frozenset[str] = frozenset()
    # Whether some pointer leads to no argument, as one from a table of addresses does.
    has_untraced: bool = False


def usage_of(launch: LaunchFields) -> Usage:
    names = {name for name, _, part in launch.parts() if part.doc is not None}
    if (trace := trace_of(launch)) is None:
        return Usage(names, names)
    has_untraced = any(step.region is None for step in trace.steps_of(Doubt))
    usage = Usage(set(), set(), trace.unread_floats, has_untraced)
    for step in trace.steps:
        if isinstance(step, Access | Doubt):
            reached = names if step.region is None else {step.region.name}
            (usage.written if step.is_write else usage.read).update(reached)
    return usage

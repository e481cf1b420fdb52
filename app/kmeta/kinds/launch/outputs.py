"""The integer outputs of a launch that has not run."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

from kmeta.analysis.launches.outputs import Output, output_of
from kmeta.core.budget import OutOfWorkError, WorkLimit
from kmeta.core.limits import OUTPUT_SECONDS
from kmeta.kinds.launch.fields import LaunchFields
from kmeta.kinds.launch.lowering import compiled_kernel, lowered
from kmeta.kinds.launch.tracing import traced, written_among
from kmeta.prover.prover import Prover
from kmeta.symbolic.terms import TooDeepError


def outputs_of(launch: LaunchFields, names: Container[str]) -> dict[str, Output]:
    """Of those among the named arguments that can be computed, within the time."""
    code, outputs = launch.parsed_code(), dict[str, Output]()
    if code is None or not launch.makes_sense:
        return outputs
    call = replace(lowered(launch, compiled_kernel(launch, code)), follows_stores=True)
    prover = Prover()
    with WorkLimit(OUTPUT_SECONDS), suppress(OutOfWorkError, RecursionError, TooDeepError):
        if any(code.mismatches(call)):
            return outputs
        trace, regions = traced(code, call, prover), list(call.regions())
        # A stored value is worked out only now, and may load what no address did.
        for region in written_among(regions, trace, prover):
            region.contents.may_change = True
        for region in regions:
            if region.name in names and (output := output_of(region, trace, prover)) is not None:
                outputs[region.name] = output
    return outputs

"""From a launch to the cost of its loads and stores."""

from dataclasses import replace

from kmeta.analysis.launches.traffic.counting import MOST_LANES, traffic_of
from kmeta.analysis.launches.traffic.results import TrafficResult
from kmeta.core.budget import WorkLimit
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import LAUNCH_SECONDS
from kmeta.frontends.ptx.kernel import PtxCode
from kmeta.kinds.launch.fields import LaunchFields
from kmeta.kinds.launch.lowering import compiled_kernel, lowered
from kmeta.kinds.launch.tracing import traced
from kmeta.prover.prover import Prover


def launch_traffic(launch: LaunchFields, most_lanes: int = MOST_LANES) -> TrafficResult:
    code = launch.parsed_code()
    if not isinstance(code, PtxCode):
        detail = (
            "traffic needs a launch whose code is PTX, as its rules are those of NVIDIA's warps"
        )
        raise KmetaError("unsupported", detail, "/doc")
    if not launch.makes_sense:
        raise malformed("an array of this launch is not valid; validate says why", "/doc/arguments")
    call, prover = lowered(launch, compiled_kernel(launch, code)), Prover()
    with WorkLimit(LAUNCH_SECONDS):
        for mismatch in code.mismatches(call):
            raise malformed(mismatch.message, f"/doc{mismatch.path}")
        trace = traced(code, replace(call, is_thorough=True), prover)
        return traffic_of(trace, prover, most_lanes)

"""What a launch's memory traffic costs."""

from kmeta.analysis.launches.traffic.results import TrafficResult
from kmeta.core.budget import allow_blocking
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.registry import require
from kmeta.operations.shared import DocumentRequest


def traffic(request: DocumentRequest) -> TrafficResult:
    """The sectors and bank conflicts of each line of a PTX launch, with the ideal and a remedy."""
    launch = require(request.doc, Launch, "traffic")
    allow_blocking()
    from kmeta.kinds.launch.traffic import launch_traffic

    return launch_traffic(launch)

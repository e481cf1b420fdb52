"""How fast `traffic` answers at a real size, and how near a sampled answer is."""

import time
from collections.abc import Iterator
from unittest.mock import patch

import kmeta
from benchmarks.measuring import Row, bounded
from kmeta.kinds.launch.traffic import launch_traffic
from tests.support.traffic import naive_transpose, tiled_product


def traffic_rows() -> Iterator[Row | str]:
    started = time.perf_counter()
    assert kmeta.traffic(tiled_product(4096)).exact
    yield bounded("The traffic of a tiled product of 4096³", time.perf_counter() - started, 1)
    ragged = kmeta.Launch.model_validate(naive_transpose(4099, 3001, 12, 10))
    exact = launch_traffic(ragged)
    # Folding would count this launch exactly.
    with patch("kmeta.analysis.launches.traffic.requests.folded", return_value=None):
        sample = launch_traffic(ragged)
    assert (exact.exact, sample.exact) == (True, False)
    error = max(
        abs(getattr(sample.totals, name) / count - 1) for name, count in exact.totals if count
    )
    assert error <= 0.02, error
    yield f"A sample of a transpose of 4099 by 3001 is within {error:.2%} of the exact totals"

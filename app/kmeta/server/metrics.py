"""Prometheus metrics. Labels come from the table of operations and from statuses only."""

import os

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

from kmeta.server.replies import Reply

_BUCKET_SECONDS = (0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._requests = Counter(
            "kmeta_requests", "Requests answered.", ("operation", "status"), registry=self._registry
        )
        self._seconds = Histogram(
            "kmeta_request_duration_seconds",
            "From the request's head to its reply.",
            ("operation",),
            buckets=_BUCKET_SECONDS,
            registry=self._registry,
        )
        self._series: dict[tuple[str, int], tuple[Counter, Histogram]] = {}

    def record(self, operation: str, status: int, seconds: float) -> None:
        # Looking labels up costs more than counting.
        if (series := self._series.get((operation, status))) is None:
            series = self._requests.labels(operation, status), self._seconds.labels(operation)
            self._series[operation, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def reply(self) -> Reply:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return Reply(200, CONTENT_TYPE_LATEST, generate_latest(registry))

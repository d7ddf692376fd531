"""Prometheus metrics. With several workers they pass through files, so that any worker reports the sum."""

import os
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge, Histogram, generate_latest, multiprocess

from lindisc.jobs.queues import Queue

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._durations = Histogram(
            "lindisc_request_duration_seconds",
            "Time from a request's arrival to its answer.",
            ["operation", "status"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._jobs = Gauge(
            "lindisc_jobs",
            "Heavy requests, by queue.",
            ["queue", "state"],
            multiprocess_mode="livesum",
            registry=registry,
        )
        self._models = Gauge("lindisc_models", "Stored models.", multiprocess_mode="mostrecent", registry=registry)
        self._series: dict[tuple[str, int], Histogram] = {}

    def observe(self, operation: str, status: int, seconds: float) -> None:
        series = self._series.get((operation, status))
        if series is None:
            series = self._series[operation, status] = self._durations.labels(operation, status)
        series.observe(seconds)

    def queue_changed(self, queue: Queue) -> None:
        self._jobs.labels(queue.name, "running").set(queue.running)
        self._jobs.labels(queue.name, "admitted").set(queue.admitted)

    def render(self, models: int) -> bytes:
        self._models.set(models)
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        for path in Path(os.environ[SHARED_FOLDER]).glob("gauge_livesum_*.db"):
            pid = int(path.stem.rpartition("_")[2])
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                path.unlink(missing_ok=True)
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)

"""Prometheus metrics. No label holds a client id or any other value from a request."""

import os

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.multiprocess import MultiProcessCollector

DURATION_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """One worker's metrics. With PROMETHEUS_MULTIPROC_DIR set, they are files in that directory."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "faceverify_requests",
            "Answered requests, by route, status and error code.",
            ["route", "status", "code"],
            registry=registry,
        )
        self.decisions = Counter(
            "faceverify_decisions",
            "Results of verify, identify and compare.",
            ["route", "outcome"],
            registry=registry,
        )
        self.request_duration = Histogram(
            "faceverify_request_duration_seconds",
            "Time from a request's headers to its response.",
            ["route"],
            buckets=DURATION_BUCKETS,
            registry=registry,
        )
        self.stage_duration = Histogram(
            "faceverify_stage_duration_seconds",
            "Time spent in each stage of a request.",
            ["stage"],
            buckets=DURATION_BUCKETS,
            registry=registry,
        )
        self.queue_depth = Gauge(
            "faceverify_queue_depth",
            "Requests that wait for a thread of each pool.",
            ["pool"],
            multiprocess_mode="livesum",
            registry=registry,
        )
        self.upload_bytes = Gauge(
            "faceverify_buffered_upload_bytes",
            "Bytes of uploads held in memory.",
            multiprocess_mode="livesum",
            registry=registry,
        )
        self.webhook_deliveries = Counter(
            "faceverify_webhook_deliveries",
            "Requests to the webhook's receiver, by result.",
            ["result"],
            registry=registry,
        )
        self.webhook_dropped_events = Counter(
            "faceverify_webhook_dropped_events",
            "Undelivered events that passed the outbox's bounds.",
            registry=registry,
        )
        self.webhook_pending_events = Gauge(
            "faceverify_webhook_pending_events",
            "Undelivered events in the database.",
            multiprocess_mode="livemostrecent",
            registry=registry,
        )
        self.webhook_oldest_event_age = Gauge(
            "faceverify_webhook_oldest_event_age_seconds",
            "Age of the oldest undelivered event.",
            multiprocess_mode="livemostrecent",
            registry=registry,
        )

    def render_text(self) -> bytes:
        """Return the metrics, summed over all workers, in Prometheus' text format."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)

"""Prometheus metrics. Each server has its own registry."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from minutebook.live.bridge import Bridge
from minutebook.store.db.database import Store

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class Metrics:
    def __init__(self, store: Store, bridge: Bridge) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "minutebook_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "minutebook_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._recorded = Counter("minutebook_recorded_minutes", "New minutes stored.", registry=registry)
        self._dropped = Counter(
            "minutebook_dropped", "Input that was left out.", ["reason"], registry=registry
        )
        self.last_success = Gauge(
            "minutebook_last_success_timestamp_seconds",
            "When a job last finished.",
            ["job"],
            registry=registry,
        )
        queued = Gauge("minutebook_queued_writes", "Writes that wait for the store.", registry=registry)
        queued.set_function(lambda: store.writer.queued)
        live = Gauge("minutebook_live_sessions", "Sessions in the bridge.", registry=registry)
        live.set_function(lambda: len(bridge.sessions))

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method if method in _METHODS else "other", route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def ingested(self, counts: object) -> None:
        """Count the result of a post, a delivery or a sync."""
        self._recorded.inc(getattr(counts, "recorded", 0))
        for reason in ("invalid", "out_of_window", "expired", "future", "purged"):
            if dropped := getattr(counts, f"skipped_{reason}", 0):
                self._dropped.labels(reason).inc(dropped)
        if lines := getattr(counts, "bad_lines", 0):
            self._dropped.labels("bad_line").inc(lines)

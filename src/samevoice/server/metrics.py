"""Prometheus metrics. Every label comes from our own code, so none can hold a name."""

from collections.abc import Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from samevoice.server.worker_pool import WorkerPool

MEDIA_TYPE = "text/plain; version=0.0.4"
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)


class Metrics:
    def __init__(self, pools: Mapping[str, WorkerPool]) -> None:
        # A registry of its own, so that one process can hold several applications.
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "samevoice_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "samevoice_request_seconds",
            "Time to the start of the answer.",
            ["route"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._decisions = Counter(
            "samevoice_decisions", "Whether the voice matched.", ["route", "outcome"], registry=registry
        )
        self._ready = Gauge("samevoice_ready", "1 if the gallery can be read.", registry=registry)
        self._speakers = Gauge("samevoice_speakers", "Speakers enrolled, when last read.", registry=registry)
        in_hand = Gauge(
            "samevoice_requests_in_hand", "Uploading, waiting or running.", ["pool"], registry=registry
        )
        for name, pool in pools.items():
            in_hand.labels(name).set_function(lambda pool=pool: pool.in_hand)  # type: ignore[misc]

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def decided(self, route: str, matched: bool) -> None:
        self._decisions.labels(route, "match" if matched else "no match").inc()

    def exposition(self, speakers: int | None) -> bytes:
        """`speakers` is None if the gallery cannot be read."""
        self._ready.set(speakers is not None)
        if speakers is not None:
            self._speakers.set(speakers)
        return generate_latest(self._registry)

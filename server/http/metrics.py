"""Prometheus metrics. Every label's values are words from our own source, so they are few."""

from contextlib import suppress

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from ...models.errors import EngineUnavailable
from ..monitoring.visits import Visit
from ..runtime import Runtime

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)


class Metrics:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, "viscot", registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(name, about, labels, "viscot", registry=registry)

        def seconds(name: str, about: str, *labels: str) -> Histogram:
            return Histogram(name, about, labels, "viscot", registry=registry, buckets=_BUCKETS)

        self._requests = counter("requests", "Finished requests", "method", "route", "status")
        self._latency = seconds("request_seconds", "Of requests that succeeded", "route")
        self._stages = seconds("stage_seconds", "One request's time in a stage", "stage")
        self._broken = counter("broken_streams", "Streams that ended with an error", "route")
        self._fallbacks = counter("fallbacks", "Work that went on, but not as asked", "code")
        self._answers = counter("answers", "Answers and locations", "route", "status")
        self._prompt = counter("prompt_tokens", "Tokens in prompts")
        self._cached = counter("cached_tokens", "Tokens in prompts that the cache supplied")
        self._completion = counter("completion_tokens", "Tokens written")
        self._active = gauge("active_requests", "Requests for a model that run or wait")
        self._pixels = gauge("held_pixels", "Decoded pixels that requests hold")
        self._jobs = gauge("jobs", "Jobs that have not ended", "status")
        gauge("max_requests", "The limit on active requests").set(
            runtime.resources.settings.max_requests
        )
        gauge("max_held_pixels", "The limit on those").set(
            runtime.resources.settings.max_held_pixels
        )

    def count(self, visit: Visit) -> None:
        self._requests.labels(visit.method, visit.route, visit.status).inc()
        if visit.status < 400 and visit.error:
            self._broken.labels(visit.route).inc()
        elif visit.status < 400:  # quick refusals would make an overloaded server look fast
            self._latency.labels(visit.route).observe(visit.seconds)
        for stage, seconds in visit.stages.items():
            self._stages.labels(stage).observe(seconds)
        for code in visit.fallbacks:
            self._fallbacks.labels(code).inc()
        for status in visit.answers:
            self._answers.labels(visit.route, status).inc()
        self._prompt.inc(visit.prompt_tokens)
        self._cached.inc(visit.cached_tokens)
        self._completion.inc(visit.completion_tokens)

    def text(self) -> bytes:
        """It reads the jobs' database, and so blocks."""
        self._active.set(self._runtime.resources.traffic.active)
        self._pixels.set(self._runtime.resources.images.budget.held)
        with suppress(EngineUnavailable):  # the rest is wanted while the database is down too
            for status in ("queued", "running"):
                self._jobs.labels(status).set(len(self._runtime.jobs.store.ids(status=status)))
        return generate_latest(self._registry)

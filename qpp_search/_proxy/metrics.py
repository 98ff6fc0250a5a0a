"""What Prometheus reads. Every label's values come from a fixed list in our own code."""

import os
from collections.abc import Iterable, Mapping
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from qpp_search._prediction import Prediction
from qpp_search.logs._telemetry import DIFFICULTY_BUCKETS, SECONDS_BUCKETS

CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"


class ProxyMetrics:
    """One worker's. Where there are several, each keeps its values in a file that all can read."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"qpp_{name}", meaning, labels, registry=registry)

        # Looking up a label's values takes longer than counting.
        self._searches = cache(counter("searches", "Searches", "status", "reason", "hard").labels)
        self._signals = cache(counter("signals", "Why searches were hard", "signal").labels)
        self._requests = cache(counter("requests", "Requests relayed", "kind", "code").labels)
        self._errors = counter("errors", "Requests that the proxy failed or refused", "type")
        self._difficulty = Histogram(
            "qpp_difficulty", "Predicted difficulty", buckets=DIFFICULTY_BUCKETS, registry=registry
        )
        self._seconds = Histogram(
            "qpp_scoring_seconds",
            "The wait for a block",
            buckets=SECONDS_BUCKETS,
            registry=registry,
        )
        self._totals = {
            "predictions_reused": counter("predictions_reused", "Predictions that were remembered"),
            "extra_requests": counter("extra_requests", "Requests sent in order to score"),
            "log_dropped": counter("log_dropped", "Records that the log lost"),
            "background_dropped": counter("background_dropped", "Calls that found the queue full"),
            "callback_failures": counter("callback_failures", "Errors in --on-prediction"),
        }
        self._counted = dict.fromkeys(self._totals, 0)

    def count(self, blocks: Iterable[Prediction]) -> None:
        """Searches."""
        for block in blocks:
            reason = block["reason"]["code"] if block["reason"] else "none"
            hard = "unknown" if block["hard"] is None else str(block["hard"]).lower()
            self._searches(block["status"], reason, hard).inc()
            for signal in block["signals"]:
                self._signals(signal).inc()
            if block["difficulty"] is not None:
                self._difficulty.observe(block["difficulty"])
            if block["status"] != "skipped":
                self._seconds.observe(block["took_ms"] / 1000)

    def count_request(self, is_search: bool, status: int) -> None:
        """A status of 0 stands for a caller that left before its answer."""
        code = f"{status // 100}xx" if status else "none"
        self._requests("search" if is_search else "other", code).inc()

    def count_error(self, kind: str) -> None:
        """The kind of a `ProxyError`."""
        self._errors.labels(kind).inc()

    def catch_up(self, totals: Mapping[str, int]) -> None:
        """With the scorer's own counters."""
        for name, counter in self._totals.items():
            counter.inc(totals[name] - self._counted[name])
            self._counted[name] = totals[name]

    def page(self) -> bytes:
        """The sums over all workers, those that have ended included."""
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            MultiProcessCollector(registry := CollectorRegistry())  # type: ignore[no-untyped-call]
        return generate_latest(registry)

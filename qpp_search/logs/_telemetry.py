"""Predictions as OpenTelemetry span attributes and metrics. Neither holds query text."""

from collections.abc import Sequence
from typing import Any

from qpp_search._runtime.extras import require
from qpp_search.logs._record import Record

DIFFICULTY_BUCKETS = [step / 10 for step in range(1, 10)]
SECONDS_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5]


class OpenTelemetrySink:
    """Runs in the thread or task that searched, where the application's span is current."""

    def __init__(self, meter_provider: Any = None) -> None:
        require("otel", "opentelemetry")
        from opentelemetry import metrics, trace

        self._current_span = trace.get_current_span
        meter = metrics.get_meter("qpp_search", meter_provider=meter_provider)
        self._searches = meter.create_counter("qpp.searches", "{search}", "Searches logged")
        self._difficulty = meter.create_histogram(
            "qpp.difficulty",
            "1",
            "Predicted difficulty",
            explicit_bucket_boundaries_advisory=DIFFICULTY_BUCKETS,
        )
        self._duration = meter.create_histogram(
            "qpp.duration",
            "s",
            "Time that the prediction took",
            explicit_bucket_boundaries_advisory=SECONDS_BUCKETS,
        )

    def write(self, records: Sequence[Record]) -> None:
        """Count each record, and mark the current span with it."""
        for record in records:
            self._measure(record)
            span = self._current_span()
            if span.is_recording():
                span.set_attributes(_span_attributes(record))

    def _measure(self, record: Record) -> None:
        block = record["qpp"]
        where = _attributes({"index": record["index"]})
        outcome = {
            "status": block["status"],
            "hard": block["hard"],
            "no_hits": "no_hits" in block["signals"],
        }
        self._searches.add(1, where | _attributes(outcome))
        if block["difficulty"] is not None:
            self._difficulty.record(block["difficulty"], where)
        if block["took_ms"] is not None:
            self._duration.record(block["took_ms"] / 1000, where)


def _span_attributes(record: Record) -> dict[str, Any]:
    values = dict(record["qpp"])
    values["reason"] = values["reason"] and values["reason"]["code"]
    values["fixes"] = [fix["kind"] for fix in values.get("fixes") or ()] or None
    for group in ("predictors", "expected"):
        values |= {f"{group}.{name}": value for name, value in (values.pop(group) or {}).items()}
    return _attributes(values)


def _attributes(values: dict[str, Any]) -> dict[str, Any]:
    """OpenTelemetry has no null, so an unknown value is left out."""
    return {f"qpp.{name}": value for name, value in values.items() if value is not None}

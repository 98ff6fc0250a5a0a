"""What the pipeline gives for one search."""

from dataclasses import dataclass
from typing import Any

from qpp_search.predictors.evidence import Evidence


@dataclass
class Prediction:
    block: dict[str, Any]  # attached to the response as `qpp`
    timestamp: float  # when the search was sent, in seconds since the epoch
    index: str | None  # as the search named it
    text: str | None  # what the user typed, if it could be read
    ubi: dict[str, Any]  # the request's `ext.ubi`, or empty
    hit_ids: list[str]  # of the page served
    evidence: Evidence | None  # None if the search was skipped
    fields: tuple[str, ...] = ()  # the text fields that were read

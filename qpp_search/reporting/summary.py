"""Every figure of the report. The page, the terminal and `--json` all show this."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from tempfile import TemporaryFile

import numpy as np

from qpp_search.errors import InputError
from qpp_search.logs.reading import Entry, LogReader
from qpp_search.reporting import traffic
from qpp_search.reporting.drift import Drift, drift
from qpp_search.reporting.queries import (
    LISTED,
    Query,
    Term,
    Typical,
    clear_bystanders,
    missing_terms,
    ranked_queries,
    typical,
)
from qpp_search.reporting.tally import NO_TEXT, tally


@dataclass
class Summary:
    first: datetime
    last: datetime
    damaged_lines: int
    newer_records: int  # in a later format, and skipped
    total: traffic.Traffic
    distinct_queries: int
    hard_queries: int  # those that were hard at least once
    without_text: int  # searches
    index_count: int
    indices: list[traffic.IndexTraffic]
    timeline: traffic.Timeline
    signals: list[traffic.Cause]
    reasons: list[traffic.Cause]
    drift: Drift | None
    queries: list[Query]
    missing_terms: list[Term]
    typical: dict[str, Typical]
    format: int = 1

    def hardest(self, count: int) -> list[Query]:
        return [query for query in self.queries if query.hard][:count]


def summarize(
    log: LogReader,
    *,
    period: float | None = None,
    hardest: int = LISTED,
    select: Callable[[LogReader], Iterable[Entry]] = iter,
) -> Summary:
    """`period` is drift's, in seconds. `select` may pass on only some of the log's entries."""
    with TemporaryFile(buffering=1 << 16) as spool:
        searches = tally(select(log), spool)
        if not len(searches.time):
            raise InputError(f"{log.name} holds no searches in the time that was asked for.")
        clear_bystanders(searches)
        everything = np.ones(len(searches.time), bool)
        timeline = traffic.over_time(searches)
        indices, index_count = traffic.per_index(searches, timeline)
        return Summary(
            first=traffic.moment(searches.time.min()),
            last=traffic.moment(searches.time.max()),
            damaged_lines=log.damaged,
            newer_records=log.newer,
            total=traffic.measure(searches, everything),
            distinct_queries=len(searches.example_row),
            hard_queries=int(np.count_nonzero(searches.per_query(searches.hard))),
            without_text=int(np.count_nonzero(searches.query == NO_TEXT)),
            index_count=index_count,
            indices=indices,
            timeline=timeline,
            signals=traffic.signals(searches, everything),
            reasons=traffic.reasons(searches),
            drift=drift(searches, period),
            queries=ranked_queries(searches, hardest),
            missing_terms=missing_terms(searches),
            typical=typical(searches),
        )

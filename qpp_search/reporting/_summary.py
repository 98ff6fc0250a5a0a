"""Every figure of the report. The page, the terminal and `--json` all show this."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from tempfile import TemporaryFile

import numpy as np

from qpp_search.errors import InputError
from qpp_search.logs._reading import LoggedSearch, LogReader
from qpp_search.reporting import _traffic
from qpp_search.reporting._click_through import ClickThrough
from qpp_search.reporting._diagnosis import Diagnosis
from qpp_search.reporting._drift import Drift, drift
from qpp_search.reporting._queries import LISTED, QuerySummary, ranked_queries
from qpp_search.reporting._replayed import Replay, replay_in
from qpp_search.reporting._shifts import Shift, shifts
from qpp_search.reporting._tally import NO_TEXT, tally
from qpp_search.reporting._terms import MissingTerm, clear_bystanders, mark_fixed, missing_terms
from qpp_search.reporting._typical import Typical, typical


@dataclass
class Summary:
    """What a log comes to."""

    first: datetime
    last: datetime
    damaged_lines: int
    newer_records: int  # in a later format, and skipped
    total: _traffic.Traffic
    distinct_queries: int
    hard_queries: int  # those that were hard at least once
    without_text: int  # searches
    index_count: int
    indices: list[_traffic.IndexTraffic]
    timeline: _traffic.Timeline
    signals: list[_traffic.Cause]
    reasons: list[_traffic.Cause]
    shifts: list[Shift]
    drift: Drift | None
    queries: list[QuerySummary]
    term_queries: list[QuerySummary]  # more queries, so that each missing word has its own
    missing_terms: list[MissingTerm]
    typical: dict[str, Typical]
    format: int = 1
    diagnosis: Diagnosis | None = None
    simulation: str | None = None  # how the traffic was made up, if it was
    replay: Replay | None = None  # if some of the searches were replayed
    clicks: ClickThrough | None = None  # if some were given

    @property
    def has_times(self) -> bool:
        """False if the queries came from a plain list, or from an export without dates."""
        if self.replay and self.replay.undated == self.total.searches:
            return False
        return self.diagnosis is None or self.diagnosis.from_log

    def hardest(self, count: int) -> list[QuerySummary]:
        """The queries to fix first."""
        return [query for query in self.queries if query.needs_fixing][:count]


def summarize(
    log: LogReader,
    *,
    period: float | None = None,
    hardest: int = LISTED,
    select: Callable[[LogReader], Iterable[LoggedSearch]] = iter,
) -> Summary:
    """`period` is drift's, in seconds. `select` may pass on only some of the log's entries."""
    with ExitStack() as files:
        searches = tally(select(log), lambda: files.enter_context(TemporaryFile(buffering=1 << 16)))
        if not len(searches.time):
            raise InputError(f"{log.name} holds no searches in the time that was asked for.")
        clear_bystanders(searches)
        replay, (first, last) = replay_in(searches), searches.span(searches.dated)
        timeline = _traffic.over_time(searches, searches.dated)
        indices, index_count = _traffic.per_index(searches, timeline)
        terms, queries_of = missing_terms(searches)
        queries, term_queries = ranked_queries(searches, hardest, queries_of)
        mark_fixed(terms, queries + term_queries)
        return Summary(
            first=_traffic.moment(first),
            last=_traffic.moment(last),
            damaged_lines=log.damaged,
            newer_records=log.newer,
            total=_traffic.measure(searches, np.ones(len(searches.time), bool)),
            distinct_queries=searches.query_count,
            hard_queries=int(np.count_nonzero(searches.per_query(searches.hard))),
            without_text=int(np.count_nonzero(searches.query == NO_TEXT)),
            index_count=index_count,
            indices=indices,
            timeline=timeline,
            signals=_traffic.signals(searches),
            reasons=_traffic.reasons(searches),
            shifts=shifts(_traffic.over_time(searches, searches.live) if replay else timeline),
            drift=drift(searches, period),
            queries=queries,
            term_queries=term_queries,
            missing_terms=terms,
            typical=typical(searches),
            replay=replay,
        )

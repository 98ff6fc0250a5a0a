"""The queries to fix first, the most frequent ones, and those of the missing words."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice, zip_longest

import numpy as np

from qpp_search.logs._reading import LoggedFix
from qpp_search.logs._record import CURVE_RANKS, MAX_FILTERS, TOP
from qpp_search.reporting._columns import Column, largest, rows_of, widened
from qpp_search.reporting._history import QueryHistory
from qpp_search.reporting._tally import Tally
from qpp_search.reporting._traffic import MAX_CODES, count_each, moment

LISTED = 500  # of the queries that matter, again of the most frequent, and again for the words


@dataclass
class QuerySummary:
    """All searches for one text."""

    text: str
    priority: float  # the difficulties of its hard searches, added up
    searches: int
    hard: int
    zero_result: int
    filtered_empty: int  # searches that had filters and no hits,
    filters: list[str]  # and their fields, the commonest first
    difficulty: float | None  # the mean
    signals: list[str]  # of its hard searches, the commonest first
    indices: list[str | None]
    listed_terms: list[str]  # the report's missing words that any of its searches lacked
    last_seen: datetime
    is_fixed: bool  # it was hard, but its recent searches are good
    fixed_since: datetime | None
    hard_since: datetime | None  # if it was good before
    # The rest is from its usual recent search.
    usual_time: datetime
    usually_hard: bool
    usually_empty: bool
    missing_terms: Sequence[str]
    blamed_terms: Sequence[str]  # those, less the words of an empty page that other searches found
    hit_ids: Sequence[str]
    total_hits: int | None
    fixes: Sequence[LoggedFix]
    scores: Sequence[float]
    barcode: Sequence[float]
    is_dated: bool = True  # else `usual_time`, and perhaps `last_seen`, is when it was replayed

    @property
    def needs_fixing(self) -> bool:
        """Whether it has hard searches, and has not been fixed since."""
        return bool(self.hard) and not self.is_fixed


def ranked_queries(
    tally: Tally, hardest: int, queries_of: Mapping[str, Column]
) -> tuple[list[QuerySummary], list[QuerySummary]]:
    """Up to `hardest` queries that matter, with the most frequent; and more of each term's."""
    priority = tally.per_query(tally.hard, tally.difficulty)
    chosen = largest(priority, hardest)
    if len(chosen) < hardest:
        lacking = np.zeros(len(tally.time), bool)
        lacking[tally.term_row] = True
        chosen += largest(tally.per_query(lacking) * (priority == 0), hardest - len(chosen))
    main = dict.fromkeys(chosen + largest(tally.per_query(), LISTED))
    # The terms take turns, so that each has some of its queries.
    turns = chain.from_iterable(zip_longest(*queries_of.values()))
    unlisted = (int(number) for number in turns if number is not None and number not in main)
    numbers = list(main | dict.fromkeys(islice(unlisted, LISTED)))
    terms = defaultdict(list)
    for term, queries in queries_of.items():
        for number in queries[np.isin(queries, numbers)].tolist():
            terms[number].append(term)
    found = [
        _query(tally, rows, float(priority[number]), terms[number])
        for number, rows in rows_of(tally.query, numbers)
    ]
    return sorted(found[: len(main)], key=urgency), found[len(main) :]


def urgency(query: QuerySummary) -> tuple[bool, float, int]:
    """Sorts the queries to fix first, then the fixed ones, then the rest."""
    return not query.needs_fixing, -query.priority, -query.searches


def _query(tally: Tally, rows: Column, priority: float, terms: list[str]) -> QuerySummary:
    history = QueryHistory(tally, rows)
    row, usual = history.usual()
    fixed_since, hard_since = history.changes()
    scored = widened(tally.difficulty[rows][tally.scored[rows]])
    signals: Counter[str] = Counter()
    filters: Counter[str] = Counter()
    indices = {}
    for number, searches in count_each(tally.outcome[rows]):
        outcome = tally.outcomes[number]
        indices[outcome.index_name] = True
        if outcome.hard:
            signals.update(dict.fromkeys(outcome.signals, searches))
            filters.update(dict.fromkeys(outcome.emptied_by, searches))
    return QuerySummary(
        text=(usual.user_query or "").strip(),
        priority=round(priority, 4),
        searches=len(rows),
        hard=int(tally.hard[rows].sum()),
        zero_result=int(tally.no_hits[rows].sum()),
        filtered_empty=int(history.emptied.sum()),
        filters=[name for name, _ in filters.most_common(MAX_FILTERS)],
        difficulty=round(float(scored.mean()), 4) if len(scored) else None,
        signals=[code for code, _ in signals.most_common(MAX_CODES)],
        indices=list(indices)[:TOP],
        listed_terms=terms,
        last_seen=moment(tally.last_time(rows)),
        is_fixed=fixed_since is not None,
        fixed_since=fixed_since,
        hard_since=hard_since,
        usual_time=moment(tally.time[row]),
        usually_hard=bool(tally.hard[row]),
        usually_empty=bool(tally.no_hits[row]),
        missing_terms=usual.missing_terms,
        blamed_terms=tally.terms_of(row),
        hit_ids=usual.judged_hit_ids[:TOP],
        total_hits=usual.total_hits,
        fixes=usual.qpp.fixes or (),
        scores=usual.scores[: len(CURVE_RANKS)],
        barcode=usual.barcode[: TOP - 1],
        is_dated=bool(tally.dated[row]),
    )

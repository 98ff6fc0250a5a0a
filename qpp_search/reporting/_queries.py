"""The queries to fix first, the most frequent ones, and the terms that their hits lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from qpp_search.logs._record import CURVE_RANKS, TOP, WORD
from qpp_search.reporting._columns import Column, largest, rows_of, widened
from qpp_search.reporting._tally import NO_TEXT, Tally
from qpp_search.reporting._traffic import count_each, moment, signals

LISTED = 500  # of the hardest queries, and again of the most frequent
MAX_TERMS = 200
EASY = 0.5  # a difficulty below this makes a search an example of an easy one
_SAMPLE = 1_000
_WITNESSES = 10_000


@dataclass
class QuerySummary:
    """All searches for one text."""

    text: str
    priority: float  # the difficulties of its hard searches, added up
    searches: int
    hard: int
    zero_result: int
    difficulty: float | None  # the mean
    signals: list[str]  # of its hard searches, the commonest first
    indices: list[str | None]
    last_seen: datetime
    # The rest is from its hardest search.
    missing_terms: Sequence[str]
    hit_ids: Sequence[str]
    scores: Sequence[float]
    barcode: Sequence[float]


@dataclass
class MissingTerm:
    """A typed word that top hits lacked."""

    term: str
    searches: int
    hard: int
    queries: int
    example: str | None


@dataclass
class Typical:
    """The lower quartile, median and upper quartile at each rank or bar, as far as known."""

    queries: int
    curve: list[list[float]]
    barcode: list[list[float]]


def ranked_queries(tally: Tally, hardest: int) -> list[QuerySummary]:
    """The `hardest` queries by priority, then the rest of the most frequent."""
    priority = tally.per_query(tally.hard, tally.difficulty)
    chosen = dict.fromkeys(largest(priority, hardest) + largest(tally.per_query(), LISTED))
    queries = [
        _query(tally, number, rows, float(priority[number]))
        for number, rows in rows_of(tally.query, chosen)
    ]
    return sorted(queries, key=lambda query: (-query.priority, -query.searches))


def _query(tally: Tally, number: int, rows: Column, priority: float) -> QuerySummary:
    example = tally.example(number)
    scored = widened(tally.difficulty[rows][tally.scored[rows]])
    outcomes = (tally.outcomes[outcome] for outcome, _ in count_each(tally.outcome[rows]))
    return QuerySummary(
        text=(example.user_query or "").strip(),
        priority=round(priority, 4),
        searches=len(rows),
        hard=int(tally.hard[rows].sum()),
        zero_result=int(tally.no_hits[rows].sum()),
        difficulty=round(float(scored.mean()), 4) if len(scored) else None,
        signals=[signal.code for signal in signals(tally, rows[tally.hard[rows]])],
        indices=list(dict.fromkeys(outcome.index_name for outcome in outcomes))[:TOP],
        last_seen=moment(tally.time[rows].max()),
        missing_terms=example.missing_terms,
        hit_ids=example.query_response_hit_ids[:TOP],
        scores=example.scores[: len(CURVE_RANKS)],
        barcode=example.barcode[: TOP - 1],
    )


def clear_bystanders(tally: Tally) -> None:
    """A search with no hits lacks all its words. Blame only those that other searches lack too.

    That spares stop words, and the good words beside a typo or under a narrow filter.
    """
    if not tally.no_hits.any():
        return
    complete = tally.where(lambda outcome: outcome.status == "ok") & tally.scored & ~tally.no_hits
    found: set[str] = set()
    for query in largest(tally.per_query() * complete[tally.example_row], _WITNESSES):
        example = tally.example(query)
        typed = WORD.findall((example.user_query or "").lower())
        found |= set(typed).difference(WORD.findall(" ".join(example.missing_terms).lower()))
    innocent = np.array([term in found for term in tally.terms], bool)
    kept = ~(innocent[tally.term] & tally.no_hits[tally.term_row])
    tally.term, tally.term_row = tally.term[kept], tally.term_row[kept]


def missing_terms(tally: Tally) -> list[MissingTerm]:
    """Ranked by hard searches, then by all: a word that good results do without matters less."""
    searches, hard = tally.per_term(), tally.per_term(tally.hard)
    chosen = largest(hard * (len(tally.time) + 1) + searches, MAX_TERMS)
    terms = []
    for term, places in rows_of(tally.term, chosen):
        queries = tally.query[tally.term_row[places]]
        distinct, counts = np.unique(queries[queries != NO_TEXT], return_counts=True)
        example = tally.text(distinct[counts.argmax()]) if len(distinct) else None
        terms.append(
            MissingTerm(tally.terms[term], len(places), int(hard[term]), len(distinct), example)
        )
    return terms


def typical(tally: Tally) -> dict[str, Typical]:
    """Each distinct query counts once, so that one popular query does not become the norm."""
    rows = tally.example_row
    hard = tally.hard[rows] & ~tally.no_hits[rows]
    easy = (tally.difficulty[rows] < EASY) & ~tally.hard[rows]
    found = {}
    for name, chosen in {"easy": np.flatnonzero(easy), "hard": np.flatnonzero(hard)}.items():
        sample = np.random.default_rng(0).permutation(chosen)[:_SAMPLE]
        examples = [tally.example(query) for query in sample.tolist()]
        found[name] = Typical(
            queries=len(examples),
            curve=_quartiles([relative(each.scores) for each in examples], len(CURVE_RANKS)),
            barcode=_quartiles([each.barcode for each in examples], TOP - 1),
        )
    return found


def relative(scores: Sequence[float]) -> list[float]:
    """As shares of the best score. Scores that are not positive have no such curve."""
    best = max(scores, default=0)
    return [round(max(score, 0) / best, 3) for score in scores] if best > 0 else []


def _quartiles(series: Sequence[Sequence[float]], length: int) -> list[list[float]]:
    columns = ([values[at] for values in series if at < len(values)] for at in range(length))
    return [np.percentile(each, [25, 50, 75]).round(3).tolist() for each in columns if each]

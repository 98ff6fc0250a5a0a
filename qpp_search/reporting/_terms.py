"""The typed words that top hits lack, and the queries that they were typed in."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from qpp_search.logs._record import WORD
from qpp_search.reporting._columns import Column, largest, rows_of
from qpp_search.reporting._queries import QuerySummary
from qpp_search.reporting._tally import NO_TEXT, Tally
from qpp_search.reporting._traffic import moment

MAX_TERMS = 200
_WITNESSES = 10_000


@dataclass
class MissingTerm:
    """A typed word that top hits lacked."""

    term: str
    searches: int
    hard: int
    queries: int
    example: str | None
    last_seen: datetime
    is_fixed: bool = False  # no search has lacked it since one of its queries was fixed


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


def missing_terms(tally: Tally) -> tuple[list[MissingTerm], dict[str, Column]]:
    """Ranked by hard searches, then by all: a word that good results do without matters less.

    With them come each term's queries, the most frequent first.
    """
    searches, hard = tally.per_term(), tally.per_term(tally.hard)
    chosen = largest(hard * (len(tally.time) + 1) + searches, MAX_TERMS)
    terms, queries_of = [], {}
    for term, places in rows_of(tally.term, chosen):
        rows = tally.term_row[places]
        queries, last = tally.query[rows], moment(tally.last_time(rows))
        distinct, counts = np.unique(queries[queries != NO_TEXT], return_counts=True)
        word = tally.terms[term]
        queries_of[word] = distinct[np.argsort(-counts, kind="stable")]
        example = tally.text(queries_of[word][0]) if len(distinct) else None
        terms.append(MissingTerm(word, len(rows), int(hard[term]), len(distinct), example, last))
    return terms, queries_of


def mark_fixed(terms: list[MissingTerm], queries: Iterable[QuerySummary]) -> None:
    """Flag the terms that are missing no more, and move them to the end."""
    by_word = {term.term: term for term in terms}
    for query in queries:
        for term in map(by_word.__getitem__, query.listed_terms):
            if query.fixed_since and term.last_seen < query.fixed_since:
                term.is_fixed = True
    terms.sort(key=lambda term: term.is_fixed)

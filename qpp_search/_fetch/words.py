"""The query's words: their statistics, and how often each top hit holds them.

A word is a stretch of the text. It may become several terms, by synonyms or in several fields,
and a hit that holds any of them holds the word.
"""

from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from qpp_search._dsl.query import ParsedQuery
from qpp_search._fetch.statistics import Analysis, Corpus, look_up
from qpp_search._fetch.steps import Steps
from qpp_search._fetch.text_fields import TextField
from qpp_search._fetch.vectors import FieldVectors, term_ids
from qpp_search.predictors._evidence import Documents, QueryWords
from qpp_search.predictors._geometry import Floats

_MATCHED_HITS = 10  # loose words are sought in these, whatever depth the predictors ask for
_MAX_LOOSE_TERMS = 100


@dataclass
class FieldView:
    """The query and the hits as one field sees them."""

    target: TextField
    analysis: Analysis
    corpus: Corpus
    vectors: FieldVectors | None = None


def match_loosely(view: FieldView, parsed: ParsedQuery) -> Steps[None]:
    """Replace each fuzzy or prefix term that the top hits lack by the nearest that they hold."""
    assert view.vectors
    analysis = view.analysis
    held = list(dict.fromkeys(t for v in view.vectors.vectors[:_MATCHED_HITS] for t in v.terms))
    lacking = sorted(analysis.spans.keys() - held)[:_MAX_LOOSE_TERMS]
    nearest = {term: near for term in lacking if (near := _nearest(term, held, parsed))}
    known = yield from look_up(view.target, view.corpus, nearest.values())
    for term, near in nearest.items():
        analysis.spans.setdefault(near, []).extend(analysis.spans.pop(term))
        analysis.frequencies.setdefault(near, known[near])


def _nearest(term: str, held: list[str], parsed: ParsedQuery) -> str | None:
    if parsed.prefix:
        # An unfinished word can also be longer than the stem of the finished one.
        for other in held:
            if other.startswith(term) or (
                len(other) >= max(4, len(term) - 3) and term.startswith(other)
            ):
                return other
    edits = 0 if len(term) < 3 or not parsed.fuzzy else 1 if len(term) < 6 else 2  # as AUTO
    best = extractOne(term, held, scorer=OSA.distance, score_cutoff=edits) if edits else None
    return best[0] if best else None


def as_query(text: str, views: list[FieldView], documents: Documents | None) -> QueryWords:
    """The text's words, as the predictors read them."""
    terms_at: dict[tuple[int, int], dict[int, complex]] = {}
    for view in views:
        spans, frequencies = view.analysis.spans, view.analysis.frequencies
        for term, term_id in zip(spans, term_ids(view.target, spans).tolist(), strict=True):
            for span in spans[term]:
                terms_at.setdefault(span, {})[term_id] = frequencies.get(term, 0j)

    spans_of: dict[tuple[int, ...], list[tuple[int, int]]] = {}  # by the terms that a word becomes
    for span in sorted(terms_at):
        spans_of.setdefault(tuple(terms_at[span]), []).append(span)
    firsts = [spans[0] for spans in spans_of.values()]
    each = [terms_at[span].values() for span in firsts]
    units = text.encode("utf-16-le", "surrogatepass")
    return QueryWords(
        words=[units[2 * a : 2 * b].decode("utf-16-le", "replace") for a, b in firsts],
        counts=np.array([len(spans) for spans in spans_of.values()], dtype=np.float64),
        doc_freq=np.array([max(f.real for f in word) for word in each], dtype=np.float64),
        total_freq=np.array([sum(word).imag for word in each], dtype=np.float64),
        doc_count=max(view.analysis.totals.documents for view in views),
        token_count=sum(view.analysis.totals.tokens for view in views),
        in_hits=_in_hits(list(spans_of), documents) if documents else None,
    )


def _in_hits(words: list[tuple[int, ...]], documents: Documents) -> Floats:
    if not words:
        return np.zeros((documents.size, 0))
    ids = sorted({term for word in words for term in word})
    known = np.array(ids)
    places = known[:-1].searchsorted(documents.terms)
    (cells,) = (known[places] == documents.terms).nonzero()
    by_term = np.zeros((documents.size, len(ids)))
    by_term[documents.rows[cells], places[cells]] = documents.counts[cells]
    column = {term: number for number, term in enumerate(ids)}
    columns = [column[term] for word in words for term in word]
    if len(columns) == len(words):
        return by_term[:, columns]
    starts = np.cumsum([0, *map(len, words[:-1])])
    return np.add.reduceat(by_term[:, columns], starts, axis=1)

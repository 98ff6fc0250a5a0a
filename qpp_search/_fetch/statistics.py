"""A field's statistics over all shards of the indices searched.

The engine keeps them shard by shard, so each shard is sent a made-up document of the terms.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from qpp_search._dsl.mapping import Field
from qpp_search._dsl.replies import TermVector
from qpp_search._fetch.counting import count_documents, count_occurrences, count_totals, must_count
from qpp_search._fetch.layout import Index
from qpp_search._fetch.steps import Steps, all_of, ask_vectors
from qpp_search._fetch.text_fields import TextField

DRIFT = 0.01
_MAX_TERMS = 80_000  # for one field; past it, the frequencies are learnt anew
_MAX_BYTES = 12 * 2**20  # likewise
_TERM_BYTES = 140  # apart from its letters
_serial = count()

# A term's document frequency and its number of occurrences, as the two parts of a complex
# number: a third of a tuple's memory, and they add up across shards and load into numpy as one.
Frequency = complex


class Totals(NamedTuple):
    """How much a field holds, over all shards."""

    documents: int
    tokens: int
    postings: int

    @classmethod
    def sum(cls, parts: Iterable[tuple[int, int, int]]) -> "Totals":
        """Of shards, or of indices."""
        return cls(*map(sum, zip((0, 0, 0), *parts, strict=True)))

    def near(self, other: "Totals") -> bool:
        """Whether none has moved by more than `DRIFT`."""
        return self == other or all(
            abs(new - old) <= DRIFT * old for old, new in zip(self, other, strict=True)
        )


@dataclass
class Corpus:
    """What is known of a field while its totals stay put. Its vectors are cached by `serial`."""

    totals: Totals
    frequencies: dict[str, Frequency] = field(default_factory=dict)
    serial: int = field(default_factory=lambda: next(_serial))
    nbytes: int = 0  # its weight in a cache

    def explains(self, analysis: "Analysis") -> bool:
        """False once the totals, or the documents that hold a query's term, have moved by 1%."""
        known, slack = self.frequencies, DRIFT * self.totals.documents
        return self.totals.near(analysis.totals) and all(
            abs(known.get(term, fresh).real - fresh.real) <= slack
            for term, fresh in analysis.frequencies.items()
        )

    def learn(self, frequencies: dict[str, Frequency]) -> None:
        """Add these, after forgetting the rest if there would be too many."""
        size = _TERM_BYTES * len(frequencies) + sum(map(len, frequencies))
        if len(self.frequencies) + len(frequencies) > _MAX_TERMS or self.nbytes + size > _MAX_BYTES:
            self.frequencies, self.nbytes = {}, 0  # not cleared: another thread may be reading it
        if len(frequencies) <= _MAX_TERMS and size <= _MAX_BYTES:
            self.frequencies.update(frequencies)
            self.nbytes += size


@dataclass
class Analysis:
    """A text as one field sees it."""

    spans: dict[str, list[tuple[int, int]]]  # where each term comes from, in UTF-16 units
    frequencies: dict[str, Frequency]
    totals: Totals


def analyse(target: TextField, text: str | None, analyzer: str | None) -> Steps[Analysis]:
    """The terms of a query, their frequencies and the field's totals, as a rule in one request."""
    parts = yield from all_of(
        _analyse(target, mapped, index, text, analyzer or mapped.search_analyzer)
        for mapped, index in target.places.values()
    )
    if len(parts) == 1:
        return parts[0]
    spans = {term: spans for part in parts for term, spans in part.spans.items()}
    # An index with another analyzer gives other terms, and may hold the rest all the same.
    rest = yield from all_of(
        _frequencies(*place, lacking)
        for place, part in zip(target.places.values(), parts, strict=True)
        if (lacking := [term for term in spans if term not in part.spans])
    )
    frequencies = _added([*(part.frequencies for part in parts), *rest])
    return Analysis(spans, frequencies, Totals.sum(part.totals for part in parts))


def look_up(target: TextField, corpus: Corpus, terms: Iterable[str]) -> Steps[dict[str, Frequency]]:
    """The frequencies of terms that are already analysed. Only unknown ones are asked for."""
    known = corpus.frequencies
    found = {term: known.get(term) for term in terms}
    if unknown := [term for term, frequency in found.items() if frequency is None]:
        parts = yield from all_of(
            _frequencies(mapped, index, unknown) for mapped, index in target.places.values()
        )
        learnt = dict.fromkeys(unknown, 0j) | _added(parts)
        corpus.learn(learnt)
        found |= learnt
    return found  # type: ignore[return-value]


def _analyse(
    target: TextField, mapped: Field, index: Index, text: str | None, analyzer: str
) -> Steps[Analysis]:
    counted = must_count(mapped, index)
    vectors = []
    if text:
        keys = ("0",) if counted else index.routing_keys
        vectors = yield from _on_shards(mapped, keys, [text], analyzer, offsets=True)
    spans = {
        term: [(token.start_offset, token.end_offset) for token in found.tokens]
        for vector in vectors[:1]
        for term, found in vector.terms.items()
    }
    if counted:
        return Analysis(spans, *(yield from _counted(target, mapped, index, list(spans))))
    frequencies = _summed(vectors)
    if not vectors:  # a text without terms brings no totals, so send any term
        vectors = yield from _on_shards(mapped, index.routing_keys, ["x"], "keyword")
    each = (vector.field_statistics for vector in vectors)
    totals = Totals.sum((s.doc_count, s.sum_ttf, s.sum_doc_freq) for s in each)
    return Analysis(spans, frequencies, totals)


def _counted(
    target: TextField, mapped: Field, index: Index, terms: list[str]
) -> Steps[tuple[dict[str, Frequency], Totals]]:
    # The totals last as long as the layout, which is read again when a frequency moves.
    known = target.counted_totals.get(mapped.index)
    branches: list[Steps[Any]] = [
        count_documents(mapped, index, terms),
        count_occurrences(mapped, index, terms),
        *(count_totals(mapped, index, n) for n in range(0 if known else index.shards)),
    ]
    documents, occurrences, *shards = yield from all_of(branches)
    totals = target.counted_totals[mapped.index] = known or Totals.sum(shards)
    return dict(zip(terms, map(complex, documents, occurrences), strict=True)), Totals(*totals)


def _frequencies(mapped: Field, index: Index, terms: list[str]) -> Steps[dict[str, Frequency]]:
    if must_count(mapped, index):
        counts = yield from count_documents(mapped, index, terms)
        return {term: complex(n, math.nan) for term, n in zip(terms, counts, strict=True)}
    # The keyword analyzer keeps stems from being stemmed again.
    return _summed((yield from _on_shards(mapped, index.routing_keys, terms, "keyword")))


def _on_shards(
    mapped: Field, keys: tuple[str, ...], texts: list[str], analyzer: str, offsets: bool = False
) -> Steps[list[TermVector]]:
    """Each shard's term vector of `texts`, with statistics. Only the first has offsets."""
    entries = [
        mapped.artificial(texts, key, analyzer, term_statistics=True, offsets=offsets and not n)
        for n, key in enumerate(keys)
    ]
    documents = yield from ask_vectors(mapped.index, entries)
    return [document.vector for document in documents if document.vector]


def _summed(vectors: list[TermVector]) -> dict[str, Frequency]:
    return _added(
        {term: complex(found.doc_freq, found.ttf) for term, found in vector.terms.items()}
        for vector in vectors
    )


def _added(parts: Iterable[dict[str, Frequency]]) -> dict[str, Frequency]:
    parts = iter(parts)
    total = dict(next(parts, {}))
    for part in parts:
        for term, value in part.items():
            total[term] = total.get(term, 0) + value
    return total

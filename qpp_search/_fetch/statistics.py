"""A field's statistics over all shards of the indices searched.

The engine keeps them shard by shard, so each shard is sent a made-up document of the terms.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate, count
from typing import Any, Generic, NamedTuple, TypeVar

from qpp_search._dsl.mapping import Field
from qpp_search._dsl.replies import TermVector
from qpp_search._dsl.words import Span
from qpp_search._fetch.counting import count_documents, count_occurrences, count_totals, must_count
from qpp_search._fetch.layout import Index
from qpp_search._fetch.steps import Steps, all_of, ask_vectors
from qpp_search._fetch.text_fields import TextField

T = TypeVar("T")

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
class Table(Generic[T]):
    """What has been learnt about terms or words, within a bound."""

    known: dict[str, T] = field(default_factory=dict)
    nbytes: int = 0

    def learn(self, entries: dict[str, T], each: int = _TERM_BYTES) -> None:
        """Add these, after forgetting the rest if there would be too many."""
        size = each * len(entries) + sum(map(len, entries))
        if len(self.known) + len(entries) > _MAX_TERMS or self.nbytes + size > _MAX_BYTES:
            self.known, self.nbytes = {}, 0  # not cleared: another thread may be reading it
        if len(entries) <= _MAX_TERMS and size <= _MAX_BYTES:
            self.known.update(entries)
            self.nbytes += size


@dataclass
class Corpus:
    """What is known of a field while its totals stay put. Its vectors are cached by `serial`."""

    totals: Totals
    frequencies: Table[Frequency] = field(default_factory=Table)
    words: Table[tuple[str, Frequency]] = field(default_factory=Table)  # see `word_table`
    serial: int = field(default_factory=lambda: next(_serial))

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return self.frequencies.nbytes + self.words.nbytes

    def explains(self, analysis: "Analysis") -> bool:
        """False once the totals, or the documents that hold a query's term, have moved by 1%."""
        known, slack = self.frequencies.known, DRIFT * self.totals.documents
        return self.totals.near(analysis.totals) and all(
            abs(known.get(term, fresh).real - fresh.real) <= slack
            for term, fresh in analysis.frequencies.items()
        )


@dataclass
class Analysis:
    """A text as one field sees it."""

    spans: dict[str, list[Span]]  # where each term comes from
    frequencies: dict[str, Frequency]
    totals: Totals


def analyse(target: TextField, texts: list[str], analyzer: str | None = None) -> Steps[Analysis]:
    """The terms of some texts, their frequencies and the field's totals, as a rule in one request.

    The spans are those in the texts joined by spaces. By default the analyzer is the documents'.
    """
    parts = yield from all_of(
        _analyse(target, mapped, index, texts, analyzer or mapped.analyzer)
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
    known = corpus.frequencies.known
    found = {term: known.get(term) for term in terms}
    if unknown := [term for term, frequency in found.items() if frequency is None]:
        parts = yield from all_of(
            _frequencies(mapped, index, unknown) for mapped, index in target.places.values()
        )
        learnt = dict.fromkeys(unknown, 0j) | _added(parts)
        corpus.frequencies.learn(learnt)
        found |= learnt
    return found  # type: ignore[return-value]


def _analyse(
    target: TextField, mapped: Field, index: Index, texts: list[str], analyzer: str
) -> Steps[Analysis]:
    counted = must_count(mapped, index)
    vectors = []
    if texts:
        keys = ("0",) if counted else index.routing_keys
        vectors = yield from _on_shards(mapped, keys, texts, analyzer, offsets=True)
    spans = _spans(vectors[0], " ".join(texts)) if vectors else {}
    if counted:
        return Analysis(spans, *(yield from _counted(target, mapped, index, list(spans))))
    frequencies = _summed(vectors)
    if not vectors:  # a text without terms brings no totals, so send any term
        vectors = yield from _on_shards(mapped, index.routing_keys, ["x"], "keyword")
    each = (vector.field_statistics for vector in vectors)
    totals = Totals.sum((s.doc_count, s.sum_ttf, s.sum_doc_freq) for s in each)
    return Analysis(spans, frequencies, totals)


def _spans(vector: TermVector, text: str) -> dict[str, list[Span]]:
    """A synonym of several words gives them all one span. Only its first word is kept."""
    tokens = [(term, token) for term, found in vector.terms.items() for token in found.tokens]
    # The engine counts in UTF-16 units, of which some characters take two.
    wide = not text.isascii() and max(text) > "\uffff"
    ends = list(accumulate(1 + (letter > "\uffff") for letter in text)) if wide else None
    firsts: dict[Span, int] = {}
    spans: dict[str, list[Span]] = {}
    for term, token in sorted(tokens, key=lambda pair: pair[1].position):
        span = token.start_offset, token.end_offset
        span = (bisect_right(ends, span[0]), bisect_right(ends, span[1])) if ends else span
        if firsts.setdefault(span, token.position) == token.position:
            places = spans.setdefault(term, [])
            places += [span] * (places[-1:] != [span])
    return spans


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
    first = {"offsets": True, "positions": True} if offsets else {}
    entries = [
        mapped.artificial(texts, key, analyzer, term_statistics=True, **({} if n else first))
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

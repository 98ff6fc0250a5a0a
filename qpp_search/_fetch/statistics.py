"""A field's statistics over the shards of the indices searched.

The engine keeps them shard by shard, so each shard is sent a made-up document of the terms.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from qpp_search._dsl.replies import TermVector
from qpp_search._dsl.words import Span
from qpp_search._fetch.corpus import Analysis, Corpus, Frequency, Totals
from qpp_search._fetch.counting import count_documents, count_occurrences, count_totals
from qpp_search._fetch.steps import Steps, all_of, ask_vectors
from qpp_search._fetch.text_fields import IndexPart, TextField

Token = tuple[int, str, int, int]  # its position, its term, and where it starts and ends
_Weighted = list[tuple[TermVector, float]]  # each shard's answer, and what it counts for


class Tokenized(NamedTuple):
    """What the engine says of a text."""

    tokens: list[Token]  # in order
    frequencies: dict[str, Frequency]
    totals: Totals


def analyse(target: TextField, texts: list[str], analyzer: str | None = None) -> Steps[Analysis]:
    """The terms of some texts, their frequencies and the field's totals, as a rule in one request.

    The spans are those in the texts joined by spaces. By default the analyzer is the documents'.
    """
    if target.is_uniform:
        tokens, frequencies, totals = yield from tokenize(target, texts, analyzer)
        return Analysis(spans_of(tokens), frequencies, totals)
    parts = yield from all_of(_tokenize(target, part, texts, analyzer) for part in target.parts)
    spans = {term: spans for part in parts for term, spans in spans_of(part.tokens).items()}
    # An index with another analyzer gives other terms, and may hold the rest all the same.
    rest = yield from all_of(
        _frequencies(part, lacking)
        for part, found in zip(target.parts, parts, strict=True)
        if (lacking := [term for term in spans if term not in found.frequencies])
    )
    frequencies = _added([*(part.frequencies for part in parts), *rest])
    return Analysis(spans, frequencies, Totals.sum(part.totals for part in parts))


def tokenize(
    target: TextField, texts: list[str], analyzer: str | None = None, bare: list[str] | None = None
) -> Steps[Tokenized]:
    """For a field that `is_uniform`. One shard gives the tokens, and the others are sent `bare`."""
    if len(target.parts) == 1:
        return (yield from _tokenize(target, target.parts[0], texts, analyzer, bare))
    parts = yield from all_of(
        _tokenize(target, part, texts, analyzer, bare, placed=not number or part.must_count)
        for number, part in enumerate(target.parts)
    )
    frequencies = _added(part.frequencies for part in parts)
    return Tokenized(parts[0].tokens, frequencies, Totals.sum(part.totals for part in parts))


def spans_of(tokens: Iterable[Token]) -> dict[str, list[Span]]:
    """A synonym of several words gives them all one span. Only its first word is kept."""
    firsts: dict[Span, int] = {}
    spans: dict[str, list[Span]] = {}
    for position, term, start, end in tokens:
        span = start, end
        if firsts.setdefault(span, position) == position:
            places = spans.setdefault(term, [])
            places += [span] * (places[-1:] != [span])
    return spans


def look_up(target: TextField, corpus: Corpus, terms: Iterable[str]) -> Steps[dict[str, Frequency]]:
    """The frequencies of terms that are already analysed. Only unknown ones are asked for."""
    known = corpus.frequencies.known
    found = {term: known.get(term) for term in terms}
    if unknown := [term for term, frequency in found.items() if frequency is None]:
        parts = yield from all_of(_frequencies(part, unknown) for part in target.parts)
        learnt = dict.fromkeys(unknown, 0j) | _added(parts)
        corpus.frequencies.learn(learnt)
        found |= learnt
    return found  # type: ignore[return-value]


def _tokenize(
    target: TextField,
    part: IndexPart,
    texts: list[str],
    analyzer: str | None,
    bare: list[str] | None = None,
    placed: bool = True,
) -> Steps[Tokenized]:
    analyzer, vectors = analyzer or part.mapped.analyzer, []
    if texts:
        vectors = yield from _on_shards(part, bare or texts, analyzer, texts if placed else None)
    tokens = _tokens(vectors[0][0], " ".join(texts)) if vectors and placed else []
    if part.must_count:
        return Tokenized(tokens, *(yield from _counted(target, part, list(spans_of(tokens)))))
    frequencies = _summed(vectors)
    if not vectors:  # a text without terms brings no totals, so send any term
        vectors = yield from _on_shards(part, ["x"], "keyword")
    each = ((vector.field_statistics, weight) for vector, weight in vectors)
    totals = Totals.sum((s.doc_count * w, s.sum_ttf * w, s.sum_doc_freq * w) for s, w in each)
    return Tokenized(tokens, frequencies, totals)


def _tokens(vector: TermVector, text: str) -> list[Token]:
    tokens = sorted(
        (token.position, term, token.start_offset, token.end_offset)
        for term, found in vector.terms.items()
        for token in found.tokens
    )
    if text.isascii() or max(text) <= "\uffff":
        return tokens
    # The engine counts in UTF-16 units, of which some characters take two.
    ends = list(accumulate(1 + (letter > "\uffff") for letter in text))
    return [(at, term, bisect_right(ends, a), bisect_right(ends, b)) for at, term, a, b in tokens]


def _counted(
    target: TextField, part: IndexPart, terms: list[str]
) -> Steps[tuple[dict[str, Frequency], Totals]]:
    mapped, index, weight = part.mapped, part.index, part.weight
    # The totals last as long as the layout, which is read again when a frequency moves.
    known = target.counted_totals.get(mapped.index)
    branches: list[Steps[Any]] = [
        count_documents(mapped, index, terms),
        count_occurrences(mapped, index, terms),
        *(count_totals(mapped, index, n) for n in range(0 if known else index.shards)),
    ]
    documents, occurrences, *shards = yield from all_of(branches)
    totals = target.counted_totals[mapped.index] = known or Totals.sum(shards)
    counts = zip(terms, documents, occurrences, strict=True)
    frequencies = {term: complex(n * weight, times * weight) for term, n, times in counts}
    return frequencies, Totals.sum([[each * weight for each in totals]])


def _frequencies(part: IndexPart, terms: list[str]) -> Steps[dict[str, Frequency]]:
    if part.must_count:
        counts = yield from count_documents(part.mapped, part.index, terms)
        return {t: complex(n * part.weight, math.nan) for t, n in zip(terms, counts, strict=True)}
    # The keyword analyzer keeps stems from being stemmed again.
    return _summed((yield from _on_shards(part, terms, "keyword")))


def _on_shards(
    part: IndexPart, texts: list[str], analyzer: str, placed: list[str] | None = None
) -> Steps[_Weighted]:
    """Each shard's term vector of `texts`. The first reads `placed` instead, and gives offsets."""
    mapped, keys = part.mapped, {"0": 1.0} if part.must_count else part.keys
    entries = [
        mapped.artificial(placed, key, analyzer, term_statistics=True, offsets=True, positions=True)
        if placed and not number
        else mapped.artificial(texts, key, analyzer, term_statistics=True)
        for number, key in enumerate(keys)
    ]
    documents = yield from ask_vectors(mapped.index, entries)
    weighted = zip(documents, keys.values(), strict=True)
    return [(vector, weight) for document, weight in weighted if (vector := document.vector)]


def _summed(vectors: _Weighted) -> dict[str, Frequency]:
    total: dict[str, Frequency] = {}
    for vector, weight in vectors:
        for term, found in vector.terms.items():
            total[term] = total.get(term, 0) + complex(found.doc_freq, found.ttf) * weight
    return total


def _added(parts: Iterable[dict[str, Frequency]]) -> dict[str, Frequency]:
    parts = iter(parts)
    total = dict(next(parts, {}))
    for part in parts:
        for term, value in part.items():
            total[term] = total.get(term, 0) + value
    return total

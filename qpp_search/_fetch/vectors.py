"""The top hits' term vectors, weighted and cached.

A hit that holds its text is analysed from that text, so no write can come between the two.
Of any other, the text or the vector is fetched by its id.
"""

import re
from collections.abc import Hashable
from itertools import chain
from typing import NamedTuple

import numpy as np

from qpp_search._dsl import Json
from qpp_search._dsl.mapping import Field
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import texts_at
from qpp_search._fetch.corpus import Corpus
from qpp_search._fetch.hits import TopHits, fetch_sources, holds, is_current
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.lru import Cache
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.shard_sample import SAMPLED_SHARDS
from qpp_search._fetch.statistics import look_up
from qpp_search._fetch.steps import Steps, ask_vectors
from qpp_search._fetch.vector import (
    EMPTY,
    FieldVectors,
    Occurrences,
    Tokens,
    Vector,
    tokens_in,
    weigh,
)
from qpp_search._fetch.word_table import read_by_word

LONGEST_TEXT = 100_000  # characters that are read of one field

_LONG = 1000  # words in a field's usual text, from which some are likely to need cutting
_LAST_WORD, _LONGEST_WORD = re.compile(r"\s\S*\Z"), 100
_GAP = 100  # positions that the engine leaves between two values of a field


class _Miss(NamedTuple):
    """A hit whose vector is not cached, and its text if it holds that."""

    rank: int
    hit: Json
    field: Field
    texts: tuple[str, ...] | None


def fetch_vectors(
    top: TopHits, reading: Reading, corpus: Corpus, layout: IndexLayout, cache: Cache[Vector]
) -> Steps[FieldVectors]:
    """Each hit's vector of this field, from the cache or from the engine."""
    target, result = reading.target, FieldVectors([EMPTY] * len(top.hits), None)
    held = {name for name, (field, _) in target.places.items() if holds(top.kept, field)}
    wanted: list[tuple[int, Json, Field, tuple[str, ...] | None]] = []
    keys: list[Hashable] = []
    for rank, hit in enumerate(top.hits):
        if "_index" not in hit or "_id" not in hit:
            raise Unavailable("no_ranking")
        if (name := hit["_index"]) not in target.places:
            continue
        field, index = target.places[name]
        texts = None
        if name in held and "_source" in hit:
            if not (texts := texts_at(hit["_source"], field.sources)):
                continue
            keys.append((corpus.serial, name, hash(texts)))
        elif not field.has_text:
            raise Unavailable("no_term_vectors", field.name)
        elif "_seq_no" in hit:
            # A recreated index repeats these numbers, so they last only as long as its stamp.
            change = (hit["_seq_no"], hit.get("_primary_term"), index.stamp or layout.serial)
            keys.append((corpus.serial, name, hit["_id"], hit.get("_routing"), *change))
        else:
            keys.append(None)
        wanted.append((rank, hit, field, texts))

    misses = {}
    for miss, key, vector in zip(wanted, keys, cache.get_many(keys), strict=True):
        if vector is None:
            misses[miss[0]] = (_Miss(*miss), key)
        else:
            result.vectors[miss[0]] = vector
    if misses:
        read = yield from _read([miss for miss, _ in misses.values()], reading, corpus, result)
        for rank, vector in read.items():
            result.vectors[rank] = vector
            if key := misses[rank][1]:
                cache.put(key, vector)
    return result


def _read(
    misses: list[_Miss], reading: Reading, corpus: Corpus, result: FieldVectors
) -> Steps[dict[int, Vector]]:
    """The vector of each miss, by rank. One that cannot be had is left out."""
    misses = yield from _with_texts(misses, reading, result)
    cut = {miss.rank for miss in misses if sum(map(len, miss.texts or ())) > LONGEST_TEXT}
    misses = [m._replace(texts=_start_of(m.texts or ())) if m.rank in cut else m for m in misses]
    if reading.has_table:
        ranks, texts = [miss.rank for miss in misses], [" ".join(m.texts or ()) for m in misses]
        tokens = yield from read_by_word(reading, corpus, texts)
    else:
        found = yield from _occurrences(misses, result)
        frequencies = yield from look_up(reading.target, corpus, chain(*found.values()))
        ranks, tokens = list(found), _without_gaps(tokens_in(list(found.values()), frequencies))
    if len(tokens.terms) and not corpus.totals.documents:
        raise Unavailable(
            "too_large", f"shards ({SAMPLED_SHARDS}) for a field that few of them fill"
        )
    vectors = zip(ranks, weigh(tokens, reading, corpus), strict=True)
    return {rank: v._replace(is_cut=True) if rank in cut else v for rank, v in vectors}


def _with_texts(misses: list[_Miss], reading: Reading, result: FieldVectors) -> Steps[list[_Miss]]:
    """With the text of each that is not to be read by its id."""
    prefers_text = reading.has_table or reading.survey.words > _LONG
    lacking = [
        miss
        for miss in misses
        if miss.texts is None
        and ((prefers_text and miss.field.in_source) or not miss.field.available_by_id)
    ]
    if not lacking:
        return misses
    paths = sorted({path for miss in lacking for path in miss.field.sources})
    fetched = yield from fetch_sources([miss.hit for miss in lacking], paths)
    sources = {miss.rank: source for miss, source in zip(lacking, fetched, strict=True)}
    readable = []
    for miss in misses:
        if miss.rank not in sources:
            readable.append(miss)
        elif (source := sources[miss.rank]) is None:
            result.problem = Unavailable("documents_changed")
        else:
            readable.append(miss._replace(texts=texts_at(source, miss.field.sources)))
    return readable


def _start_of(texts: tuple[str, ...]) -> tuple[str, ...]:
    """The first `LONGEST_TEXT` characters, less a word that they would cut in two."""
    kept: list[str] = []
    left = LONGEST_TEXT
    for text in texts:
        if len(text) > left:
            last = _LAST_WORD.search(text, max(left - _LONGEST_WORD, 0), left + 1)
            return (*kept, text[: last.start() if last else left])
        kept.append(text)
        left -= len(text)
    return tuple(kept)


def _occurrences(misses: list[_Miss], result: FieldVectors) -> Steps[dict[int, Occurrences]]:
    entries = [
        field.by_id(hit, positions=True)
        if texts is None
        else field.artificial(texts, routing=str(hit["_id"]), positions=True)
        for _, hit, field, texts in misses
    ]
    documents = yield from ask_vectors(misses[0].field.index if misses else "", entries)
    counts = {}
    for miss, document in zip(misses, documents, strict=True):
        if miss.texts is None and not is_current(miss.hit, document.found, document.version):
            result.problem = Unavailable("documents_changed")
        else:
            terms = document.vector.terms if document.vector else {}
            counts[miss.rank] = {
                term: [token.position for token in found.tokens] or [-1] * found.term_freq
                for term, found in terms.items()
            }
    return counts


def _without_gaps(tokens: Tokens) -> Tokens:
    """With positions as if the values of an array or of `copy_to` were one text."""
    for places in np.split(tokens.positions, tokens.rows.searchsorted(range(1, tokens.size))):
        if places.max(initial=0) >= _GAP:
            ordered = np.sort(places)
            gaps = np.diff(ordered, prepend=0) // _GAP
            places[:] -= gaps.cumsum()[ordered.searchsorted(places)] * _GAP
    return tokens

"""The top hits' term vectors, weighted and cached.

A hit that holds its text is analysed from that text, so no write can come between the two.
Any other is fetched by its id.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpp_search._dsl import Json
from qpp_search._dsl.mapping import Field
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import texts_at
from qpp_search._fetch.hits import TopHits, fetch_sources, holds, is_current
from qpp_search._fetch.layout import IndexLayout
from qpp_search._fetch.lru import Cache
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.statistics import Corpus, Frequency, look_up
from qpp_search._fetch.steps import Steps, ask_vectors
from qpp_search._fetch.text_fields import TextField
from qpp_search._fetch.word_table import Occurrences, read_by_word
from qpp_search.predictors._bm25 import doc_freq_of, idf
from qpp_search.predictors._evidence import Documents
from qpp_search.predictors._geometry import Ints

MAX_DOCUMENT = 1_000_000  # characters in one field

_GAP = 100  # positions that the engine leaves between two values of a field
_CELL = np.dtype([("term", "i8"), ("count", "f4"), ("idf", "f4"), ("background", "f4")])


class Vector(NamedTuple):
    """The terms of one field of one hit, with their weights."""

    cells: bytes  # a `_CELL` for each term; bytes, since they join faster than arrays
    spelling: str  # the terms, joined by NUL
    positions: bytes  # an int32 for each occurrence, term by term; negative if they are not kept
    extent: int  # the position after its last

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return len(self.cells) + len(self.positions) + self.spelling.__sizeof__() + 100

    @property
    def terms(self) -> list[str]:
        """As they are spelt."""
        return self.spelling.split("\0") if self.cells else []

    def cell(self, term: str, reading: Reading, corpus: Corpus) -> tuple[float, Frequency]:
        """How often it holds a term, and the frequency that the term was weighted by."""
        _, count, rarity, share = np.frombuffer(self.cells, _CELL)[self.terms.index(term)].tolist()
        documents = float(doc_freq_of(rarity, corpus.totals.documents))
        return count, complex(documents, share * reading.words_in(corpus.totals))


EMPTY = Vector(b"", "", b"", 0)


@dataclass
class FieldVectors:
    """One field's vectors for the top hits."""

    vectors: list[Vector]  # for each hit
    problem: Unavailable | None  # why one of them is empty


class _Miss(NamedTuple):
    """A hit whose vector is not cached, and its text if it holds that."""

    rank: int
    hit: Json
    field: Field
    texts: tuple[str, ...] | None


def term_id(target: TextField, term: str) -> int:
    """Python's own hash, which a string already carries, so that no vocabulary has to be kept."""
    return hash(term) ^ hash(target.name)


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


def as_documents(fields: list[FieldVectors]) -> Documents:
    """The vectors of all fields, as the predictors read them."""
    size = len(fields[0].vectors)
    pieces = [v.cells for hit in zip(*(f.vectors for f in fields), strict=True) for v in hit]
    cells = np.frombuffer(b"".join(pieces), _CELL)
    owners = np.arange(len(pieces)) // len(fields)
    rows = owners.repeat([len(piece) // _CELL.itemsize for piece in pieces])
    counts, weights, background = (
        cells[n].astype(np.float64) for n in ("count", "idf", "background")
    )
    return Documents(size, rows, cells["term"].copy(), counts, weights, background)


def positions_of(fields: list[FieldVectors], size: int) -> Ints | None:
    """Where each occurrence in `as_documents` stands, for the first hits. None if that is unknown.

    A hit's fields count as one text, with the last of them first.
    """
    hits = list(zip(*(field.vectors[:size] for field in fields), strict=True))
    positions = np.frombuffer(b"".join(v.positions for hit in hits for v in hit), np.int32)
    if not len(positions) or positions.min() < 0:
        return None
    if len(fields) == 1:
        return positions.astype(np.int64)
    starts = [sum(v.extent for v in hit[n + 1 :]) for hit in hits for n in range(len(hit))]
    sizes = [len(v.positions) // positions.itemsize for hit in hits for v in hit]
    return np.asarray(positions + np.repeat(starts, sizes))


def _read(
    misses: list[_Miss], reading: Reading, corpus: Corpus, result: FieldVectors
) -> Steps[dict[int, Vector]]:
    """The vector of each miss, by rank. One that cannot be had is left out."""
    misses = yield from _with_texts(misses, reading, result)
    if reading.by_word:
        documents = [miss.texts or () for miss in misses]
        each, frequencies = yield from read_by_word(reading.target, corpus, documents)
        counts = {miss.rank: terms for miss, terms in zip(misses, each, strict=True)}
    else:
        counts = yield from _occurrences(misses, result)
        frequencies = yield from look_up(reading.target, corpus, chain(*counts.values()))
    weighted = weigh(list(counts.values()), frequencies, reading, corpus)
    return dict(zip(counts, weighted, strict=True))


def _with_texts(misses: list[_Miss], reading: Reading, result: FieldVectors) -> Steps[list[_Miss]]:
    """With the text of each that cannot be read by its id."""
    lacking = [
        miss
        for miss in misses
        if miss.texts is None and (reading.by_word or not miss.field.available_by_id)
    ]
    paths = sorted({path for miss in lacking for path in miss.field.sources})
    fetched = yield from fetch_sources([miss.hit for miss in lacking], paths)
    sources = {miss.rank: source for miss, source in zip(lacking, fetched, strict=True)}
    readable = []
    for miss in misses:
        if (source := sources.get(miss.rank, {})) is None:
            result.problem = Unavailable("documents_changed")
            continue
        texts = texts_at(source, miss.field.sources) if miss.rank in sources else miss.texts
        if sum(map(len, texts or ())) > MAX_DOCUMENT:
            result.problem = Unavailable("document_too_large", miss.field.name)
        else:
            readable.append(miss._replace(texts=texts))
    return readable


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


def weigh(
    documents: list[Occurrences],
    frequencies: dict[str, Frequency],
    reading: Reading,
    corpus: Corpus,
) -> list[Vector]:
    """A vector for each document."""
    terms = list(chain(*documents))
    known = np.fromiter(map(frequencies.__getitem__, terms), np.complex128, len(terms))
    cells = np.empty(len(terms), _CELL)
    cells["term"] = np.fromiter(map(hash, terms), np.int64) ^ term_id(reading.target, "")
    cells["count"] = [len(places) for document in documents for places in document.values()]
    cells["idf"] = idf(known.real, corpus.totals.documents)
    cells["background"] = np.maximum(known.imag, 1) / max(reading.words_in(corpus.totals), 1)
    ends = accumulate(map(len, documents))
    vectors = []
    for document, end in zip(documents, ends, strict=True):
        own, places = cells[end - len(document) : end], _without_gaps(document)
        extent = int(places.max(initial=-1)) + 1
        vectors.append(Vector(own.tobytes(), "\0".join(document), places.tobytes(), extent))
    return vectors


def _without_gaps(document: Occurrences) -> NDArray[np.int32]:
    """Its positions, as if the values of an array or of `copy_to` were one text."""
    places = np.fromiter(chain(*document.values()), np.int32)
    if places.max(initial=0) >= _GAP:
        ordered = np.sort(places)
        gaps = np.diff(ordered, prepend=0) // _GAP
        places -= gaps.cumsum()[ordered.searchsorted(places)] * _GAP
    return places

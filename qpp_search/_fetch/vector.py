"""The terms of one field of one hit, in the compact form in which they are cached."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qpp_search._dsl.reasons import Unavailable
from qpp_search._fetch.corpus import Corpus, Frequency
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.text_fields import TextField
from qpp_search.predictors._bm25 import doc_freq_of, idf
from qpp_search.predictors._evidence import Documents
from qpp_search.predictors._geometry import Ints

Occurrences = dict[str, list[int]]  # the positions of each term in a document; -1 if unknown

_CELL = np.dtype([("term", "i8"), ("count", "f4"), ("idf", "f4"), ("background", "f4")])
_TERM_BITS = 52  # of a sort key, which leaves room above for a document's number
_POSITION_BYTES = 4


class Vector(NamedTuple):
    """The terms of one field of one hit, with their weights."""

    cells: bytes  # a `_CELL` for each term; bytes, since they join faster than arrays
    spelling: str  # the terms, joined by NUL
    positions: bytes  # an int32 for each occurrence, term by term; negative if they are not kept
    is_cut: bool = False  # only the start of the text was read

    @property
    def nbytes(self) -> int:
        """Its weight in a cache."""
        return len(self.cells) + len(self.positions) + self.spelling.__sizeof__() + 100

    @property
    def terms(self) -> list[str]:
        """As they are spelt, in no order."""
        return self.spelling.split("\0") if self.cells else []

    def cell(self, term: str, reading: Reading, corpus: Corpus) -> tuple[float, Frequency]:
        """How often it holds a term, and the frequency that the term was weighted by."""
        _, count, rarity, share = np.frombuffer(self.cells, _CELL)[self.terms.index(term)].tolist()
        documents = float(doc_freq_of(rarity, corpus.totals.documents))
        return count, complex(documents, share * reading.words_in(corpus.totals))


EMPTY = Vector(b"", "", b"")


@dataclass
class FieldVectors:
    """One field's vectors for the top hits."""

    vectors: list[Vector]  # for each hit
    problem: Unavailable | None  # why one of them is empty

    @property
    def is_cut(self) -> bool:
        """Whether any of them is."""
        return any(vector.is_cut for vector in self.vectors)


class Tokens(NamedTuple):
    """The tokens of `size` documents. Each array has an entry for each token."""

    size: int
    rows: Ints  # its document
    terms: Ints  # the `hash` of its term
    positions: Ints
    frequencies: NDArray[np.complex128]
    spellings: Mapping[Any, str]  # by `hash`


def term_id(target: TextField, term: str) -> int:
    """Python's own hash, which a string already carries, so that no vocabulary has to be kept."""
    return hash(term) ^ hash(target.name)


def tokens_in(documents: list[Occurrences], frequencies: Mapping[str, Frequency]) -> Tokens:
    """The same, as arrays."""
    terms, places = list(chain(*documents)), [p for each in documents for p in each.values()]
    counts = np.fromiter(map(len, places), np.int64, len(places))
    return Tokens(
        len(documents),
        np.arange(len(documents)).repeat(list(map(len, documents))).repeat(counts),
        np.fromiter(map(hash, terms), np.int64, len(terms)).repeat(counts),
        np.fromiter(chain(*places), np.int64),
        np.fromiter(map(frequencies.__getitem__, terms), np.complex128, len(terms)).repeat(counts),
        dict(zip(map(hash, terms), terms, strict=True)),
    )


def weigh(tokens: Tokens, reading: Reading, corpus: Corpus) -> list[Vector]:
    """A vector for each document."""
    keys = (tokens.rows << _TERM_BITS) | (tokens.terms & (2**_TERM_BITS - 1))
    order = keys.argsort()
    keys = keys[order]
    edges = np.ones(len(keys) + 1, dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=edges[1:-1])
    (starts,) = edges.nonzero()  # of each cell's tokens, and the end of the last
    firsts = order[starts[:-1]]
    terms, known = tokens.terms[firsts], tokens.frequencies[firsts]
    cells = np.empty(len(firsts), _CELL)
    cells["term"] = terms ^ term_id(reading.target, "")
    cells["count"] = starts[1:] - starts[:-1]
    cells["idf"] = idf(known.real, corpus.totals.documents)
    cells["background"] = np.maximum(known.imag, 1) / max(reading.words_in(corpus.totals), 1)

    packed, positions = cells.tobytes(), tokens.positions[order].astype(np.int32).tobytes()
    spellings = list(map(tokens.spellings.__getitem__, terms.tolist()))
    ends = tokens.rows[firsts].searchsorted(np.arange(tokens.size + 1))
    bounds = zip(
        pairwise(ends.tolist()), pairwise((starts[ends] * _POSITION_BYTES).tolist()), strict=True
    )
    size = _CELL.itemsize
    return [
        Vector(packed[a * size : b * size], "\0".join(spellings[a:b]), positions[first:last])
        for (a, b), (first, last) in bounds
    ]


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
    hits = zip(*(field.vectors[:size] for field in fields), strict=True)
    pieces = [vector.positions for hit in hits for vector in hit]
    positions = np.frombuffer(b"".join(pieces), np.int32).astype(np.int64)
    if not len(positions) or positions.min() < 0:
        return None
    if len(fields) > 1:
        owners = np.arange(len(pieces)).repeat([len(p) // _POSITION_BYTES for p in pieces])
        extents = np.zeros(len(pieces), np.int64)
        np.maximum.at(extents, owners, positions + 1)
        by_hit = extents.reshape(-1, len(fields))
        positions += (by_hit.sum(axis=1, keepdims=True) - by_hit.cumsum(axis=1)).ravel()[owners]
    return positions

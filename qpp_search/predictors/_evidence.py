"""Everything known about one search, as arrays: the input of each predictor and of difficulty."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qpp_search.predictors._geometry import (
    Floats,
    Ints,
    cosine_distances,
    merge_distances,
    sparse_distances,
)


@dataclass
class Documents:
    """The terms of the top `size` hits, one cell for each (hit, term), in rank order."""

    size: int
    rows: Ints  # the hit's rank, from 0. A hit without terms has no cell
    terms: Ints  # an id for the pair (field, term); any 64-bit integer
    counts: Floats  # the term's frequency in the hit
    idf: Floats
    background: Floats  # the term's share of its field's tokens in the corpus; NaN if unknown
    _distances: dict[int, Floats] = field(default_factory=dict, repr=False)
    _barcodes: dict[int, Floats] = field(default_factory=dict, repr=False)

    def top(self, k: int) -> Documents:
        """The first k of them."""
        if k >= self.size:
            return self
        end = self.rows.searchsorted(k)
        cells = (self.rows, self.terms, self.counts, self.idf, self.background)
        return Documents(k, *(values[:end] for values in cells))  # type: ignore[arg-type]

    def cells_of(self, terms: list[int]) -> tuple[Ints, Ints]:
        """The cells that hold one of these distinct terms, and which of them each holds."""
        if not terms:
            return self.rows[:0], self.rows[:0]
        order = np.argsort(terms)
        known = np.array(terms)[order]
        places = known[:-1].searchsorted(self.terms)
        (cells,) = (known[places] == self.terms).nonzero()
        return cells, order[places[cells]]

    @cached_property
    def lengths(self) -> Floats:
        """Tokens in each hit."""
        return np.bincount(self.rows, self.counts, self.size).astype(np.float64, copy=False)

    def distances(self, k: int) -> Floats:
        """Cosine distances of tf-idf vectors among those of the top k hits that have terms."""
        if k not in self._distances:
            top = self.top(k)
            self._distances[k] = sparse_distances(
                top.rows, top.terms, top.counts * top.idf, top.size
            )
        return self._distances[k]

    def barcode(self, k: int) -> Floats:
        """Where the top k hits merge, by their terms."""
        if k not in self._barcodes:
            self._barcodes[k] = merge_distances(self.distances(k))
        return self._barcodes[k]


@dataclass
class QueryWords:
    """The query's distinct analysed words. Several fields count as one that holds them all."""

    words: list[str]  # as the user typed them
    counts: Floats  # how often each is in the query
    doc_freq: Floats  # 0 for a word that the corpus lacks
    total_freq: Floats  # NaN if unknown
    doc_count: float
    token_count: float
    in_hits: Floats | None = None  # frequency of each word (column) in each of `Documents` (row)

    def missing_words(self, k: int = 10) -> list[str]:
        """The words that none of the top k hits holds."""
        if self.in_hits is None:
            return []
        held = np.count_nonzero(self.in_hits[:k], axis=0).tolist()
        return [word for word, found in zip(self.words, held, strict=True) if not found]


@dataclass
class Phrasing:
    """Where the top ten hits hold the query's words. There is one entry for each occurrence."""

    typed: list[int]  # the words' columns, in the order typed
    rows: Ints
    columns: Ints
    positions: Ints


@dataclass
class TermMatch:
    """The query's words and the hits' terms, as a model reads them."""

    query: QueryWords
    documents: Documents
    phrasing: Phrasing | None = None
    function_share: float = 0.0  # of the typed words
    by_pieces: bool = False  # the engine scored pieces of words, and no whole ones


@dataclass
class Meaning:
    """An embedder's cosines."""

    cosines: Floats  # of the query with each top hit
    among: Floats  # of the top hits with each other
    suits: bool = True  # False if the model does not know these texts, or reads too little of them
    is_sound: bool = True  # False if it could not match the trial texts
    mark: float = 0.0  # much the same for one model on any machine


@dataclass
class Opinion:
    """What one plain search for the typed text finds, beside a page that it did not make."""

    scores: Floats
    ranks: Floats  # of each top hit of the page among them, from 0; infinite if it is not there
    is_shared: bool  # the page was ranked by the words too, so some agreement is to be expected
    distances: Floats | None = None  # among the vectors of the query, which is first, and the hits


@dataclass
class Evidence:
    """An input that could not be had is None."""

    scores: Floats  # as served, in rank order
    depth: float = math.inf  # `scores` holds every match down to this rank
    text_scores: Floats | None = None  # by the typed text alone, if anything else adds to them
    repeatable: bool = True  # False for vector, hybrid and reranked searches
    query_length: int | None = None  # in tokens
    query: QueryWords | None = None
    documents: Documents | None = None
    # A model reads those two without the fields in which no top hit holds a word.
    as_analysed: TermMatch | None = None
    content: TermMatch | None = None  # with no function words, and each word in any form
    held: TermMatch | None = None  # in its place, if the index keeps no text to count the words in
    opinion: Opinion | None = None
    meaning: Meaning | None = None
    embeddings: Floats | None = None  # a row for each top hit; zeros if it has none
    judge_scores: Floats | None = None  # for each top hit
    judge_suits: bool = True  # False if the judge does not seem to know these texts
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # for `phmcomb`

    @property
    def own_scores(self) -> Floats:
        """Those that the text earned, before any function changed them."""
        bare = self.text_scores
        return self.scores if bare is None or not len(bare) else bare

    @property
    def is_complete(self) -> bool:
        """Whether nothing else matched."""
        return self.repeatable and len(self.own_scores) < self.depth

    def distances(self, k: int) -> Floats:
        """Between the top k hits: by their embeddings if there are any, else by their terms."""
        if self.embeddings is not None:
            return cosine_distances(self.embeddings[:k])
        return self.documents.distances(k) if self.documents else np.zeros((0, 0))

    def barcode(self, k: int) -> Floats:
        """Where the top k hits merge, under `distances`."""
        if self.embeddings is None and self.documents:
            return self.documents.barcode(k)
        return merge_distances(self.distances(k))

"""How often each top hit holds each typed word, and the words' statistics."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from qpp_search._dsl.clause import Loose
from qpp_search._fetch.corpus import Frequency
from qpp_search._fetch.readings import Reading
from qpp_search._fetch.survey import Grain
from qpp_search._fetch.vector import as_documents, term_id
from qpp_search._fetch.views import FieldView
from qpp_search._model.features.group import TOP
from qpp_search._scoring.clearing import Clearing
from qpp_search._scoring.content_match import content_match
from qpp_search._scoring.content_words import function_share
from qpp_search._scoring.typed_words import Term, typed_words
from qpp_search.predictors._evidence import Documents, QueryWords, TermMatch
from qpp_search.predictors._geometry import Floats


class WordMatch:
    """Several fields count as one that holds them all."""

    def __init__(
        self, text: str, views: list[FieldView], loose: Loose, values: list[tuple[str, ...]]
    ) -> None:
        """`values` holds each hit's keywords and numbers, if they were read."""
        self._text, self._views = text, views
        self._words = typed_words(views)
        self._read = [n for n, view in enumerate(views) if not view.reading.is_witness]
        self._matched: set[int] = set()  # the views in which a top hit holds a word
        self._stand_ins: dict[int, Frequency] = {}  # for words that are held in other forms only
        self._cleared_by: dict[int, list[Term]] = {}
        self._in_hits = self._own_counts(self.documents) if self.documents else None
        if self._in_hits is not None and not self._in_hits[:TOP].all():
            clearing = Clearing(text, views, loose, values, self._in_hits[:TOP])
            for column, word in enumerate(self._words):
                if (frequency := clearing.clear(word, column)) is not None:
                    self._stand_ins[column] = frequency
            self._matched |= clearing.matched
            self._cleared_by = clearing.used

    @cached_property
    def documents(self) -> Documents | None:
        """The hits' terms in all the fields that are read. None if they were not fetched."""
        return documents_of(self._views)

    @cached_property
    def query(self) -> QueryWords:
        """The words, with their statistics in all the fields that are read."""
        return self._query(self._read)

    def for_models(self, held_only: bool = False) -> tuple[TermMatch | None, TermMatch | None]:
        """`Evidence.as_analysed` and `Evidence.content`. If `held_only`, hits may have no term."""
        # A field in which no hit holds a word did nothing for the ranking.
        is_narrow = self._matched and self._matched < set(self._read)
        numbers = sorted(self._matched) if is_narrow else self._read
        documents = documents_of(self._views[n] for n in numbers) if is_narrow else self.documents
        if not (documents and (len(documents.rows) or held_only) and self._words):
            return None, None
        query = self._query(numbers) if is_narrow else self.query
        views = {number: self._views[number] for number in numbers}
        if any(view.vectors and view.vectors.is_cut for view in views.values()):
            # Beside whole texts of that length, the start of one would pass for a short text.
            tokens = min(query.token_count, query.doc_count * documents.lengths.max())
            query = replace(query, token_count=tokens)
        analysed = TermMatch(query, documents)
        content = content_match(self._text, analysed, self._words, views, self._cleared_by)
        content.function_share = function_share(self._text)
        content.by_pieces = all(_is_scored_by_pieces(view.reading) for view in views.values())
        return analysed, content

    def _query(self, numbers: Collection[int]) -> QueryWords:
        views = [self._views[n] for n in numbers]
        each = [
            [self._stand_ins[column]]
            if column in self._stand_ins
            else [value for (n, _), value in word.terms.items() if n in numbers] or [0j]
            for column, word in enumerate(self._words)
        ]
        for column, word in enumerate(each):
            # A sample of the shards, or statistics of a moment ago, may lack a word that hits hold.
            if self._in_hits is not None and not any(frequency.real for frequency in word):
                counts = self._in_hits[:, column]
                word[:] = [complex(np.count_nonzero(counts), counts.sum())]
        return QueryWords(
            words=[self._text[slice(*word.spans[0])] for word in self._words],
            counts=np.array([len(word.spans) for word in self._words], dtype=np.float64),
            doc_freq=np.array([max(f.real for f in word) for word in each], dtype=np.float64),
            total_freq=np.array([sum(word).imag for word in each], dtype=np.float64),
            doc_count=max(view.analysis.totals.documents for view in views),
            token_count=sum(view.reading.words_in(view.analysis.totals) for view in views),
            in_hits=self._in_hits,
        )

    def _own_counts(self, documents: Documents) -> Floats:
        terms = [term for word in self._words for term in word.terms]
        if not terms:
            return np.zeros((documents.size, len(self._words)))
        ids = [self._id(term) for term in terms]
        distinct = {each: column for column, each in enumerate(dict.fromkeys(ids))}
        cells, found = documents.cells_of(list(distinct))
        by_term = np.zeros((documents.size, len(distinct)))
        by_term[documents.rows[cells], found] = documents.counts[cells]
        by_term = by_term if len(distinct) == len(ids) else by_term[:, [distinct[i] for i in ids]]
        held = np.count_nonzero(by_term[:TOP], axis=0).tolist()
        self._matched = {number for (number, _), found in zip(terms, held, strict=True) if found}
        sizes = [len(word.terms) for word in self._words]
        if set(sizes) == {1}:
            return by_term
        counts = np.zeros((len(sizes), documents.size))
        np.add.at(counts, np.arange(len(sizes)).repeat(sizes), by_term.T)
        return counts.T

    def _id(self, term: Term) -> int:
        return term_id(self._views[term[0]].reading.target, term[1])


def documents_of(views: Iterable[FieldView]) -> Documents | None:
    """The hits' terms, less the witnesses'. None unless all were fetched."""
    fields = [view.vectors for view in views if not view.reading.is_witness]
    fetched = [each for each in fields if each]
    return as_documents(fetched) if fetched and len(fetched) == len(fields) else None


def _is_scored_by_pieces(reading: Reading) -> bool:
    """A field that no analyzer searches is read in the stead of a subfield of n-grams."""
    return reading.survey.grain is Grain.PIECES or not reading.analyzers

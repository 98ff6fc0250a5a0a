"""The measures of a ranking. They read documents, never the engine's scores or analyzers."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import repeat

import numpy as np

from qpp_search.predictors.geometry import Floats, Ints, merge_distances, sparse_distances
from qpp_search.regression.baseline import Sample
from qpp_search.regression.documents import Document
from qpp_search.regression.grams import grams, word_grams, words
from qpp_search.regression.searching import DEPTH

_K1, _B = 1.2, 0.75
_DISCOUNTS = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
_POWER = 3  # one strong hit is worth more than several fair ones
_FIRST_HITS = 3
_COMMON = 0.5  # a word in a larger share of the documents is never reported


class Statistics:
    """How common each gram is in a sample of documents. Kept in memory only."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._vector = lru_cache(2 * DEPTH)(self._weigh)  # both sides of a query share documents

    @cached_property
    def _counted(self) -> tuple[Counter[str], int]:
        frequencies: Counter[str] = Counter()
        length = 0
        for counts in map(grams, self._texts):
            frequencies.update(counts.keys())
            length += counts.total()
        return frequencies, length

    @cached_property
    def _weights(self) -> dict[str, float]:
        return {gram: _idf(count, len(self._texts)) for gram, count in self._counted[0].items()}

    def summary(self, fields: list[str]) -> Sample:
        return Sample(fields, len(self._texts), max(1, round(self._counted[1] / len(self._texts))))

    def frequencies(self, query: str) -> list[int]:
        return [self._counted[0][gram] for gram in grams(query)]

    def coherence(self, documents: Sequence[Document]) -> float | None:
        """The mean similarity along the documents' minimum spanning tree. None below two."""
        if len(documents) < 2:
            return None
        columns, values = zip(*(self._vector(document.text) for document in documents), strict=True)
        rows = np.repeat(np.arange(len(documents)), [len(each) for each in columns])
        cells = rows, np.concatenate(columns), np.concatenate(values)
        edges = merge_distances(sparse_distances(*cells, len(documents))) if len(rows) else rows
        return 1 - float(edges.mean()) if len(edges) else None

    def _weigh(self, text: str) -> tuple[Ints, Floats]:
        counts = grams(text)
        weights = map(self._weights.get, counts, repeat(_idf(0, len(self._texts))))
        values = 1 + np.log(np.fromiter(counts.values(), float))
        return np.fromiter(map(hash, counts), np.int64), values * np.fromiter(weights, float)


class Referee:
    """BM25 on the grams of one query, with the statistics that the baseline froze."""

    def __init__(self, query: str, frequencies: Sequence[int], sample: Sample) -> None:
        counts = grams(query)
        self._query, self._sample = query, sample
        self._frequencies = dict(zip(counts, frequencies, strict=True))
        self._weights = {
            gram: counts[gram] * _idf(frequency, sample.documents)
            for gram, frequency in self._frequencies.items()
        }

    def match(self, document: Document) -> float:
        """From 0 to 1. Rounded as in the file, so that a saved baseline gives the same verdict."""
        counts = document.grams
        half = _K1 * (1 - _B + _B * counts.total() / self._sample.mean_length)
        score = sum(
            weight * count / (count + half)
            for gram, weight in self._weights.items()
            if (count := counts.get(gram))
        )
        return round(score / sum(self._weights.values()), 3) if score else 0.0

    def unmatched(self, ranking: Sequence[Document]) -> list[str]:
        """The query's telling words that none of the first hits holds in any form."""
        first = ranking[:_FIRST_HITS]
        return [
            word
            for word in dict.fromkeys(words(self._query))
            if self._is_telling(word) and not any(_holds(document, word) for document in first)
        ]

    def _is_telling(self, word: str) -> bool:
        rarest = min(self._frequencies[gram] for gram in word_grams(word))
        return rarest <= _COMMON * self._sample.documents


def strength(gains: Sequence[float]) -> float:
    """One figure from 0 to 1 for a ranking, weighted by rank as nDCG is."""
    total = sum(gain**_POWER * weight for gain, weight in zip(gains, _DISCOUNTS, strict=False))
    return math.pow(total / sum(_DISCOUNTS), 1 / _POWER)


def _holds(document: Document, word: str) -> bool:
    pieces = word_grams(word)
    return pieces[0] in document.grams and 2 * sum(p in document.grams for p in pieces) >= len(
        pieces
    )


def _idf(frequency: int, documents: int) -> float:
    return math.log(1 + (documents - frequency + 0.5) / (frequency + 0.5))

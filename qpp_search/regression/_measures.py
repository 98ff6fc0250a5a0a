"""The measures of a ranking. They read documents, never the engine's scores or analyzers."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import repeat

import numpy as np

from qpp_search.predictors._bm25 import DISCOUNT, idf, saturation
from qpp_search.predictors._geometry import Floats, Ints, merge_distances, sparse_distances
from qpp_search.regression._baseline import Sample
from qpp_search.regression._documents import HitText
from qpp_search.regression._grams import grams, word_grams, words
from qpp_search.regression._searching import DEPTH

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

    def summary(self, fields: list[str]) -> Sample:
        """What a baseline keeps of the sample."""
        return Sample(fields, len(self._texts), max(1, round(self._counted[1] / len(self._texts))))

    def frequencies(self, query: str) -> list[int]:
        """How many of the documents hold each gram of the query."""
        return [self._counted[0][gram] for gram in grams(query)]

    def coherence(self, documents: Sequence[HitText]) -> float | None:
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
        frequencies = np.fromiter(map(self._counted[0].get, counts, repeat(0)), float)
        values = 1 + np.log(np.fromiter(counts.values(), float))
        return np.fromiter(map(hash, counts), np.int64), values * idf(frequencies, len(self._texts))


class Referee:
    """BM25 on the grams of one query, with the statistics that the baseline froze."""

    def __init__(self, query: str, frequencies: Sequence[int], sample: Sample) -> None:
        counts = grams(query)
        self._query, self._sample = query, sample
        self._frequencies = dict(zip(counts, frequencies, strict=True))
        self._weights = idf(frequencies, sample.documents) * list(counts.values())

    def match(self, document: HitText) -> float:
        """From 0 to 1. Rounded as in the file, so that a saved baseline gives the same verdict."""
        held = np.fromiter(map(document.grams.get, self._frequencies, repeat(0)), float)
        score = self._weights @ saturation(held, document.grams.total() / self._sample.mean_length)
        return round(float(score / self._weights.sum()), 3) if score else 0.0

    def unmatched(self, ranking: Sequence[HitText]) -> list[str]:
        """The query's telling words that none of the first hits holds in any form."""
        first = ranking[:_FIRST_HITS]
        return [
            word
            for word in dict.fromkeys(words(self._query))
            if self._is_telling(word) and not any(_holds(document, word) for document in first)
        ]

    def holders(self, word: str) -> int:
        """About how many sampled documents hold this word of the query."""
        return min(self._frequencies[gram] for gram in word_grams(word))

    def _is_telling(self, word: str) -> bool:
        return self.holders(word) <= _COMMON * self._sample.documents


def strength(gains: Sequence[float]) -> float:
    """One figure for a ranking, weighted by rank as nDCG is."""
    return math.pow(np.power(gains, _POWER) @ DISCOUNT[: len(gains)] / DISCOUNT.sum(), 1 / _POWER)


def standard_error(values: Sequence[float]) -> float:
    """Of their mean. One value says nothing about it."""
    return float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.inf


def _holds(document: HitText, word: str) -> bool:
    pieces = word_grams(word)
    return pieces[0] in document.grams and 2 * sum(p in document.grams for p in pieces) >= len(
        pieces
    )

"""Where a hit holds the query's words, which BM25 on their pieces does not see.

The weights are rounded from a regression on the benchmark's design tasks.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from qpp_search.predictors._bm25 import idf
from qpp_search.regression._baseline import Sample
from qpp_search.regression._documents import HitText
from qpp_search.regression._grams import words
from qpp_search.regression._measures import Referee

_PAIRS, _COVERAGE, _OPENING, _LENGTH = 1.0, 0.7, 0.3, -0.07
_OPENING_WORDS = 10
_STEM = 5  # letters
_FILLER = 0.3  # a word in this share of the documents may stand between two that belong together


class WordPlacing:
    """Raises a hit's score for holding all the words, side by side, early and in a short text."""

    def __init__(self, query: str, referee: Referee, sample: Sample) -> None:
        typed = words(query)
        holders = {word[:_STEM]: referee.holders(word) for word in typed}
        counts = Counter(word[:_STEM] for word in typed)
        rarities = idf(list(holders.values()), sample.documents).tolist()
        self._words = {s: r * counts[s] ** 0.5 for s, r in zip(holders, rarities, strict=True)}
        telling = (w[:_STEM] for w in typed if holders[w[:_STEM]] < _FILLER * sample.documents)
        self._pairs = {pair: sum(map(self._words.__getitem__, pair)) for pair in pairwise(telling)}
        self._mean_length = sample.mean_length

    def adjusted(
        self, matches: Sequence[float], documents: Sequence[HitText | None]
    ) -> list[float]:
        """Scores a document that is gone like those that match as well. One must be left."""
        factors = np.array([self._factor(each) if each else 0 for each in documents], float)
        scores = np.array(matches)
        known = [at for at in scores.argsort() if factors[at]]
        guesses = np.interp(scores, scores[known], factors[known])
        return list((scores * np.where(factors, factors, guesses)).tolist())

    def _factor(self, document: HitText) -> float:
        stems = _stems(document.text)
        held = [at for at, stem in enumerate(stems) if stem in self._words]
        near = {(stems[at], after) for at in held for after in stems[at + 1 : at + 3]}
        bonus = (
            _PAIRS * _share(self._pairs, near)
            + _COVERAGE * _share(self._words, {stems[at] for at in held})
            + _OPENING * _share(self._words, set(stems[:_OPENING_WORDS]))
        )
        length = math.log(document.grams.total() / self._mean_length + 0.05)
        return (1 + bonus) * math.exp(_LENGTH * max(-2, min(length, 2)))


def _share[Key](weights: dict[Key, float], found: set[Key]) -> float:
    return sum(w for key, w in weights.items() if key in found) / (sum(weights.values()) or 1)


@lru_cache(maxsize=200)  # queries share hits, but each may be long
def _stems(text: str) -> list[str]:
    return [word[:_STEM] for word in words(text)]

"""Baselines that read only the scores, in rank order. Higher means easier.

Their papers use the score that a language model gives the whole corpus. BM25 has no such score,
so the mean of the top 1,000 scores stands in for it.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from qpp_search.predictors._dispersion import sigma, top_scores
from qpp_search.predictors.definition import Definition, Needs

CORPUS_DEPTH = 1000


def nqc(scores: ArrayLike, k: int = 100) -> float | None:
    """Normalised query commitment (Shtok, Kurland and Carmel): deviation over corpus score."""
    spread, corpus = sigma(scores, k), _mean(scores, CORPUS_DEPTH)
    return spread / abs(corpus) if spread is not None and corpus else None


def wig(scores: ArrayLike, query_length: int, k: int = 5) -> float | None:
    """Weighted information gain (Zhou and Croft): the top's lead over the corpus score."""
    top, corpus = _mean(scores, k), _mean(scores, CORPUS_DEPTH)
    if top is None or corpus is None or query_length < 1:
        return None
    return (top - corpus) / math.sqrt(query_length)


def smv(scores: ArrayLike, k: int = 100) -> float | None:
    """Score magnitude and variance (Tao and Wu). None unless the scores share one sign."""
    top, mean, corpus = top_scores(scores, k), _mean(scores, k), _mean(scores, CORPUS_DEPTH)
    if len(top) < 2 or not mean or not corpus or not (top / mean > 0).all():
        return None
    return float(np.mean(np.abs(top / corpus * np.log(top / mean))))


def n_sigma(scores: ArrayLike, query_length: int, k: int = 1000) -> float | None:
    """Cummins, Jose and O'Riordan: deviation of the scores that reach half of the best."""
    top = top_scores(scores, k)
    if not len(top) or top[0] <= 0 or query_length < 1:
        return None
    spread = sigma(top[top >= top[0] / 2])
    return None if spread is None else spread / math.sqrt(query_length)


def _mean(scores: ArrayLike, k: int) -> float | None:
    top = top_scores(scores, k)
    return float((top / len(top)).sum()) if len(top) else None  # divided first: no overflow


DEFINITIONS = [
    Definition("nqc", lambda e, k: nqc(e.scores, k), lambda k: Needs(scores=CORPUS_DEPTH), 100),
    Definition("smv", lambda e, k: smv(e.scores, k), lambda k: Needs(scores=CORPUS_DEPTH), 100),
    Definition(
        "wig",
        lambda e, k: wig(e.scores, e.query_length or 0, k),
        lambda k: Needs(scores=CORPUS_DEPTH, query_length=True),
        5,
    ),
    Definition(
        "n_sigma",
        lambda e, k: n_sigma(e.scores, e.query_length or 0, k),
        lambda k: Needs(scores=k, query_length=True),
        1000,
    ),
]

"""Baselines that read the top documents as well as their scores. Higher means easier."""

from typing import NamedTuple

import numpy as np

from qpp_search.predictors._evidence import Documents, Evidence
from qpp_search.predictors._geometry import Floats, Ints
from qpp_search.predictors._score_baselines import CORPUS_DEPTH, nqc
from qpp_search.predictors.definition import Definition, Needs

MODEL_TERMS = 100
DIRICHLET_MU = 1000
NEIGHBOURS = 5


class _RelevanceModel(NamedTuple):
    """The language of the top hits, beside that of the corpus."""

    documents: Documents
    probability: Floats  # of each term; 0 outside the heaviest MODEL_TERMS
    background: Floats  # each term's share of the corpus
    columns: Ints  # each cell's term, as a position in those two


def clarity(evidence: Evidence, k: int) -> float | None:
    """Cronen-Townsend, Zhou and Croft: how far the top hits' language is from the corpus's."""
    model = _relevance_model(evidence, k)
    if model is None:
        return None
    kept = model.probability > 0
    probability = model.probability[kept]
    return float(probability @ np.log(probability / model.background[kept]))


def uef(evidence: Evidence, k: int) -> float | None:
    """Shtok, Kurland and Carmel: NQC, times how well a relevance model agrees with the scores."""
    model, base = _relevance_model(evidence, k), nqc(evidence.scores, k)
    if model is None or base is None:
        return None
    top = model.documents
    # Each hit's Dirichlet-smoothed log-likelihood of the model, less a constant that all share.
    cells = model.probability[model.columns] > 0
    gains = np.log1p(top.counts[cells] / (DIRICHLET_MU * top.background[cells]))
    weighted = model.probability[model.columns[cells]] * gains
    rescored = -np.log(top.lengths + DIRICHLET_MU)
    rescored += np.bincount(top.rows[cells], weighted, top.size)
    held = top.lengths > 0
    agreement = _pearson(evidence.scores[: top.size][held], rescored[held])
    return None if agreement is None else base * agreement


def autocorrelation(evidence: Evidence, k: int) -> float | None:
    """Diaz: whether each hit scores like its nearest neighbours among the hits."""
    if evidence.embeddings is not None:
        held = np.flatnonzero(evidence.embeddings[:k].any(axis=1))
    else:
        held = np.flatnonzero(evidence.documents.lengths[:k] if evidence.documents else [])
    if len(held) < 3:
        return None
    scores = evidence.scores[held]
    similarity = np.maximum(1 - evidence.distances(k), 0)
    np.fill_diagonal(similarity, 0)
    nearest = np.argsort(-similarity.round(12), axis=1, kind="stable")[:, :NEIGHBOURS]
    weights = np.take_along_axis(similarity, nearest, axis=1)
    totals = weights.sum(axis=1, keepdims=True)
    # Centred, so that a hit with no neighbour is expected to score the mean.
    centred = scores - scores.mean()
    expected = (weights / np.where(totals > 0, totals, 1) * centred[nearest]).sum(axis=1)
    return _pearson(scores, expected)


def _relevance_model(evidence: Evidence, k: int) -> _RelevanceModel | None:
    """The hits' term distributions, mixed in proportion to their scores."""
    if evidence.documents is None:
        return None
    top = evidence.documents.top(k)
    scores = evidence.scores[: top.size]
    if not len(top.rows) or scores.min() < 0 or not scores[top.rows].any():
        return None
    _, first, columns = np.unique(top.terms, return_index=True, return_inverse=True)
    mass = np.bincount(columns, scores[top.rows] * top.counts / top.lengths[top.rows])
    background = top.background[first]
    # Of terms with equal weight the rarer is kept, so the cut does not depend on their ids.
    mass[np.lexsort((background, -(mass / mass.max()).round(12)))[MODEL_TERMS:]] = 0
    if not (background[mass > 0] > 0).all():
        return None
    return _RelevanceModel(top, mass / mass.sum(), background, columns)


def _pearson(first: Floats, second: Floats) -> float | None:
    if len(first) < 3 or not np.ptp(first) or np.ptp(second) <= 1e-12 * np.abs(second).max():
        return None
    return float(np.corrcoef(first, second)[0, 1])


DEFINITIONS = [
    Definition("clarity", clarity, lambda k: Needs(scores=k, documents=k), 100),
    Definition("uef", uef, lambda k: Needs(scores=CORPUS_DEPTH, documents=k), 100),
    Definition("autocorrelation", autocorrelation, lambda k: Needs(scores=k, points=k), 100),
]

"""Features of an embedder's cosines, between the query and the top hits and among those."""

import math
from itertools import product

import numpy as np

from qpp_search._model.features.group import POOLINGS, TOP, Feature, FeatureGroup
from qpp_search._model.features.scores import Curve
from qpp_search.predictors._bm25 import DISCOUNT
from qpp_search.predictors._evidence import Meaning
from qpp_search.predictors._geometry import Floats

EMBEDDED = 30  # hits
_BARS = (0.35, 0.5, 0.65)  # cosines from which a hit counts as relevant
_MIXES = list(product((8, 20), (1, 6)))  # trust in the cosines, and in the engine's scores
_MIX_NAMES = [f"{cosines}_{scores}" for cosines, scores in _MIXES]
_ALONE = 0.5  # stands for a likeness that a lone hit cannot have


class Closeness:
    """How close in meaning each hit is to the query, and the chance that it is the answer."""

    def __init__(self, meaning: Meaning, curve: Curve) -> None:
        self.cosines = cosines = meaning.cosines[:EMBEDDED]
        self.among = meaning.among[:EMBEDDED, :EMBEDDED]
        self.size = min(len(cosines), TOP)
        self.by_rank, self.discount = POOLINGS[self.size][1], DISCOUNT[: self.size]
        self.top = float(self.by_rank @ cosines[: self.size])
        self.drops = curve.drops[: len(cosines)]
        self.chances = _softmax(np.array(_MIXES) @ np.array([cosines, -self.drops]))

    def found(self, chances: Floats) -> Floats:
        """The nDCG to expect if there is one answer."""
        return np.asarray(chances[..., : self.size] @ self.discount)

    def ndcg(self, gains: Floats, slack: float = 0.0) -> Floats:
        """Of the ranking that was served, under each row of gains."""
        return np.asarray(self.found(gains) / (self.found(-np.sort(-gains)) + slack))


def agreement(values: Floats) -> float:
    """Their correlation with nDCG's weights by rank. It is 0 if they are all alike."""
    weights = 1 / np.log2(np.arange(2.0, len(values) + 2))
    ours, theirs = values - values.mean(), weights - weights.mean()
    return float(ours @ theirs / (math.sqrt((ours @ ours) * (theirs @ theirs)) + 1e-6))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _lead(c: Closeness) -> float:
    return float(c.cosines[0] - c.cosines[1:].max()) if c.size > 1 else 0.2


def _coherence(c: Closeness) -> float:
    alone = c.by_rank @ c.by_rank
    together = c.by_rank @ c.among[: c.size, : c.size] @ c.by_rank
    return float((together - alone) / (1 - alone)) if c.size > 1 else _ALONE


def _by_feedback(c: Closeness) -> Floats:
    """A hit that resembles the likely answers is likely one too."""
    chances = _softmax(12 * (c.cosines + c.among @ c.chances[1]))
    return np.array([c.found(chances), c.ndcg(chances)])


MEANING = FeatureGroup[Closeness](
    "closeness",
    Feature("cosine_of_first", "The first hit's cosine with the query.", lambda c: c.cosines[0]),
    Feature("cosine_of_top", "The top ten's, weighted by rank.", lambda c: c.top),
    Feature("cosine_of_best", "The best cosine.", lambda c: c.cosines.max()),
    Feature("cosine_slope", "How they fall with rank.", lambda c: c.top - c.cosines.mean()),
    Feature("cosine_spread", "Their deviation.", lambda c: c.cosines.std()),
    Feature("cosine_lead", "The first hit's lead.", _lead),
    Feature(
        "cosine_rank",
        "How many hits are closer than the first.",
        lambda c: math.log1p((c.cosines > c.cosines[0]).sum()),
    ),
    Feature(
        "cosine_regret",
        "How much closer the best hit is than any of the first three.",
        lambda c: c.cosines.max() - c.cosines[:3].max(),
    ),
    Feature("cosine_order", "Their agreement with the ranking.", lambda c: agreement(c.cosines)),
    Feature("meant_found", "The nDCG with one answer.", lambda c: c.found(c.chances), _MIX_NAMES),
    Feature("meant_ndcg", "The nDCG with several.", lambda c: c.ndcg(c.chances), _MIX_NAMES),
    Feature(
        "meant_above",
        "The nDCG if the hits above a bar are relevant.",
        lambda c: c.ndcg(1 / (1 + np.exp(15 * np.subtract.outer(_BARS, c.cosines))), 0.3),
        _BARS,
    ),
    Feature("meant_feedback", "Both, after feedback.", _by_feedback, ("found", "ndcg")),
    Feature("meant_coherence", "How alike the top ten are.", _coherence),
    Feature(
        "meant_centrality",
        "How like them the first hit is.",
        lambda c: c.among[0, 1 : c.size].mean() if c.size > 1 else _ALONE,
    ),
    Feature(
        "meant_agreement",
        "How alike two hits drawn by their chances are.",
        lambda c: c.chances[1] @ c.among @ c.chances[1],
    ),
)

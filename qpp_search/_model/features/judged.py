"""Features of a judge's scores."""

import math
from itertools import product

import numpy as np

from qpp_search._model.features.group import POOLINGS, TOP, Feature, FeatureGroup
from qpp_search._model.features.terms import SHARPNESS, Match
from qpp_search.predictors._bm25 import DISCOUNT
from qpp_search.predictors._geometry import Floats

_LARGEST_LOGIT = 15.0
_NO_HIT = -11.0  # the logit for a rank that holds no hit
_SHARPNESS = (0.25, 0.5, 1.0)
_BARS = {"-4": -4.0, "0": 0.0, "4": 4.0}  # logits from which a hit counts as relevant
_TRUST = (0.15, 0.3, 0.6)  # in the judge, beside the engine's scores
_MIXES = [f"{trust}_{sharpness}" for trust, sharpness in product(_TRUST, SHARPNESS[:2])]
_, _BY_RANK, _AFTER_FIRST = POOLINGS[TOP]


def logits(judge_scores: Floats) -> Floats:
    """A judge's scores as logits, whether they are that, probabilities, cosines or percentages."""
    largest = float(np.abs(judge_scores).max())
    if largest > 1 and (largest <= _LARGEST_LOGIT or judge_scores.min() < 0):
        return judge_scores / max(1.0, largest / _LARGEST_LOGIT)
    shares = (judge_scores / (max(largest, 100) if largest > 1 else 1)).clip(1e-5, 1 - 1e-5)
    return np.asarray(np.log(shares / (1 - shares)))


def full_page(logits: Floats) -> Floats:
    """A logit for each of the top ten ranks."""
    return np.append(logits, [min(logits.min(), _NO_HIT)] * (TOP - len(logits)))


class Fusion:
    """The chance that each hit is the answer: by the scores, and once the judge has spoken."""

    def __init__(self, logits: Floats, match: Match) -> None:
        logits, self.match = np.resize(logits, match.size), match
        self.before = match.chances[:2]
        # Hits below the judged ones are taken to be as good as the lower half of those.
        lift = np.exp(np.multiply.outer(_TRUST, logits - logits[match.size // 2 :].mean()))
        self.after = self.before * lift[:, None]
        rest = 1 - self.before.sum(axis=1, keepdims=True)
        self.after /= self.after.sum(axis=2, keepdims=True) + rest


def _found(logits: Floats) -> Floats:
    odds = np.exp(np.multiply.outer(_SHARPNESS, logits - logits.max()))
    return np.asarray(odds @ DISCOUNT / odds.sum(axis=1))


def _ndcg(logits: Floats) -> Floats:
    gains = 1 / (1 + np.exp(np.subtract.outer([*_BARS.values()], logits) / 2))
    return np.asarray(gains @ DISCOUNT / (np.sort(gains)[:, ::-1] @ DISCOUNT + 0.3))


JUDGED = FeatureGroup[Floats](
    "judged_page",
    Feature("judge_first", "The first hit's logit.", lambda x: x[0]),
    Feature("judge_top", "The mean logit, weighted by rank.", lambda x: _BY_RANK @ x),
    Feature("judge_rest", "That of the hits just after the first.", lambda x: _AFTER_FIRST @ x),
    Feature("judge_best", "The best logit.", lambda x: x.max()),
    Feature("judge_spread", "Their deviation.", lambda x: x.std()),
    Feature("judge_slope", "How much they fall with rank.", lambda x: _BY_RANK @ x - x.mean()),
    Feature("judge_lead", "The first hit's lead.", lambda x: math.asinh(x[0] - x[1:].max())),
    Feature("judge_found", "The nDCG to expect if there is one answer.", _found, _SHARPNESS),
    Feature("judge_ndcg", "The nDCG if the hits above a bar are relevant.", _ndcg, list(_BARS)),
)

FUSED = FeatureGroup[Fusion](
    "fusion",
    Feature(
        "fused_agreement",
        "Whether the scores and the judge point to like documents.",
        lambda f: np.log((f.after @ f.match.similarity * f.before).sum(axis=2)),
        _MIXES,
    ),
    Feature(
        "fused_found", "The nDCG by both.", lambda f: f.after @ DISCOUNT[: f.match.size], _MIXES
    ),
)

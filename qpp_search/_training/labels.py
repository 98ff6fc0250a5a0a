"""Stands a judge in for people, where there are no judgments."""

import numpy as np

from qpp_search._model.features.group import TOP
from qpp_search._model.features.judged import logits
from qpp_search.predictors._bm25 import DISCOUNT
from qpp_search.predictors._geometry import Floats

MODEL_LABELLED = "nDCG@10 (model-labelled)"
LABELLED_HITS = 20  # more than the metric reads, so that an answer just missed counts against it

_NO_ANSWER = -5.0  # as the best hit's logit


def model_label(judge_scores: Floats) -> float:
    """nDCG@10, with each hit's gain set by how near the judge puts it to the best one."""
    odds = logits(judge_scores)
    if odds.max() < _NO_ANSWER:
        return 0.0
    gains = np.exp((odds - odds.max()) / 2)
    served, ideal = gains[:TOP], np.sort(gains)[::-1][:TOP]
    discount = DISCOUNT[: len(served)]
    return float(served @ discount / (ideal @ discount))

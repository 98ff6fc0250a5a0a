"""BM25 with Lucene's defaults, and nDCG's weights. Stored profiles and baselines depend on them."""

from typing import Any

import numpy as np

from qpp_search.predictors._geometry import Floats

K1, B = 1.2, 0.75
DISCOUNT = 1 / np.log2(np.arange(2.0, 12))  # for each of the top ten ranks


def idf(doc_freq: Any, doc_count: float) -> Floats:
    """ln(1 + (N - df + 0.5) / (df + 0.5))."""
    weights: Floats = np.log((doc_count + 1) / (np.minimum(doc_freq, doc_count) + 0.5))
    return weights


def doc_freq_of(weights: Any, doc_count: float) -> Floats:
    """The reverse of `idf`."""
    documents: Floats = np.round((doc_count + 1) * np.exp(-weights) - 0.5)
    return documents


def saturation(counts: Any, relative_length: Any) -> Floats:
    """The share of a term's idf that a document earns by holding it `counts` times."""
    shares: Floats = counts / (counts + K1 * (1 - B + B * relative_length))
    return shares

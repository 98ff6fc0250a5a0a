"""How spread out the top scores are. Higher means easier.

Pérez-Iglesias and Araujo, "Ranking List Dispersion as a Query Performance Predictor".
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from qpp_search.errors import OptionError
from qpp_search.predictors._geometry import Floats
from qpp_search.predictors.definition import Definition, Needs


def sigma(scores: ArrayLike, k: int | None = None) -> float | None:
    """Population standard deviation of the top k scores. None below two scores."""
    offsets, unit = _offsets(scores, k)
    if len(offsets) < 2:
        return None
    centred = offsets - offsets.sum() / len(offsets)
    return math.sqrt(centred @ centred / len(offsets)) * unit


def sigma_max(scores: ArrayLike, k: int | None = None) -> float | None:
    """The largest `sigma` of any prefix of the top k scores."""
    offsets, unit = _offsets(scores, k)
    if len(offsets) < 2:
        return None
    sizes = np.arange(1.0, len(offsets) + 1)
    means = offsets.cumsum() / sizes
    return math.sqrt(((offsets * offsets).cumsum() / sizes - means * means).max()) * unit


def top_scores(scores: ArrayLike, k: int | None) -> Floats:
    """The first k scores, checked."""
    values = np.asarray(scores, dtype=np.float64)
    if values.ndim != 1:
        raise OptionError("scores must be a flat list of numbers.")
    if k is not None and k < 1:
        raise OptionError(f"k must be at least 1, not {k}.")
    if not np.isfinite(values[:k]).all():
        raise OptionError("scores must be finite numbers.")
    return values[:k]


def _offsets(scores: ArrayLike, k: int | None) -> tuple[Floats, float]:
    """Distances from the first score, in a unit that keeps their squares in range.

    The first score is in every prefix, so sums of these do not cancel as sums of scores do.
    """
    values = top_scores(scores, k)
    largest = float(np.abs(values).max(initial=0))
    unit = math.ldexp(1, math.frexp(largest)[1] - 1)  # a power of two, so dividing is exact
    values = values / unit
    return values - values[:1], unit


DEFINITIONS = [
    Definition("sigma", lambda e, k: sigma(e.scores, k), lambda k: Needs(scores=k), 100),
    Definition("sigma_max", lambda e, k: sigma_max(e.scores, k), lambda k: Needs(scores=k), 100),
]

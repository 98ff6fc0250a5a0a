"""How scattered the top documents are, by zeroth persistent homology. Higher means harder.

Brost, Cox and Lioma, "Persistent Homology for Query Performance Prediction".
"""

from collections.abc import Sequence

import numpy as np

from qpp_search.predictors._evidence import Evidence
from qpp_search.predictors._geometry import Floats, Vectors, barcode, cosine_distances
from qpp_search.predictors.definition import Definition, Needs

Range = tuple[float, float]


def phm1(vectors: Vectors) -> float | None:
    """The cosine distance at which one component remains. None below two documents."""
    return last_merge(barcode(vectors))


def phmvar(vectors: Vectors) -> float | None:
    """Variance of the steps between merges, the first from 0. None below three documents."""
    return step_variance(barcode(vectors))


def max_nn(vectors: Vectors) -> float | None:
    """The largest distance from a document to its nearest neighbour."""
    return _loneliest(cosine_distances(vectors))


def phmcomb(
    phm1_values: Sequence[float | None],
    phmvar_values: Sequence[float | None],
    ranges: tuple[Range, Range] | None = None,
) -> list[float | None]:
    """For each query, the mean of both values after min-max scaling.

    They are scaled over the queries given, as in the paper, or by `ranges` and clipped to 0 to 1.
    """
    first, second = ranges or (_range(phm1_values), _range(phmvar_values))
    return [
        None if a is None or b is None else (_scaled(a, first) + _scaled(b, second)) / 2
        for a, b in zip(phm1_values, phmvar_values, strict=True)
    ]


def last_merge(bars: Floats) -> float | None:
    """`phm1` of a barcode."""
    return float(bars[-1]) if len(bars) else None


def step_variance(bars: Floats) -> float | None:
    """`phmvar` of a barcode."""
    if len(bars) < 2:
        return None
    steps = bars - bars[-1] / len(bars)
    steps[1:] -= bars[:-1]
    return float(steps @ steps) / len(bars)


def _loneliest(distances: Floats) -> float | None:
    if len(distances) < 2:
        return None
    return float(np.partition(distances, 1, axis=1)[:, 1].max())


def _range(values: Sequence[float | None]) -> Range:
    known = [value for value in values if value is not None]
    return min(known, default=0.0), max(known, default=0.0)


def _scaled(value: float, bounds: Range) -> float:
    low, high = bounds
    return min(max((value - low) / (high - low), 0.0), 1.0) if high > low else 0.5


def _live_phmcomb(evidence: Evidence, k: int) -> float | None:
    bars = evidence.barcode(k)
    ranges = evidence.ranges[f"phm1@{k}"], evidence.ranges[f"phmvar@{k}"]
    return phmcomb([last_merge(bars)], [step_variance(bars)], ranges)[0]


DEFINITIONS = [
    Definition(name, compute, lambda k: Needs(points=k), 10, higher_is_harder=True)
    for name, compute in {
        "phm1": lambda e, k: last_merge(e.barcode(k)),
        "phmvar": lambda e, k: step_variance(e.barcode(k)),
        "phmcomb": _live_phmcomb,
        "max_nn": lambda e, k: _loneliest(e.distances(k)),
    }.items()
]

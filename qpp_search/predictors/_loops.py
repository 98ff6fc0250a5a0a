"""Loops among the top documents, by first persistent homology.

The future work of Brost, Cox and Lioma, "Persistent Homology for Query Performance Prediction".
"""

import numpy as np

from qpp_search._runtime.extras import require
from qpp_search.predictors._geometry import Floats, Vectors, cosine_distances
from qpp_search.predictors.definition import Definition, Needs

_EXTRA = ("loops", "ripser")


def h1_total(vectors: Vectors) -> float | None:
    """The summed lifetimes of all loops. None below four documents, which cannot form one."""
    return _total(cosine_distances(vectors))


def h1_max(vectors: Vectors) -> float | None:
    """The longest lifetime of a loop, or 0 if there is none. None below four documents."""
    return _longest(cosine_distances(vectors))


def _total(distances: Floats) -> float | None:
    return float(_lifetimes(distances).sum()) if len(distances) > 3 else None


def _longest(distances: Floats) -> float | None:
    return float(_lifetimes(distances).max(initial=0)) if len(distances) > 3 else None


def _lifetimes(distances: Floats) -> Floats:
    require(*_EXTRA)
    from ripser import ripser

    bars = ripser(distances, maxdim=1, distance_matrix=True)["dgms"][1]
    return np.asarray(bars[:, 1] - bars[:, 0], dtype=np.float64)


DEFINITIONS = [
    Definition(name, compute, lambda k: Needs(points=k), 20, higher_is_harder=True, extra=_EXTRA)
    for name, compute in {
        "h1_total": lambda e, k: _total(e.distances(k)),
        "h1_max": lambda e, k: _longest(e.distances(k)),
    }.items()
]

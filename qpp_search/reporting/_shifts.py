"""The moments on the timeline at which a share moved to a new level."""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from qpp_search.reporting._drift import MIN_SCORED
from qpp_search.reporting._traffic import SHARES, Timeline

_PENALTY = 8.0  # in log-likelihood, for each shift: about four standard errors
_MAX_WEIGHT = 400  # searches a step, or a busy log would show every ripple


@dataclass
class Shift:
    """One of `SHARES`, at its levels before and after a moment."""

    measure: str
    at: datetime
    before: float
    after: float


def shifts(timeline: Timeline) -> list[Shift]:
    """In order of time."""
    found = []
    for measure, counts_of in SHARES.items():
        counts = np.array([counts_of(traffic) for traffic in timeline.traffic], float)
        steps = np.flatnonzero(counts[:, 1])
        counts = counts[steps]
        edges = _level_edges(counts)
        levels = [float(np.divide(*counts[a:b].sum(axis=0))) for a, b in pairwise(edges)]
        found += [
            Shift(measure, timeline.starts[steps[edge]], before, after)
            for edge, (before, after) in zip(edges[1:-1], pairwise(levels), strict=True)
        ]
    return sorted(found, key=lambda shift: shift.at)


def _level_edges(counts: NDArray[np.float64]) -> list[int]:
    """The likeliest cuts into level stretches, given each step's part and whole."""
    weighted = counts * np.minimum(1, _MAX_WEIGHT / counts[:, 1:])
    sums = np.vstack([[0, 0], weighted.cumsum(axis=0)])
    best: list[tuple[float, list[int]]] = [(0, [0])]
    for end in range(1, len(sums)):
        best.append(
            max(
                (score + _fit(*(sums[end] - sums[start]).tolist()) - _PENALTY, [*edges, end])
                for start, (score, edges) in enumerate(best)
            )
        )
    score, edges = best[-1]
    return edges if score > -math.inf else [0]


def _fit(part: float, whole: float) -> float:
    if whole < MIN_SCORED:
        return -math.inf
    return sum(count * math.log(count / whole) for count in (part, whole - part) if count > 0)

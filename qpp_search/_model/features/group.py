"""How features are declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from qpp_search.predictors._bm25 import DISCOUNT
from qpp_search.predictors._geometry import Floats

TOP = 10  # hits whose terms, and whose judge's scores, are read
DEEP = 100  # scores


@dataclass(frozen=True)
class Feature[Source]:
    """One number. With `variants`, the formula gives one for each, and they end its names."""

    name: str
    meaning: str
    formula: Callable[[Source], Any]
    variants: Sequence[object] = ()


class FeatureGroup[Source]:
    """Features of one source. `reads` names the attribute of `FeatureInputs` that gives it."""

    def __init__(self, reads: str, *features: Feature[Source]) -> None:
        self.reads = reads
        self.features = features

    def on(self, reads: str) -> Self:
        """The same formulas, on another source of the same type."""
        return type(self)(reads, *self.features)

    @property
    def names(self) -> list[str]:
        """One for each of `values`."""
        return [f"{f.name}_{v}" if v else f.name for f in self.features for v in f.variants or [""]]

    def values(self, source: Source) -> list[float]:
        """The features of one search."""
        values: list[float] = []
        for feature in self.features:
            value = feature.formula(source)
            values += value.ravel().tolist() if feature.variants else [value]
        return values


class HitGroup[Source](FeatureGroup[Source]):
    """Each formula gives a value for each top hit, and each of `POOLINGS` makes that one number."""

    @property
    def names(self) -> list[str]:
        return [f"{f.name}_{hits}" for hits in ("first", "top", "rest") for f in self.features]

    def values(self, source: Source) -> list[float]:
        by_hit = np.array([feature.formula(source) for feature in self.features]).T
        return list((POOLINGS[len(by_hit)] @ by_hit).ravel().tolist())


def _poolings(size: int) -> Floats:
    weights = np.array([np.arange(size) == 0, DISCOUNT[:size], DISCOUNT[:size] ** 4])
    weights[2, 0] = size == 1
    pooled: Floats = weights / weights.sum(axis=1, keepdims=True)
    return pooled


# By the number of hits: weights for the first hit, for all by rank, and for those after the first.
POOLINGS = {size: _poolings(size) for size in range(1, TOP + 1)}

"""One view's model: features in, a number that rises with the quality of the results out."""

from functools import cache, cached_property
from typing import Annotated

import msgspec
import numpy as np

from qpp_search._model.views import feature_names
from qpp_search.predictors._geometry import Floats

Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

WAVES = 200
_SOFT_LIMIT = 3.0  # in deviations; a feature beyond it grows only as its logarithm
_DECISIVE = 3.0  # sharpens the chance of junk, so that a small one leaves the order alone


class Estimate(msgspec.Struct, frozen=True):
    """From ease to a metric: a logistic curve, and the width that held 80% of its errors."""

    slope: Number
    intercept: Number
    width: Annotated[float, msgspec.Meta(ge=0, le=1e9)]
    ceiling: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 1.0  # the metric's largest value

    def interval(self, ease: Floats) -> tuple[Floats, Floats, Floats]:
        """The estimate, and its lower and upper bound."""
        share = logistic(self.slope * logit(ease) + self.intercept)
        reach = self.width * self.deviation(share)
        low, high = np.maximum(share - reach, 0), np.minimum(share + reach, 1)
        return share * self.ceiling, low * self.ceiling, high * self.ceiling

    @staticmethod
    def deviation(share: Floats) -> Floats:
        """Errors are largest halfway between the metric's ends."""
        return np.sqrt(share * (1 - share) + 0.001)


class Model(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    """Ease is the quality to expect of an on-topic query, times the chance that this is one.

    Quality is a kernel regression, written as a sum of the features and of fixed waves over
    them (random Fourier features). The chance of junk is the lowest that any of a few
    logistic regressions gives.
    """

    center: list[Number]
    scale: list[Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)]]
    quality: list[Number]  # a weight for each column of `basis`
    junk: list[list[Number]]  # each regression's weight for each feature, then its intercept
    reference: list[Share]  # evenly spaced quantiles of the reference queries' ease
    # For `calibrate`: the weights of features that are standardised within one index, and what is
    # added to those as far as its queries have many answers.
    local: list[Number] = []
    regime: list[Number] = []
    caution: Number = 0.0  # added to the log-odds of junk
    estimate: Estimate | None = None
    groups: tuple[str, ...] = ()  # of the features that it reads, in order

    @cached_property
    def names(self) -> list[str]:
        """Those of its features."""
        return feature_names(self.groups)

    def is_whole(self) -> bool:
        """Whether its lists have the lengths that its features call for."""
        features = len(self.names)
        return (
            len(self.center) == len(self.scale) == features
            and set(map(len, self.junk)) == {features + 1}
            and len(self.quality) == features + 1 + 2 * WAVES
            and len(self.regime) in (0, features)
            and len(self.local) in (0, len(self.regime))
            and len(self.reference) > 1
            and self.reference == sorted(self.reference)
        )

    def basis(self, features: Floats) -> Floats:
        """The standardised features, a 1, and the waves. Of one search, or a row for each."""
        center, scale = self._arrays[:2]
        standard = np.arcsinh((features - center) / scale) * _SOFT_LIMIT
        angles = standard @ _directions(len(center))
        one = np.ones_like(standard[..., :1])
        return np.concatenate([standard, one, np.cos(angles), np.sin(angles)], axis=-1)

    def junk_logit(self, basis: Floats) -> Floats:
        """The log-odds that the query is off topic."""
        junk = self._arrays[3]
        lowest: Floats = (basis[..., : junk.shape[1]] @ junk.T).min(axis=-1)
        return lowest

    def ease(self, basis: Floats) -> Floats:
        """From 0 to 1. Higher means better results."""
        on_topic = logistic(-_DECISIVE * (self.junk_logit(basis) + self.caution))
        return logistic(basis @ self._arrays[2]) * on_topic

    def difficulty(self, ease: Floats) -> Floats:
        """The share of the reference that is easier. Past its ends, the order is still kept."""
        knots, shares = self._arrays[4:]
        return np.interp(ease, knots, shares)

    @cached_property
    def _arrays(self) -> tuple[Floats, ...]:
        knots = [0.0, *self.reference, 1.0]
        shares = np.linspace(1, 0, len(knots))
        scale = [value * _SOFT_LIMIT for value in self.scale]
        lists = (self.center, scale, self.quality, self.junk, knots, shares)
        return tuple(np.array(values, dtype=np.float64) for values in lists)


def logistic(values: Floats) -> Floats:
    """From log-odds to chances."""
    return np.exp(-np.logaddexp(0, -values))


def logit(shares: Floats) -> Floats:
    """From chances to log-odds, which stay finite at 0 and 1."""
    return np.log((shares + 1e-9) / (1 - shares + 1e-9))


@cache
def _directions(features: int) -> Floats:
    """Part of the file format: numpy keeps the stream of `RandomState` the same for ever."""
    directions: Floats = np.random.RandomState(0).normal(0, features**-0.5, (features, WAVES))
    return directions

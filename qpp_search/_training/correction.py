"""Corrects a model by a ridge regression on its errors."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from qpp_search._model.model import Model
from qpp_search._training.arithmetic import rounded, sparing, stretch
from qpp_search.predictors._geometry import Floats

FOLDS = 10

_LINEAR, _WAVES = 0.5, 0.5
_PENALTIES = np.geomspace(0.1, 100, 31)


@dataclass(frozen=True)
class Correction:
    """How far labels move a model, on the scale of their standardised ranks.

    The penalty stays as the queries grow in number, so a few move it a little and many move it far.
    """

    trust: float  # the deviation that the base model is taken to explain
    penalty: float
    adapts: bool = False  # `penalty` is a multiple of the one that suits the labels' noise

    def settled(self, model: Model, basis: Floats, actual: Floats, weights: Floats) -> Correction:
        """With its penalty for these labels."""
        if not self.adapts:
            return self
        _, factors, errors = self._regression(model, basis, actual, weights, basis)
        suited = _likeliest_penalty(basis * factors, errors, weights)
        return Correction(self.trust, self.penalty * suited)

    def applied(
        self, model: Model, basis: Floats, actual: Floats, weights: Floats, everyone: Floats
    ) -> Model:
        """`everyone` sets centre and scale, and needs no labels."""
        prior, factors, errors = self._regression(model, basis, actual, weights, everyone)
        quality = prior + Ridge(self.penalty).fit(basis * factors, errors, weights).coef_ * factors
        quality[len(model.center)] -= everyone.mean(axis=0) @ quality
        went_well = actual >= actual.mean()  # and so was no junk, however it looks
        surely = basis[went_well & (weights >= np.median(weights[went_well]))]
        learned = replace(model, quality=rounded(quality), caution=0.0)
        return sparing(learned, surely, share=0.99, limit=-1.0)

    def cross_validated(
        self, model: Model, basis: Floats, actual: Floats, weights: Floats
    ) -> Floats:
        """Each query's ease, by a model that did not learn from it."""
        ease = np.empty(len(basis))
        for seen, unseen in KFold(FOLDS, shuffle=True, random_state=0).split(basis):
            learned = self.applied(model, basis[seen], actual[seen], weights[seen], basis)
            ease[unseen] = learned.ease(basis[unseen])
        return ease

    def _regression(
        self, model: Model, basis: Floats, actual: Floats, weights: Floats, everyone: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The weights to start from, a factor for each column, and the errors to explain."""
        features = len(model.center)
        prior = np.array(model.quality)
        prior *= self.trust / ((everyone @ prior).std() + 1e-3)
        factors = stretch(features, _LINEAR, _WAVES)
        factors[:features] /= everyone[:, :features].std(axis=0) + 0.1
        ranks = rankdata(actual)
        deviation = np.average(_centred(ranks, weights) ** 2, weights=weights) ** 0.5
        return prior, factors, ranks / (deviation or 1) - basis @ prior


def _centred(values: Floats, weights: Floats) -> Floats:
    return np.asarray(values - np.average(values, axis=0, weights=weights))


def _likeliest_penalty(inputs: Floats, errors: Floats, weights: Floats) -> float:
    """By the marginal likelihood of the errors."""
    roots = np.sqrt(weights)
    inputs, errors = _centred(inputs, weights) * roots[:, None], _centred(errors, weights) * roots
    directions, sizes, _ = np.linalg.svd(inputs, full_matrices=False)
    signal = sizes**2 / _PENALTIES[:, None]
    unexplained = errors @ errors - signal / (signal + 1) @ (directions.T @ errors) ** 2
    losses = len(errors) * np.log(unexplained + 1e-12) + np.log1p(signal).sum(axis=1)
    return float(_PENALTIES[losses.argmin()])

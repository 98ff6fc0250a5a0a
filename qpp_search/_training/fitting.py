"""Learns from an index's own judgments, starting from what a profile already knows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from qpp_search._evaluation.statistics import agreement
from qpp_search._model.model import Estimate, Model, logistic, logit
from qpp_search._model.profile import Profile
from qpp_search._model.views import HELPERS, VIEWS
from qpp_search._training.arithmetic import rounded, sparing, stretch, with_reference
from qpp_search._training.calibration import calibrate, learnable_views
from qpp_search._training.examples import Example, seen_by
from qpp_search._training.labels import MODEL_LABELLED
from qpp_search.errors import InputError
from qpp_search.predictors._dispersion import sigma
from qpp_search.predictors._geometry import Floats

FOLDS = 10
COVERAGE = 0.8
SIGMA_DEPTHS = (5, 10, 20, 30, 50, 100, 200, 500, 1000)

# On the scale of the metric's standardised ranks. The penalty stays as the queries grow in
# number, so a few move the model a little and many move it far.
_TRUST = 0.5  # the deviation that the base model is taken to explain
_PENALTY = 0.7
_MODEL_LABEL_DOUBT = 30  # a model's labels count for this many times less than judgments
_LINEAR, _WAVES = 0.5, 0.5
_BENEFIT = 0.01  # of the doubt, in tau, that a language model gets


class _Result(NamedTuple):
    queries: int
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Fit:
    """A fitted profile, and how well it does."""

    profile: Profile
    queries: int  # those that had the view that will serve
    before: float | None  # Kendall's tau of ease against the metric, under the base profile
    after: float | None  # the same, with each query scored by a model that did not learn from it
    sigma_tau: float | None  # of `sigma` at the profile's `sigma_depth`


def fit(base: Profile, examples: Sequence[Example], actual: Sequence[float], metric: str) -> Fit:
    """`actual` holds the metric for each example."""
    start = calibrate(base, examples)
    penalty = _PENALTY * (_MODEL_LABEL_DOUBT if metric == MODEL_LABELLED else 1)
    values = np.array(actual, dtype=np.float64)
    models = dict(start.profile.models)
    results: dict[str, _Result] = {}
    for view in learnable_views(base, examples):
        model = models[view]
        places, rows = seen_by(view, model.groups, examples)
        known = values[places]
        if known.min() == known.max():
            raise InputError(
                f"{metric} is {known[0]:g} for every query, so there is nothing to learn; "
                "check the judgments, or choose another --metric."
            )
        basis = model.basis(rows)
        unseen = _cross_validated(model, basis, known, penalty)
        learned = _updated(model, basis, known, basis, penalty)
        learned = with_reference(learned, basis, np.ones(len(rows)))
        models[view] = replace(learned, estimate=_estimate(unseen, known))
        first = base.models.get(view, model)
        before = _tau(first.ease(first.basis(rows)), known)
        results[view] = _Result(len(rows), before, _tau(unseen, known))
    best, helps = _best_view(results)
    depth, sigma_tau = _best_sigma(examples, values)
    profile = replace(start.profile, name="fitted", metric=metric, sigma_depth=depth, models=models)
    return Fit(replace(profile, helps=profile.helps | helps), *results[best], sigma_tau)


def _best_view(results: dict[str, _Result]) -> tuple[str, dict[str, bool]]:
    """The richest, less a language model that the judgments show to do harm. And which serve."""
    richest = next(iter(results))
    rivals = [view for view in results if view.startswith("full")]
    if len(rivals) < 2 or richest not in rivals:
        return richest, {}
    tried = VIEWS[richest].needs & HELPERS
    best = max(rivals, key=lambda v: (results[v].after or 0) + _BENEFIT * len(VIEWS[v].needs))
    return best, {name: name in VIEWS[best].needs for name in sorted(tried)}


def _updated(
    model: Model, basis: Floats, actual: Floats, everyone: Floats, penalty: float
) -> Model:
    """A ridge on the model's errors. `everyone` sets centre and scale, and needs no labels."""
    features = len(model.center)
    center = everyone.mean(axis=0)
    prior = np.array(model.quality)
    prior *= _TRUST / ((everyone @ prior).std() + 1e-3)
    factors = stretch(features, _LINEAR, _WAVES)
    factors[:features] /= everyone[:, :features].std(axis=0) + 0.1
    ranks = rankdata(actual)
    errors = ranks / (ranks.std() or 1) - basis @ prior
    quality = prior + Ridge(penalty).fit(basis * factors, errors).coef_ * factors
    quality[features] -= center @ quality
    went_well = basis[actual >= actual.mean()]  # and so was no junk, however it looks
    return sparing(
        replace(model, quality=rounded(quality), caution=0.0), went_well, share=0.99, limit=-1.0
    )


def _cross_validated(model: Model, basis: Floats, actual: Floats, penalty: float) -> Floats:
    ease = np.empty(len(basis))
    for seen, unseen in KFold(FOLDS, shuffle=True, random_state=0).split(basis):
        learned = _updated(model, basis[seen], actual[seen], basis, penalty)
        ease[unseen] = learned.ease(basis[unseen])
    return ease


def _estimate(ease: Floats, actual: Floats) -> Estimate:
    """The interval is conformal: as wide as it had to be for queries not learned from."""
    ceiling = max(float(actual.max()), 1.0)
    shares, odds = actual / ceiling, logit(ease)
    slope, intercept = least_squares(
        lambda line: np.append(logistic(line[0] * odds + line[1]) - shares, 0.1 * line),
        [1.0, 0.0],
        bounds=([0.01, -10], [10, 10]),
    ).x
    expected = logistic(slope * odds + intercept)
    misses = np.sort(np.abs(shares - expected) / Estimate.deviation(expected))
    width = misses[math.ceil(COVERAGE * (len(misses) + 1)) - 1]
    return Estimate(float(slope), float(intercept), float(width), ceiling)


def _best_sigma(examples: Sequence[Example], actual: Floats) -> tuple[int | None, float | None]:
    deepest = max(len(example.scores) for example in examples)
    taus = {
        depth: _tau([sigma(example.scores, depth) for example in examples], actual)
        for depth in SIGMA_DEPTHS
        if depth <= deepest
    }
    known = {depth: tau for depth, tau in taus.items() if tau is not None}
    best = max(known, key=known.__getitem__, default=None)
    return best, None if best is None else known[best]


def _tau(predicted: Floats | list[float | None], actual: Floats) -> float | None:
    return agreement(predicted, actual, resamples=0).values["kendall"]

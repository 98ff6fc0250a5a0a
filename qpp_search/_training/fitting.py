"""Learns from an index's own judgments or clicks, starting from what a profile already knows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares

from qpp_search._evaluation.statistics import agreement
from qpp_search._model.model import Estimate, logistic, logit
from qpp_search._model.profile import Profile
from qpp_search._model.views import HELPERS, VIEWS
from qpp_search._training.arithmetic import with_reference
from qpp_search._training.calibration import calibrate, learnable_views
from qpp_search._training.click_labels import ClickLabels
from qpp_search._training.correction import Correction
from qpp_search._training.examples import Example, seen_by
from qpp_search._training.labels import MODEL_LABELLED
from qpp_search.errors import InputError
from qpp_search.predictors._dispersion import sigma
from qpp_search.predictors._geometry import Floats

COVERAGE = 0.8
SIGMA_DEPTHS = (5, 10, 20, 30, 50, 100, 200, 500, 1000)

_BY_JUDGMENTS = Correction(trust=0.5, penalty=0.7)
_BY_A_MODEL = Correction(trust=0.5, penalty=21)  # its labels count for thirty times less
_BY_CLICKS = Correction(trust=0.3, penalty=2, adapts=True)  # they are biased as well as noisy
_BENEFIT = 0.01  # of the doubt, in tau, that a language model gets


class _Labels(NamedTuple):
    values: Floats
    weights: Floats  # in learning
    reference: Floats  # each example's weight among the reference queries
    metric: str | None


class _Result(NamedTuple):
    queries: int
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Fit:
    """A fitted profile, and how well it does."""

    profile: Profile
    queries: int  # those that had the view that will serve
    before: float | None  # Kendall's tau of ease against the labels, under the base profile
    after: float | None  # the same, with each query scored by a model that did not learn from it
    sigma_tau: float | None  # of `sigma` at the profile's `sigma_depth`


def fit(base: Profile, examples: Sequence[Example], actual: Sequence[float], metric: str) -> Fit:
    """`actual` holds the metric for each example."""
    start, ones = calibrate(base, examples).profile, np.ones(len(examples))
    labels = _Labels(np.array(actual, dtype=np.float64), ones, ones, metric)
    correction = _BY_A_MODEL if metric == MODEL_LABELLED else _BY_JUDGMENTS
    profile, result = _learned(base, start, examples, labels, correction)
    depth, sigma_tau = _best_sigma(examples, labels.values)
    return Fit(replace(profile, sigma_depth=depth), *result, sigma_tau)


def fit_clicks(
    base: Profile, examples: Sequence[Example], clicks: ClickLabels, typical: Sequence[bool]
) -> Fit:
    """The `typical` examples are the reference. Clicks show no metric, so none is estimated."""
    start = calibrate(base, list(compress(examples, typical)))
    reference = np.zeros(len(examples))
    reference[np.array(typical)] = start.on_topic
    labels = _Labels(clicks.quality, clicks.weights, reference, None)
    profile, result = _learned(base, start.profile, examples, labels, _BY_CLICKS)
    return Fit(profile, *result, None)


def _learned(
    base: Profile,
    start: Profile,
    examples: Sequence[Example],
    labels: _Labels,
    correction: Correction,
) -> tuple[Profile, _Result]:
    """`start` is `base`, calibrated. The result is that of the view that will serve."""
    models = dict(start.models)
    results: dict[str, _Result] = {}
    usable = (labels.weights > 0) & (labels.reference > 0)
    for view in learnable_views(base, list(compress(examples, usable))):
        model = models[view]
        places, rows = seen_by(view, model.groups, examples)
        basis, reference = model.basis(rows), labels.reference[places]
        told = labels.weights[places] > 0
        known, weights = labels.values[places][told], labels.weights[places][told]
        if labels.metric and known.min() == known.max():
            raise InputError(
                f"{labels.metric} is {known[0]:g} for every query, so there is nothing to learn; "
                "check the judgments, or choose another --metric."
            )
        settled = correction.settled(model, basis[told], known, weights)
        unseen = settled.cross_validated(model, basis[told], known, weights)
        learned = settled.applied(model, basis[told], known, weights, basis[told])
        learned = with_reference(learned, basis[reference > 0], reference[reference > 0])
        estimate = _estimate(unseen, known) if labels.metric else None
        models[view] = replace(learned, estimate=estimate)
        first = base.models.get(view, model)
        before = _tau(first.ease(first.basis(rows[told])), known)
        results[view] = _Result(len(known), before, _tau(unseen, known))
    best, helps = _best_view(results)
    profile = replace(start, name="fitted", metric=labels.metric, models=models)
    return replace(profile, helps=profile.helps | helps), results[best]


def _best_view(results: dict[str, _Result]) -> tuple[str, dict[str, bool]]:
    """The richest, less a language model that the labels show to do harm. And which serve."""
    richest = next(iter(results))
    rivals = [view for view in results if view.startswith("full")]
    if len(rivals) < 2 or richest not in rivals:
        return richest, {}
    tried = VIEWS[richest].needs & HELPERS
    best = max(rivals, key=lambda v: (results[v].after or 0) + _BENEFIT * len(VIEWS[v].needs))
    return best, {name: name in VIEWS[best].needs for name in sorted(tried)}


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

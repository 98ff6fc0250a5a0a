"""The arithmetic that training, `calibrate` and `fit` share."""

import numpy as np
from msgspec.structs import replace

from qpp_search._model.model import WAVES, Model
from qpp_search.predictors._geometry import Floats

JUNK_SHARE = 0.1  # of the traffic that the junk regression is trained on

_PRIOR_QUERIES, _USUAL_DEVIATION = 10, 0.8  # steady the deviations of a few queries
_KNOTS = 199
_DIGITS = 5


def blank_model(
    groups: tuple[str, ...], rows: Floats, weights: Floats, least_scale: float = 0.01
) -> Model:
    """It standardises these features, and so far finds every search alike."""
    center = np.average(rows, axis=0, weights=weights)
    scale = np.sqrt(np.average((rows - center) ** 2, axis=0, weights=weights)) + least_scale
    no_junk = [[0.0] * len(center) + [-30.0]]
    quality = [0.0] * (len(center) + 1 + 2 * WAVES)
    return Model(rounded(center), rounded(scale), quality, no_junk, [0.0, 1.0], groups=groups)


def stretch(features: int, linear: float, waves: float) -> Floats:
    """Multiplies `Model.basis`, so that a ridge gives each part its share of the prior."""
    parts = [linear / features**0.5, 0.0, waves / WAVES**0.5]
    return np.repeat(parts, [features, 1, 2 * WAVES])


def localised(model: Model, basis: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """The features' centre and scale among one index's queries, and their regime.

    The regime runs from -1, if they seem to have one answer each, to 1, if they have many. With
    many, the likeliest answers resemble each other. With one, the first hit's lead varies widely.
    """
    features = basis[:, : len(model.center)]
    center = np.average(features, axis=0, weights=weights)
    squares = weights @ (features - center) ** 2 + _PRIOR_QUERIES * _USUAL_DEVIATION**2
    deviation = np.sqrt(squares / (weights.sum() + _PRIOR_QUERIES))
    likeness, lead = map(model.names.index, ("overlap_32", "lead_in_strength"))
    regime = np.tanh(1.5 * (center[likeness] - 2 * (deviation[lead] - _USUAL_DEVIATION)))
    return center, deviation + 0.1, float(regime)


def sparing(model: Model, basis: Floats, share: float, limit: float) -> Model:
    """Made lenient enough that this share of the searches has a logit of junk within the limit."""
    excess = max(float(np.quantile(model.junk_logit(basis), share)) - limit, 0.0)
    return replace(model, junk=[[*gate[:-1], round(gate[-1] - excess, 4)] for gate in model.junk])


def with_reference(model: Model, basis: Floats, weights: Floats) -> Model:
    """Its quantiles are placed so that a fresh query is as likely to fall in any of the gaps."""
    ease = model.ease(basis)
    order = ease.argsort()
    ordered = weights[order] / weights.mean()
    places = (ordered.cumsum() - ordered / 2 + 0.5) / (len(ease) + 1)
    knots = min(_KNOTS, len(ease))
    quantiles = np.interp(np.arange(1, knots + 1) / (knots + 1), places, ease[order])
    return replace(model, reference=rounded(quantiles))


def rounded(values: Floats) -> list[float]:
    """To a few significant digits, which keeps a profile small."""
    return [float(f"{value:.{_DIGITS}g}") for value in values]

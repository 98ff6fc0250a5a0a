"""Tells from clicks which hits are relevant, allowing for how often each place is looked at.

A hit is clicked if it is seen and it appeals. The chance that it is seen depends on its place, and
on whether a hit above it was clicked. Its appeal depends on whether it is relevant. These chances
are estimated from the clicks themselves.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.optimize import minimize

from qpp_search._model.features.group import TOP
from qpp_search._model.model import logistic
from qpp_search.predictors._geometry import Floats

SETTINGS = 2 * TOP  # each place with no click above it, then each with one

# The parameters in log-odds, as assumed until the clicks say otherwise: the appeal of an irrelevant
# hit and of a relevant one, each setting's chance of being seen, each place's of being relevant.
_ASSUMED = np.concatenate(
    [[-2.5, 0.0], np.tile(np.linspace(1, -1.5, TOP), 2), np.linspace(0, -1.5, TOP)]
)
_DOUBT = np.repeat([1.0, 1.5, 1.0], [2, SETTINGS, TOP])
_BOUNDS = [(-12, 12)] * len(_ASSUMED)
# Hits of one kind also differ in appeal, so many clicks still leave some doubt. This is left out
# of the estimate, where it could take the place of the difference between the kinds.
_SPREAD = 1.0
_NODES, _NODE_WEIGHTS = hermegauss(15)


def relevance(shown: Floats, clicked: Floats) -> Floats:
    """The chance that each of each query's hits is relevant.

    Both arguments count by query, hit and setting, as a hit may have been served in other places.
    """
    counts = clicked.reshape(-1, SETTINGS), (shown - clicked).reshape(-1, SETTINGS)
    best = minimize(_loss, _ASSUMED, counts, method="L-BFGS-B", jac=True, bounds=_BOUNDS).x
    _, seen, relevant = _chances(best)
    kinds = [
        _log_likelihoods(np.outer(seen, logistic(appeal + _SPREAD * _NODES)), *counts)
        for appeal in best[:2]
    ]
    evidence = np.logaddexp.reduce(np.stack(kinds, axis=1) + np.log(_NODE_WEIGHTS), axis=2)
    return _posterior(evidence, relevant)[0][:, 1].reshape(-1, TOP)


def _chances(parameters: Floats) -> list[Floats]:
    """Of appealing, by kind; of being seen, by setting; and of being relevant, by place."""
    return np.split(logistic(parameters), [2, -TOP])


def _log_likelihoods(click: Floats, clicked: Floats, passed: Floats) -> Floats:
    """Of each hit's counts, under each column of chances of a click."""
    return np.asarray(clicked @ np.log(click) + passed @ np.log1p(-click))


def _posterior(evidence: Floats, relevant: Floats) -> tuple[Floats, float]:
    """Each hit's chance of being of each kind, and the log-likelihood of all the clicks."""
    shares = np.log(np.column_stack([1 - relevant, relevant]))
    joint = evidence + np.tile(shares, (len(evidence) // TOP, 1))
    total = np.logaddexp(joint[:, :1], joint[:, 1:])
    return np.exp(joint - total), float(total.sum())


def _loss(parameters: Floats, clicked: Floats, passed: Floats) -> tuple[float, Floats]:
    """The negative log-posterior and its gradient."""
    appealing, seen, relevant = _chances(parameters)
    click = np.outer(seen, appealing)
    kinds, likelihood = _posterior(_log_likelihoods(click, clicked, passed), relevant)
    surprise = clicked.T @ kinds - passed.T @ kinds * click / (1 - click)
    gradient = np.concatenate(
        [
            surprise.sum(axis=0) * (1 - appealing),
            surprise.sum(axis=1) * (1 - seen),
            (kinds[:, 1].reshape(-1, TOP) - relevant).sum(axis=0),
        ]
    )
    moved = (parameters - _ASSUMED) / _DOUBT
    return float(moved @ moved) / 2 - likelihood, moved / _DOUBT - gradient

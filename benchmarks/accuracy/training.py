"""Trains a profile from nothing, on many collections at once. This makes the built-in one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression, Ridge

from qpp_search._model.model import Model
from qpp_search._model.profile import Profile
from qpp_search._model.views import VIEWS, feature_names
from qpp_search._training.arithmetic import (
    JUNK_SHARE,
    blank_model,
    regime,
    rounded,
    stretch,
    with_reference,
)
from qpp_search._training.examples import Example, ranges, seen_by
from qpp_search.predictors._geometry import Floats

NAME = "builtin-1"

_PENALTY = 0.01
_LINEAR = 0.3  # the straight part's share, beside the waves
_JUNK_PENALTY = 0.001
_REGIME_PENALTY = 0.3
_SPREADS = ("spread", "lead_over_last")


@dataclass(frozen=True)
class Batch:
    """Searches of one kind on one collection."""

    kind: Literal["judged", "run", "traffic", "junk"]
    examples: Sequence[Example]
    quality: Sequence[float]  # nDCG@10 of each
    weight: float  # of the whole batch in training
    reference: float = 0.0  # and among the queries that `difficulty` is a share of


class _Table(NamedTuple):
    rows: Floats
    quality: Floats
    weights: Floats  # sum to 1
    batch: Floats


def train(batches: Sequence[Batch]) -> Profile:
    models = {}
    for view in VIEWS:
        typical = _table(view, ((batch, batch.reference) for batch in batches))
        if len(typical.rows):
            model = (_scores_model if view in ("scores", "page") else _model)(view, batches)
            models[view] = with_reference(model, model.basis(typical.rows), typical.weights)
    judged = (example for batch in batches if batch.kind == "judged" for example in batch.examples)
    return Profile(name=NAME, ranges=ranges(judged), models=models)


def _model(view: str, batches: Sequence[Batch]) -> Model:
    features = len(feature_names(VIEWS[view].groups))
    answerable, junk = _of(view, batches, "judged", "traffic"), _of(view, batches, "junk")
    model = blank_model(VIEWS[view].groups, answerable.rows, answerable.weights)
    basis = model.basis(answerable.rows)

    factors = stretch(features, _LINEAR, 1.0)
    ridge = Ridge(_PENALTY).fit(basis * factors, _logit(answerable.quality), answerable.weights)
    quality = ridge.coef_ * factors
    quality[features] = ridge.intercept_

    def gate(signs: int) -> list[float]:
        regression = LogisticRegression(C=1 / _JUNK_PENALTY, solver="newton-cholesky").fit(
            np.vstack([basis, model.basis(junk.rows)])[:, :signs],
            np.repeat([0, 1], [len(basis), len(junk.rows)]),
            np.append(answerable.weights * (1 - JUNK_SHARE), junk.weights * JUNK_SHARE),
        )
        unread = np.zeros(features - signs)
        return rounded(np.concatenate([regression.coef_[0], unread, regression.intercept_]))

    # A judge may clear a query, but not condemn it alone: it may not suit the language or texts.
    lexical = len(feature_names(VIEWS["full"].groups))
    gates = [gate(features), *([gate(lexical)] if view == "full_judge" else [])]
    model = replace(model, quality=rounded(quality), junk=gates)
    return _with_regime(model, _of(view, batches, "judged"))


def _with_regime(model: Model, judged: _Table) -> Model:
    """Learn how the model's errors in a collection depend on that collection's regime."""
    basis = model.basis(judged.rows)
    regimes = np.zeros(len(basis))
    for batch in np.unique(judged.batch):
        regimes[judged.batch == batch] = regime(model, basis[judged.batch == batch])
    if not regimes.any():
        return model
    errors = _within(_logit(judged.quality) - basis @ model.quality, judged.batch)
    columns = _within(basis[:, : len(model.center)], judged.batch) * regimes[:, None]
    ridge = Ridge(_REGIME_PENALTY).fit(columns, errors, judged.weights)
    return replace(model, regime=rounded(ridge.coef_))


def _scores_model(view: str, batches: Sequence[Batch]) -> Model:
    """A line through two spreads, learned within each collection: engines differ too much."""
    table = _of(view, batches, "judged", "run")
    model = blank_model(VIEWS[view].groups, table.rows, table.weights)
    columns = [model.names.index(name) for name in _SPREADS]
    ridge = Ridge(_PENALTY, positive=True).fit(
        _within(model.basis(table.rows)[:, columns], table.batch),
        _within(_logit(table.quality), table.batch),
        table.weights,
    )
    quality = np.array(model.quality)
    quality[columns] = ridge.coef_
    return replace(model, quality=rounded(quality))


def _logit(quality: Floats) -> Floats:
    """The logit's tangent at one half, since the metric is often exactly 0 or 1."""
    return 4 * quality - 2


def _within(values: Floats, batch: Floats) -> Floats:
    centred = values.copy()
    for number in np.unique(batch):
        centred[batch == number] -= values[batch == number].mean(axis=0)
    return centred


def _of(view: str, batches: Sequence[Batch], *kinds: str) -> _Table:
    return _table(view, ((batch, batch.weight) for batch in batches if batch.kind in kinds))


def _table(view: str, weighted: Iterable[tuple[Batch, float]]) -> _Table:
    """The examples that have the view. They share their batch's weight."""
    parts = [np.zeros((0, len(feature_names(VIEWS[view].groups)) + 3))]
    for number, (batch, weight) in enumerate(weighted):
        places, rows = seen_by(view, VIEWS[view].groups, batch.examples)
        if places and weight:
            alike = np.tile([weight / len(places), number], (len(places), 1))
            parts.append(np.column_stack([rows, np.array(batch.quality)[places], alike]))
    table = np.vstack(parts)
    quality, weights, numbers = table[:, -3:].T
    return _Table(table[:, :-3], quality, weights / (weights.sum() or 1), numbers)

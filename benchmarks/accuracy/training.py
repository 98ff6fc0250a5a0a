"""Trains a profile from nothing, on many collections at once. This makes the built-in one."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression, Ridge

from qpp_search._model.model import Model
from qpp_search._model.profile import Profile
from qpp_search._model.views import LEXICAL, VIEWS, feature_names
from qpp_search._training.arithmetic import (
    JUNK_SHARE,
    blank_model,
    localised,
    rounded,
    stretch,
    with_reference,
)
from qpp_search._training.examples import Example, ranges, seen_by
from qpp_search.predictors._geometry import Floats

NAME = "builtin-2"
OPINIONS = [name for name, view in VIEWS.items() if "opinion" in view.groups]

_PENALTY = 0.005
_LINEAR, _WAVES = 2.0, 1.0  # the shares of the straight part and of the waves
_LEVEL = 0.15  # how much a collection's mean quality counts, beside the differences within it
_JUNK_PENALTY = 0.001
_CAUTION = 1.2
# How far a language model may move the lexical estimate. It is wrong on some kinds of index.
_TRUST = {"full_both": 0.75, "full_judge": 0.55, "full_embedder": 0.85}
_JUNK_TRUST = 0.6  # the same, for the chance that a query is off topic
# More junk in its reference keeps the false alarms of the held words to those of the full model.
_HELD_JUNK = 1.5
_LOCAL = 2.0
_USUAL_SPREAD = 1.3  # of the logit of quality within a collection
_SPREADS = ("spread", "lead_over_last")


@dataclass(frozen=True)
class Batch:
    """Searches of one kind on one collection."""

    collection: str
    kind: Literal["judged", "shaped", "run", "traffic", "junk"]
    examples: Sequence[Example]
    quality: Sequence[float]  # nDCG@10 of each
    sources: Sequence[str | None]  # each is also left out with this collection, or these runs
    weight: float  # of the whole batch in training
    reference: float = 0.0  # and among the queries that `difficulty` is a share of
    without: str | None = None
    rows: dict[str, tuple[list[int], Floats]] = field(default_factory=dict)  # a cache, by view


class _Table(NamedTuple):
    rows: Floats
    quality: Floats
    weights: Floats  # sum to 1
    collection: Floats


def train(batches: Sequence[Batch], without: str | None = None) -> Profile:
    """It has a model for each view that the batches have."""
    batches, models = left_out(batches, without), {}
    for view in reversed(VIEWS):
        if len(table_of(view, batches, "judged").rows):
            if view in ("scores", "page"):
                model = _scores_model(view, batches)
            else:
                model = view_model(view, batches, models.get("full"))
            models[view] = referenced(view, model, batches)
    judged = (example for batch in batches if batch.kind == "judged" for example in batch.examples)
    return Profile(name=NAME, ranges=ranges(judged), models=models)


def left_out(batches: Sequence[Batch], without: str | None) -> list[Batch]:
    """`without` names a collection to leave out with its queries, or a family of runs."""
    return [dataclasses.replace(b, without=without) for b in batches if b.collection != without]


def referenced(view: str, model: Model, batches: Sequence[Batch]) -> Model:
    """With the searches that its `difficulty` is a share of."""
    junk = _HELD_JUNK if view == "held" else 1
    typical = _table(view, ((b, b.reference * (junk if b.kind == "junk" else 1)) for b in batches))
    return with_reference(model, model.basis(typical.rows), typical.weights)


def view_model(
    view: str, batches: Sequence[Batch], lexical: Model | None, penalty: float = _PENALTY
) -> Model:
    groups = VIEWS[view].groups
    features = len(feature_names(groups))
    answerable = table_of(view, batches, "judged", "shaped", "traffic")
    junk = table_of(view, batches, "junk")
    model = blank_model(groups, answerable.rows, answerable.weights)
    basis, target = model.basis(answerable.rows), _logit(answerable.quality)
    if lexical and view in _TRUST:
        plain = lexical.basis(answerable.rows[:, : len(lexical.center)]) @ lexical.quality
        target = plain + _TRUST[view] * (target - plain)

    # Collections differ in how fully they were judged, which says nothing about a search.
    factors = stretch(features, _LINEAR, _WAVES)
    inputs, outputs = (_within(values, answerable, _LEVEL) for values in (basis * factors, target))
    quality = Ridge(penalty).fit(inputs, outputs, answerable.weights).coef_ * factors
    quality[features] = answerable.weights @ (target - basis @ quality)

    regression = LogisticRegression(alpha=_JUNK_PENALTY, solver="newton-cholesky").fit(
        np.vstack([basis[:, :features], model.basis(junk.rows)[:, :features]]),
        np.repeat([0, 1], [len(basis), len(junk.rows)]),
        np.append(answerable.weights * (1 - JUNK_SHARE), junk.weights * JUNK_SHARE),
    )
    gate = np.append(regression.coef_[0], regression.intercept_)
    if lexical and view in _TRUST:
        plain = lexical.junk_logit(lexical.basis(answerable.rows[:, : len(lexical.center)]))
        as_lexical = np.linalg.lstsq(basis[:, : features + 1], plain)[0]
        gate = as_lexical + _JUNK_TRUST * (gate - as_lexical)
    model = replace(model, quality=rounded(quality), junk=[rounded(gate)], caution=_CAUTION)
    is_lexical = groups[: len(LEXICAL)] == LEXICAL
    return _with_local_weights(model, table_of(view, batches, "judged")) if is_lexical else model


def _with_local_weights(model: Model, judged: _Table) -> Model:
    """Learn from features that are standardised within each collection, and from its regime."""
    features = len(model.center)
    basis, target = model.basis(judged.rows), _logit(judged.quality)
    columns = np.zeros((len(basis), 2 * features))
    for number in np.unique(judged.collection):
        own = judged.collection == number
        center, scale, regime = localised(model, basis[own], np.ones(own.sum()))
        standard = (basis[own, :features] - center) / scale
        columns[own] = np.hstack([standard, standard * regime])
        target[own] = (target[own] - target[own].mean()) / target[own].std() * _USUAL_SPREAD
    factor = _LOCAL / features**0.5
    weights = Ridge(_PENALTY).fit(columns * factor, target, judged.weights).coef_ * factor
    return replace(model, local=rounded(weights[:features]), regime=rounded(weights[features:]))


def _scores_model(view: str, batches: Sequence[Batch]) -> Model:
    """A line through two spreads, learned within each collection: engines differ too much."""
    table = table_of(view, batches, "judged", "run")
    model = blank_model(VIEWS[view].groups, table.rows, table.weights)
    columns = [model.names.index(name) for name in _SPREADS]
    ridge = Ridge(_PENALTY, positive=True).fit(
        _within(model.basis(table.rows)[:, columns], table),
        _within(_logit(table.quality), table),
        table.weights,
    )
    quality = np.array(model.quality)
    quality[columns] = ridge.coef_
    return replace(model, quality=rounded(quality))


def _logit(quality: Floats) -> Floats:
    """The logit's tangent at one half, since the metric is often exactly 0 or 1."""
    return 4 * quality - 2


def _within(values: Floats, table: _Table, kept: float = 0.0) -> Floats:
    """Less each collection's mean, of whose weight in a regression the share `kept` stays."""
    centred = values.copy()
    for number in np.unique(table.collection):
        own = table.collection == number
        centred[own] -= (1 - kept**0.5) * np.average(values[own], 0, table.weights[own])
    return centred


def table_of(view: str, batches: Sequence[Batch], *kinds: str) -> _Table:
    return _table(view, ((batch, batch.weight) for batch in batches if batch.kind in kinds))


def _table(view: str, weighted: Iterable[tuple[Batch, float]]) -> _Table:
    """The examples that have the view. They share their batch's weight."""
    parts = [np.zeros((0, len(feature_names(VIEWS[view].groups)) + 3))]
    numbers: dict[str, int] = {}
    for batch, weight in weighted:
        if view not in batch.rows:
            batch.rows[view] = seen_by(view, VIEWS[view].groups, batch.examples)
        places, rows = batch.rows[view]
        kept = [not batch.without or batch.sources[at] != batch.without for at in places]
        if any(kept) and weight:
            number = numbers.setdefault(batch.collection, len(numbers))
            alike = np.tile([weight / sum(kept), number], (len(places), 1))
            parts.append(np.column_stack([rows, np.array(batch.quality)[places], alike])[kept])
    table = np.vstack(parts)
    quality, weights, collections = table[:, -3:].T
    return _Table(table[:, :-3], quality, weights / (weights.sum() or 1), collections)

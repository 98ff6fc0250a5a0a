"""Trains a profile from nothing, on many collections at once. This makes the built-in one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression, Ridge

from qpp_search.difficulty.model import WAVES, Model
from qpp_search.difficulty.profile import Profile
from qpp_search.difficulty.views import VIEWS
from qpp_search.predictors.geometry import Floats
from qpp_search.training.examples import Example, ranges, reference, rounded, seen_by

NAME = "builtin-1"

# Few, and each with an obvious sign, so that they carry over to an index unlike any seen.
JUNK_SIGNS = (
    "best_match", "coverage_first", "coverage_top", "missing", "unknown", "words",
    "judge_best", "judge_top",
)  # fmt: skip
# With scores alone, a curve through a few spreads did better on unseen engines than a richer model.
SPREADS = ("spread", "lead_over_last", "peak_spread")


@dataclass(frozen=True)
class Batch:
    """Searches of one kind on one collection."""

    examples: Sequence[Example]
    quality: Sequence[float] | None  # nDCG@10 of each; None for junk, which has no answer
    weight: float  # of the whole batch
    typical: bool = False  # whether `difficulty` is a share of these


@dataclass(frozen=True)
class Settings:
    penalty: float = 0.01
    linear: float = 0.3  # the straight part's share, beside the waves
    junk_share: float = 0.1  # of the traffic, before anything is known of a query


def train(batches: Sequence[Batch], settings: Settings = Settings()) -> Profile:
    models = {
        view: (_scores_model if view in ("scores", "page") else _model)(view, batches, settings)
        for view in VIEWS
        if view != "vector" and any(view in e.features for b in batches for e in b.examples)
    }
    typical = (example for batch in batches if batch.typical for example in batch.examples)
    return Profile(name=NAME, ranges=ranges(typical), models=models)


def stretch(features: int, linear: float, waves: float) -> Floats:
    """Multiplies `Model.basis`, so that a ridge gives each part its share of the prior."""
    parts = [linear / features**0.5, 0.0, waves / WAVES**0.5]
    return np.repeat(parts, [features, 1, 2 * WAVES])


def _model(view: str, batches: Sequence[Batch], settings: Settings) -> Model:
    names = VIEWS[view]
    rows, quality, weights, _ = _stacked(view, [b for b in batches if b.quality is not None])
    model = _blank(rows, weights)
    factors = stretch(len(names), settings.linear, 1.0)
    ridge = Ridge(settings.penalty).fit(model.basis(rows) * factors, 4 * quality - 2, weights)
    learned = ridge.coef_ * factors
    learned[len(names)] = ridge.intercept_

    junk_rows, _, junk_weights, _ = _stacked(view, [b for b in batches if b.quality is None])
    junk = np.array(model.junk)
    if len(junk_rows):
        columns = [place for place, name in enumerate(names) if name in JUNK_SIGNS]
        share = settings.junk_share
        gate = LogisticRegression(C=1e4, max_iter=1000).fit(
            model.basis(np.vstack([rows, junk_rows]))[:, columns],
            np.repeat([0, 1], [len(rows), len(junk_rows)]),
            np.concatenate([weights * (1 - share), junk_weights * share]),
        )
        junk[columns], junk[-1] = gate.coef_[0], gate.intercept_[0]
    return _with_reference(
        view, replace(model, quality=rounded(learned), junk=rounded(junk)), batches
    )


def _scores_model(view: str, batches: Sequence[Batch], settings: Settings) -> Model:
    """Learned within each collection, since scores alone do not compare across engines."""
    rows, quality, weights, groups = _stacked(view, [b for b in batches if b.typical or _is_run(b)])
    model = _blank(rows, weights)
    columns = [VIEWS[view].index(name) for name in SPREADS]
    table = np.column_stack([model.basis(rows)[:, columns], 4 * quality])
    for group in np.unique(groups):
        table[groups == group] -= table[groups == group].mean(axis=0)
    ridge = Ridge(settings.penalty, positive=True).fit(table[:, :-1], table[:, -1], weights)
    learned = np.array(model.quality)
    learned[columns] = ridge.coef_
    return _with_reference(view, replace(model, quality=rounded(learned)), batches)


def _is_run(batch: Batch) -> bool:
    return all("full" not in example.features for example in batch.examples)


def _blank(rows: Floats, weights: Floats) -> Model:
    center = weights @ rows
    scale = np.sqrt(weights @ (rows - center) ** 2) + 0.01
    never = [0.0] * len(center) + [-30.0]
    quality = [0.0] * (len(center) + 1 + 2 * WAVES)
    return Model(rounded(center), rounded(scale), quality, never, [0.0, 1.0])


def _with_reference(view: str, model: Model, batches: Sequence[Batch]) -> Model:
    rows, _, weights, _ = _stacked(view, [batch for batch in batches if batch.typical])
    return replace(model, reference=reference(model.ease(model.basis(rows)), weights))


def _stacked(view: str, batches: Sequence[Batch]) -> tuple[Floats, Floats, Floats, Floats]:
    """The features, quality, weight (summing to 1) and batch of each example that has the view."""
    tables = [np.zeros((0, len(VIEWS[view]) + 3))]
    for number, batch in enumerate(batches):
        places, rows = seen_by(view, batch.examples)
        if places:
            quality = np.array(batch.quality or [0.0] * len(batch.examples))[places]
            alike = np.tile([batch.weight / len(places), number], (len(places), 1))
            tables.append(np.column_stack([rows, quality, alike]))
    table = np.vstack(tables)
    return table[:, :-3], table[:, -3], table[:, -2] / (table[:, -2].sum() or 1), table[:, -1]

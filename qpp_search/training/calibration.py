"""Rebases a profile on an index's own queries. It needs no judgments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from qpp_search.difficulty.model import Model, logistic, logit
from qpp_search.difficulty.profile import Profile
from qpp_search.difficulty.views import VIEWS
from qpp_search.errors import InputError
from qpp_search.predictors.geometry import Floats
from qpp_search.training.examples import Example, ranges, seen_by
from qpp_search.training.regression import (
    JUNK_SHARE,
    blank_model,
    regime,
    rounded,
    sparing,
    with_reference,
)

MIN_QUERIES = 20

_MOST_JUNK = 0.75
_ROUNDS = 50
_VECTOR_SIGNS = {"first_score": 1.0, "spread": 0.25}


@dataclass(frozen=True)
class Calibration:
    profile: Profile
    view: str  # the richest that the queries had
    queries: int  # those that had it
    junk: float  # the share of them that looked off-topic, and was left out of the reference


def calibrate(base: Profile, examples: Sequence[Example]) -> Calibration:
    models = dict(base.models)
    done: dict[str, tuple[int, float]] = {}
    for view in learnable_views(base, examples):
        rows = seen_by(view, examples)[1]
        model = base.models.get(view) or _vector_model(rows)
        basis = model.basis(rows)
        # If even the best quarter looks like junk, the index is unusual, as one of titles is.
        model = sparing(model, basis, share=0.25, limit=-4.0)
        # The plainer views cannot tell junk, so they take the richest one's word for it.
        if not done:
            on_topic = _chances_on_topic(view, model, examples)
        weights = on_topic[seen_by(view, examples)[0]]
        models[view] = with_reference(_for_regime(view, model, basis, weights), basis, weights)
        done[view] = len(rows), 1 - float(weights.mean())
    if "full" in done and "full_judge" not in done:
        models.pop("full_judge", None)  # or a judge would bring the old reference back
    profile = replace(base, name="calibrated", ranges=base.ranges | ranges(examples), models=models)
    view = next(iter(done))
    return Calibration(profile, view, *done[view])


def learnable_views(base: Profile, examples: Sequence[Example]) -> list[str]:
    """Those that enough of the searches have, richest first."""
    counts = Counter(view for example in examples for view in example.features)
    known = [view for view in VIEWS if view in base.models or view == "vector"]
    views = [view for view in known if counts[view] >= MIN_QUERIES]
    if not views:
        found = max((counts[view] for view in known), default=0)
        raise InputError(
            f"at least {MIN_QUERIES} queries must find a ranking, and {found} of {len(examples)} "
            "did; give more queries, or check the index and the fields."
        )
    return views


def _chances_on_topic(view: str, model: Model, examples: Sequence[Example]) -> Floats:
    """For each example, after the share of junk in these queries is estimated by EM.

    A clean list then loses next to nothing, where a fixed cut would take its hardest queries.
    """
    places, rows = seen_by(view, examples)
    evidence = model.junk_logit(model.basis(rows)) - logit(np.array(JUNK_SHARE))
    junk = np.array([JUNK_SHARE])
    for _ in range(_ROUNDS):
        junk = logistic(evidence + logit(np.minimum(junk.mean(), _MOST_JUNK)))
    chances = np.ones(len(examples))
    chances[places] = np.maximum(1 - junk, 1e-6)
    return chances


def _for_regime(view: str, model: Model, basis: Floats, weights: Floats) -> Model:
    """Where a query has one answer, a clear winner matters. With many, agreement does."""
    if not model.regime:
        return model
    shift = regime(view, basis, weights) * np.array(model.regime)
    quality = np.array(model.quality)
    quality[: len(shift)] += shift
    quality[len(shift)] -= np.average(basis[:, : len(shift)] @ shift, weights=weights)
    return replace(model, quality=rounded(quality), regime=[])


def _vector_model(rows: Floats) -> Model:
    """Dense and fused scores mean something only beside others from the same search."""
    model = blank_model(rows, np.ones(len(rows)), least_scale=1e-5)
    signs = [_VECTOR_SIGNS.get(name, 0.0) for name in VIEWS["vector"]]
    return replace(model, quality=signs + model.quality[len(signs) :])

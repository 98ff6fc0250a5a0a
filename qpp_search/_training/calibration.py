"""Rebases a profile on an index's own queries. It needs no judgments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from qpp_search._model.model import Model, logistic, logit
from qpp_search._model.profile import Profile
from qpp_search._model.views import HELPERS, VIEWS
from qpp_search._training.arithmetic import (
    JUNK_SHARE,
    blank_model,
    localised,
    rounded,
    sparing,
    with_reference,
)
from qpp_search._training.examples import Example, ranges, seen_by
from qpp_search.errors import InputError
from qpp_search.predictors._geometry import Floats

MIN_QUERIES = 20

_MOST_JUNK = 0.75
_DOUBT = 0.6  # in log-odds: chatty queries on short texts look a little like junk
_ROUNDS = 50
_KEPT = 0.1  # of the weights that suit any index
_LEAST_AGREEMENT = 0.2
_VECTOR_SIGNS = {"first_score": 1.0, "spread": 0.25}


@dataclass(frozen=True)
class Calibration:
    """A calibrated profile, and what it was made from."""

    profile: Profile
    queries: int  # those that had the richest view
    junk: float  # the share of them that looked off-topic, and was left out of the reference
    on_topic: Floats  # each example's weight in the reference


def calibrate(base: Profile, examples: Sequence[Example]) -> Calibration:
    """`base`, with these searches as the reference of each view that enough of them have."""
    models = dict(base.models)
    done: dict[str, tuple[int, float]] = {}
    on_topic = np.ones(len(examples))
    for view in learnable_views(base, examples):
        model = base.models.get(view) or _vector_model(examples)
        places, rows = seen_by(view, model.groups, examples)
        basis = model.basis(rows)
        # If even the best quarter looks like junk, the index is unusual, as one of titles is.
        model = sparing(model, basis, share=0.25, limit=-4.0)
        # The plainer views cannot tell junk, so they take the richest one's word for it.
        if not done:
            on_topic[places] = _chances_on_topic(model, basis)
        weights = on_topic[places]
        models[view] = with_reference(_adapted(model, basis, weights), basis, weights)
        done[view] = len(rows), 1 - float(weights.mean())
    if "full" in done:  # or a judge or an embedder would bring the old reference back
        models = {v: m for v, m in models.items() if v in done or not v.startswith("full")}
    profile = replace(base, name="calibrated", ranges=base.ranges | ranges(examples), models=models)
    lexical = next((view for view in done if not VIEWS[view].needs & HELPERS), None)
    profile = replace(profile, made_with=lexical, helps=base.helps | _helps(examples))
    if marks := [each.meaning.mark for each in examples if each.meaning]:
        profile = replace(profile, embedder_mark=round(marks[0], 4))
    return Calibration(profile, *next(iter(done.values())), on_topic)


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


def _chances_on_topic(model: Model, basis: Floats) -> Floats:
    """For each row, after the share of junk in these queries is estimated by EM.

    A clean list then loses next to nothing, where a fixed cut would take its hardest queries.
    """
    evidence = model.junk_logit(basis) - logit(np.array(JUNK_SHARE)) - _DOUBT
    junk = np.array([JUNK_SHARE])
    for _ in range(_ROUNDS):
        junk = logistic(evidence + logit(np.minimum(junk.mean(keepdims=True), _MOST_JUNK)))
    return np.asarray(np.maximum(1 - junk, 1e-6))


def _adapted(model: Model, basis: Floats, weights: Floats) -> Model:
    """Each feature counts by how much it varies in this index, and by the queries' regime."""
    if not model.local:
        return model
    _, scale, regime = localised(model, basis, weights)
    own = (np.array(model.local) + regime * np.array(model.regime)) / scale
    quality = np.array(model.quality) * _KEPT
    quality[: len(own)] += own * (1 - _KEPT)
    quality[len(own)] += np.average(basis @ (model.quality - quality), weights=weights)
    return replace(model, quality=rounded(quality), local=[], regime=[])


def _helps(examples: Sequence[Example]) -> dict[str, bool]:
    """A model that knows the texts agrees with the engine's order, on the whole.

    That is no reason to use it on every search, unless only the trial texts spoke against it.
    """
    helps, is_sound = {}, all(each.meaning.is_sound for each in examples if each.meaning)
    for name in sorted(HELPERS):
        values = [each.agreements[name] for each in examples if name in each.agreements]
        if len(values) < MIN_QUERIES:
            continue
        agrees = fmean(values) >= _LEAST_AGREEMENT
        if not agrees or (name == "embedder" and not is_sound):
            helps[name] = agrees
    return helps


def _vector_model(examples: Sequence[Example]) -> Model:
    """Dense and fused scores mean something only beside others from the same search."""
    groups = VIEWS["vector"].groups
    rows = seen_by("vector", groups, examples)[1]
    model = blank_model(groups, rows, np.ones(len(rows)), least_scale=1e-5)
    signs = [_VECTOR_SIGNS.get(name, 0.0) for name in model.names]
    return replace(model, quality=signs + model.quality[len(signs) :])

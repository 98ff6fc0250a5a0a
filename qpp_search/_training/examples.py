"""A search as training reads it: its features under every view, without the bulky evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from qpp_search._model.features.group import DEEP, TOP
from qpp_search._model.features.meaning import agreement
from qpp_search._model.views import VIEWS, FeatureInputs, views_of
from qpp_search._training.arithmetic import rounded
from qpp_search.predictors._evidence import Evidence, Meaning
from qpp_search.predictors._geometry import Floats
from qpp_search.predictors._persistence import last_merge, step_variance

RANGE_DEPTHS = (5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Example:
    """What training keeps of one search."""

    features: dict[str, dict[str, Floats]]  # by view, richest first, and group; empty if no hit
    persistence: dict[str, float]  # phm1@k and phmvar@k
    scores: Floats
    # For the judge and the embedder: how well each agrees with the engine's order.
    agreements: dict[str, float] = field(default_factory=dict)
    meaning: Meaning | None = None

    @classmethod
    def of(cls, evidence: Evidence, depths: Iterable[int] = (TOP,)) -> Example:
        """`depths` are those down to which the evidence holds the hits' vectors."""
        if not len(evidence.scores):
            return cls({}, {}, evidence.scores)
        inputs = {depth: FeatureInputs(evidence, depth) for depth in (TOP, DEEP)}
        views = {name: VIEWS[name] for name in views_of(evidence)}
        features = cache(lambda depth, group: inputs[depth].features([group]))
        values = {
            f"{name}@{depth}": measure(evidence.barcode(depth))
            for depth in depths
            if len(evidence.barcode(depth)) > 1  # a range is of use only if both have one
            for name, measure in (("phm1", last_merge), ("phmvar", step_variance))
        }
        meaning = evidence.meaning
        opinions = {
            "judge": evidence.judge_scores,
            "embedder": meaning.cosines if meaning else None,
        }
        return cls(
            {
                name: {group: features(view.depth, group) for group in view.known_groups}
                for name, view in views.items()
            },
            {name: value for name, value in values.items() if value is not None},
            evidence.scores,
            {
                name: agreement(each)
                for name, each in opinions.items()
                if each is not None and len(each) >= TOP
            },
            meaning,
        )


def seen_by(
    view: str, groups: Sequence[str], examples: Sequence[Example]
) -> tuple[list[int], Floats]:
    """The positions of the examples that have this view, and a row of features for each."""
    places = [place for place, example in enumerate(examples) if view in example.features]
    rows = ([examples[place].features[view][group] for group in groups] for place in places)
    return places, np.array(list(map(np.concatenate, rows)))


def ranges(examples: Iterable[Example]) -> dict[str, tuple[float, float]]:
    """Of each persistence value, less the outer hundredths, so that no one query sets them."""
    values: dict[str, list[float]] = {}
    for example in examples:
        for name, value in example.persistence.items():
            values.setdefault(name, []).append(value)
    bounds = {name: rounded(np.quantile(some, [0.01, 0.99])) for name, some in values.items()}
    return {name: (low, high) for name, (low, high) in bounds.items()}
